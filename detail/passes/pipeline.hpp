#pragma once

// Runs the passes that <runnel/detail/ops/passes.hpp> declares.

#include "../ir/rewriter.hpp"

#include <runnel/detail/ops/passes.hpp>

#include <map>
#include <optional>
#include <string_view>

namespace runnel::detail {

class Colocation;
class ProcessGroup;

/// Weights by their identity. Holding them keeps another tensor from getting the same identity.
using WeightSet = std::map<const void*, Tensor>;

/// What a pass needs to know, apart from the program.
struct PassContext {
  const PassSet* passes;
  /// The environment that kernels will be bound in. Its `optimizes` turns on the stages that optimise.
  BindEnvironment environment;
  /// Lets the run that is being planned cancel the folding of constants.
  StopCheck stop{};
  /// The pipeline goes no further than the pass of this name, if there is one.
  std::string_view last_pass{};

  // These two are used by the stage `place`.
  Colocation* colocation = nullptr;  // null if all runs on one CPU
  ProcessGroup* processes = nullptr;

  /// Returns the value of a variable that may be taken as a constant, or no tensor if it must be read in each run.
  std::optional<FunctionRef<Tensor(Variable&)>> fold_variable{};
  /// The weights that the model holds anyway, as opposed to those that folding has made.
  const WeightSet* model_weights = nullptr;
  /// Whether the executor runs steps side by side.
  bool overlaps_steps = false;

  bool is_on_cpu(const Step& step) const;
  /// Returns the kernel that a step's device has for the same op as `cpu_kernel`, or null.
  const KernelEntry* kernel_on_device(const Step& step, const KernelEntry& cpu_kernel) const;
  /// Returns the kernel of an op that a pass lists in `makes`, for a new step on the device of `beside`. Returns null
  /// if the KernelSet or that device lacks it for this dtype.
  const KernelEntry* find_kernel(std::string_view op, DType dtype, const Step& beside) const;
};

/// Runs one pass. If that changes the program, dead code is dropped and the program is verified.
void run_pass(Program& program, const Pass& pass, const PassContext& context);

/// Runs those of the context's passes that belong to these stages.
void run_passes(Program& program, PassStage first, PassStage last, const PassContext& context);

/// The large constants of a program that has not been optimised.
WeightSet weights_of(const Program& program);

/// Spares each new shape the passes of the stage `specialize` that none of a finished program's steps lists.
void drop_idle_passes(Program& program);

}  // namespace runnel::detail
