#include "widened_weights.hpp"

#include "../runtime/weight_cache.hpp"

#include <runnel/detail/kernels/narrow_loops.hpp>
#include <runnel/detail/kernels/nudged_grid.hpp>
#include <runnel/detail/ops/dequantization.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <cmath>
#include <functional>

namespace runnel::detail {
namespace {

// Adding this changes no number, not even a zero's sign.
constexpr float no_offset = -0.0F;

std::optional<NarrowWeight> as_narrow(const Tensor& source, const PassContext& context) {
  const DType stored = storage_dtype(source.dtype());
  const bool is_byte = stored == DType::int8 || stored == DType::uint8;
  if (!is_byte && !dtypes::halves.contains(stored)) return std::nullopt;
  // A source that ordinary folding has made is to be shared among the plans too.
  const bool is_new = context.model_weights != nullptr && Weight::of(source) == nullptr &&
                      !context.model_weights->contains(Weight::identity(source));
  NarrowWeight narrow{(is_new ? context.environment.cache->shared(source) : source).reinterpreted(stored),
                      vector_widening(stored, context.environment.instructions)};
  if (!is_byte) return narrow;
  narrow.dequantize = vector_dequantizing(stored, context.environment.instructions);
  narrow.before = narrow.after = {no_offset};
  narrow.scale = {1};
  narrow.run = source.size();
  return narrow;
}

/// Gives the weights as many channels as a broadcast operand has values. It fails unless the operand varies along
/// neighbouring axes only, and along the same ones as the weights' channels do so far.
bool take_channels_of(NarrowWeight& narrow, const Shape& operand, const Shape& weights) {
  if (operand.size() == 1) return true;
  const Dims sizes = join_dims(Dims(weights.rank() - operand.rank(), 1), operand.dims());
  int first = 0;
  int last = weights.rank();
  while (sizes[first] == 1) ++first;
  while (sizes[last - 1] == 1) --last;
  const Index run = weights.size(last, weights.rank());
  // A table as large as the weights would save nothing.
  if (weights.size(first, last) != operand.size() || 16 * operand.size() > weights.size()) return false;
  if (narrow.channels() > 1) return narrow.channels() == operand.size() && narrow.run == run;
  for (std::vector<float>* values : {&narrow.before, &narrow.scale, &narrow.after}) {
    values->resize(operand.size(), float{values->front()});
  }
  narrow.run = run;
  return true;
}

bool are_all(const std::vector<float>& values, float wanted) {
  return std::ranges::count(values, wanted) == std::ssize(values);
}

/// The part of `(integer + before) * scale + after` that can take over the step's arithmetic; else null.
std::vector<float>* free_part(NarrowWeight& narrow, bool adds) {
  if (!are_all(narrow.after, 0)) return nullptr;
  const bool is_unscaled = are_all(narrow.scale, 1);
  if (adds) return is_unscaled && are_all(narrow.before, 0) ? &narrow.before : &narrow.after;
  return is_unscaled ? &narrow.scale : nullptr;
}

std::optional<NarrowWeight> after_arithmetic(const Step& step, Inference& op) {
  const bool subtracts = step.computes("Sub");
  const bool divides = step.computes("RealDiv") || step.computes("Div");
  const bool adds = subtracts || step.computes("AddV2") || step.computes("Add");
  if (!adds && !divides && !step.computes("Mul")) return std::nullopt;
  const int side = subtracts || divides || narrow_form(*op.value(0)) ? 0 : 1;
  const Tensor& weights = *op.value(side);
  const Tensor& operand = *op.value(1 - side);
  const std::shared_ptr<const NarrowWeight> earlier = narrow_form(weights);
  if (!earlier || earlier->scale.empty() || op.output_shape() != op.shape(side)) return std::nullopt;

  NarrowWeight narrow = *earlier;
  std::vector<float>* const part = free_part(narrow, adds);
  if (part == nullptr || !take_channels_of(narrow, operand.shape(), weights.shape())) return std::nullopt;
  const std::span<const float> values = operand.values<float>();
  const auto is_small = [](float offset) { return offset == 0 || is_moderate(offset); };
  if (divides && !(std::ranges::all_of(values, is_moderate) && std::ranges::all_of(narrow.before, is_small))) {
    return std::nullopt;
  }
  for (std::size_t c = 0; c < part->size(); ++c) {
    const float value = values[c % values.size()];
    (*part)[c] = divides ? 1 / value : (subtracts ? -value : value);
  }
  return narrow;
}

std::optional<NarrowWeight> dequantized(Inference& op, const PassContext& context) {
  const Tensor& source = *op.value(0);
  std::optional<NarrowWeight> narrow = as_narrow(source, context);
  const auto mode = op.attribute<std::string>("mode");
  if (!narrow || (mode != "MIN_COMBINED" && mode != "MIN_FIRST" && mode != "SCALED")) return std::nullopt;
  const std::span<const float> low = op.value(1)->values<float>();
  const std::span<const float> high = op.value(2)->values<float>();
  const Shape ranges =
      with_dim(Dims(std::max(source.shape().rank() - std::max<Index>(op.attribute<Index>("axis"), 0), Index{1}), 1), 0,
               std::ssize(low));
  if (!take_channels_of(*narrow, ranges, source.shape())) return std::nullopt;
  const Index lowest = narrow->source.dtype() == DType::int8 ? -128 : 0;
  for (std::size_t c = 0; c < low.size(); ++c) {
    const Dequantization line =
        Dequantization::of(mode, op.attribute<bool>("narrow_range"), lowest, lowest + 255, low[c], high[c]);
    narrow->before[c] = line.before;
    narrow->scale[c] = line.scale;
    narrow->after[c] = line.after;
  }
  return narrow;
}

/// The grids of a FakeQuant op: one, or one for each index of the last axis.
std::vector<GridRounding<float>> fake_quant_grids(Inference& op) {
  const float first = op.attribute<bool>("narrow_range") ? 1 : 0;
  const float last = std::ldexp(1.0F, static_cast<int>(op.attribute<Index>("num_bits"))) - 1;
  if (op.input_count() == 1) return {nudged_grid(op.attribute<float>("min"), op.attribute<float>("max"), first, last)};
  std::vector<GridRounding<float>> grids;
  for (Index c = 0; c < op.value(1)->size(); ++c)
    grids.push_back(nudged_grid(op.value(1)->values<float>()[c], op.value(2)->values<float>()[c], first, last));
  return grids;
}

/// Weights that were trained to be quantised are whole numbers of steps, which bytes can count. A symmetric grid then
/// needs no offset, and so suits the int8 kernels.
std::optional<NarrowWeight> fake_quantized(Inference& op, const Step& step, const PassContext& context) {
  const Tensor& source = *op.value(0);
  const MemoryBudget& budget = step.operation->budget;
  if (op.attribute<Index>("num_bits") > 8 || !budget.has_room(source.size() + budget.limits().total_bytes / 2))
    return {};
  const std::vector<GridRounding<float>> grids = fake_quant_grids(op);
  const auto offset_of = [](const GridRounding<float>& grid) {
    return grid.zero == 127 && grid.max == -grid.min ? 0 : 128 - grid.zero;
  };
  Tensor bytes = budget.uninitialized(DType::int8, source.shape());
  bool fits = true;
  Weight::read(source, [&](const Tensor& elements) {
    const std::span<std::int8_t> steps = bytes.mutable_values<std::int8_t>();
    StopCheck stop = context.stop;
    for (std::size_t i = 0, c = 0; const float weight : elements.values<float>()) {
      const GridRounding<float>& grid = grids[c];
      const float inside = std::max(std::min(weight, grid.max), grid.min);
      const float whole = std::floor((inside - grid.origin) * grid.per_unit - grid.zero + 0.5F) - offset_of(grid);
      fits = fits && whole >= -128 && whole <= 127;  // which a NaN does not
      steps[i++] = static_cast<std::int8_t>(fits ? whole : 0);
      c = c + 1 < grids.size() ? c + 1 : 0;
      stop.after();
    }
  });
  if (!fits) return std::nullopt;
  NarrowWeight narrow = *as_narrow(bytes, context);
  if (!take_channels_of(narrow, {std::ssize(grids)}, source.shape())) return std::nullopt;
  std::ranges::transform(grids, narrow.before.begin(), offset_of);
  std::ranges::transform(grids, narrow.scale.begin(), &GridRounding<float>::step);
  return narrow;
}

}  // namespace

bool is_moderate(float scale) { return std::abs(scale) >= 0x1p-40F && std::abs(scale) <= 0x1p40F; }

Tensor widened_weight(const Step& step, Inference& op, const PassContext& context) {
  if (step.computes("Cast") && op.dtype(0) == op.output_dtype()) return *op.value(0);
  if (op.output_dtype() != DType::float32) return {};
  std::optional<NarrowWeight> narrow;
  if (step.computes("Cast")) {
    if (!(dtypes::quantized | dtypes::float8s).contains(op.dtype(0))) narrow = as_narrow(*op.value(0), context);
  } else if (step.op().is_built_in && step.op().name.starts_with("FakeQuant") &&
             !step.op().name.ends_with("Gradient")) {
    narrow = fake_quantized(op, step, context);
  } else {
    narrow = step.computes("Dequantize") ? dequantized(op, context) : after_arithmetic(step, op);
  }
  return narrow ? Weight::held_narrow(*std::move(narrow), op.output_shape().dims(), step.operation->budget) : Tensor();
}

}  // namespace runnel::detail
