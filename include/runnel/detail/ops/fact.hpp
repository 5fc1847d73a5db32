#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/function_ref.hpp>
#include <runnel/core/quantization.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/detail/ops/symbols.hpp>
#include <runnel/graph/attributes.hpp>

#include <memory>
#include <span>

namespace runnel::detail {

/// The elements of an integer tensor.
Dims to_integers(const Tensor& tensor);

/// What is known of one tensor before it is computed: its type, which is a dtype, a shape and perhaps a quantisation,
/// and as much of its value as follows from constants.
struct Fact {
  DType dtype = DType::invalid;
  PartialShape shape = PartialShape::unknown();
  Tensor value{};
  /// What is known of a tensor that `could_be_shape`, while its whole value is not.
  SymbolicElements elements{};
  /// Whether the value is the same in every run of the plan, so that packing it pays.
  bool is_constant = false;
  /// What is known of the list that the tensor refers to, or of the TensorArray whose flow it is.
  std::shared_ptr<const ListFact> list{};
  /// The accelerator's memory in which a schedule or a run has put the tensor. It is null for the host's.
  DeviceMemory* memory = nullptr;
  Quantization quantization{};

  static Fact of(const Tensor& tensor, bool is_constant = false) {
    return {tensor.dtype(), tensor.shape(), tensor, {}, is_constant};
  }
  /// The fact of this tensor once it has been computed. It keeps the quantisation, which a `Tensor` does not hold.
  Fact with_value(const Tensor& computed) const;

  /// Notes the elements, unless their count is not the tensor's. If all are known, they become its value.
  void set_elements(SymbolicElements known);
  /// Prepares the fact for another program, such as a loop's body, where the same symbols name other sizes.
  void forget_symbols();
};

/// What a shape rule or a kernel has looked at, beside attributes and types. That tells where else its result is valid.
struct Consulted {
  bool constants = false;  // the values of constants of the plan
  /// Any other value, or its own node's state; or it holds a table that is too large to keep just in case.
  bool other_things = false;
};

/// One node, and the facts of its inputs and outputs.
struct Operands {
  const Attributes& attributes;
  std::span<const Fact> facts;
  /// The position of each input in `facts`.
  std::span<const int> inputs;
  std::span<Fact> outputs;
  /// Tries to fill in the value at a position of `facts`.
  FunctionRef<void(int)> evaluate;
  /// Whether the node runs once and right away, so that what is true of lists and variables now can be relied on.
  bool runs_now = false;
  const MemoryBudget* budget = nullptr;
  Consulted* consulted = nullptr;  // null unless the caller wants to know
};

}  // namespace runnel::detail
