// StableHLO defines a result for every input, where TensorFlow fails on a division by zero and clamps a shift. So some
// ops get a guard, unless a constant operand shows that they need none.

#include "schema.hpp"
#include "translation.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace runnel::detail::stablehlo {
namespace {

constexpr DTypeSet unsigned_types = {DType::uint8, DType::uint16, DType::uint32, DType::uint64};

bool is_boolean(Term x) { return x.dtype() == DType::boolean; }
bool is_integer(Term x) { return dtypes::integers.contains(x.dtype()); }
bool is_unsigned(Term x) { return unsigned_types.contains(x.dtype()); }
int width_of(DType dtype) { return static_cast<int>(size_of(dtype)) * 8; }

/// The same bits as an integer.
Term as_integer(Term x, bool is_signed) {
  using enum DType;
  require(!dtypes::complexes.contains(x.dtype()) && !is_boolean(x), "it cannot take {}", x.dtype());
  const auto order = std::countr_zero(size_of(x.dtype()));
  return bitcast(
      x, is_signed ? std::array{int8, int16, int32, int64}[order] : std::array{uint8, uint16, uint32, uint64}[order]);
}

Term equals(Term x, double number) { return test("Equal", {x, x.like(number)}); }
Term minimum(Term x, Term y) { return is_boolean(x) ? x & y : make("Minimum", {x, y}); }
Term maximum(Term x, Term y) { return is_boolean(x) ? x | y : make("Maximum", {x, y}); }
Term add(Term x, Term y) { return is_boolean(x) ? x | y : x + y; }
Term multiply(Term x, Term y) { return is_boolean(x) ? x & y : x * y; }
Term negate(Term x) { return is_unsigned(x) ? x.like(0) - x : make("Neg", {x}); }

Term divide(Term x, Term y) {
  if (!is_integer(x)) return make("RealDiv", {x, y});
  if (y.number().value_or(0) != 0) return make("TruncateDiv", {x, y});
  return where(equals(y, 0), x.like(-1), make("TruncateDiv", {x, where(equals(y, 0), y.like(1), y)}));
}

Term remainder(Term x, Term y) { return is_integer(x) ? x - (divide(x, y) * y) : make("TruncateMod", {x, y}); }

Term power(Term x, Term y) {
  if (!is_integer(x)) return make("Pow", {x, y});
  // The low bits of a power are the same for signed and unsigned bases.
  if (is_unsigned(x)) return cast(make("Pow", {cast(x, DType::int64), cast(y, DType::int64)}), x.dtype());
  const Term inverse = where(equals(make("Abs", {x}), 1), make("Pow", {x, y & y.like(1)}), x.like(0));
  return where(test("Less", {y, y.like(0)}), inverse, make("Pow", {x, maximum(y, y.like(0))}));
}

/// `x` shifted by `count`, or zero if that is negative or leaves no bit.
Term shift_out(std::string_view op, Term x, Term count) {
  const Term shifted = make(op, {x, bitcast(count, x.dtype())});
  const int width = width_of(x.dtype());
  if (count.number() >= 0 && count.number() < width) return shifted;
  const Term amount = as_integer(count, false);
  return where(test("Less", {amount, amount.like(width)}), shifted, x.like(0));
}

Term shift_left(Term x, Term count) { return shift_out("LeftShift", x, count); }
Term shift_right(Term x, Term count) {
  return bitcast(shift_out("RightShift", as_integer(x, false), count), x.dtype());
}

Term shift_right_with_sign(Term x, Term count) {
  const Term amount = as_integer(count, false);
  const Term clamped = as_integer(minimum(amount, amount.like(width_of(x.dtype()) - 1)), true);
  return bitcast(make("RightShift", {as_integer(x, true), clamped}), x.dtype());
}

Term count_ones(Term x) { return cast(make("PopulationCount", {x}, {}, DType::uint8), x.dtype()); }

Term count_leading_zeros(Term x) {
  for (int count = 1; count < width_of(x.dtype()); count *= 2) x = x | shift_right(x, x.like(count));
  return count_ones(~x);
}

DType part_of(DType complex) { return complex == DType::complex64 ? DType::float32 : DType::float64; }
Term part(std::string_view op, Term x) { return make(op, {x}, {{"Tout", part_of(x.dtype())}}, part_of(x.dtype())); }
bool is_complex(Term x) { return dtypes::complexes.contains(x.dtype()); }
Term absolute(Term x) { return is_complex(x) ? part("ComplexAbs", x) : make("Abs", {x}); }
Term real_part(Term x) { return is_complex(x) ? part("Real", x) : x; }
Term imaginary_part(Term x) { return is_complex(x) ? part("Imag", x) : make("ZerosLike", {x}); }

Term complex_of(Term x, Term y) {
  const DType dtype = x.dtype() == DType::float32 ? DType::complex64 : DType::complex128;
  return make("Complex", {x, y}, {{"Tout", dtype}}, dtype);
}

/// A zero keeps its sign.
Term sign(Term x) { return is_unsigned(x) ? minimum(x, x.like(1)) : where(equals(x, 0), x, make("Sign", {x})); }

Term cube_root(Term x) {
  const Term wide = cast(x, DType::float64);
  return cast(sign(wide) * make("Pow", {absolute(wide), wide.like(1.0 / 3)}), x.dtype());
}

Term round_halves_away(Term x) {
  const Term even = make("Rint", {x});
  return where(equals(absolute(x - even), 0.5), x + (sign(x) * x.like(0.5)), even);
}

/// A float that does not fit gives the nearest integer that does, and a NaN gives zero.
Term saturated(Term x, DType dtype) {
  if (dtypes::halves.contains(x.dtype())) x = cast(x, DType::float32);
  const bool is_signed = !unsigned_types.contains(dtype);
  const int bits = width_of(dtype) - (is_signed ? 1 : 0);
  const double beyond = std::ldexp(1.0, bits);
  const Term zero = x->graph->number(0, dtype);
  const Term fitting = where(test("Less", {x, x.like(beyond)}), maximum(x, x.like(is_signed ? -beyond : 0)), x.like(0));
  return where(test("GreaterEqual", {x, x.like(beyond)}), zero.like_bits(~std::uint64_t{0} >> (64 - bits)),
               cast(fitting, dtype));
}

Term converted(Term x, DType dtype) {
  if (is_complex(x) && !dtypes::complexes.contains(dtype)) x = real_part(x);
  return dtypes::floats.contains(x.dtype()) && dtypes::integers.contains(dtype) ? saturated(x, dtype) : cast(x, dtype);
}

Arrays convert(const Site& site) {
  const Array& x = site.exactly(1)[0];
  const DType dtype = site.result_type().dtype;
  const std::optional<Sizes> elements = known_elements(x);
  if (elements && (dtype == DType::int32 || (dtype == DType::int64 && are_fixed(*elements))))
    return {from_elements(site.graph(), *elements, dtype, x.shape())};
  return {x.with(converted(x.term(), dtype))};
}

/// Between types of different sizes, a last axis comes or goes.
Arrays reinterpret(const Site& site) {
  const Array& x = site.exactly(1)[0];
  const Type type = site.result_type();
  if (size_of(type.dtype) == size_of(x.dtype())) return {x.with(bitcast(x.term(), type.dtype))};
  require(!site.is_lifted, "it cannot change the size of a scalar");
  return {Array::measured(bitcast(x.dense(), type.dtype), type.dims)};
}

Arrays compare(const Site& site) {
  constexpr auto ops =
      std::to_array<std::string_view>({"Equal", "NotEqual", "GreaterEqual", "Greater", "LessEqual", "Less"});
  const Index direction = site.integer("comparison_direction");
  require(direction >= 0 && direction < std::ssize(ops), "there is no direction {}", direction);
  const bool is_total = site.integer("compare_type") == total_order;
  const auto key = [&](Term x) { return is_total || is_boolean(x) ? order_key(x) : x; };
  return {elementwise(site.exactly(2), [&](const Terms& x) { return test(ops[direction], {key(x[0]), key(x[1])}); })};
}

Arrays select(const Site& site) {
  const Arrays& operands = site.exactly(3);
  if (const std::optional<double> known = operands[0].number(); known && !site.is_lifted)
    return {operands[*known != 0 ? 1 : 2]};
  return {elementwise(operands, [](const Terms& x) { return where(x[0], x[1], x[2]); })};
}

Arrays reduce_precision(const Site& site) {
  const Array& x = site.exactly(1)[0];
  require(dtypes::floats.contains(x.dtype()), "it takes floats, and not {}", x.dtype());
  const int fraction =
      std::map<DType, int>{{DType::float16, 10}, {DType::bfloat16, 7}, {DType::float32, 23}, {DType::float64, 52}}.at(
          x.dtype());
  const int exponent = width_of(x.dtype()) - fraction - 1;
  const Index kept_fraction = site.integer("mantissa_bits");
  const Index kept_exponent = site.integer("exponent_bits");
  require(kept_fraction >= 0 && kept_exponent > 0, "it keeps too few bits");
  if (kept_fraction >= fraction && kept_exponent >= exponent) return {x};
  Term bits = as_integer(x.term(), false);
  const auto power_of_two = [](Index n) { return std::uint64_t{1} << n; };
  if (const Index dropped = fraction - kept_fraction; dropped > 0) {
    const Term is_odd = shift_right(bits, bits.like_bits(dropped)) & bits.like(1);
    bits = (bits + is_odd + bits.like_bits(power_of_two(dropped - 1) - 1)) & bits.like_bits(-power_of_two(dropped));
  }
  if (kept_exponent < exponent) {
    const std::uint64_t bias = power_of_two(exponent - 1) - 1;
    const std::uint64_t reach = power_of_two(kept_exponent - 1) - 1;
    const Term all_ones = bits.like_bits((power_of_two(exponent) - 1) << fraction);
    const Term zero = bits & bits.like_bits(power_of_two(exponent + fraction));
    const Term stored = bits & all_ones;
    bits = where(test("Greater", {stored, bits.like_bits((bias + reach) << fraction)}), zero | all_ones,
                 where(test("LessEqual", {stored, bits.like_bits((bias - reach) << fraction)}), zero, bits));
  }
  return {x.with(where(test("IsNan", {x.term()}), x.term(), bitcast(bits, x.dtype())))};
}

template <Term (*function)(Term)>
Arrays unary(const Site& site) {
  return {site[0].with(function(site.exactly(1)[0].term()))};
}

Array apply_binary(const Array& x, const Array& y, Term (*function)(Term, Term)) {
  require(x.dtype() == y.dtype(), "its operands are {} and {}", x.dtype(), y.dtype());
  return elementwise({x, y}, [&](const Terms& terms) { return function(terms[0], terms[1]); });
}

template <Term (*function)(Term, Term)>
Arrays binary(const Site& site) {
  return {apply_binary(site[0], site.exactly(2)[1], function)};
}

/// Arithmetic on the elements of shapes is done on each size by itself.
Array apply_arithmetic(const Array& x, const Array& y, Term (*on_terms)(Term, Term),
                       Size (*on_sizes)(const Size&, const Size&)) {
  std::optional<Sizes> a = known_elements(x);
  const std::optional<Sizes> b = known_elements(y);
  // Sizes compute in the dtype of their symbols, so one that was widened from int32 could overflow too soon.
  const auto is_exact = [&](const Size& size) { return size.is_fixed() || size.symbol.dtype() == x.dtype(); };
  if (!a || !b || x.shape() != y.shape() || x.dtype() != y.dtype() || !std::ranges::all_of(*a, is_exact) ||
      !std::ranges::all_of(*b, is_exact))
    return apply_binary(x, y, on_terms);
  std::ranges::transform(*a, *b, a->begin(), on_sizes);
  return from_elements(x.graph(), *a, x.dtype(), x.shape());
}

template <Term (*on_terms)(Term, Term), Size (*on_sizes)(const Size&, const Size&)>
Arrays arithmetic(const Site& site) {
  return {apply_arithmetic(site[0], site.exactly(2)[1], on_terms, on_sizes)};
}

Arrays clamp(const Site& site) {
  const Array at_least = apply_arithmetic(site[1], site[0], maximum, most_of);
  return {apply_arithmetic(at_least, site.exactly(3)[2], minimum, least_of)};
}

/// The ops that TensorFlow has under another name.
Arrays renamed(const Site& site) {
  const std::map<std::string_view, std::string_view> names{
      {"atan2", "Atan2"},      {"ceil", "Ceil"},   {"cosine", "Cos"},         {"exponential", "Exp"},
      {"floor", "Floor"},      {"log", "Log"},     {"log_plus_one", "Log1p"}, {"exponential_minus_one", "Expm1"},
      {"logistic", "Sigmoid"}, {"rsqrt", "Rsqrt"}, {"sine", "Sin"},           {"round_nearest_even", "Rint"},
      {"sqrt", "Sqrt"},        {"tan", "Tan"},     {"tanh", "Tanh"}};
  const std::string_view op = names.at(site.instruction.op);
  return {elementwise(site.exactly(op == "Atan2" ? 2 : 1), [&](const Terms& x) { return make(op, x); })};
}

Term is_finite(Term x) { return test("IsFinite", {x}); }

constexpr auto elementwise_table = std::to_array<Translator>({
    {"abs", unary<absolute>},
    {"add", arithmetic<add, (operator+)>},
    {"and", binary<(operator&)>},
    {"atan2", renamed},
    {"bitcast_convert", reinterpret},
    {"cbrt", unary<cube_root>},
    {"ceil", renamed},
    {"clamp", clamp},
    {"compare", compare},
    {"complex", binary<complex_of>},
    {"convert", convert},
    {"cosine", renamed},
    {"count_leading_zeros", unary<count_leading_zeros>},
    {"divide", binary<divide>},
    {"exponential", renamed},
    {"exponential_minus_one", renamed},
    {"floor", renamed},
    {"imag", unary<imaginary_part>},
    {"is_finite", unary<is_finite>},
    {"log", renamed},
    {"log_plus_one", renamed},
    {"logistic", renamed},
    {"maximum", arithmetic<maximum, most_of>},
    {"minimum", arithmetic<minimum, least_of>},
    {"multiply", arithmetic<multiply, (operator*)>},
    {"negate", unary<negate>},
    {"not", unary<(operator~)>},
    {"or", binary<(operator|)>},
    {"popcnt", unary<count_ones>},
    {"power", binary<power>},
    {"real", unary<real_part>},
    {"reduce_precision", reduce_precision},
    {"remainder", binary<remainder>},
    {"round_nearest_afz", unary<round_halves_away>},
    {"round_nearest_even", renamed},
    {"rsqrt", renamed},
    {"select", select},
    {"shift_left", binary<shift_left>},
    {"shift_right_arithmetic", binary<shift_right_with_sign>},
    {"shift_right_logical", binary<shift_right>},
    {"sign", unary<sign>},
    {"sine", renamed},
    {"sqrt", renamed},
    {"subtract", arithmetic<(operator-), (operator-)>},
    {"tan", renamed},
    {"tanh", renamed},
    {"xor", binary<(operator^)>},
});

}  // namespace

Term order_key(Term x) {
  if (is_boolean(x)) return cast(x, DType::uint8);
  if (is_integer(x)) return x;
  const Term bits = as_integer(x, true);
  const Term magnitude = bits.like_bits(~std::uint64_t{0} >> (65 - width_of(x.dtype())));
  return where(test("Less", {bits, bits.like(0)}), bits ^ magnitude, bits);
}

Translators elementwise_translators() { return elementwise_table; }

}  // namespace runnel::detail::stablehlo
