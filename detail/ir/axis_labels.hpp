#pragma once

#include "program.hpp"

#include <optional>
#include <vector>

namespace runnel::detail {

/// Which axes an op carries from its inputs to its outputs, in the manner of an einsum equation. If an input's label is
/// among those of the output, then each slice of the output along that axis follows from the same slice of each input
/// that has the label, and from the whole of the other inputs.
struct AxisLabels {
  static constexpr Index no_label = 0;

  /// A label for each axis of each input. An input that is left out, or has none, is needed whole.
  std::vector<Dims> inputs{};
  /// Those of every output.
  Dims output{};
  /// The input that has a number for each axis of the output: its size or, with `sizes_are_factors`, a factor of it.
  int sizes_input = none;
  bool sizes_are_factors = false;
};

/// Returns nothing for an op that it does not know, or if it lacks a rank or the value of an axis. `op` is the step's
/// view of its facts, which its shape rule must have accepted.
std::optional<AxisLabels> axis_labels(const Step& step, Inference& op);

/// Whether the step computes a built-in op whose name is in a list with spaces between the names.
bool computes_one_of(const Step& step, std::string_view names);

}  // namespace runnel::detail
