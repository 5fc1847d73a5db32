#pragma once

#include "cudnn.hpp"

#include <array>

namespace runnel::detail::nvidia {

/// A node that computes one of a convolution's three arrays from the other two.
struct ConvolutionNode {
  using Result = CudnnConvolution::Result;

  Result result;
  Window window;
  /// As Conv2D has it. A depthwise filter has the same elements as one with a group for each channel.
  Shape filter;
  /// The inputs that hold the arrays, in the order of `Result`. That of the result itself is ignored.
  std::array<int, 3> inputs;
};

/// The kernel that brings the arrays into a form that cuDNN takes, and the result back, with the node's epilogue. It
/// declines if there is no such form.
Launch bind_on_cudnn(Binding& op, const ConvolutionNode& node);

}  // namespace runnel::detail::nvidia
