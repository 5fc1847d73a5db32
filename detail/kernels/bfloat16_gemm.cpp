#include "bfloat16_gemm.hpp"

#include "narrow_drivers.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace runnel::detail {
namespace {

/// The epilogue of a product whose result or residual is stored as bfloat16. It works on the sums in float32, while
/// they are in the L1 cache, so a result is rounded only once.
class NarrowEpilogue {
 public:
  NarrowEpilogue(const Binding& op, Epilogue parts, PortSet narrow)
      : residual_(std::exchange(parts.residual, std::nullopt)),
        has_narrow_residual_(residual_ && narrow.contains(*residual_)),
        has_narrow_result_(narrow.contains(op.input_count())),
        parts_(std::move(parts)),
        apply_(vector_epilogue(op.instruction_set())),
        widen_(vector_cast<float, BFloat16>(op.instruction_set())),
        narrow_(vector_cast<BFloat16, float>(op.instruction_set())) {}

  void operator()(const Tile& tile, const FloatSums& sums) const {
    const Call& call = *tile.call;
    const Index stride = tile.output_stride;
    const Index position =
        sums.position + (has_narrow_result_ ? static_cast<BFloat16*>(tile.output) - call.output<BFloat16>()
                                            : static_cast<float*>(tile.output) - call.output<float>());
    EpilogueArgs parts = parts_.at(call, tile.column + sums.column, 0);
    std::array<float, std::size_t{max_tile_rows} * max_panel_columns> residual;
    if (residual_) parts.residual = residual.data();
    if (sums.columns < sums.pitch) residual.fill(0);
    for (Index row = 0; row < sums.rows; row += max_tile_rows) {
      const Index rows = std::min<Index>(max_tile_rows, sums.rows - row);
      if (residual_) {
        const Index at = position + row * stride;
        const auto into_buffer = [&](const void* from) {
          return UnaryBlock{from, residual.data(), sums.columns, 0, rows, stride, sums.pitch};
        };
        has_narrow_residual_ ? widen_(into_buffer(call.input<BFloat16>(*residual_) + at))
                             : copy_floats(into_buffer(call.input<float>(*residual_) + at));
      }
      apply_(parts, sums.values + row * sums.pitch, rows, sums.pitch);
    }
    parts_.map(call, sums.values, 0, sums.rows, sums.columns, sums.pitch);
    const auto into = [&](void* to) {
      return UnaryBlock{sums.values, to, sums.columns, 0, sums.rows, sums.pitch, stride};
    };
    has_narrow_result_ ? narrow_(into(call.output<BFloat16>() + position))
                       : copy_floats(into(call.output<float>() + position));
  }

 private:
  static void copy_floats(const UnaryBlock& block) {
    for (Index row = 0; row < block.rows; ++row) {
      std::copy_n(static_cast<const float*>(block.x) + row * block.x_row_stride, block.columns,
                  static_cast<float*>(block.y) + row * block.y_row_stride);
    }
  }

  std::optional<int> residual_;
  bool has_narrow_residual_;
  bool has_narrow_result_;
  BoundEpilogue<float> parts_;
  EpilogueLoop apply_;
  UnaryLoop widen_;
  UnaryLoop narrow_;
};

/// Whether a `NarrowEpilogue` could finish the product: its columns are the channels, and its `map` needs no positions.
bool can_finish_narrow(const Binding& op, const GemmShape& shape) {
  const Epilogue& epilogue = internals(op).epilogue();
  return shape.ports.is_output && shape.columns == op.output_shape().back() &&
         (!epilogue.map || ignores_position(*epilogue.map));
}

}  // namespace

std::shared_ptr<const GemmDriver> bfloat16_driver(Binding& op, const GemmShape& shape,
                                                  FunctionRef<Microkernel(DType)> microkernel) {
  const Tensor weights = packable_weights(op, shape);
  const std::shared_ptr<const NarrowWeight> narrow = weights ? narrow_form(weights) : nullptr;
  const Tensor source = narrow ? narrow->source.reshaped(weights.shape()) : weights;
  if (!source || source.dtype() != DType::bfloat16) return nullptr;

  const Epilogue& epilogue = internals(op).epilogue();
  const PortSet stored = internals(op).environment().layout.in_bfloat16;
  PortSet& offered = internals(op).needs().takes_bfloat16;
  if (shape.ports.left) offered.add(*shape.ports.left);
  Microkernel kernel =
      microkernel(shape.ports.left && stored.contains(*shape.ports.left) ? DType::bfloat16 : DType::float32);
  if (!can_finish_narrow(op, shape)) return driver_on(op, source, shape, kernel);

  const int result = op.input_count();
  offered.add(result);
  offered.add(epilogue.residual.value_or(result));
  if (!stored.contains(result) && !stored.contains(epilogue.residual.value_or(result)))
    return driver_on(op, source, shape, kernel);
  GemmShape finished = shape;
  finished.applies_epilogue = false;
  finished.rescaling = std::make_shared<const Rescaling>(Rescaling{.finish = NarrowEpilogue(op, epilogue, stored)});
  kernel.types.result = stored.contains(result) ? DType::bfloat16 : DType::float32;
  kernel.masks_columns = true;
  return driver_on(op, source, finished, kernel);
}

}  // namespace runnel::detail
