// Attention's queries, keys and values are mostly three products of one input. One product by their weights side by
// side passes over that input once, and attention reads each of the three out of its columns.

#include "../graph/fingerprint.hpp"
#include "../kernels/attention.hpp"
#include "products.hpp"
#include "rearranged_weights.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <vector>

namespace runnel::detail {
namespace {

/// An operand of attention that is `(x * weights + bias) * scale`, with reshapes anywhere in between.
struct Projection {
  int port;
  std::vector<const Step*> steps{};  // from the operand back to the product
  std::span<const float> bias{};
  std::optional<float> scale{};
  Tensor weights{};     // as a matrix
  int column_axis = 1;  // of that matrix
  // The operand's axes, divided into those that the product's rows and its columns have become.
  Dims rows{};
  Dims columns{};

  const Step& product() const { return *steps.back(); }
  Index width() const { return weights.shape()[column_axis]; }
};

/// Notes what a step does to its input on the way to the operand, and returns that input. `none` if it does more than a
/// `Projection` can say.
ValueId undo_step(const Rewriter& rewriter, StepId id, Projection& projection) {
  const Step& step = rewriter.step(id);
  if (step.computes("Reshape")) return step.inputs[0];
  const bool adds = step.computes("AddV2") || step.computes("Add") ||
                    (step.computes("BiasAdd") && !channels_first(rewriter.inference(id)));
  if ((!adds && !step.computes("Mul")) || !projection.bias.empty()) return none;
  const int side = rewriter.fact(step.inputs[0]).is_constant ? 1 : 0;
  const Fact& operand = rewriter.fact(step.inputs[1 - side]);
  const PartialShape& shape = rewriter.fact(step.first_output).shape;
  if (!operand.is_constant || !shape.has_rank() || shape != rewriter.fact(step.inputs[side]).shape) return none;
  if (adds) {
    const Dims& dims = operand.shape.dims();
    const auto first = std::ranges::find_if(dims, [](Index dim) { return dim != 1; });
    if (!std::equal(first, dims.end(), shape.dims().end() - (dims.end() - first))) return none;
    projection.bias = operand.value.values<float>();
  } else {
    if (projection.scale || operand.value.size() != 1) return none;
    projection.scale = operand.value.values<float>()[0];
  }
  return step.inputs[side];
}

/// Takes the weights if the product sums over the last axis of its input, and ends in all their other axes.
bool read_weights(const Rewriter& rewriter, const EinsumSpec& spec, Projection& projection) {
  const Fact& weights = rewriter.fact(projection.product().inputs[1]);
  EinsumSpec::Labels kept = spec.inputs[0];
  if (!weights.is_constant || weights.value.size() == 0 || weights.shape.rank() < 2 || kept.size() < 2) return false;
  const int summed = kept.back();
  const bool is_transposed = spec.inputs[1].back() == summed;
  if (!is_transposed && spec.inputs[1].front() != summed) return false;
  kept.pop_back();
  kept.insert(kept.end(), spec.inputs[1].begin() + (is_transposed ? 0 : 1),
              spec.inputs[1].end() - (is_transposed ? 1 : 0));
  const auto is_repeated = [&](int label) { return label == summed || std::ranges::count(kept, label) > 1; };
  if (kept != spec.output || std::ranges::any_of(kept, is_repeated)) return false;
  const Index depth = is_transposed ? weights.shape.back() : weights.shape[0];
  const Index width = weights.value.size() / depth;
  projection.weights = weights.value.reshaped(is_transposed ? Shape{width, depth} : Shape{depth, width});
  projection.column_axis = is_transposed ? 0 : 1;
  return projection.bias.empty() || std::ssize(projection.bias) == width;
}

/// Whether the last axes of the operand are just the product's columns.
bool divide_axes(const PartialShape& operand, Projection& projection) {
  int axis = operand.rank();
  Index size = 1;
  while (axis > 0 && size < projection.width() && operand[axis - 1] > 0) size *= operand[--axis];
  projection.rows = slice_dims(operand.dims(), 0, axis);
  projection.columns = slice_dims(operand.dims(), axis, operand.rank());
  return size == projection.width();
}

std::optional<Projection> find_projection(const Rewriter& rewriter, StepId attention, int port) {
  Projection projection{port};
  const ValueId operand = rewriter.step(attention).inputs[port];
  if (!rewriter.fact(operand).shape.has_rank()) return std::nullopt;
  for (ValueId value = operand; value != none;) {
    const StepId id = rewriter.producer(value);
    if (rewriter.only_user(value) == none || !rewriter.can_fuse(id, attention) || rewriter.step(id).pinned) break;
    projection.steps.push_back(&rewriter.step(id));
    if (const std::optional<EinsumSpec> spec = product_as_einsum(rewriter, id)) {
      if (!read_weights(rewriter, *spec, projection) || !divide_axes(rewriter.fact(operand).shape, projection)) break;
      return projection;
    }
    value = undo_step(rewriter, id, projection);
  }
  return std::nullopt;
}

Index unknown_sizes(const Dims& dims) { return std::ranges::count_if(dims, std::not_fn(is_known)); }

/// The two have as many rows in all, so one unknown size follows from the others, whatever its symbol.
bool have_equal_rows(const Projection& a, const Projection& b) {
  return a.rows == b.rows || (unknown_sizes(a.rows) == 1 && plain(PartialShape(a.rows)) == plain(PartialShape(b.rows)));
}

/// One matrix cannot stand in for the same weights twice.
bool can_share_a_product(const Projection& a, const Projection& b) {
  const Operation& x = *a.product().operation;
  const Operation& y = *b.product().operation;
  return a.product().inputs[0] == b.product().inputs[0] && a.product().inputs[1] != b.product().inputs[1] &&
         have_equal_rows(a, b) && a.column_axis == b.column_axis && x.kernel == y.kernel &&
         Fingerprint().add(x.attributes).take() == Fingerprint().add(y.attributes).take() &&
         a.weights.size() / a.width() == b.weights.size() / b.width();
}

/// Adding minus zero and multiplying by one change no number.
Epilogue joined_epilogue(std::span<const Projection> group) {
  Epilogue epilogue;
  for (const Projection& each : group) {
    epilogue.bias.insert(epilogue.bias.end(), each.bias.begin(), each.bias.end());
    epilogue.scale.insert(epilogue.scale.end(), each.width(), each.scale.value_or(1));
    epilogue.bias.resize(epilogue.scale.size(), -0.0F);
  }
  if (std::ranges::none_of(group, [](const Projection& each) { return each.scale.has_value(); }))
    epilogue.scale.clear();
  return epilogue;
}

void join_products(Rewriter& rewriter, StepId attention, std::span<const Projection> group,
                   const PassContext& context) {
  const Projection& lead = group[0];
  const Step& product = lead.product();
  // If the operands' rows are not those of the input, one reshape must remain, and it can have one unknown size.
  const PartialShape& input = rewriter.fact(product.inputs[0]).shape;
  const bool keeps_rows = slice_dims(input.dims(), 0, input.rank() - 1) == lead.rows;
  const auto reshape = std::ranges::find_if(lead.steps, [](const Step* step) { return step->computes("Reshape"); });
  if (!keeps_rows &&
      (reshape == lead.steps.end() || unknown_sizes(lead.rows) > 1 || std::ranges::count(lead.rows, 0) > 0)) {
    return;
  }
  std::vector<Tensor> matrices;
  for (const Projection& each : group) matrices.push_back(each.weights);
  const Tensor weights = joined_weights(matrices, lead.column_axis, product, context);
  if (!weights) return;

  Attributes attributes = product.operation->attributes;
  if (product.computes("Einsum")) attributes.set("equation", lead.column_axis == 1 ? "...a,ab->...b" : "...a,ba->...b");
  ValueId joined =
      rewriter.emit(attention, *product.operation->kernel, {product.inputs[0], rewriter.add_constant(weights)},
                    std::move(attributes), DType::float32);
  Operation& operation = rewriter.edit(rewriter.producer(joined));
  operation.name = product.operation->name;
  operation.absorbed = product.operation->absorbed;
  operation.epilogue = joined_epilogue(group);
  for (const Projection& each : group) {
    for (const Step* step : std::views::reverse(each.steps)) {
      if (step != &product) operation.absorb(*step->operation);
    }
  }
  if (!keeps_rows) {
    const PartialShape shape = join_dims(lead.rows, {weights.shape()[lead.column_axis]});
    const Dims sizes = plain(shape).dims();
    joined = rewriter.emit(attention, *(*reshape)->operation->kernel,
                           {joined, rewriter.add_constant(Tensor::of<Index>({std::ssize(sizes)}, sizes))},
                           {{"T", DType::float32}, {"Tshape", DType::int64}}, DType::float32);
    rewriter.facts()[joined].shape = shape;
  }
  std::vector<ValueId> inputs = rewriter.step(attention).inputs;
  Index first = 0;
  for (const Projection& each : group) {
    inputs[each.port] = joined;
    rewriter.edit(attention).attributes.set(AttentionOp::column_attributes[each.port],
                                            join_dims({first}, each.columns));
    first += each.width();
  }
  rewriter.set_inputs(attention, std::move(inputs));
}

}  // namespace

void JoinProjections::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps()) {
    if (!rewriter.contains(id) || &rewriter.step(id).op() != &own_cpu_kernel<AttentionOp>.op) continue;
    std::vector<Projection> found;
    for (int port = 0; port < std::ssize(AttentionOp::column_attributes); ++port) {
      if (std::optional<Projection> projection = find_projection(rewriter, id, port))
        found.push_back(*std::move(projection));
    }
    // Attention to another sequence has only its keys and values of one input.
    if (found.size() == 3 && !can_share_a_product(found[0], found[1])) found.erase(found.begin());
    if (found.size() == 3 && !(can_share_a_product(found[0], found[2]) && can_share_a_product(found[1], found[2])))
      found.pop_back();
    if (found.size() > 1 && can_share_a_product(found[0], found[1])) join_products(rewriter, id, found, context);
  }
}

}  // namespace runnel::detail
