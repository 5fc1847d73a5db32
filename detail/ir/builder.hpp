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

/// The program's form of an edge of the graph: a value and its guard. Where TensorFlow would pass a dead tensor, the
/// guard is not set.
struct Operand {
  ValueId value = none;
  ValueId guard = none;
  /// Whether it comes from a node that cannot run.
  bool failed = false;
  /// If the edge is a reference, `value` is the variable's handle, and these are the variable and the op that reads it.
  Variable* variable = nullptr;
  const KernelEntry* reader = nullptr;
  /// If it is a resource's handle, the device request of the node that declares the resource.
  int resource_request = none;

  Operand under(ValueId flag) const { return {value, flag, failed, variable, reader, resource_request}; }
};

/// Appends steps to a program, and keeps track of which guards imply which.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(Program& program) : program_(&program) {}

  /// Returns the operand's dtype. For a reference, that is the dtype of the variable's elements.
  DType dtype(const Operand& operand) const {
    return operand.variable != nullptr ? operand.variable->dtype() : program_->values[operand.value].dtype;
  }
  /// Returns no tensor unless the operand is a constant.
  const Tensor& constant(const Operand& operand) const { return program_->values[operand.value].value; }
  void learn_dtype(const Operand& operand, DType dtype);

  /// Makes this node of the graph the `origin` of the steps that are added from now on.
  void set_origin(std::size_t node) { origin_ = node; }

  /// Adds a value that no step computes, such as a constant or a feed.
  Operand given(Fact fact, ValueId guard = none);
  /// Adds a feed to a nested program, for which the enclosing program passes `outer`.
  Operand argument(const Operand& outer, DType dtype);

  std::vector<Operand> add(Step step, std::span<const Operand> inputs, ValueId guard);
  Operand fail(const std::string& name, Failure failure, std::span<const Operand> inputs, ValueId guard);
  /// Makes sure that the step which computes the operand runs, even if nothing reads its result.
  void pin(const Operand& operand);

  /// If the operand is a reference, adds a step that reads the variable and returns its result. Any other operand is
  /// returned as it is.
  Operand read(const std::string& name, const Operand& operand, ValueId guard);

  /// Returns a flag that is set exactly when both `a` and `b` are.
  ValueId both(ValueId a, ValueId b);
  /// Adds a branch step and returns its `count` flags, of which `input` selects one whenever `guard` is set.
  std::vector<ValueId> branch(const std::string& name, const Operand& input, ValueId guard, Selector selector,
                              int count);
  /// Adds a merge step, and returns its value (the first input whose guard is set) and that input's position.
  std::vector<Operand> merge(const std::string& name, std::span<const Operand> inputs);
  /// Fails a run in which `within` is set and the operand's guard is not.
  void require_live(const Operand& operand, ValueId within, const std::string& what);

  /// Describes one iteration of a loop, whose body another builder has built.
  struct Loop {
    std::shared_ptr<Program> body;
    std::vector<Operand> initial{};  // the first value of each feed of the body, in this program
    std::vector<ValueId> flags{};    // the flags `stops` and `goes_on`, in that order
    std::vector<Operand> next{};     // the value of each feed in the next iteration
    std::vector<Operand> exits{};
  };
  /// Adds the loop's step, and returns its exits as operands of this program.
  std::vector<Operand> loop(Operation operation, const Loop& loop, ValueId guard);

 private:
  struct Flag {
    ValueId parent = none;  // the flag that is always set when this one is
    int depth = 1;
    StepId branch = none;
  };

  bool implies(ValueId a, ValueId b) const;
  int depth(ValueId flag) const { return flag == none ? 0 : flags_.at(flag).depth; }
  /// If the inputs' guards cover all the flags of one branch step, or are all the same, returns the guard that holds
  /// after they are merged.
  std::optional<ValueId> rejoined(std::span<const Operand> inputs) const;

  Program* program_;

  std::size_t origin_ = 0;
  std::vector<StepId> producers_;
  std::map<ValueId, Flag> flags_;
  std::map<std::tuple<ValueId, ValueId, Selector, int>, std::vector<ValueId>> branches_;
};

}  // namespace runnel::detail
