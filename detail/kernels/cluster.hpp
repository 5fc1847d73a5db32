#pragma once

#include <runnel/detail/kernels/formula.hpp>

#include <optional>

namespace runnel::detail {

/// The loops that the terms of a formula share. The elements of each term, in order, are seen as `rows()` rows. Along
/// a row an operand moves or repeats one element, and across the rows it is a strided array of a few axes.
struct Domain {
  static constexpr std::size_t max_cuts = 4;

  /// The ways to cut the elements into equal parts at which some operand starts or stops repeating, as numbers of
  /// parts. Each divides the next.
  Dims cuts{};
  /// Of the largest term. Unless rows are needed whole, all that are computed have this size.
  Index size = 1;
  bool needs_whole_rows = false;

  Index rows() const { return cuts.empty() ? 1 : cuts.back(); }

  /// That of one node; nothing if it would not pay to compute that block by block.
  static std::optional<Domain> of(const Formula& formula);
  /// One that serves both, if there is one that pays.
  std::optional<Domain> joined(const Domain& other) const;
};

/// Nodes that are computed together, so that what passes between them stays in cache.
struct Cluster {
  Formula formula;
  Domain domain;
};

/// The cuts that it takes to broadcast an operand to the shape of a result.
Dims broadcast_cuts(const Shape& operand, const Shape& result);

}  // namespace runnel::detail
