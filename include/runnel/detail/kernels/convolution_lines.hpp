#pragma once

#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/binding.hpp>

namespace runnel::detail {

/// Lets the planner run a float32 1x1 convolution line by line, if that could pay.
void offer_convolution_lines(Binding& op, const Window& window, const Shape& filter);

}  // namespace runnel::detail
