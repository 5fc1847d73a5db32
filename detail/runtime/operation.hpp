#pragma once

#include "variable_access.hpp"

#include <runnel/graph/attributes.hpp>
#include <runnel/kernels/binding.hpp>
#include <runnel/kernels/kernel_set.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

class DetachedFunction;

/// How errors name a node.
std::string describe_node(std::string_view name, std::string_view op);

/// For `Operands` whose facts already hold every value that there is to know.
inline constexpr auto evaluate_nothing = [](int /*position*/) {};

/// All that is known of a tensor of this dtype: a handle is a scalar.
inline Fact unknown_fact(DType dtype) {
  return {dtype, dtypes::handles.contains(dtype) ? PartialShape() : PartialShape::unknown()};
}

/// A node with its kernel found and its attributes complete.
struct Operation {
  const KernelEntry* kernel = nullptr;
  std::string name;
  Attributes attributes;
  std::vector<DType> output_dtypes;
  Epilogue epilogue{};
  std::vector<VariableInput> variables{};
  std::vector<int> consumed{};  // the inputs that are lists, and that nothing needs afterwards
  Assignment assignment{};
  std::shared_ptr<DetachedFunction> function{};  // that the object which it makes will call
  MemoryBudget budget{};

  const OpDefinition& definition() const { return kernel->op; }
  std::string description() const { return describe_node(name, definition().name); }

  /// Whether its result follows from its inputs, and can be shared.
  bool is_pure() const;

  /// Runs the shape rule. Returns whether it had every value that it asked for.
  bool infer(const Operands& operands) const;
  /// Binds the kernel of its device to complete shapes.
  Launch bind(const Operands& operands, const BindEnvironment& environment, KernelNeeds& needs) const;
  Launch bind(const KernelEntry& chosen, const Operands& operands, const BindEnvironment& environment,
              KernelNeeds& needs) const;
};

/// For an op of the planner's own, which has its `bind` and only copies.
template <class Op>
inline constexpr KernelEntry own_kernel{.op = OpDefinition::of<Op>(), .bind = &Op::bind, .serves_every_device = true};

/// An Identity that stays a step, since its device says where a collective has a rank.
struct PlacedIdentity : KeepsShape {
  static constexpr std::string_view name = "Identity";
  static constexpr std::string_view signature = "input: T -> output: T";
  static Launch bind(Binding& op) { return op.view(); }
};

}  // namespace runnel::detail
