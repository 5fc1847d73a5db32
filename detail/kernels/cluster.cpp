#include "cluster.hpp"

#include <algorithm>
#include <iterator>

namespace runnel::detail {

Dims broadcast_cuts(const Shape& operand, const Shape& result) {
  Dims cuts;
  Index parts = 1;
  bool moved = false;
  for (int axis = 0, own = operand.rank() - result.rank(); axis < result.rank(); ++axis, ++own) {
    if (result[axis] == 1) continue;
    const bool moves = own >= 0 && operand[own] != 1;
    if (parts > 1 && moves != moved) cuts.push_back(parts);
    moved = moves;
    parts *= result[axis];
  }
  return cuts;
}

std::optional<Domain> Domain::of(const Formula& formula) {
  std::optional<Domain> domain;
  const auto include = [&](const Domain& part) { return (domain = domain.value_or(part).joined(part)).has_value(); };
  for (const Term& term : formula.terms) {
    if (term.is_given()) continue;
    if (term.shape.size() == 0) return std::nullopt;
    for (const int argument : term.arguments()) {
      if (argument == Term::absent) continue;
      const Shape& shape = formula.terms[argument].shape;
      Domain part{.size = std::max(shape.size(), term.shape.size()), .needs_whole_rows = term.rows > 0};
      if (term.broadcasts()) part.cuts = broadcast_cuts(shape, term.shape);
      if (term.rows > 1) part.cuts = {term.rows};
      if (!include(part)) return std::nullopt;
    }
  }
  return domain;
}

std::optional<Domain> Domain::joined(const Domain& other) const {
  constexpr Index longest_whole_row = 4096;
  constexpr Index least_block = 64;

  Domain both{{}, std::max(size, other.size), needs_whole_rows || other.needs_whole_rows};
  std::ranges::set_union(cuts, other.cuts, std::back_inserter(both.cuts));
  const auto does_not_divide = [](Index cut, Index next) { return next % cut != 0; };
  if (both.cuts.size() > max_cuts || std::ranges::adjacent_find(both.cuts, does_not_divide) != both.cuts.end()) {
    return std::nullopt;
  }
  for (const Domain* part : {this, &other}) {
    if (part->size % both.rows() != 0 || (part->needs_whole_rows && part->rows() != both.rows())) return std::nullopt;
  }
  if (both.needs_whole_rows ? both.size / both.rows() > longest_whole_row : size != other.size) return std::nullopt;
  // A block cannot cross the last cut but one, so the parts of that cut must be large enough for a useful block.
  if (both.cuts.size() > 1 && both.size / both.cuts.end()[-2] < least_block) return std::nullopt;
  return both;
}

}  // namespace runnel::detail
