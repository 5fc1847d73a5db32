#include "gates.hpp"

namespace runnel::detail {

GateFinder::GateFinder(const Formula& formula) : terms_(&formula.terms), uses_(formula.terms.size()) {
  for (const int output : formula.outputs) ++uses_[output];
  for (const Term& term : formula.terms) {
    for (const int argument : term.arguments()) {
      if (argument != Term::absent) ++uses_[argument];
    }
  }
}

std::optional<Gate> GateFinder::ending_at(int id) const {
  if (!computes(id, Intrinsic::multiply)) return std::nullopt;
  const Term& product = (*terms_)[id];
  std::optional<Gate> gate = gate_of(product.x, product.y);
  if (!gate) gate = gate_of(product.y, product.x);
  // The loop is slow on short rows, so nothing that is broadcast may cut them.
  const auto is_whole = [&](int operand) { return (*terms_)[operand].shape.size() == product.shape.size(); };
  return gate && is_whole(gate->x) && is_whole(gate->y) ? gate : std::nullopt;
}

bool GateFinder::computes(int id, Intrinsic function) const {
  const Term& term = (*terms_)[id];
  const Intrinsic* intrinsic = std::get_if<Intrinsic>(&term.function.name);
  return term.dtype == DType::float32 && intrinsic != nullptr && *intrinsic == function;
}

/// For a commutative function, and a term that has one use.
std::optional<GateFinder::WithConstant> GateFinder::with_constant(int id, Intrinsic function) const {
  if (uses_[id] != 1 || !computes(id, function)) return std::nullopt;
  const Term& term = (*terms_)[id];
  for (const int argument : {term.x, term.y}) {
    const Tensor& value = (*terms_)[argument].value;
    if (value && value.size() == 1) return WithConstant{argument == term.x ? term.y : term.x, value.values<float>()[0]};
  }
  return std::nullopt;
}

std::optional<Gate> GateFinder::gate_of(int factor, int activation) const {
  Gate gate{};
  // Adding +0 changes -0, and `are_defaults` does not tell those two apart.
  if (const auto sum = with_constant(activation, Intrinsic::add); sum && sum->number != 0) {
    gate.absorbed.push_back(activation);
    gate.constants.offset = sum->number;
    activation = sum->other;
  }
  const Term& term = (*terms_)[activation];
  if (uses_[activation] != 1 || term.function.gate == nullptr) return std::nullopt;
  gate.loop = term.function.gate;
  gate.absorbed.push_back(activation);
  gate.x = unscaled(factor, gate.constants.factor, gate);
  gate.y = unscaled(term.x, gate.constants.slope, gate);
  return gate;
}

/// Looks through one multiplication by a constant, and a negation before it. Together they still round only once.
int GateFinder::unscaled(int id, float& scale, Gate& gate) const {
  if (const auto product = with_constant(id, Intrinsic::multiply)) {
    gate.absorbed.push_back(id);
    scale = product->number;
    id = product->other;
  }
  if (uses_[id] != 1 || !computes(id, Intrinsic::negate)) return id;
  gate.absorbed.push_back(id);
  scale = -scale;
  return (*terms_)[id].x;
}

}  // namespace runnel::detail
