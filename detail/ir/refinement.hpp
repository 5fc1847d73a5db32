#pragma once

#include "control_facts.hpp"
#include "program.hpp"

#include <runnel/executors/graph_runner.hpp>

#include <cstddef>
#include <map>
#include <vector>

namespace runnel::detail {

/// Learns the shapes of a program's values, step by step, and computes values when a shape rule asks for them. The
/// shape refiner, the constant folder and the scheduler are all this, started from different facts.
class Refinement {
 public:
  /// Constant folding computes no result that is larger than this, unless the step's inputs are nearly as large.
  static constexpr std::size_t max_folded_bytes = std::size_t{10} << 20U;

  /// `facts` has an entry for each value of the program. Both may grow between calls. `stop` can cancel the computing
  /// of a value.
  Refinement(const Program& program, std::vector<Fact>& facts, StopCheck stop = {})
      : program_(&program), facts_(&facts), stop_(stop) {}

  StopCheck stop_check() const { return stop_; }

  /// Infers a step's outputs, after those of the steps before it. Returns whether its rule had all that it asked for.
  /// The error of a guarded step belongs to a run that takes its branch, so its outputs are just left unknown.
  bool infer(StepId id);

  /// Fills in the value if it follows from constants. If computing it fails, it stays unknown, so that the failure
  /// belongs to a run.
  void evaluate(ValueId value);

  /// Returns what inference has found out about a loop, or null if it has failed.
  const LoopFacts* loop_facts(const Step& step) const {
    const auto found = loops_.find(step.body());
    return found != loops_.end() ? &found->second : nullptr;
  }

 private:
  /// The last step of a group of twins whose outputs followed from the types of its inputs.
  struct InferredTwin {
    StepId step = none;
    bool read_constants = false;
  };

  bool infer_kernel(StepId id);
  /// Runs the step's shape rule, unless a twin has had inputs of the same types. Returns what `Operation::infer` does.
  bool apply_rule(StepId id);
  bool has_inputs_like(const Step& step, const InferredTwin& twin) const;
  void infer_loop(StepId id);
  bool can_be_known(ValueId value) const { return (*facts_)[value].value || evaluator_[value] != none; }
  void assign_symbols(Fact& fact);
  void follow_elements(const Step& step, bool evaluable);
  bool compute(const Step& step);

  const Program* program_;
  std::vector<Fact>* facts_;
  StopCheck stop_;
  std::vector<StepId> evaluator_;              // for each value, the step that could compute it now
  std::map<const Program*, LoopFacts> loops_;  // keyed by the loop's body
  std::vector<InferredTwin> twins_;            // for each group
  Index next_symbol_ = unknown_dim - 1;
  GraphRunner<SingleThreadedCpu, KernelSet<>> runner_;
};

}  // namespace runnel::detail
