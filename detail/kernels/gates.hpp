#pragma once

#include "../vector/chain.hpp"

#include <runnel/detail/kernels/formula.hpp>

#include <optional>
#include <vector>

namespace runnel::detail {

/// A product with an activation, which one loop computes with the scalings around it.
struct Gate {
  int x;
  int y;
  GateConstants constants;
  Primitive::Routine loop;
  std::vector<int> absorbed;  // the terms between those operands and the product, which nothing else reads
};

/// Finds the gates of a formula.
class GateFinder {
 public:
  explicit GateFinder(const Formula& formula);

  /// Returns the gate whose result is this term, if there is one.
  std::optional<Gate> ending_at(int id) const;

 private:
  /// A term that applies a function to another term and a constant number.
  struct WithConstant {
    int other;
    float number;
  };

  bool computes(int id, Intrinsic function) const;
  std::optional<WithConstant> with_constant(int id, Intrinsic function) const;
  std::optional<Gate> gate_of(int factor, int activation) const;
  int unscaled(int id, float& scale, Gate& gate) const;

  const std::vector<Term>* terms_;
  std::vector<int> uses_;  // being an output counts as one
};

}  // namespace runnel::detail
