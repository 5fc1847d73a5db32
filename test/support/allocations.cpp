#include "allocations.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): operator new has nowhere else to count
thread_local runnel::test::Allocations so_far;
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
thread_local std::size_t failing_call = 0;  // counted from 1

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (++so_far.calls == failing_call) return nullptr;
  so_far.bytes += bytes;
  void* block = std::malloc(bytes > 0 ? bytes : 1);
  so_far.kept += static_cast<std::ptrdiff_t>(malloc_usable_size(block));
  so_far.peak = std::max(so_far.peak, so_far.kept);
  return block;
}

void* operator new(std::size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept {
  so_far.kept -= static_cast<std::ptrdiff_t>(malloc_usable_size(block));
  std::free(block);
}
void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }

runnel::test::Allocations runnel::test::allocations_in(FunctionRef<void()> action) {
  so_far.peak = so_far.kept;
  const Allocations before = so_far;
  action();
  return {so_far.calls - before.calls, so_far.bytes - before.bytes, so_far.kept - before.kept,
          so_far.peak - before.kept};
}

void runnel::test::with_failing_allocation(std::size_t number, FunctionRef<void()> action) {
  failing_call = so_far.calls + number + 1;
  try {
    action();
  } catch (...) {
    failing_call = 0;
    throw;
  }
  failing_call = 0;
}
