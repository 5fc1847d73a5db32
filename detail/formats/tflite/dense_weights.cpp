#include "dense_weights.hpp"

#include "../../core/weight.hpp"

#include <algorithm>
#include <numeric>

namespace runnel::detail::tflite {
namespace {

bool is_symmetric_matrix(const TensorEntry& weights) {
  const Quantization& scales = weights.quantization;
  return weights.value && weights.dtype == DType::int8 && weights.traced_dims.size() == 2 && weights.value.size() > 0 &&
         scales && scales.axis().value_or(0) == 0 &&
         std::ranges::count(scales.zero_points(), 0) == std::ssize(scales.zero_points());
}

}  // namespace

DenseWeights::DenseWeights(const Translation& op, const std::vector<int>& positions, int operand)
    : operand_(&op.input_entry(operand)) {
  const bool on_integers =
      operand_->dtype == DType::int8 && operand_->quantization &&
      std::ranges::all_of(positions, [&](int at) { return is_symmetric_matrix(op.input_entry(at)); });
  Emitter& emit = op.emit;
  Outputs parts;
  for (const int position : positions) parts.push_back(on_integers ? op.input(position) : op.real(position));
  weights_ = emit.concat(parts, 0);
  if (!on_integers) return;

  const Affine x = Affine::of(*operand_);
  std::vector<float> offsets;
  std::vector<float> scales;
  for (const int position : positions) {
    const TensorEntry& weights = op.input_entry(position);
    const std::span<const float> given = weights.quantization.scales();
    const Index depth = weights.traced_dims[1];
    Weight::read(weights.value, [&](const Tensor& elements) {
      for (Index row = 0; row < weights.traced_dims[0]; ++row) {
        const std::span<const std::int8_t> values = elements.values<std::int8_t>().subspan(row * depth, depth);
        offsets.push_back(static_cast<float>(x.zero_point * std::accumulate(values.begin(), values.end(), Index{0})));
        scales.push_back(x.scale * given[row % given.size()]);
      }
    });
  }
  offsets_ = emit.constant(Tensor::of<float>({std::ssize(offsets)}, offsets));
  scales_ = emit.constant(Tensor::of<float>({std::ssize(scales)}, scales));
}

Output DenseWeights::multiply(Emitter& emit, const Output& x, bool is_batch) const {
  if (!scales_) {
    return emit.add(is_batch ? "BatchMatMulV2" : "MatMul", {dequantized(emit, x, *operand_), weights_},
                    {{is_batch ? "adj_y" : "transpose_b", true}});
  }
  const Output sums = emit.add("BatchMatMulV3", {x, weights_}, {{"adj_y", true}, {"Tout", DType::int32}}, DType::int32);
  return emit.add("Mul", {emit.add("Sub", {emit.cast(sums, DType::float32), offsets_}), scales_});
}

}  // namespace runnel::detail::tflite
