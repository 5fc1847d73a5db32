#pragma once

// Attributes from the arrays in which a C program gives them, for nodes and for eager ops alike.

#include "tensor.hpp"

#include <runnel/graph/attributes.hpp>

#include <algorithm>
#include <iterator>

namespace runnel::libtensorflow {

template <class T, class Given>
std::vector<T> list_of(const Given* values, int count) {
  std::vector<T> list;
  for (const Given value : given(values, count)) list.push_back(static_cast<T>(value));
  return list;
}

inline std::vector<std::string> strings_of(const void* const* values, const std::size_t* lengths, int count) {
  std::vector<std::string> strings;
  const std::span starts = given(values, count);
  for (const std::size_t length : given(lengths, count))
    strings.emplace_back(given_bytes(starts[strings.size()], length));
  return strings;
}

/// A negative rank is unknown.
inline PartialShape shape_of(const std::int64_t* dims, int rank) {
  if (rank < 0) return PartialShape::unknown();
  require(rank <= max_rank, "a rank of {} is above the limit of {}", rank, max_rank);
  const Dims sizes = list_of<Index>(dims, rank);
  for (const Index size : sizes) require(size >= unknown_dim, "a shape cannot have the size {}", size);
  return sizes;
}

inline std::vector<PartialShape> shapes_of(const std::int64_t* const* dims, const int* ranks, int count) {
  std::vector<PartialShape> shapes;
  const std::span starts = given(dims, count);
  for (const int rank : given(ranks, count)) shapes.push_back(shape_of(starts[shapes.size()], rank));
  return shapes;
}

/// A copy, since the program may go on writing to its tensor.
inline Tensor constant_of(const TF_Tensor* tensor) { return value_of(tensor).clone(); }

}  // namespace runnel::libtensorflow
