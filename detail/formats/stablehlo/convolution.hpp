#pragma once

#include "array.hpp"

namespace runnel::detail::stablehlo {

/// StableHLO's one convolution, which is also a transposed one and both of a convolution's gradients.
struct Convolution {
  Array input;   // [batch, space..., channels]
  Array filter;  // [space..., channels of a group, output channels]
  Dims strides;
  Dims spacings;  // between the elements of the input, with zeros in the gaps
  Dims dilations;
  Sizes padding;  // before and after each axis in turn
  Index feature_groups;
  Index batch_groups;
};

/// The result has the input's order of axes.
Array convolve(Convolution convolution);

}  // namespace runnel::detail::stablehlo
