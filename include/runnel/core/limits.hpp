#pragma once

#include <runnel/core/shape.hpp>

#include <cstddef>

namespace runnel {

/// How much a model may ask for. Past a limit, loading or running fails with ResourceExhausted, before the memory is
/// taken. The defaults are above what real models need; lower them for files that you do not trust.
///
///     const Model model = load_model(path, {.limits = {.tensor_bytes = 64 << 20, .total_bytes = 256 << 20}});
struct Limits {
  /// The most bytes of one tensor, with the text of its strings.
  std::size_t tensor_bytes = std::size_t{8} << 30U;
  /// The most bytes of all the tensors that one session holds in the host's memory at once, with those of its model.
  std::size_t total_bytes = std::size_t{32} << 30U;
  /// The most bytes of all the constants that a file gives as one repeated value.
  std::size_t repeated_bytes = std::size_t{2} << 30U;
  /// The most dimensions of a tensor. It cannot be above `max_rank`.
  int rank = max_rank;
  /// How deeply calls may nest, whether they are inlined or recursive. Each takes a few kilobytes of the stack.
  int nested_calls = 256;
  /// How deeply loops may nest. The time that planning takes doubles with each level.
  int nested_loops = 12;
  /// The most nodes in a file, and again in one plan with its calls inlined. There, a very large node counts as
  /// several.
  std::size_t nodes = 2'000'000;
};

}  // namespace runnel
