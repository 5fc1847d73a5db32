#include <runnel/detail/kernels/convolution_lines.hpp>

#include <runnel/detail/kernels/line_kernel.hpp>
#include "tiled_product.hpp"

namespace runnel::detail {
namespace {

class PointwiseLines final : public ImageLineKernel {
 public:
  PointwiseLines(Binding& op, const Window& window, Index outputs)
      : ImageLineKernel(window, outputs),
        product_(op, {.rows = {window.x.output, window.channels},
                      .segments = {{0, window.channels}},
                      .columns = outputs,
                      .output_stride = outputs,
                      .weights = {.input = 1, .depth_stride = outputs}}) {}

  bool has_packed_weights() const { return product_.has_packed_weights(); }

  void compute_line(const Call& call, const float* const* inputs, Index line, float* output) const override {
    product_.multiply_here(call, inputs[0], output, line * output_width);
  }

 private:
  TiledProduct<float> product_;
};

}  // namespace

void offer_convolution_lines(Binding& op, const Window& window, const Shape& filter) {
  // Each line is a pass over the weights.
  constexpr Index most_weights = Index{32} * 1024;
  constexpr Index least_pixels = Index{2} * max_tile_rows;
  if (!window.y.is_pointwise() || !window.x.is_pointwise() || filter[2] != window.channels) return;
  if (filter.size() > most_weights || window.x.output < least_pixels || !ImageLineKernel::suits(window, filter[3]))
    return;
  auto lines = std::make_shared<const PointwiseLines>(op, window, filter[3]);
  if (lines->has_packed_weights()) op.offer_lines(std::move(lines));
}

}  // namespace runnel::detail
