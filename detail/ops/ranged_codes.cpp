#include "ranged_codes.hpp"

#include <cmath>
#include <utility>

namespace runnel::detail::composing {
namespace {

Expr in_float64(const Expr& x) { return cast(x, DType::float64); }

Expr in_float32(const Expr& x) { return cast(x, DType::float32); }

/// The width that the range would have with one more step.
Expr extended_width(const CodeRange& range) {
  return in_float64(range.max - range.min) * ((range.steps() + 1) / range.steps());
}

}  // namespace

Expr rounded_away(const Expr& x) {
  const Expr size = make("Abs", {x});
  const Expr whole = make("Floor", {size});
  return make("Sign", {x}) * (whole + cast(at_most(0.5, size - whole), x.dtype));
}

CodeRange::CodeRange(DType its_dtype, Expr its_min, Expr its_max)
    : dtype(its_dtype), min(std::move(its_min)), max(std::move(its_max)) {
  require(dtypes::quantized.contains(dtype), "it needs one of {}, but has {}", dtypes::quantized, dtype);
}

double CodeRange::lowest() const {
  const bool is_signed = dtypes::signed_integers.contains(storage_dtype(dtype));
  return is_signed ? -std::ldexp(0.5, 8 * static_cast<int>(size_of(dtype))) : 0;
}

double CodeRange::highest() const { return lowest() + std::ldexp(1.0, 8 * static_cast<int>(size_of(dtype))) - 1; }

Expr CodeRange::unclamped_code_of(const Amount& real) const {
  const Expr scale = (steps() + 1) / extended_width(*this);
  const Expr above_min = rounded_away(in_float64(real.as_tensor(*min.owner, DType::float32)) * scale) -
                         rounded_away(in_float64(min) * scale);
  return cast(select(equal(min, max), 0, above_min), DType::int64) + lowest();
}

Expr CodeRange::real_of(const Amount& code) const {
  const Expr step = extended_width(*this) / (steps() + 1);
  const Expr rounded_min = rounded_away(min / in_float32(step)) * in_float32(step);
  const Expr above_lowest = in_float64(in_float32(code.as_tensor(*min.owner, DType::float32))) - lowest();
  return select(equal(min, max), min, in_float32(in_float64(rounded_min) + above_lowest * step));
}

Expr CodeRange::codes_of(const Expr& reals) const {
  constexpr double last_float32_in_int32 = 2147483520;
  const Expr scale = select(equal(min, max), 0, in_float32(steps() / in_float64(max - min)));
  const Expr codes = rounded_away(reals * scale) - (rounded_away(min * scale) - lowest());
  return cast(clamped(codes, lowest(), std::min(highest(), last_float32_in_int32)), storage_dtype(dtype));
}

Expr CodeRange::reals_of(const Expr& codes) const {
  const Expr step = in_float32(in_float64(max - min) / steps());
  const Expr rounded_min = select(equal(min, max), min, rounded_away(min / step) * step);
  return (rounded_min - lowest() * step) + in_float32(codes) * step;
}

RangedCodes RangedCodes::of_inputs(Composition& op, std::size_t tensor, std::size_t min, std::size_t max) {
  const Expr& given = op.input(tensor);
  const CodeRange range(given.dtype, of_rank(op.input(min), 0), of_rank(op.input(max != 0 ? max : min + 1), 0));
  const DType plain = storage_dtype(given.dtype);
  return {make_as(plain, "Bitcast", {given}, {{"type", plain}}), range};
}

Expr RangedCodes::centred() const { return cast(codes, DType::int32) - cast(range.unclamped_code_of(0), DType::int32); }

void RangedCodes::set_as_outputs() const {
  const Expr tensor =
      make_as(range.dtype, "Bitcast", {cast(codes, storage_dtype(range.dtype))}, {{"type", range.dtype}});
  codes.owner->set_outputs({tensor, range.min, range.max});
}

}  // namespace runnel::detail::composing
