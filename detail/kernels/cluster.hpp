#pragma once

#include <runnel/detail/kernels/formula.hpp>

#include <optional>

namespace runnel::detail {

/// The iteration space that the terms of a formula share. The elements of each term, in order, are seen as `rows()`
/// rows. Along a row, an operand either advances or repeats one element. Across the rows, it is a strided array of a
/// few axes.
struct Domain {
  static constexpr std::size_t max_cuts = 4;

  /// The ways to cut the elements into equal parts at which some operand starts or stops repeating, as numbers of
  /// parts. Each divides the next.
  Dims cuts{};
  /// The number of elements of the largest term. Unless rows are needed whole, every computed term has this size.
  Index size = 1;
  bool needs_whole_rows = false;

  Index rows() const { return cuts.empty() ? 1 : cuts.back(); }

  /// Returns the domain of one node's formula, or nothing if it would not pay to compute that block by block.
  static std::optional<Domain> of(const Formula& formula);
  /// Returns a domain that serves both this one and `other`, or nothing if there is none that pays.
  std::optional<Domain> joined(const Domain& other) const;
};

/// Nodes that are computed together, so that what passes between them stays in cache.
struct Cluster {
  Formula formula;
  Domain domain;
};

/// Returns the `Domain::cuts` that are needed to broadcast an operand to the shape of a result.
Dims broadcast_cuts(const Shape& operand, const Shape& result);

}  // namespace runnel::detail
