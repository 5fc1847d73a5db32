// JAX spells out what TensorFlow has one op for, and it is those ops that have tuned kernels and that the planner
// fuses. Like a pass, a rule here may change rounding, but never a NaN or an infinity.

#include "terms.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace runnel::detail::stablehlo {
namespace {

/// The other input of a commutative op, if one of the two is this number.
Term beside(const Terms& inputs, double number) {
  if (inputs[0].number() == number) return inputs[1];
  return inputs[1].number() == number ? inputs[0] : Term();
}

/// exp(x - max(x)) / sum(exp(x - max(x))), along the last axis.
Term as_softmax(Term powers, Term sum) {
  if (!powers.is("Exp") || !sum.is("Sum") || sum.input(0) != powers || !powers.input(0).is("Sub")) return {};
  const Term x = powers.input(0).input(0);
  const Term most = powers.input(0).input(1);
  const Term last_axis = x->graph->integers({-1});
  if (!most.is("Max") || most->inputs != Terms{x, last_axis} || sum.input(1) != last_axis) return {};
  return make("Softmax", {x});
}

Term recognize_quotient(Term x, Term y) {
  if (const Term softmax = as_softmax(x, y)) return softmax;
  if (x.number() == 1 && y.is("AddV2")) {
    const Term power = beside(y->inputs, 1);
    if (power && power.is("Exp") && power.input(0).is("Neg")) return make("Sigmoid", {power.input(0).input(0)});
  }
  const auto* count = std::get_if<Index>(x->attributes.find("_count"));
  if (x.is("Sum") && count != nullptr && y.number() == static_cast<double>(*count))
    return make("Mean", x->inputs, x->attributes);
  const bool is_pooled_sum = x.is("Mul") && (x.input(0).is("AvgPool") || x.input(0).is("AvgPool3D"));
  return is_pooled_sum && x.input(1) == y && y.number() > 0 && std::isfinite(*y.number()) ? x.input(0) : Term();
}

/// By Horner's rule, from the highest power down.
Term polynomial(Term x, std::initializer_list<float> coefficients) {
  Term sum;
  for (const float coefficient : coefficients) sum = sum ? (sum * x) + x.like(coefficient) : x.like(coefficient);
  return sum;
}

/// XLA's approximation of erfc for float32, which every exact GELU from JAX holds. Equal terms are one term, so this
/// spells it out again and compares.
Term as_erfc(const Terms& choice) {
  const Term condition = choice[0];
  if (!condition.is("Less") || !condition.input(0).is("Abs") || condition.input(1).number() != 1) return {};
  const Term magnitude = condition.input(0);
  const Term x = magnitude.input(0);
  if (x.dtype() != DType::float32) return {};
  const auto is_below = [](Term value, float bound) { return test("Less", {value, value.like(bound)}); };
  const auto inverse = [](Term value) { return make("RealDiv", {value.like(1), value}); };
  const Term square = x * x;
  const Term erf = x * polynomial(square, {7.8538615e-05F, -0.00080101937F, 0.0051883277F, -0.026853813F, 0.112835854F,
                                           -0.37612626F, 1.1283791F});
  if (choice[1] != x.like(1) - erf) return {};
  const Term near = polynomial(inverse(square), {0.0232682F, -0.13870394F, 0.36874247F, -0.5824733F, 0.62100047F,
                                                 -0.49445152F, 0.340488F, -0.2741127F, 0.56382596F});
  const Term far = polynomial(inverse(square), {-10.477664F, 12.9772F, -7.4955187F, 2.921019F, -1.0152652F, 0.42184633F,
                                                -0.28207675F, 0.5641895F});
  const Term exponent = make("Neg", {square});
  const Term tail = make("Exp", {exponent}) * inverse(magnitude) * where(is_below(magnitude, 2), near, far);
  const Term upper = where(is_below(exponent, -88.72284F), x.like(0), tail);
  return choice[2] == where(is_below(x, 0), x.like(2) - upper, upper) ? make("Erfc", {x}) : Term();
}

/// A variance divides by `count - correction`, after checking that this is positive. It is a Mean only once that is
/// folded.
Term fold_numbers(std::string_view op, const Terms& inputs, DType dtype) {
  constexpr DTypeSet exact = {DType::float32, DType::float64, DType::int32, DType::int64};
  constexpr double small = 1 << 24;
  const auto is_small = [&](Term x) {
    return exact.contains(x.dtype()) && x.number() && std::abs(*x.number()) < small;
  };
  if (!std::ranges::all_of(inputs, is_small)) return {};
  TermGraph& graph = *inputs[0]->graph;
  const double x = *inputs[0].number();
  if (op == "Cast") return dtypes::floats.contains(dtype) ? graph.number(x, dtype) : Term();
  return graph.number(op == "Sub" ? x - *inputs[1].number() : static_cast<double>(x > *inputs[1].number()), dtype);
}

}  // namespace

Term recognize_idiom(std::string_view op, const Terms& inputs, DType dtype) {
  if (op == "Cast" || op == "Sub" || op == "Greater") return fold_numbers(op, inputs, dtype);
  if (!dtypes::floats.contains(dtype)) return {};
  if (op == "RealDiv") return recognize_quotient(inputs[0], inputs[1]);
  if (op == "SelectV2") return as_erfc(inputs);
  if (op == "Mul" && inputs[0] == inputs[1]) return make("Square", {inputs[0]});
  if (op == "Maximum") {
    if (const Term x = beside(inputs, 0)) return make("Relu", {x});
    return beside(inputs, -std::numeric_limits<double>::infinity());
  }
  if (op == "Minimum") {
    if (const Term x = beside(inputs, 6); x && x.is("Relu")) return make("Relu6", x->inputs);
  }
  return {};
}

}  // namespace runnel::detail::stablehlo
