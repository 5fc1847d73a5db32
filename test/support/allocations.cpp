#include "allocations.hpp"

#include <cstdlib>
#include <new>

namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): operator new has nowhere else to count
thread_local runnel::test::Allocations so_far;

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++so_far.calls;
  so_far.bytes += bytes;
  return std::malloc(bytes > 0 ? bytes : 1);
}

void* operator new(std::size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

runnel::test::Allocations runnel::test::allocations_in(detail::FunctionRef<void()> action) {
  const Allocations before = so_far;
  action();
  return {so_far.calls - before.calls, so_far.bytes - before.bytes};
}
