#pragma once

#include <runnel/detail/kernels/line_kernel.hpp>

#include <runnel/kernels/binding.hpp>

#include <memory>

namespace runnel::detail {

/// Fuses a kernel that has a window with the pointwise kernels before and after it. Only a few lines of the
/// intermediate images exist at a time.
struct LineChain {
  struct Stage {
    std::shared_ptr<const ImageLineKernel> kernel{};  // null if the chain lacks this stage
    int first_input = 0;                              // its first input's position among the chain's inputs
  };

  Stage before;
  Stage middle;
  Stage after;
  int input_count = 0;

  /// `operations` is the number of arithmetic operations of all the stages together.
  Launch bind(Binding& op, double operations) const;
};

}  // namespace runnel::detail
