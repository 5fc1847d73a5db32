#pragma once

#include "../runtime/operation.hpp"

#include <runnel/detail/ops/variable_object.hpp>
#include <runnel/trace/trace.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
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
  std::string subject{};  // the op, or the feed with its dtype and shape
  std::shared_ptr<const Error> error{};
};

struct Step {
  enum class Kind : std::uint8_t {
    kernel,
    /// Sets the one of its outputs, which are flags, that its input selects; none if it is skipped.
    branch,
    /// Its inputs are values, then a flag for each. Its outputs are the first value whose flag is set, the position of
    /// that, and whether there is one.
    merge,
    /// Its inputs are the arguments of `body`, and its outputs the body's exits.
    loop,
    /// Runs `callee`. Only a recursive call needs this; all others are inlined.
    call,
    /// Fails. Its one output stands for all that the node would have.
    failure,
  };

  Operation operation;
  std::vector<ValueId> inputs{};
  ValueId first_output = 0;
  /// It runs even if nothing reads its outputs: it is stateful, a target, or the source of a control edge.
  bool pinned = false;
  /// The flag that must be set, or else the step is skipped. It implies the guards of all the inputs.
  ValueId guard = none;

  std::vector<TraceLabel::Node> absorbed{};  // the nodes that were fused into it
  std::string function{};                    // whose body has its node
  std::size_t origin = 0;                    // the position in the graph of the node that it works for
  int device_request = none;                 // of its node, for the placer

  Kind kind = Kind::kernel;
  Selector selector = Selector::boolean;
  std::shared_ptr<Program> body{};
  const Program* callee = nullptr;
  std::shared_ptr<Failure> failure{};
  const ControlPasses* control = nullptr;  // for a branch, a merge or a loop

  TraceLabel::Node node() const { return {operation.name, std::string(operation.definition().name)}; }
  int device() const { return operation.assignment.device; }
  int output_count() const { return static_cast<int>(operation.output_dtypes.size()); }
  ValueId end_output() const { return first_output + output_count(); }
  std::span<Fact> outputs(std::span<Fact> facts) const { return facts.subspan(first_output, output_count()); }

  Operands operands(std::span<Fact> facts, FunctionRef<void(ValueId)> evaluate = evaluate_nothing) const {
    return {operation.attributes, facts, inputs, outputs(facts), evaluate, false, &operation.budget};
  }

  std::span<const ValueId> merged_values() const { return std::span(inputs).first(inputs.size() / 2); }
  std::span<const ValueId> merged_flags() const { return std::span(inputs).last(inputs.size() / 2); }

  /// Whether there is no need to run it.
  bool is_folded(std::span<Fact> facts) const {
    return output_count() > 0 && std::ranges::all_of(outputs(facts), [](const Fact& fact) { return bool(fact.value); });
  }

  /// Whether its result follows from its inputs, and can be shared.
  bool is_pure() const { return kind == Kind::kernel && operation.is_pure(); }

  /// Rethrows the exception being handled as this step's.
  [[noreturn]] void rethrow() const {
    if (kind == Kind::failure || kind == Kind::call) throw;  // it has its context, once
    rethrow_in(operation.description());
  }
};

/// Whether a flag is known to be `state`. No guard is one that is always set.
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
  struct Input {
    std::string name;
    ValueId value = 0;
    PartialShape declared_shape;
  };

  std::vector<Fact> values{};
  std::vector<Step> steps{};
  std::vector<Input> feeds{};
  std::vector<ValueId> fetches{};
  std::size_t carried = 0;
  const ClusterPass* clusters = nullptr;  // if they are to be fused when it is scheduled
  // Of this program, and of all in it.
  std::vector<std::unique_ptr<Program>> callees{};
  std::vector<std::shared_ptr<Variable>> variables{};
  const ClusterPass* offered_clusters = nullptr;  // by the kernel set

  ValueId goes_on() const { return fetches[0]; }
  ValueId stops() const { return fetches[1]; }
  std::span<const ValueId> next_values() const { return std::span(fetches).subspan(2, carried); }
  std::span<const ValueId> exits() const { return std::span(fetches).subspan(2 + carried); }

  ValueId add_value(Fact fact) {
    values.push_back(std::move(fact));
    return static_cast<ValueId>(values.size()) - 1;
  }

  /// The constants, the dtypes, and these facts of the feeds.
  std::vector<Fact> starting_facts(std::span<const Fact> arguments) const;

  /// How often each value is an input, a guard or a fetch.
  std::vector<int> count_uses() const;

  /// For each step, whether it may have to run, given the values that `facts` already holds.
  std::vector<bool> live_steps(std::span<Fact> facts) const;
  /// The same, from the last step up. `narrow` sees which values a live step must give, and may drop its inputs.
  std::vector<bool> live_steps(std::span<Fact> facts, FunctionRef<void(StepId, const std::vector<bool>&)> narrow) const;

  void keep_steps(const std::vector<bool>& kept);

  /// Calls `pass` on the bodies of the loops, then on this program.
  void inside_out(FunctionRef<void(Program&)> pass);
  /// The same, and for the callees too.
  void each_part(FunctionRef<void(Program&)> pass);
};

}  // namespace runnel::detail
