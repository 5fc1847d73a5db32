// The ops of <runnel/ops/eight_bit.hpp>.

#include "ranged_codes.hpp"

#include <runnel/ops/eight_bit.hpp>

#include <limits>

namespace runnel::detail::composing {
namespace {

Expr magnitude(const Expr& x) { return make("Abs", {x}); }

/// Unlike Minimum, it never gives -0.
Expr at_most_zero(const Expr& x) { return select(less(x, 0), x, 0); }

CodeRange symmetric_int32_range(const Expr& max) { return {DType::qint32, -max, max}; }

/// The range to which QuantizeV2 rounds. It holds zero, and is not too narrow.
CodeRange widened_range(const Composition& op, const Expr& min, const Expr& max) {
  const Expr least_width =
      maximum(1, maximum(magnitude(min), magnitude(max))) * op.attribute<float>("ensure_minimum_range");
  const Expr low = at_most_zero(min);
  return {op.output_dtypes()[0], low, maximum(maximum(max, low + least_width), 0)};
}

RangedCodes quantized_min_combined(const Expr& x, const CodeRange& range) {
  const Expr scale = cast(range.steps() / cast(range.max - range.min, DType::float64), DType::float32);
  const Expr above_min = (maximum(minimum(x, range.max), range.min) - range.min) * scale;
  return {range.lowest() < 0 ? rounded_away(above_min + range.lowest()) : above_min + 0.5, range};
}

RangedCodes quantized_scaled(const Composition& op, const Expr& x, const CodeRange& range, bool rounds_to_even) {
  const double lowest = range.lowest() + (op.attribute<bool>("narrow_range") ? 1 : 0);
  const auto scale_for = [](double code, const Expr& end) {
    return select(less(0, code * end), code / end, std::numeric_limits<float>::max());
  };
  const Expr scale = minimum(scale_for(lowest, range.min), scale_for(range.highest(), range.max));
  const CodeRange used(range.dtype, lowest / scale, range.highest() / scale);
  const Expr codes = maximum(minimum(x, used.max), used.min) * scale;
  return {rounds_to_even ? make("Round", {codes}) : rounded_away(codes), used};
}

/// From qint32 to quint8, TensorFlow computes in fixed point, with 16 bits after the point.
RangedCodes requantized(const RangedCodes& x, const CodeRange& to) {
  if (x.range.dtype != DType::qint32 || to.dtype != DType::quint8) return {to.codes_of(x.range.reals_of(x.codes)), to};
  constexpr double one = 1 << 16;
  const auto wide = [](const Expr& number) { return cast(number, DType::float64); };
  const auto whole = [](const Expr& number) { return cast(number, DType::int64); };
  const auto per_width = [width = wide(to.max - to.min)](const Amount& number) {
    return select(equal(width, 0), 0, number / width);
  };
  const Expr scale = whole(per_width(wide(x.range.max - x.range.min) * (255 * one)));
  const Expr middle = whole((x.range.min + x.range.max) / 2 * cast(per_width(255), DType::float32) * one);
  const Expr offset = middle - whole(rounded_away(per_width(wide(to.min) * 255 * one))) + one / 2;
  const Expr fixed = binary("RightShift", whole(x.codes) * scale, 32) + offset;
  return {clamped(binary("RightShift", fixed, 16), 0, 255), to};
}

/// The range of the codes that occur, widened down to zero.
CodeRange used_range(const RangedCodes& x, DType dtype) {
  const Expr all = reshaped(x.codes, {-1});
  return {dtype, at_most_zero(x.range.real_of(make("Min", {all, 0}))), x.range.real_of(make("Max", {all, 0}))};
}

void check_width(const CodeRange& range) {
  check(less(range.min, range.max), "the minimum of a range must be below its maximum", {range.min, range.max});
}

/// Composes a product of inputs 0 and 1, whose ranges follow them.
void compose_code_product(Composition& op, std::string_view product, const Attributes& attributes) {
  const auto a = RangedCodes::of_inputs(op, 0, 2);
  const auto b = RangedCodes::of_inputs(op, 1, 4);
  const auto step_of = [](const CodeRange& range) { return (range.max - range.min) / range.steps(); };
  const Expr step = step_of(a.range) * step_of(b.range);
  const CodeRange range = symmetric_int32_range(step * -static_cast<double>(std::numeric_limits<std::int32_t>::min()));
  RangedCodes{make(product, {a.centred(), b.centred()}, attributes), range}.set_as_outputs();
}

void check_widths_of_operands(Composition& op) {
  for (const std::size_t operand : {0, 1}) check_width(RangedCodes::of_inputs(op, operand, 2 + 2 * operand).range);
}

/// TensorFlow converts an addend along the line through its codes 0 and 1, unless it is the one scalar.
Expr addend_in(const CodeRange& sum, const RangedCodes& x, const Expr& is_the_scalar) {
  const Expr at_0 = sum.unclamped_code_of(x.range.real_of(0));
  const Expr slope = sum.unclamped_code_of(x.range.real_of(1)) - at_0;
  const Expr on_line = clamped(at_0 + cast(x.codes, DType::int64) * slope, sum.lowest(), sum.highest());
  const Expr scalar = sum.code_of(x.range.real_of(make("Max", {reshaped(x.codes, {-1}), 0})));
  return cast(select(is_the_scalar, scalar, on_line), DType::int32);
}

Attributes pool_attributes(const Composition& op) { return op.attributes({"ksize", "strides", "padding"}); }

}  // namespace
}  // namespace runnel::detail::composing

namespace runnel::ops {

void QuantizeV2::compose(detail::Composition& op) {
  using namespace detail::composing;
  const std::string mode = op.choice("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"});
  const bool rounds_to_even = op.choice("round_mode", {"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"}) == "HALF_TO_EVEN";
  require(!rounds_to_even || mode == "SCALED", "HALF_TO_EVEN needs the mode SCALED, but that is {}", mode);
  const auto axis = op.attribute<Index>("axis");
  require(axis >= -1 && axis <= std::numeric_limits<std::int32_t>::max(), "the axis cannot be {}", axis);
  const Expr& x = op.input(0);

  // The ranges along an axis get a size of 1 for each axis after that, so that they broadcast.
  const auto spread = [&](const Expr& end, std::string_view name) {
    if (axis == -1) return make("Reshape", {end, op.constant(Tensor(DType::int32, {0}))});
    const Expr vector = of_shape(end, name, {size_along(x, axis)});
    const Expr ones = make("OnesLike", {rows_of(shape_of(x), 1, axis, -1)});
    return make("Reshape", {vector, joined({shape_of(vector), rows_of(ones, 1, 1, -1)}, 0)});
  };
  const Expr min = spread(op.input(1), "min_range");
  const Expr max = spread(op.input(2), "max_range");
  check(make("LogicalNot", {make("Any", {reshaped(less(max, min), {-1}), 0})}), "max_range is below min_range",
        {op.input(2), op.input(1)});
  const CodeRange range = widened_range(op, min, max);
  RangedCodes result = mode == "MIN_FIRST" ? RangedCodes{range.codes_of(x), range}
                       : mode == "SCALED"  ? quantized_scaled(op, x, range, rounds_to_even)
                                           : quantized_min_combined(x, range);
  if (axis != -1) result.range = {range.dtype, reshaped(result.range.min, {-1}), reshaped(result.range.max, {-1})};
  result.set_as_outputs();
}

void Requantize::compose(detail::Composition& op) {
  using namespace detail::composing;
  const CodeRange to(op.output_dtypes()[0], of_rank(op.input(3), 0), of_rank(op.input(4), 0));
  check(both(at_most(to.min, 0), at_most(to.min, to.max)),
        "requested_output_min must be above neither 0 nor requested_output_max", {to.min, to.max});
  requantized(RangedCodes::of_inputs(op, 0, 1), to).set_as_outputs();
}

void RequantizationRange::compose(detail::Composition& op) {
  using namespace detail::composing;
  const CodeRange used = used_range(RangedCodes::of_inputs(op, 0, 1), op.input(0).dtype);
  op.set_outputs({used.min, used.max});
}

void QuantizeDownAndShrinkRange::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto x = RangedCodes::of_inputs(op, 0, 1);
  requantized(x, used_range(x, op.output_dtypes()[0])).set_as_outputs();
}

void QuantizedConv2D::compose(detail::Composition& op) {
  using namespace detail::composing;
  compose_code_product(op, "Conv2D", op.attributes({"strides", "padding", "dilations"}));
}

void QuantizedMatMul::compose(detail::Composition& op) {
  using namespace detail::composing;
  check_widths_of_operands(op);
  compose_code_product(op, "MatMul", op.attributes({"transpose_a", "transpose_b"}));
}

void QuantizedMul::compose(detail::Composition& op) {
  using namespace detail::composing;
  check_widths_of_operands(op);
  compose_code_product(op, "Mul", {});
}

void QuantizedAdd::compose(detail::Composition& op) {
  using namespace detail::composing;
  check_widths_of_operands(op);
  const auto x = RangedCodes::of_inputs(op, 0, 2);
  const auto y = RangedCodes::of_inputs(op, 1, 4);
  const Expr largest =
      maximum(magnitude(minimum(x.range.min, y.range.min)), magnitude(maximum(x.range.max, y.range.max)));
  const CodeRange sum = symmetric_int32_range(largest * (1 << 14));
  const Expr x_is_scalar = equal(element_count(x.codes), 1);
  const Expr y_is_scalar = both(equal(element_count(y.codes), 1), make("LogicalNot", {x_is_scalar}));
  RangedCodes{addend_in(sum, x, x_is_scalar) + addend_in(sum, y, y_is_scalar), sum}.set_as_outputs();
}

void QuantizedBiasAdd::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto x = RangedCodes::of_inputs(op, 0, 2);
  const auto bias = RangedCodes::of_inputs(op, 1, 4);
  const auto reach = [](const CodeRange& range) { return maximum(range.max, -range.min); };
  const CodeRange sum = symmetric_int32_range(maximum(reach(x.range), reach(bias.range)) * (1 << 17));
  const auto in_sum = [&](const RangedCodes& addend) { return sum.codes_of(addend.range.reals_of(addend.codes)); };
  RangedCodes{make("BiasAdd", {in_sum(x), in_sum(bias) + cast(sum.code_of(0), DType::int32)}), sum}.set_as_outputs();
}

void QuantizedRelu::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto [codes, range] = RangedCodes::of_inputs(op, 0, 1);
  RangedCodes{maximum(codes, cast(range.code_of(0), codes.dtype)), range}.set_as_outputs();
}

void QuantizedRelu6::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto [codes, range] = RangedCodes::of_inputs(op, 0, 1);
  const Expr low = cast(range.code_of(0), codes.dtype);
  RangedCodes{clamped(codes, low, cast(range.code_of(6), codes.dtype)), range}.set_as_outputs();
}

void QuantizedMaxPool::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto [codes, range] = RangedCodes::of_inputs(op, 0, 1);
  RangedCodes{make("MaxPool", {codes}, pool_attributes(op)), range}.set_as_outputs();
}

void QuantizedAvgPool::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto [codes, range] = RangedCodes::of_inputs(op, 0, 1);
  // The mean is rounded toward zero, so one that is whole must not come out a rounding error short.
  const Expr means = make("AvgPool", {cast(codes, DType::float64)}, pool_attributes(op)) * (1 + 0x1p-48);
  RangedCodes{means, range}.set_as_outputs();
}

void QuantizedReshape::compose(detail::Composition& op) {
  using namespace detail::composing;
  op.set_outputs({make("Reshape", {op.input(0), op.input(1)}), of_rank(op.input(2), 0), of_rank(op.input(3), 0)});
}

void QuantizedConcat::compose(detail::Composition& op) {
  using namespace detail::composing;
  const std::size_t count = op.inputs().size() / 3;
  require(count >= 2, "it needs at least 2 values, but has {}", count);
  std::vector<RangedCodes> parts;
  parts.reserve(count);
  for (std::size_t i = 1; i <= count; ++i) parts.push_back(RangedCodes::of_inputs(op, i, count + i, 2 * count + i));
  CodeRange range = parts[0].range;
  for (const RangedCodes& part : parts)
    range = {range.dtype, minimum(range.min, part.range.min), maximum(range.max, part.range.max)};
  range.min = at_most_zero(range.min);
  if (range.lowest() < 0) {
    range.max = maximum(magnitude(range.min), magnitude(range.max));
    range.min = -range.max;
  }
  Amounts inputs;
  for (const auto& [codes, own] : parts) {
    const Expr fits = both(equal(own.min, range.min), equal(own.max, range.max));
    inputs.emplace_back(select(fits, codes, range.codes_of(own.reals_of(codes))));
  }
  inputs.emplace_back(op.input(0));
  RangedCodes{make("ConcatV2", inputs), range}.set_as_outputs();
}

void QuantizedResizeBilinear::compose(detail::Composition& op) {
  using namespace detail::composing;
  if (op.input(0).dtype == DType::float32) {
    const Attributes attributes = op.attributes({"align_corners", "half_pixel_centers"});
    op.set_outputs({make("ResizeBilinear", {op.input(0), op.input(1)}, attributes), of_rank(op.input(2), 0),
                    of_rank(op.input(3), 0)});
    return;
  }
  const auto [codes, range] = RangedCodes::of_inputs(op, 0, 2);
  // The fractions are in fixed point, and so is what lies between the two passes.
  const double one = range.dtype == DType::quint8 ? 1 << 7 : 1 << 30;
  const auto blend = [one](const Expr& lower, const Expr& upper, const Expr& fraction, int axis) {
    const Expr weight = cast(fraction * one, DType::int64);
    return axis == 2 ? lower * one + (upper - lower) * weight
                     : (lower + (upper - lower) / one * weight + one / 2) / one;
  };
  // TensorFlow reads a qint32 as a float32.
  const Expr images = resized(cast(cast(codes, DType::float32), DType::int64), op.input(1),
                              op.attribute<bool>("align_corners"), op.attribute<bool>("half_pixel_centers"), blend);
  RangedCodes{images, range}.set_as_outputs();
}

}  // namespace runnel::ops
