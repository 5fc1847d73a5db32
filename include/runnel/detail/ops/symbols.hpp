#pragma once

// The planner gives each unknown size a symbol, which is a dimension below -1. Equal symbols prove equal sizes, within
// one program. These types carry the symbols through the integer tensors with which a graph computes shapes.

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>

#include <optional>
#include <vector>

namespace runnel::detail {

/// One element of a short integer tensor: a known number, a size that only its symbol names, or neither. The two are
/// kept apart since the number may be negative, as Reshape's -1 is.
struct SymbolicInteger {
  std::optional<Index> value{};
  Index symbol = unknown_dim;

  static SymbolicInteger of_dim(Index dim) { return is_known(dim) ? SymbolicInteger{dim} : SymbolicInteger{{}, dim}; }
  Index as_dim() const { return value.value_or(symbol); }
};

/// The elements of a short integer tensor. Empty if not even their count is known.
using SymbolicElements = std::vector<SymbolicInteger>;

/// The same without the symbols.
using Elements = std::vector<std::optional<Index>>;

/// Whether a tensor is small enough for its elements to be followed through the graph.
inline bool could_be_shape(DType dtype, const PartialShape& shape) {
  return dtypes::indices.contains(dtype) && shape.is_complete() && shape.rank() <= 1 && shape.size() <= max_rank;
}

/// What the one -1 of a reshape's `target` stands for, where the symbols of the two shapes cancel: 12 for [n, 3, 4] to
/// [n, -1], and n for [n, 3, 4] to [-1, 12]. Otherwise it is `unknown_dim`.
Index wildcard_from_symbols(const Dims& input, const Dims& target);

}  // namespace runnel::detail
