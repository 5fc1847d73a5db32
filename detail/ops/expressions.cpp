#include "expressions.hpp"

#include <algorithm>

namespace runnel::detail::composing {
namespace {

/// The first of the amounts that is a tensor.
const Expr& tensor_among(const Amounts& amounts) {
  return *std::ranges::find_if(amounts, [](const Amount& amount) { return amount.tensor() != nullptr; })->tensor();
}

Exprs as_tensors(Composition& op, const Amounts& amounts, DType dtype) {
  Exprs tensors;
  for (const Amount& amount : amounts) tensors.push_back(amount.as_tensor(op, dtype));
  return tensors;
}

/// Makes tensors of the numbers, in the dtype of the first tensor.
Exprs alike(const Amounts& amounts) {
  const Expr& model = tensor_among(amounts);
  return as_tensors(*model.owner, amounts, model.dtype);
}

}  // namespace

Expr Amount::as_tensor(Composition& op, DType dtype) const {
  if (tensor() != nullptr) return *tensor();
  return op.constant(dispatch<dtypes::reals, Tensor>(dtype, [number = number_]<class T>() {
    return Tensor::scalar(T(static_cast<std::conditional_t<HalfPrecision<T>, float, T>>(number)));
  }));
}

Expr make(std::string_view op, const Amounts& inputs, Attributes attributes) {
  return make_as(tensor_among(inputs).dtype, op, inputs, std::move(attributes));
}

Expr make_as(DType dtype, std::string_view op, const Amounts& inputs, Attributes attributes) {
  Composition& owner = *tensor_among(inputs).owner;
  return owner.add(op, as_tensors(owner, inputs, DType::int32), std::move(attributes), {dtype})[0];
}

Expr binary(std::string_view op, const Amount& x, const Amount& y) {
  const Exprs operands = alike({x, y});
  return make(op, {operands[0], operands[1]});
}

Expr compare(std::string_view op, const Amount& x, const Amount& y) {
  Expr result = binary(op, x, y);
  result.dtype = DType::boolean;
  return result;
}

Expr select(const Expr& condition, const Amount& if_true, const Amount& if_false) {
  const Exprs choices = alike({if_true, if_false});
  return make_as(choices[0].dtype, "SelectV2", {condition, choices[0], choices[1]});
}

Expr cast(const Expr& x, DType dtype) { return x.dtype == dtype ? x : make_as(dtype, "Cast", {x}, {{"DstT", dtype}}); }

Expr widened(const Expr& x) { return dtypes::halves.contains(x.dtype) ? cast(x, DType::float32) : x; }

void set_narrowed_outputs(Composition& op, Exprs outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = cast(outputs[i], op.output_dtypes().at(i));
  op.set_outputs(std::move(outputs));
}

Expr vector_of(Composition& op, const Amounts& elements) {
  return op.add("Pack", as_tensors(op, elements, DType::int32), {}, {DType::int32})[0];
}

Expr shape_of(const Expr& x) { return make_as(DType::int32, "Shape", {x}); }

Expr size_along(const Expr& x, const Amount& axis) { return make("GatherV2", {shape_of(x), axis, 0}); }

Expr element_count(const Expr& x) { return make_as(DType::int32, "Size", {x}); }

Expr range_to(const Expr& count) { return make("Range", {0, count, 1}); }

Expr reshaped(const Expr& x, const Amounts& sizes) { return make("Reshape", {x, vector_of(*x.owner, sizes)}); }

Expr transposed(const Expr& x, const Amounts& axes) { return make("Transpose", {x, vector_of(*x.owner, axes)}); }

Expr joined(const Exprs& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Amounts inputs(parts.begin(), parts.end());
  inputs.emplace_back(axis);
  return make("ConcatV2", inputs);
}

Exprs split_evenly(const Expr& x, int count, int axis) {
  return x.owner->add("Split", {x.owner->constant(Tensor::scalar(axis)), x}, {{"num_split", count}},
                      std::vector(count, x.dtype));
}

Expr rows_of(const Expr& x, int rank, const Amount& first, const Amount& count) {
  Amounts starts(rank, 0);
  Amounts sizes(rank, -1);
  starts[0] = first;
  sizes[0] = count;
  return make("Slice", {x, vector_of(*x.owner, starts), vector_of(*x.owner, sizes)});
}

void check(const Expr& condition, std::string_view message, const Exprs& shown) {
  Composition& op = *condition.owner;
  Exprs inputs{condition, op.constant(Tensor::scalar(std::string(message)))};
  inputs.insert(inputs.end(), shown.begin(), shown.end());
  op.add("Assert", inputs, {{"summarize", 8}}, {});
}

Expr of_rank(const Expr& x, int rank) { return make("EnsureShape", {x}, {{"shape", PartialShape::of_rank(rank)}}); }

Expr of_shape(const Expr& x, std::string_view name, const Amounts& sizes) {
  Expr ranked = of_rank(x, static_cast<int>(sizes.size()));
  const Expr given = shape_of(ranked);
  const Expr wanted = vector_of(*x.owner, sizes);
  check(make("All", {equal(given, wanted), 0}),
        detail::format("{} must have the first shape, but has the second", name), {wanted, given});
  return ranked;
}

Scanned scan(const Expr& sequence, const Expr& count, const Exprs& states, std::size_t output_count,
             FunctionRef<Scanned(const Expr&, const Expr&, const Exprs&)> step) {
  const Expr item_shape = rows_of(shape_of(sequence), 1, 1, -1);
  const Expr output_shape = shape_of(states[0]);
  const Attributes of_outputs{{"element_dtype", states[0].dtype}};
  const Expr items = make_as(DType::variant, "TensorListFromTensor", {sequence, item_shape});
  Exprs values = states;
  for (std::size_t i = 0; i < output_count; ++i)
    values.push_back(make_as(DType::variant, "TensorListReserve", {output_shape, count}, of_outputs));

  values = sequence.owner->repeat(count, values, [&](const Expr& time, const Exprs& now) {
    const Expr item =
        make_as(sequence.dtype, "TensorListGetItem", {items, time, item_shape}, {{"element_dtype", sequence.dtype}});
    Scanned next = step(time, item, {now.begin(), now.begin() + std::ssize(states)});
    for (std::size_t i = 0; i < output_count; ++i)
      next.states.push_back(make("TensorListSetItem", {now[states.size() + i], time, next.outputs[i]}));
    return next.states;
  });
  Scanned last{{values.begin(), values.begin() + std::ssize(states)}, {}};
  for (const Expr& list : std::span(values).subspan(states.size()))
    last.outputs.push_back(make_as(states[0].dtype, "TensorListStack", {list, output_shape}, of_outputs));
  return last;
}

Expr resized(const Expr& images, const Expr& size, bool aligns_corners, bool centres_pixels,
             FunctionRef<Expr(const Expr&, const Expr&, const Expr&, int)> blend) {
  require(!aligns_corners || !centres_pixels, "it cannot have both align_corners and half_pixel_centers");
  const Expr sizes = of_shape(size, "size", {2});
  Expr result = of_rank(images, 4);
  for (const int axis : {2, 1}) {
    const Expr before = size_along(result, axis);
    const Expr after = make("GatherV2", {sizes, axis - 1, 0});
    check(less(0, minimum(before, after)), "an image must have pixels before and after it is resized", {before, after});
    const Expr ends = aligns_corners ? cast(less(1, after), DType::int32) : after * 0;
    const Expr scale = cast(before - ends, DType::float32) / cast(after - ends, DType::float32);
    const Expr pixels = cast(range_to(after), DType::float32);
    const Expr places = centres_pixels ? (pixels + 0.5) * scale - 0.5 : pixels * scale;
    const Expr floors = make("Floor", {places});
    const auto pixels_at = [&](const Expr& whole) {
      return make("GatherV2", {result, clamped(cast(whole, DType::int32), 0, before - 1), axis});
    };
    const Expr fraction = reshaped(places - floors, axis == 1 ? Amounts{-1, 1, 1} : Amounts{-1, 1});
    result = blend(pixels_at(floors), pixels_at(make("Ceil", {places})), fraction, axis);
  }
  return result;
}

}  // namespace runnel::detail::composing
