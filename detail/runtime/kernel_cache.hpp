#pragma once

// The layers of a model repeat the same few steps, and a new size leaves the shapes of many steps as they were. So a
// kernel that has been bound to some shapes is kept, for its own step and for that step's twins.

#include "operation.hpp"

#include <runnel/detail/kernels/layer_parameters.hpp>

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace runnel::detail {

/// All that a kernel can tell of an operand without asking for its value.
struct OperandType {
  DType dtype;
  std::span<const Index> dims;
  const Tensor* constant;  // null unless it is a constant of the plan
  bool is_quantized;

  static OperandType of(const Fact& fact) {
    return {fact.dtype, fact.shape.dims(), fact.is_constant ? &fact.value : nullptr, bool(fact.quantization)};
  }
};

/// The types of a step's inputs, followed by those of its outputs if these are known before the kernel is bound.
struct OperandTypes {
  int count;
  FunctionRef<OperandType(int)> at;
};

/// A kernel that is bound to shapes.
struct BoundKernel {
  Launch launch{};
  KernelNeeds needs{};
  std::vector<Shape> output_shapes{};  // only if it was bound during a run
  /// The types of its operands, as numbers.
  Dims types{};
  /// The identities of the constants among its operands, if it depends on their values.
  std::vector<const void*> constants{};
  /// If it reads its parameters through the `RunContext`, the position of their form among those of its group.
  std::optional<std::size_t> form{};
};

/// A bound kernel as one step calls it.
struct StepKernel {
  std::shared_ptr<const BoundKernel> bound{};
  /// The step's own parameters, if the kernel may have been bound for a twin. They live as long as the plan.
  const LayerParameters* parameters = nullptr;

  void operator()(const Call& call) const {
    if (parameters == nullptr) return bound->launch(call);
    RunContext context = internals(call).context();
    context.parameters = parameters;
    bound->launch(internals(call).with_context(context));
  }
};

/// The kernels that were bound last, the latest first. The rest of the array is null.
using RecentKernels = std::array<std::shared_ptr<const BoundKernel>, 4>;

/// Steps of one program that have the same op, attributes and fused work, and differ at most in their operands and in
/// the numbers of their epilogues.
struct TwinGroup {
  explicit TwinGroup(int its_number) : number(its_number) {}

  int number;  // among the groups of its program
  std::mutex mutex;
  RecentKernels kernels;
  std::vector<std::string> forms;  // of the parameters that its steps have made
};

/// The bound kernels that one step can use. Any thread may call it.
class KernelCache {
 public:
  explicit KernelCache(std::shared_ptr<TwinGroup> twins) : twins_(std::move(twins)) {}

  const std::shared_ptr<TwinGroup>& twins() const { return twins_; }

  /// Returns a kernel that was bound to these types, or else one whose `bound` is null.
  StepKernel find(OperandTypes types) const;
  /// Binds the step's operation, and keeps the kernel if it depends on no more than `find` compares. `consulted` says
  /// what the shape rule has looked at, if the types do not include those of the outputs.
  StepKernel bind(const Operation& operation, Operands operands, const BindEnvironment& environment, OperandTypes types,
                  Consulted consulted = {});

 private:
  struct OwnParameters {
    std::size_t form;
    std::shared_ptr<const LayerParameters> parameters;
    std::vector<const void*> constants;  // the identities of those that they were made of
  };

  const LayerParameters* parameters_in(std::size_t form, OperandTypes types) const;

  std::shared_ptr<TwinGroup> twins_;
  // The group's mutex guards these two as well.
  RecentKernels own_kernels_;  // those that have copied this step's epilogue or packed its weights, and serve no twin
  std::vector<OwnParameters> parameters_;  // one for each form
};

}  // namespace runnel::detail
