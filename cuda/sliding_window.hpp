#pragma once

// The windows that the GPU's convolutions and pools take.

#include "layer_loops.hpp"

#include <runnel/detail/ops/window.hpp>

#include <algorithm>
#include <initializer_list>
#include <limits>

namespace runnel::detail::nvidia {

/// Whether there are pixels, and all the arrays can be indexed in 32 bits, as cuDNN and Runnel's own kernels do.
inline bool takes_sizes(const Window& window, Index output_channels) {
  const auto fits = [](std::initializer_list<Index> dims) {
    double size = 1;
    for (const Index dim : dims) size *= static_cast<double>(dim);
    return size > 0 && size <= std::numeric_limits<int>::max();
  };
  const WindowAxis& y = window.y;
  const WindowAxis& x = window.x;
  return fits({y.input, x.input}) && fits({window.batch, y.padded(), x.padded(), window.channels}) &&
         fits({window.batch, y.output, x.output, output_channels}) &&
         fits({y.filter, x.filter, std::max(window.channels, output_channels)});
}

inline SlidingWindow narrowed(const Window& window, Index output_channels) {
  const auto narrow = [](Index value) { return static_cast<int>(value); };
  const auto axis = [&](const WindowAxis& from) -> SlidingWindow::Axis {
    return {narrow(from.input),    narrow(from.filter),     narrow(from.stride),
            narrow(from.dilation), narrow(from.pad_before), narrow(from.output)};
  };
  return {window.channels_first,   narrow(window.batch),
          narrow(window.channels), narrow(output_channels / window.channels),
          axis(window.y),          axis(window.x)};
}

}  // namespace runnel::detail::nvidia
