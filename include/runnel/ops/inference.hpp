#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/quantization.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/detail/ops/node_view.hpp>

#include <optional>
#include <utility>
#include <vector>

namespace runnel {

/// What an op's shape rule sees. The same rule runs when little is known, and again with the real shapes before the
/// kernel is bound, so a kernel need check no shape. An output that it does not set is unknown.
///
/// An unknown dimension is a negative number, which may be a symbol for that size. A rule that copies it to an output
/// tells the planner that the two sizes are equal. Any other unknown size must be `unknown_dim`.
///
/// It also has `attribute<T>(name)`, `has_attribute(name)`, `input_count()`, `output_count()`, `quantization(input)`
/// and `output_quantization(output)`.
class Inference : public detail::NodeView {
 public:
  using NodeView::NodeView;

  DType dtype(int input) const { return input_fact(input).dtype; }
  DType output_dtype(int output = 0) const { return output_fact(output).dtype; }

  const PartialShape& shape(int input) const { return input_fact(input).shape; }
  /// The shape of an input that must have this rank.
  PartialShape shape(int input, int rank) const;
  /// The shape of an input that must have at least this rank.
  const PartialShape& shape_of_rank_at_least(int input, int rank) const;

  /// The value of an input, evaluated now if it depends only on constants; else null.
  const Tensor* value(int input) { return detail::internals(*this).value(input); }
  /// The same for an input of integers, flattened.
  std::optional<Dims> integers(int input);
  /// The same for an input that must be a vector.
  std::optional<Dims> vector(int input);
  /// The same for an input that must have one element.
  std::optional<Index> integer(int input);
  /// As many of the elements of a short integer input as are known. It is empty if not even their count is.
  std::vector<std::optional<Index>> elements(int input);
  /// The shape whose dimensions are the elements of an input, as far as they are known. An element that the graph took
  /// from another tensor's shape keeps the symbol of that size.
  PartialShape shape_from_tensor(int input);

  void set_output(PartialShape shape) { set_output(0, std::move(shape)); }
  void set_output(int output, PartialShape shape) { output_fact(output).shape = std::move(shape); }
  const PartialShape& output_shape(int output = 0) const { return output_fact(output).shape; }

  /// Gives scales and zero points to an output of integers. Set its shape first, since they are checked against that.
  /// They must follow from attributes, constants and the inputs' quantisations, and not from the data of a run.
  void set_quantization(int output, Quantization quantization);

  /// Says that the kernel itself checks the values that the rule has lacked so far. It can then be bound once, without
  /// them, and not anew in every run.
  void leave_values_to_kernel() { detail::internals(*this).forget_lacked_values(); }
};

}  // namespace runnel
