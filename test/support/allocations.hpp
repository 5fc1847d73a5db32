#pragma once

#include <runnel/core/function_ref.hpp>

#include <cstddef>

namespace runnel::test {

struct Allocations {
  std::size_t calls = 0;
  std::size_t bytes = 0;
};

/// What `action` asks of `operator new` on this thread.
Allocations allocations_in(detail::FunctionRef<void()> action);

}  // namespace runnel::test
