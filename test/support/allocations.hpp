#pragma once

#include <runnel/core/function_ref.hpp>

#include <cstddef>

namespace runnel::test {

struct Allocations {
  std::size_t calls = 0;
  std::size_t bytes = 0;
  std::ptrdiff_t kept = 0;  // the bytes that were not freed again, less the older ones that were
  std::ptrdiff_t peak = 0;  // the most that was at any time
};

/// What `action` asks of `operator new` on this thread.
Allocations allocations_in(FunctionRef<void()> action);

/// Has the allocation of this number fail, of those that `action` makes on this thread.
void with_failing_allocation(std::size_t number, FunctionRef<void()> action);

}  // namespace runnel::test
