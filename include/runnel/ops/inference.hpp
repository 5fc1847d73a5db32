#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/function_ref.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/graph/attributes.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// The elements of a short integer tensor, of which only some may be known. Empty if nothing is.
using Elements = std::vector<std::optional<Index>>;

/// Whether a tensor is small enough for its `Elements` to be followed through the graph.
inline bool could_be_shape(DType dtype, const PartialShape& shape) {
  return dtypes::indices.contains(dtype) && shape.is_complete() && shape.rank() <= 1 && shape.size() <= max_rank;
}

/// The elements of an integer tensor.
Dims to_integers(const Tensor& tensor);

/// What is known of one tensor before it is computed.
struct Fact {
  DType dtype = DType::invalid;
  PartialShape shape = PartialShape::unknown();
  Tensor value{};
  Elements elements{};
  bool is_constant = false;                // the value is the same in every run of the plan, so packing it pays
  std::shared_ptr<const ListFact> list{};  // of a list, or of the TensorArray whose flow this is
  DeviceMemory* memory = nullptr;          // once a schedule or a run has put it on an accelerator

  static Fact of(const Tensor& tensor, bool is_constant = false) {
    return {tensor.dtype(), tensor.shape(), tensor, {}, is_constant};
  }
};

/// One node, and the facts around it.
struct Operands {
  const Attributes& attributes;
  std::span<const Fact> facts;
  std::span<const int> inputs;  // positions in `facts`
  std::span<Fact> outputs;
  FunctionRef<void(int)> evaluate;  // tries to fill in the value at a position
  bool runs_now = false;            // once, right away, so what is true of mutable objects now can be relied on
  const MemoryBudget* budget = nullptr;
};

/// What shape rules and kernels can both ask of their node.
class NodeView {
 public:
  explicit NodeView(const Operands& operands) : operands_(operands) {}

  /// An attribute, or its default.
  template <class T>
  T attribute(std::string_view name) const {
    return operands_.attributes.get<T>(name);
  }
  bool has_attribute(std::string_view name) const { return operands_.attributes.find(name) != nullptr; }

  /// For Runnel's own use.
  MemoryBudget budget() const { return operands_.budget != nullptr ? *operands_.budget : MemoryBudget(); }
  bool runs_now() const { return operands_.runs_now; }
  int input_count() const { return static_cast<int>(operands_.inputs.size()); }
  int output_count() const { return static_cast<int>(operands_.outputs.size()); }

 protected:
  const Fact& input_fact(int input) const { return operands_.facts[operands_.inputs[input]]; }
  Fact& output_fact(int output) const { return operands_.outputs[output]; }
  const Fact& evaluated(int input) const {
    if (!input_fact(input).value) operands_.evaluate(operands_.inputs[input]);
    return input_fact(input);
  }

  Elements known_elements(int input) const;

 private:
  Operands operands_;
};

}  // namespace detail

/// What an op's shape rule sees. The same rule runs when little is known, and again with the real shapes before the
/// kernel is bound, so a kernel need check no shape. An output that it does not set is unknown.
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
  const Tensor* value(int input);
  /// The same for an input of integers, flattened.
  std::optional<Dims> integers(int input);
  /// The same for an input that must be a vector.
  std::optional<Dims> vector(int input);
  /// The same for an input that must have one element.
  std::optional<Index> integer(int input);
  /// As many of the elements of an integer input as are known.
  detail::Elements elements(int input);
  /// The shape that a vector of dimensions spells, as far as it is known.
  PartialShape shape_from_tensor(int input);

  void set_output(PartialShape shape) { set_output(0, std::move(shape)); }
  void set_output(int output, PartialShape shape) { output_fact(output).shape = std::move(shape); }
  const PartialShape& output_shape(int output = 0) const { return output_fact(output).shape; }

  /// What is known of an input that is a list.
  detail::ListFact list(int input) const {
    return input_fact(input).list ? *input_fact(input).list : detail::ListFact();
  }
  void set_list(int output, detail::ListFact list);

  /// Says that the kernel itself checks the values that the rule has lacked so far, so that it can be bound without.
  void leave_values_to_kernel() { lacked_a_value_ = false; }

  /// Whether the rule asked for a value that only a run will give.
  bool lacked_a_value() const { return lacked_a_value_; }

 private:
  bool lacked_a_value_ = false;
};

}  // namespace runnel
