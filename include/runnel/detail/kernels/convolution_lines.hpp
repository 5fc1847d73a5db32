#pragma once

#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/kernels/line_kernel.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/binding.hpp>

#include <memory>

namespace runnel::detail {

/// A float32 1x1 convolution by a constant filter, as one GEMM for each line of the image.
class PointwiseLines final : public ImageLineKernel {
 public:
  PointwiseLines(Binding& op, const Window& window, Index outputs)
      : ImageLineKernel(window, outputs),
        gemm_(driver_for_blocks(op, {.rows = {window.x.output, window.channels},
                                     .segments = {{0, window.channels}},
                                     .columns = outputs,
                                     .output_stride = outputs,
                                     .weights = {.input = 1, .depth_stride = outputs}})) {}

  void compute_lines(const Call& call, const float* const* inputs, Index line, Index /*count*/,
                     float* output) const override {
    gemm_->multiply_here(call, inputs[0], output, line * output_width);
  }

 private:
  std::shared_ptr<const GemmDriver> gemm_;
};

/// Lets the planner run a convolution line by line, if it is such a one and that could pay.
inline void offer_convolution_lines(Binding& op, const Window& window, const Shape& filter) {
  // Each line is a pass over all the weights, so they must stay in cache, and a line must be long enough to repay it.
  constexpr Index most_weights = Index{32} * 1024;
  constexpr Index least_pixels = Index{2} * max_tile_rows;
  if (!window.y.is_pointwise() || !window.x.is_pointwise() || filter[2] != window.channels) return;
  if (filter.size() > most_weights || window.x.output < least_pixels || !can_multiply_in_blocks(op)) return;
  if (ImageLineKernel::suits(window, filter[3]))
    internals(op).offer_lines(std::make_shared<const PointwiseLines>(op, window, filter[3]));
}

}  // namespace runnel::detail
