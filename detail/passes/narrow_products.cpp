// Only constant weights are rounded, so a plan that trains them stays in float32, and so do products of two
// activations. Small weights stay too: they save no memory, and their layers are not bound by arithmetic.

#include "../kernels/narrow_gemm.hpp"
#include "../runtime/weight_cache.hpp"
#include "pipeline.hpp"

#include <runnel/detail/kernels/winograd_tiles.hpp>
#include <runnel/ops/convolution.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>

namespace runnel::detail {
namespace {

/// An input of a step that may be rounded.
struct WeightInput {
  int position;
  /// None if its channels are not evenly spaced, so that it can be bfloat16 but not int8.
  std::optional<WeightChannels> channels;
  bool is_multiplied = true;
};

/// Each column of a matrix is a channel. The matrix is stored as [depth, columns], or else transposed.
WeightChannels columns_of(Index size, Index depth, bool is_transposed) {
  return {size / depth, is_transposed ? depth : 1};
}

/// It goes by the weights' own term, since the other operand's rank may be unknown.
std::optional<WeightInput> weights_of_einsum(const Inference& op, int position) {
  auto equation = op.attribute<std::string>("equation");
  std::erase(equation, ' ');
  const std::size_t comma = equation.find(',');
  const std::size_t arrow = equation.find("->");
  if (arrow == std::string::npos || comma > arrow) return std::nullopt;
  const std::string labels = position == 0 ? equation.substr(0, comma) : equation.substr(comma + 1, arrow - comma - 1);
  const auto is_summed = [&](char label) { return equation.find(label, arrow) == std::string::npos; };
  const Shape shape = op.shape(position).dims();
  if (std::ssize(labels) != shape.rank() || labels.find('.') != std::string::npos) return WeightInput{position, {}};
  Index depth = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) depth *= is_summed(labels[axis]) ? shape[axis] : 1;
  const bool sums_first = std::ranges::is_partitioned(labels, is_summed);
  if (!sums_first && !std::ranges::is_partitioned(labels, std::not_fn(is_summed))) return WeightInput{position, {}};
  return WeightInput{position, columns_of(shape.size(), depth, !sums_first)};
}

std::string_view op_of_node(const Step& step) {
  return step.operation->node_op.empty() ? step.op().name : step.operation->node_op;
}

std::optional<WeightInput> weights_of(const Rewriter& rewriter, StepId id) {
  const Step& step = rewriter.step(id);
  if (step.inputs.size() < 2 || step.output_count() != 1) return std::nullopt;
  const bool may_have_failed = step.guard != none && !rewriter.fact(step.first_output).shape.has_rank();
  if (!step.is_pure() || (!step.op().is_built_in && step.operation->node_op.empty()) || may_have_failed) {
    return std::nullopt;
  }
  Inference op = rewriter.inference(id);
  const auto is_weight = [&](int position) {
    const Fact& fact = rewriter.fact(step.inputs[position]);
    return fact.is_constant && Weight::is_large(fact.value) && fact.shape.rank() >= 2;
  };
  if (step.computes("Gather") || step.computes("GatherV2") || step.computes("ResourceGather")) {
    // An embedding. A table of short rows, such as of coordinates, would lose more and save less.
    constexpr Index least_row = 32;
    if (!is_weight(0) || op.shape(0).rank() != 2 || op.shape(0)[1] < least_row) return std::nullopt;
    if (step.computes("GatherV2") && op.integer(2) != 0) return std::nullopt;
    return WeightInput{0, WeightChannels{op.shape(0)[0], op.shape(0)[1]}, false};
  }
  if (step.computes("Einsum") && (is_weight(0) || is_weight(1))) return weights_of_einsum(op, is_weight(1) ? 1 : 0);
  if (!is_weight(1)) return std::nullopt;

  const Shape shape = op.shape(1).dims();
  const std::string_view name = op_of_node(step);
  if (name == "Conv2D" || name == "Conv3D" || name == "Conv") {
    // With one channel in a group it is a depthwise convolution, which is no product.
    if (shape[shape.rank() - 2] == 1) return std::nullopt;
    return WeightInput{1, WeightChannels{shape.back()}};
  }
  if (!step.computes("MatMul") && !step.computes("BatchMatMul") && !step.computes("BatchMatMulV2")) return std::nullopt;
  const bool is_transposed = op.attribute<bool>(step.computes("MatMul") ? "transpose_b" : "adj_y");
  if (shape.size(0, shape.rank() - 2) > 1) return WeightInput{1, {}};
  return WeightInput{1, columns_of(shape.size(), shape[shape.rank() - (is_transposed ? 1 : 2)], is_transposed)};
}

/// Winograd's method in float32 is almost as many times as fast as the direct form as its tiles are pixels wide. An
/// image of unknown size counts as a large one.
bool is_faster_by_winograd(const Rewriter& rewriter, StepId id, Index speedup) {
  const Step& step = rewriter.step(id);
  const Inference op = rewriter.inference(id);
  if (op_of_node(step) != "Conv2D" || op.dtype(1) != DType::float32 || op.shape(1).rank() != 4) return false;
  const Shape filter = op.shape(1).dims();
  if (filter[0] != winograd_taps) return false;  // a 1x1 convolution with a prologue has no window
  Window window = ops::Conv2D::window_of(op, op.shape(0, 4), filter);
  constexpr Index large_side = 64;
  for (WindowAxis* axis : {&window.y, &window.x}) axis->output = is_known(axis->output) ? axis->output : large_side;
  // A convolution with a prologue has only the first piece of its image there.
  if (!is_known(window.channels) || !step.computes("Conv2D")) window.channels = filter[2];
  return winograd_side(window, filter) > speedup;
}

/// The weights in that precision, which are made once for all the plans of a model. No tensor if they are not finite.
Tensor rounded(const Tensor& weights, Precision precision, WeightChannels channels, const Step& step,
               const PassContext& context) {
  struct Rounded {
    Tensor source;  // while it lives, no other tensor can have the identity in the key
    Tensor tensor;
    Reservation reservation;
  };
  const std::string form =
      detail::format("rounded to {} {} {} {}", precision, weights.shape(), channels.count, channels.run);
  const MemoryBudget& budget = step.operation->budget;
  WeightCache& cache = *context.environment.cache;
  const auto round = [&](const Tensor& elements) {
    std::optional<NarrowWeight> narrow = round_weights(elements, precision, channels, context.environment.instructions);
    return narrow ? Weight::held_narrow(*std::move(narrow), weights.shape(), budget) : Tensor();
  };
  const auto make = [&]() -> std::shared_ptr<void> {
    const bool replaces = !cache.keeps_wide_weights();
    Reservation reservation = budget.reserve(replaces ? 0 : weights.size() * (precision == Precision::int8 ? 1 : 2));
    return std::make_shared<Rounded>(
        Rounded{weights, Weight::rounded(weights, form, round, replaces), std::move(reservation)});
  };
  const std::string key = std::to_string(std::bit_cast<std::uintptr_t>(Weight::identity(weights))) + ' ' + form;
  return std::static_pointer_cast<Rounded>(cache.packed(key, make))->tensor;
}

/// A node may be narrow by itself: in bfloat16, or as a layer of a dynamic-range .tflite model.
Precision precision_of(const Step& step, const Fact& weights, const PassContext& context) {
  if (weights.dtype == DType::bfloat16) return Precision::bfloat16;
  const Attribute* asked = step.operation->attributes.find(NarrowProducts::int8_attribute);
  return asked != nullptr ? Precision::int8 : context.environment.precision;
}

}  // namespace

void NarrowProducts::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps()) {
    const Step& step = rewriter.step(id);
    const std::optional<WeightInput> input = context.is_on_cpu(step) ? weights_of(rewriter, id) : std::nullopt;
    if (!input) continue;
    const Fact weights = rewriter.fact(step.inputs[input->position]);
    Precision precision = precision_of(step, weights, context);
    if (precision == Precision::float32 || (weights.dtype != DType::float32 && weights.dtype != DType::bfloat16))
      continue;
    if (!input->channels) precision = Precision::bfloat16;
    if (is_faster_by_winograd(rewriter, id, narrow_speedup(precision, context.environment.instructions))) continue;

    const std::shared_ptr<const NarrowWeight> narrow = narrow_form(weights.value);
    const std::size_t bytes = size_of(narrow ? narrow->source.dtype() : weights.dtype);
    const bool has_other_halves = narrow && narrow->source.dtype() == DType::float16;
    if (bytes > (precision == Precision::int8 ? 1 : 2) || has_other_halves) {
      context.stop.now();
      const WeightChannels channels = precision == Precision::int8 ? *input->channels : WeightChannels();
      const Tensor tensor = rounded(weights.value, precision, channels, step, context);
      if (!tensor) continue;
      rewriter.set_input(id, input->position, rewriter.add_constant(tensor));
    }
    if (input->is_multiplied)
      rewriter.edit(id).narrow_gemm = &narrow_gemm_for(precision, context.environment.instructions);
  }
}

}  // namespace runnel::detail
