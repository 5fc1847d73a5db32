#pragma once

#include <runnel/kernels/launch.hpp>
#include <runnel/ops/window.hpp>

namespace runnel::detail {

/// A float32 kernel over images that can also compute one line of its output alone, and needs no scratch for that.
/// The planner may then run it line by line with its neighbours, so that what lies between them stays in cache.
class LineKernel {
 public:
  /// A value between two kernels stays in cache anyway unless it has so many elements.
  static constexpr Index least_size = Index{256} * 1024;
  static constexpr Index max_filter = 8;

  LineKernel(const Window& window, Index outputs)
      : images(window.batch),
        y(window.y),
        input_width(window.x.input * window.channels),
        output_width(window.x.output * outputs) {}
  LineKernel(const LineKernel&) = delete;
  LineKernel& operator=(const LineKernel&) = delete;
  virtual ~LineKernel() = default;

  /// Whether a kernel with this window should offer itself.
  static bool suits(const Window& window, Index outputs) {
    const Index input = window.y.input * window.x.input * window.channels;
    return !window.channels_first && window.y.dilation == 1 && window.y.filter <= max_filter &&
           window.batch * std::max(input, window.y.output * window.x.output * outputs) >= least_size;
  }

  /// `inputs` has a line for each of the filter's, or null for padding. `line` counts through all the images.
  virtual void compute_line(const Call& call, const float* const* inputs, Index line, float* output) const = 0;

  bool is_pointwise() const { return y.filter == 1 && y.stride == 1 && y.padded() == y.input; }

  Index images;
  WindowAxis y;
  Index input_width;  // in elements
  Index output_width;
};

}  // namespace runnel::detail
