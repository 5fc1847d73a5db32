#pragma once

#include <runnel/detail/core/memory_budget.hpp>

#include <cstddef>
#include <cstdint>

namespace runnel::detail {

/// What the files of one model have asked for so far. Each call fails, and counts nothing, if a limit is passed.
class LoadBudget {
 public:
  explicit LoadBudget(const Limits& limits) : budget_(limits), held_(budget_) {}

  void count_node() {
    if (nodes_ == limits().nodes) refuse_past("nodes", limits().nodes, "the number of its nodes");
    ++nodes_;
  }

  /// `text` is the bytes of its strings' characters, and `repeated` those of all that the file leaves out.
  void count_tensor(DType dtype, const Shape& shape, std::size_t text = 0, std::size_t repeated = 0) {
    const std::size_t bytes = budget_.check_tensor(dtype, shape);
    if (repeated > limits().repeated_bytes - repeated_) {
      refuse_past("repeated_bytes", limits().repeated_bytes,
                  detail::format("repeating one value for a {} constant of shape {}", dtype, shape));
    }
    budget_.check_array(bytes + text, 1);
    held_.add(bytes + text);
    repeated_ += repeated;
  }

  void check_tensor(DType dtype, const Shape& shape) const { budget_.check_tensor(dtype, shape); }
  /// Checks that there is room for a file that is to be read whole.
  void check_file(std::uintmax_t bytes) const { budget_.check_room(bytes); }

  const Limits& limits() const { return budget_.limits(); }
  std::size_t tensor_bytes() const { return held_.bytes(); }

 private:
  MemoryBudget budget_;
  Reservation held_;
  std::size_t repeated_ = 0;
  std::size_t nodes_ = 0;
};

}  // namespace runnel::detail
