#pragma once

#include "program.hpp"

#include <runnel/detail/ops/variable_object.hpp>
#include <runnel/ops/control_flow.hpp>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace runnel::detail {

/// An edge of a graph, in a program. Where TensorFlow would pass a dead tensor, its guard is not set.
struct Operand {
  ValueId value = none;
  ValueId guard = none;
  /// It comes of a node that cannot run.
  bool failed = false;
  /// For a reference, whose value is the variable's handle: the variable, and the op that reads it.
  Variable* variable = nullptr;
  const KernelEntry* reader = nullptr;
  int resource_request = none;  // of a handle: the request for a device of the node that names its object

  Operand under(ValueId flag) const { return {value, flag, failed, variable, reader, resource_request}; }
};

/// Appends steps to a program, and keeps track of which guards imply which.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(Program& program) : program_(&program) {}

  /// Of the elements, if it is a reference.
  DType dtype(const Operand& operand) const {
    return operand.variable != nullptr ? operand.variable->dtype() : program_->values[operand.value].dtype;
  }
  void learn_dtype(const Operand& operand, DType dtype);

  /// The steps that are added from now on are for this node of the graph.
  void work_for(std::size_t node) { origin_ = node; }

  /// A value that no step computes.
  Operand given(Fact fact, ValueId guard = none);
  /// The next feed of a nested program, for which the enclosing one passes `outer`.
  Operand argument(const Operand& outer, DType dtype);

  std::vector<Operand> add(Step step, std::span<const Operand> inputs, ValueId guard);
  Operand fail(const std::string& name, Failure failure, std::span<const Operand> inputs, ValueId guard);
  /// Makes sure that the step which computes it runs.
  void pin(const Operand& operand);

  /// The variable's value at this point, if the operand is a reference; else the operand.
  Operand read(const std::string& name, const Operand& operand, ValueId guard);

  /// The flag that is set when both are.
  ValueId both(ValueId a, ValueId b);
  /// `count` flags, of which one is set whenever `guard` is.
  std::vector<ValueId> branch(const std::string& name, const Operand& input, ValueId guard, Selector selector,
                              int count);
  /// The first of the inputs whose guard is set, and its position.
  std::vector<Operand> merge(const std::string& name, std::span<const Operand> inputs);
  /// Fails a run in which `within` is set and the operand's guard is not.
  void require_live(const Operand& operand, ValueId within, const std::string& what);

  /// What one trip of a loop does, in the program of another builder.
  struct Loop {
    std::shared_ptr<Program> body;
    std::vector<Operand> initial{};  // in this program, for each feed of the body
    std::vector<ValueId> flags{};    // stops, goes on
    std::vector<Operand> next{};     // for each feed
    std::vector<Operand> exits{};
  };
  /// Returns the exits, in this program.
  std::vector<Operand> loop(Operation operation, const Loop& loop, ValueId guard);

 private:
  struct Flag {
    ValueId parent = none;  // which it implies
    int depth = 1;
    StepId branch = none;
  };

  bool implies(ValueId a, ValueId b) const;
  int depth(ValueId flag) const { return flag == none ? 0 : flags_.at(flag).depth; }
  /// Their common parent, if the guards are the flags of one branch step, each once.
  std::optional<ValueId> rejoined(std::span<const Operand> inputs) const;

  Program* program_;

  std::size_t origin_ = 0;
  std::vector<StepId> producers_;
  std::map<ValueId, Flag> flags_;
  std::map<std::tuple<ValueId, ValueId, Selector, int>, std::vector<ValueId>> branches_;
};

}  // namespace runnel::detail
