#pragma once

#include "program.hpp"
#include "use_lists.hpp"

#include <deque>
#include <optional>
#include <span>
#include <vector>

namespace runnel::detail {

/// Describes several steps, and the one step that is to replace them.
struct Fusion {
  /// The steps to replace, in the program's order. The new step stands where the last one did, since all their inputs
  /// are ready there.
  std::vector<StepId> members;
  /// The member whose name the new step has. The others become its absorbed nodes, which traces and drawings show.
  StepId lead;
  Operation operation;
  std::vector<ValueId> inputs;
  /// The first of the existing values that the new step computes, or `none` if its outputs are to be new values.
  ValueId first_output;
};

/// The only way to change a program. It keeps right, for all passes, the use lists, the guards, the devices, the order
/// of effects and the names for traces.
///
/// While it lives, steps keep their ids and their addresses, and the ids of those that it started with are in the
/// program's order. Adding a value moves the facts.
class Rewriter {
 public:
  /// Calls `edit` with a rewriter of the program, and then brings the program's list of steps up to date. Returns
  /// whether the program, or one in it, has changed.
  static bool apply(Program& program, FunctionRef<void(Rewriter&)> edit);

  // Reading

  /// The program's own `steps` are out of date until the rewriter ends, so use `steps()` and `step()` instead.
  const Program& program() const { return *program_; }
  /// Returns the ids of the steps in order. A pass may go through them while it changes the program, if it skips those
  /// that it has erased.
  std::vector<StepId> steps() const;
  std::vector<StepId> steps_backwards() const;
  /// Returns the step after this one, or `none` after the last.
  StepId next(StepId id) const { return order_[id].next; }
  bool contains(StepId id) const { return order_[id].is_present; }
  const Step& step(StepId id) const { return id < first_added_ ? program_->steps[id] : added_[id - first_added_]; }

  const Fact& fact(ValueId value) const { return program_->values[value]; }
  Operands operands(StepId id) const { return step(id).operands(program_->values); }
  /// Returns the argument for calling the hooks of a step's op and kernel.
  Inference inference(StepId id) const { return Inference(operands(id)); }

  const UseLists& uses() const { return uses_; }
  /// Returns the step that computes the value, or `none` for a feed or a constant.
  StepId producer(ValueId value) const { return uses_.producer(value); }
  /// The step that gives the value, if that computes the op of this name; else null.
  const Step* producer(ValueId value, std::string_view op) const;
  /// The step that reads the value, if that is its only use; else `none`.
  StepId only_user(ValueId value) const;
  /// Whether the work of step `first` may be put off, and done as part of step `later`.
  bool can_fuse(StepId first, StepId later) const;

  // Rewrites. Those that leave a pure step with no use erase it.

  /// Adds a step before `id`, with that one's name, guard and device. Returns its first output, whose type it infers.
  ValueId emit(StepId id, const KernelEntry& kernel, std::vector<ValueId> inputs, Attributes attributes, DType dtype);
  /// Gives a step other inputs, from which it must compute the same results.
  void set_inputs(StepId id, std::vector<ValueId> inputs);
  void set_input(StepId id, int position, ValueId input);
  /// Replaces the uses of a pure step's first output with `value`, and erases the step. Its other outputs must be
  /// unused.
  void forward(StepId id, ValueId value);
  /// Replaces the members with one step. Returns its id, which is that of the last member.
  StepId fuse(Fusion fusion);
  /// Notes for traces that a step now does the work of another one too.
  void absorb(StepId id, const Step& other);
  /// Runs a step's shape rule again.
  void infer(StepId id);

  // The basic edits, of which the rewrites above are made

  ValueId add_value(Fact fact);
  ValueId add_constant(const Tensor& value) { return add_value(Fact::of(value, true)); }
  /// Returns an unknown size that no fact has yet.
  Index new_symbol();
  /// Facts say what is known of the values, and so can be added to without changing what the program does.
  std::vector<Fact>& facts() { return program_->values; }

  /// Adds a step before another, or at the end if that is `none`. If it has no outputs yet, it gets new values.
  StepId insert(StepId before, Step step);
  /// Puts another step in this one's position. As with `insert`, it gets new values if it has no outputs yet.
  void replace(StepId id, Step step);
  void erase(StepId id);
  /// Moves a step to just before another, or to the end if that is `none`.
  void move(StepId id, StepId before);
  /// Gives access to a step's operation, to change it in any way but in the number of its outputs.
  Operation& edit(StepId id);
  void replace_uses(ValueId value, ValueId by);
  void pin(StepId id) { mutable_step(id).pinned = true; }
  void set_interface(std::vector<Program::Input> feeds, std::vector<ValueId> fetches, std::size_t carried);

  /// These call `edit` with the rewriter of a loop's body, of the body of every loop, and of every callee.
  void rewrite_body(StepId loop, FunctionRef<void(Rewriter&)> edit);
  void rewrite_bodies(FunctionRef<void(Rewriter&)> edit);
  void rewrite_callees(FunctionRef<void(Rewriter&)> edit);
  /// Calls `edit` with this rewriter, and then with those of all the programs in it, at any depth.
  void rewrite_each_part(FunctionRef<void(Rewriter&)> edit);

 private:
  struct Position {
    StepId previous = none;
    StepId next = none;
    bool is_present = true;
  };

  explicit Rewriter(Program& program);

  Step& mutable_step(StepId id);
  void add_outputs(Step& step);
  void link(StepId id, StepId before);
  void unlink(StepId id);
  void erase_unused(std::vector<ValueId> values);
  void commit();

  Program* program_;
  StepId first_added_;
  std::deque<Step> added_;
  UseLists uses_;
  std::vector<Position> order_;
  StepId first_ = none;
  StepId last_ = none;
  std::optional<Index> last_symbol_;  // symbols count down; it is looked for when a new one is first needed
  bool has_changed_ = false;
  bool has_moved_steps_ = false;  // if not, the steps keep their addresses when the rewriter ends
};

}  // namespace runnel::detail
