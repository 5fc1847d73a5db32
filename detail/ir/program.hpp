#pragma once

// The planner's intermediate representation. A `Program` is a list of steps in static single assignment form: each
// value has a number and a type, and is given by at most one step. `ProgramBuilder` appends to one while it is imported
// from a graph; after that, only a `Rewriter` changes it.

#include "../runtime/kernel_cache.hpp"
#include "../runtime/operation.hpp"

#include <runnel/detail/ops/variable_object.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace runnel::detail {

using ValueId = int;
using StepId = int;
inline constexpr int none = -1;

struct Program;

/// How a branch step picks one of its flags.
enum class Selector : std::uint8_t {
  boolean,  ///< a scalar bool
  truth,    ///< any tensor, as If takes it
  index,    ///< a scalar int32; the last flag if it is out of range
};

/// Why a node cannot run. That is an error only if a run needs the node, and in a branch only if the branch is taken.
struct Failure {
  enum class Cause : std::uint8_t { missing_op, missing_feed, other, dead_value, failed_input };

  Cause cause = Cause::failed_input;
  std::string subject{};  // the op; the feed with its dtype and shape; or a dtype that is not implemented
  std::shared_ptr<const Error> error{};
};

/// An operation that the copies of a step share until one of them changes it. That makes it cheap to copy a program for
/// each set of sizes.
class SharedOperation {
 public:
  SharedOperation(Operation operation) : shared_(std::make_shared<Shared>(std::move(operation))) {}

  const Operation& operator*() const { return shared_->operation; }
  const Operation* operator->() const { return &shared_->operation; }

  /// A changed operation has no cache, since the kernels there were bound for the old one.
  Operation& edit() {
    if (shared_.use_count() > 1) shared_ = std::make_shared<Shared>(shared_->operation);
    shared_->cache = nullptr;
    return shared_->operation;
  }

  /// Null unless `find_twins` has given it one.
  KernelCache* kernel_cache() const { return shared_->cache.get(); }
  void set_kernel_cache(std::shared_ptr<TwinGroup> twins) {
    edit();
    shared_->cache = std::make_shared<KernelCache>(std::move(twins));
  }

 private:
  struct Shared {
    explicit Shared(Operation its_operation) : operation(std::move(its_operation)) {}

    Operation operation;
    std::shared_ptr<KernelCache> cache;
  };

  std::shared_ptr<Shared> shared_;
};

struct Step {
  /// Runs the kernel of its operation.
  struct Compute {
    /// Whether the shape rule lacked a value that only a run will give. It is set in a specialised program.
    bool is_dynamic;
  };
  /// Its outputs are flags. It sets the one that its input selects, or none of them if its own guard is not set.
  struct Branch {
    Selector selector;
  };
  /// Its inputs are values, then a flag for each. Its outputs are the first value whose flag is set, the position of
  /// that, and whether there is one.
  struct Merge {};
  /// Its inputs are the arguments of `body`, and its outputs the body's exits.
  struct Loop {
    std::shared_ptr<Program> body;
  };
  /// Runs `callee`. All calls that are not recursive are inlined.
  struct Recursion {
    const Program* callee;
  };
  /// Fails the run. Its one output stands for all the outputs that the node would have had.
  struct Fail {
    std::shared_ptr<Failure> failure;
  };
  using Kind = std::variant<Compute, Branch, Merge, Loop, Recursion, Fail>;

  SharedOperation operation;
  std::vector<ValueId> inputs{};
  /// The step's outputs are consecutive values, starting with this one.
  ValueId first_output = none;
  /// The flag that must be set, or else the step is skipped. It implies the guards of all the inputs.
  ValueId guard = none;
  /// Whether it runs even if nothing reads its outputs: it is stateful, a target, or the source of a control edge.
  bool pinned = false;
  /// The position in the graph of the node that it came from, by which a partial run finds it.
  std::size_t origin = 0;
  /// The number under which `Colocation` knows the device that its node asks for.
  int requested_device = none;
  Kind kind{};

  template <class K>
  bool is() const {
    return std::holds_alternative<K>(kind);
  }
  // Each of these three is null for a step of another kind.
  Program* body() const { return is<Loop>() ? std::get<Loop>(kind).body.get() : nullptr; }
  const Program* callee() const { return is<Recursion>() ? std::get<Recursion>(kind).callee : nullptr; }
  Failure* failure() const { return is<Fail>() ? std::get<Fail>(kind).failure.get() : nullptr; }

  /// Whether it runs a kernel, and its shape rule needs no value that only a run can give.
  bool is_static() const { return is<Compute>() && !std::get<Compute>(kind).is_dynamic; }

  const OpDefinition& op() const { return operation->definition(); }
  /// Whether it computes Runnel's op of that name, and not a user's op that has taken the name.
  bool computes(std::string_view name) const { return is<Compute>() && op().is_built_in && op().name == name; }
  int device() const { return operation->assignment.device; }

  int output_count() const { return static_cast<int>(operation->output_dtypes.size()); }
  ValueId end_output() const { return first_output + output_count(); }
  std::span<Fact> outputs(std::span<Fact> facts) const { return facts.subspan(first_output, output_count()); }

  Operands operands(std::span<Fact> facts, FunctionRef<void(ValueId)> evaluate = evaluate_nothing) const {
    return {operation->attributes, facts, inputs, outputs(facts), evaluate, false, &operation->budget};
  }

  std::span<const ValueId> merged_values() const { return std::span(inputs).first(inputs.size() / 2); }
  std::span<const ValueId> merged_flags() const { return std::span(inputs).last(inputs.size() / 2); }

  /// Whether all its outputs are known, so that there is no need to run it.
  bool is_folded(std::span<Fact> facts) const {
    return output_count() > 0 && std::ranges::all_of(outputs(facts), [](const Fact& fact) { return bool(fact.value); });
  }

  /// Whether its result depends on its inputs alone, so that it can be folded, or merged with an equal step.
  bool is_pure() const { return is<Compute>() && operation->is_pure(); }

  /// Rethrows the exception being handled, with this step's node in its message.
  [[noreturn]] void rethrow() const {
    if (is<Fail>() || is<Recursion>()) throw;  // their errors name the node already
    rethrow_in(operation->description());
  }
};

/// Whether a flag is known to be `state`. A step with no guard counts as having one that is always set.
inline bool is_flag(std::span<const Fact> facts, ValueId flag, bool state) {
  return flag == none ? state : facts[flag].value && facts[flag].value.item<bool>() == state;
}

/// The part of a graph that one request needs, with numbers for names. The steps are in an order that honours every
/// data and control edge, and passes keep that order among stateful steps, so the control edges themselves are gone.
///
/// A loop's body is a program too, which computes the condition and, guarded by that, the next values. Its first
/// `carried` feeds change from trip to trip. Its fetches are the flags `goes_on` and `stops`, the next values, and
/// the exits.
struct Program {
  /// What each part gets of an argument, when a loop runs in parts of its batch. Only `SplitRecurrences` sets this.
  enum class Share : std::uint8_t {
    whole,
    rows,       ///< its own rows of a carried matrix
    first_row,  ///< in place of the argument, which is 0, the position in the batch of the first of those rows
  };

  struct Input {
    std::string name;
    ValueId value = 0;
    PartialShape declared_shape;
    Share share = Share::whole;
  };

  std::vector<Fact> values{};
  std::vector<Step> steps{};
  std::vector<Input> feeds{};
  std::vector<ValueId> fetches{};
  bool is_loop_body = false;
  std::size_t carried = 0;

  // Only the outermost program has these three, and they serve all the programs nested in it.
  std::vector<std::unique_ptr<Program>> callees{};
  std::vector<std::shared_ptr<Variable>> variables{};
  PassSet passes{};

  ValueId goes_on() const { return fetches[0]; }
  ValueId stops() const { return fetches[1]; }
  std::span<const ValueId> next_values() const { return std::span(fetches).subspan(2, carried); }
  std::span<const ValueId> exits() const { return std::span(fetches).subspan(2 + carried); }

  ValueId add_value(Fact fact) {
    values.push_back(std::move(fact));
    return static_cast<ValueId>(values.size()) - 1;
  }

  /// Returns the facts that shape inference starts from: the constants, the dtypes, and `arguments` for the feeds.
  std::vector<Fact> starting_facts(std::span<const Fact> arguments) const;

  /// Calls `visit` on this program, on its callees, and on the bodies of all their loops.
  void for_each_part(FunctionRef<void(const Program&)> visit) const;

  /// Drops the values that no step, feed or fetch mentions, here and in the bodies of loops, and renumbers the others.
  /// Passes leave many behind, and each new shape would pay for them.
  void drop_unused_values();

  /// Returns a deep copy, which shares no loop body or callee with this program.
  Program clone() const;
};

}  // namespace runnel::detail
