#pragma once

#include <runnel/detail/kernels/line_kernel.hpp>

#include <runnel/kernels/binding.hpp>

#include <memory>

namespace runnel::detail {

/// A kernel with a window, and the pointwise kernels before and after it, as one. Only a few lines of the values
/// between them exist at a time.
struct LineChain {
  struct Stage {
    std::shared_ptr<const ImageLineKernel> kernel{};  // null if there is none
    int first_input = 0;                              // among the chain's, which are those of all its stages
  };

  Stage before;
  Stage middle;
  Stage after;
  int input_count = 0;

  /// `needs` has the operations of all the stages, and is given the scratch.
  Launch bind(KernelNeeds& needs) const;
};

}  // namespace runnel::detail
