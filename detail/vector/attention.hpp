#pragma once

// The vector loops of attention. They work on panels, which have a column for each query and are a few whole vectors
// wide. A softmax then runs down the columns, with no sum across a vector's lanes, and the keys and values need no
// packing, since their elements are only ever broadcast.

#include <runnel/detail/kernels/microkernel.hpp>

#include <array>
#include <cstdint>

namespace runnel::detail {

/// A strided matrix times a panel.
struct PanelProduct {
  const float* left;
  Index rows;
  Index row_stride;
  Index depth;
  Index depth_stride;
  const float* panel;
  float* result;  // a panel too
  bool accumulates;
};

/// What a model does to its scores, element by element, before or after the softmax.
enum class ScoreFunction : std::uint8_t { multiply, divide, add, subtract, keep_if, keep_unless };

struct ScoreBlock {
  ScoreFunction function;
  float* scores;
  Index rows;
  Index width;           // whole vectors
  const float* operand;  // a condition is 0 or 1
  Index operand_stride;  // from row to row
  bool operand_moves;    // along a row
  float fill;            // takes the place of a score that is not kept
};

/// The loops for panels of one width. `columns` has a value for each column.
struct PanelLoops {
  void (*multiply)(const PanelProduct&);
  /// Raises `columns` to the largest element of each.
  void (*raise_maxima)(const float* panel, Index rows, float* columns);
  /// Replaces each element by the exponential of its distance below the maximum, and adds those to `columns`.
  void (*exponentiate)(float* panel, Index rows, const float* maxima, float* columns);
};

struct AttentionLoops {
  Index lanes = 1;
  Index panel_vectors = 1;
  std::array<PanelLoops, max_tile_vectors> panels{};  // for 1, 2, ... vectors
  /// For a panel of a single column.
  void (*multiply_column)(const PanelProduct&) = nullptr;
  void (*apply)(const ScoreBlock&) = nullptr;
};

AttentionLoops vector_attention(InstructionSet instructions);

}  // namespace runnel::detail
