#pragma once

#include "pass_set.hpp"
#include "variable_access.hpp"

#include <runnel/graph/attributes.hpp>
#include <runnel/kernels/binding.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/trace/trace.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

class DetachedFunction;

/// Returns the words by which error messages name a node.
std::string describe_node(std::string_view name, std::string_view op);

/// The `evaluate` callback for `Operands` whose facts already hold every value that can be known.
inline constexpr auto evaluate_nothing = [](int /*position*/) {};

/// Returns the fact of a tensor of which only the dtype is known. A handle is a scalar unless a shape rule says
/// otherwise.
inline Fact unknown_fact(DType dtype) {
  return {dtype, dtypes::handles.contains(dtype) ? PartialShape() : PartialShape::unknown()};
}

/// One of the kernels that a fused op interleaves, with what it asked for when it was bound by itself.
struct FusedPart {
  KernelNeeds needs{};
  int input_count = 0;
};

inline constexpr std::string_view collective_start_name = "_CollectiveStart";

/// A node with its kernel found and its attributes complete.
struct Operation {
  const KernelEntry* kernel = nullptr;
  std::string name;
  Attributes attributes;
  std::vector<DType> output_dtypes;
  Epilogue epilogue{};
  /// Makes the epilogue's `map` when the node is bound, if that had to wait for the sizes.
  std::function<std::shared_ptr<const ClusterLoop>(const Operands&)> make_map{};
  std::string map_key{};  // equal for two operations only if their `make_map` are
  const NarrowGemm* narrow_gemm = nullptr;
  std::vector<FusedPart> parts{};
  std::vector<VariableInput> variables{};
  std::vector<int> consumed{};  // the inputs that are lists, and that nothing needs afterwards
  Assignment assignment{};
  std::shared_ptr<DetachedFunction> function{};  // if the op makes a dataset, the function that it will call
  MemoryBudget budget{};

  // These three are only for traces, drawings and error messages.
  std::string_view node_op{};                // if the kernel is a fused op's: the op of the node that it is named after
  std::vector<TraceLabel::Node> absorbed{};  // the other nodes whose work it does
  std::string function_name{};               // the function whose body has the node, if any

  const OpDefinition& definition() const { return kernel->op; }
  TraceLabel::Node node() const { return {name, std::string(node_op.empty() ? definition().name : node_op)}; }
  std::string description() const { return describe_node(name, node().op); }

  /// Returns an operation with another kernel, which keeps this one's node name and device.
  Operation with(const KernelEntry& other, Attributes its_attributes, std::vector<DType> its_dtypes) const;
  /// This overload gives the new operation no attributes, and outputs of this one's dtypes.
  Operation with(const KernelEntry& other) const { return with(other, {}, output_dtypes); }
  /// Returns a fused operation that starts out doing this one's work, and that traces show under this one's op.
  Operation fused_as(const KernelEntry& other) const;
  void absorb(const Operation& other);

  bool has_map() const { return epilogue.map != nullptr || make_map != nullptr; }

  /// A collective among processes is two steps, its start and its end.
  bool starts_exchange() const { return definition().name == collective_start_name; }
  bool ends_exchange() const { return kernel->starter != nullptr; }
  /// Whether it is part of any collective, among processes or among devices.
  bool exchanges() const { return definition().role == Role::collective || starts_exchange() || ends_exchange(); }

  /// Whether its result depends on its inputs alone, so that it can be folded, or merged with an equal operation.
  bool is_pure() const;

  /// Runs the shape rule. Returns whether it had every value that it asked for.
  bool infer(const Operands& operands) const;
  /// Binds the kernel of its device to complete shapes.
  Launch bind(const Operands& operands, const BindEnvironment& environment, KernelNeeds& needs) const;
  Launch bind(const KernelEntry& chosen, const Operands& operands, BindEnvironment environment,
              KernelNeeds& needs) const;
};

// These three are for steps that are bound during a run.

/// Fails if a shape rule that had all its inputs has left the shape of an output open.
void check_shapes_are_complete(std::span<const Fact> outputs);
/// A tensor that counts against the budget if it is on the host. A large one comes from the run's pool.
Tensor uninitialized_in_run(DeviceMemory* memory, DType dtype, Shape shape, const RunContext& context,
                            const MemoryBudget& budget);
/// The scratch that a kernel has asked for, or no tensor if it needs none.
Tensor scratch_in_run(const KernelNeeds& needs, const RunContext& context, const MemoryBudget& budget);

/// The kernel entry of an op that the planner adds itself. The op has its own `bind`, and only views or copies tensors,
/// so it can run on every device.
template <class Op>
inline constexpr KernelEntry own_kernel{.op = OpDefinition::of<Op>(), .bind = &Op::bind, .serves_every_device = true};

/// The kernel entry of an op that the planner adds itself, and that computes, and so runs only on a CPU.
template <class Op>
inline constexpr KernelEntry own_cpu_kernel{.op = OpDefinition::of<Op>(), .bind = &Op::bind};

/// An Identity that stays a step, since its device says where a collective has a rank.
struct PlacedIdentity : KeepsShape {
  static constexpr std::string_view name = "Identity";
  static constexpr std::string_view signature = "input: T -> output: T";
  static Launch bind(Binding& op) { return op.view(); }
};

}  // namespace runnel::detail
