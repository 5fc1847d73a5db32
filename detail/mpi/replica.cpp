// A run that averages over the replicas gets more steps at each end. The first give every rank the state of rank 0, so
// that a checkpoint of rank 0 resumes them all, whatever each has drawn or run alone. The last averages the moving
// statistics. Ranks may have planned different runs before, so that never decides which exchanges a rank starts.

#include "replica.hpp"

#include "../ir/detached_function.hpp"
#include "../ir/rewriter.hpp"
#include "../kernels/random_positions.hpp"
#include "../runtime/run_control.hpp"
#include "broadcast.hpp"
#include "replicated_state.hpp"

#include <runnel/detail/ops/arithmetic.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace runnel::detail {
namespace {

using Names = std::vector<std::string>;

/// A variable, with what the session's plans and runs have shown of it.
struct TrackedVariable {
  explicit TrackedVariable(std::shared_ptr<Variable> its_variable) : variable(std::move(its_variable)) {}

  std::shared_ptr<Variable> variable;
  std::atomic<bool> is_changed_alone = false;
  std::atomic<bool> is_batch_norm = false;
  std::atomic<bool> was_sent = false;
  std::atomic<bool> was_redrawn = false;  // since it was sent
};
using TrackedVariables = std::vector<TrackedVariable*>;

/// What the plans of one session know together.
class Replica {
 public:
  static Replica& of(KernelStates& states, FunctionRef<std::uint64_t()> new_seed) {
    const auto make = [&]() -> std::shared_ptr<void> { return std::make_shared<Replica>(new_seed()); };
    return *static_cast<Replica*>(states.of_nodes.get("_replica", make).get());
  }
  /// For a step that `adapt_to_rank` has added, after it has made the replica.
  static Replica& of(const Binding& op) {
    return of(internals(op).environment().cache->states(), [] { return std::uint64_t{0}; });
  }

  explicit Replica(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t seed() const { return seed_; }

  /// Returns their names, by which a step finds them again.
  Names add(const NamedVariables& variables) {
    const std::scoped_lock lock(mutex_);
    Names names;
    for (const auto& [name, variable] : variables) names.push_back(variables_.try_emplace(name, variable).first->first);
    return names;
  }
  TrackedVariables find(const Names& names) {
    const std::scoped_lock lock(mutex_);
    TrackedVariables found;
    for (const std::string& name : names) found.push_back(&variables_.at(name));
    return found;
  }

  /// In the order of their names, as `others` must be too.
  Names batch_norms_except(const Names& others) {
    const std::scoped_lock lock(mutex_);
    Names names;
    for (const auto& [name, tracked] : variables_) {
      if (tracked.is_batch_norm && !std::ranges::binary_search(others, name)) names.push_back(name);
    }
    return names;
  }

 private:
  std::uint64_t seed_;
  std::mutex mutex_;  // of the rest
  std::map<std::string, TrackedVariable> variables_;
};

/// The variables that an attribute names.
TrackedVariables variables_in(const Binding& op, std::string_view attribute) {
  return Replica::of(op).find(op.attribute<Names>(attribute));
}

/// A copy on the host; no tensor if the variable has no value.
Tensor value_in_run(Variable& shared, const Call& call) {
  Variable& variable = internals(call).context().in_this_run(shared);
  const std::scoped_lock lock(variable);
  return variable.is_initialized() ? copied_to(nullptr, variable.value()) : Tensor();
}

/// An equal value is not written, since that would outdate the plans that have folded it.
void assign_in_run(Variable& shared, const Tensor& value, const Call& call) {
  if (!value) return;
  const Tensor old = value_in_run(shared, call);
  const bool is_equal = old && old.dtype() == value.dtype() && old.dtype() != DType::string &&
                        old.shape() == value.shape() &&
                        (old.size() == 0 || std::memcmp(old.data(), value.data(), old.byte_size()) == 0);
  if (is_equal) return;
  Variable& variable = internals(call).context().in_this_run(shared);
  const std::scoped_lock lock(variable);
  variable.assign(value);
}

/// The values of some variables of numbers, to be changed and stored again.
class VariableValues {
 public:
  VariableValues(TrackedVariables variables, const Call& call) : variables_(std::move(variables)), call_(&call) {
    for (const TrackedVariable* tracked : variables_) values_.push_back(value_in_run(*tracked->variable, call));
  }

  /// Calls `visit` on those that have a value.
  void each(FunctionRef<void(Tensor&)> visit) {
    for (Tensor& value : values_) {
      if (value) visit(value);
    }
  }
  void store() const {
    for (std::size_t i = 0; i < values_.size(); ++i) assign_in_run(*variables_[i]->variable, values_[i], *call_);
  }

 private:
  TrackedVariables variables_;
  const Call* call_;
  std::vector<Tensor> values_;
};

class BoundFollowing {
 public:
  explicit BoundFollowing(const Binding& op) : state_(variables_in(op, "state")) {
    for (const std::string& node : op.attribute<Names>("supplies")) {
      supplies_.push_back(&random_supply_in(internals(op).environment().cache->states(), node));
      if (node == joint_steps_supply) joint_steps_ = supplies_.back();
    }
  }

  /// In one message, which for a model without dropout and batch norms is none.
  void operator()(const Call& call) const {
    const RunControl& control = *internals(call).context().control;
    ProcessGroup& group = *control.limits.processes;
    if (joint_steps_ != nullptr) joint_steps_->take(1);
    std::vector<RandomOrigin> positions;
    positions.reserve(supplies_.size());
    for (const RandomSupply* supply : supplies_) positions.push_back(supply->position());
    VariableValues values(state_, call);
    std::vector<std::span<std::byte>> parts{std::as_writable_bytes(std::span(positions))};
    values.each(
        [&](Tensor& value) { parts.emplace_back(static_cast<std::byte*>(value.mutable_data()), value.byte_size()); });

    std::vector<std::byte> message;
    for (const std::span<std::byte> part : parts) message.insert(message.end(), part.begin(), part.end());
    broadcast_items(group, message, [&] { control.check(); });
    if (group.rank() == 0) return;
    const std::byte* next = message.data();
    for (const std::span<std::byte> part : parts) next = std::ranges::copy_n(next, std::ssize(part), part.begin()).in;
    for (std::size_t i = 0; i < positions.size(); ++i) supplies_[i]->move_to(positions[i]);
    values.store();
  }

 private:
  TrackedVariables state_;
  std::vector<RandomSupply*> supplies_;
  RandomSupply* joint_steps_ = nullptr;
};

/// The sum is taken in float64, so that float32 statistics on which the ranks agree stay as they are.
void average_statistics(TrackedVariables statistics, const Call& call) {
  VariableValues values(std::move(statistics), call);
  std::vector<double> numbers;
  values.each([&](const Tensor& value) {
    dispatch<dtypes::floats>(value.dtype(), [&]<class T>() {
      for (const T element : value.values<T>()) numbers.push_back(static_cast<Computed<T>>(element));
    });
  });
  if (numbers.empty()) return;

  const RunControl& control = *internals(call).context().control;
  ProcessGroup& group = *control.limits.processes;
  const Contribution mean{
      .dtype = DType::float64, .shape = {std::ssize(numbers)}, .divides = true, .group_size = group.size()};
  group.finish(*group.start(mean, numbers.data()), numbers.data(), [&] { control.check(); });

  const double* next = numbers.data();
  values.each([&](Tensor& value) {
    dispatch<dtypes::floats>(value.dtype(), [&]<class T>() {
      for (T& element : value.mutable_values<T>()) element = T(static_cast<Computed<T>>(*next++));
    });
  });
  values.store();
}

/// Makes up for what the ranks have done by themselves since the last step. Rank 0 says what there is to do.
class BoundCatchingUp {
 public:
  explicit BoundCatchingUp(const Binding& op)
      : replica_(&Replica::of(op)),
        weights_(variables_in(op, "weights")),
        inputs_(variables_in(op, "inputs")),
        statistics_(op.attribute<Names>("statistics")),
        updates_(op.attribute<bool>("updates")) {}

  void operator()(const Call& call) const {
    const RunControl& control = *internals(call).context().control;
    ProcessGroup& group = *control.limits.processes;
    const auto check = [&] { control.check(); };
    const Names stale = group.rank() == 0 ? stale_variables() : Names();
    // A batch norm may move in runs that average nothing, as it does while gradients accumulate.
    const Names moved = updates_ ? replica_->batch_norms_except(statistics_) : Names();
    std::array<bool, 2> has_any{!stale.empty(), !moved.empty()};
    broadcast_items(group, has_any, check);
    if (has_any[0]) copy_from_rank_0(broadcast_names(group, stale, check), group, call, check);
    if (has_any[1]) average_statistics(replica_->find(names_on_all_ranks(group, moved, check)), call);
  }

 private:
  /// Once is enough for the weights, since equal updates then keep them equal, until they are drawn anew.
  Names stale_variables() const {
    Names names;
    for (const TrackedVariable* weight : weights_) {
      if (!weight->was_sent || weight->was_redrawn) names.push_back(weight->variable->name());
    }
    for (const TrackedVariable* input : inputs_) {
      if (!input->was_sent || (input->was_redrawn && !input->is_changed_alone))
        names.push_back(input->variable->name());
    }
    return names;
  }

  void copy_from_rank_0(const Names& names, ProcessGroup& group, const Call& call, FunctionRef<void()> check) const {
    std::map<std::string_view, TrackedVariable*> shared;
    for (TrackedVariable* weight : weights_) shared[weight->variable->name()] = weight;
    for (TrackedVariable* input : inputs_) {
      if (group.rank() == 0 || !input->is_changed_alone) shared[input->variable->name()] = input;
    }
    for (const std::string& name : names) {
      if (group.rank() == 0) {
        TrackedVariable& sent = *shared.at(name);
        broadcast_tensor(group, value_in_run(*sent.variable, call), check);
        sent.was_sent = true;
        sent.was_redrawn = false;
      } else {
        const Tensor value = broadcast_tensor(group, {}, check);
        if (shared.contains(name)) assign_in_run(*shared.at(name)->variable, value, call);
      }
    }
  }

  Replica* replica_;
  TrackedVariables weights_;
  TrackedVariables inputs_;
  Names statistics_;
  bool updates_;
};

/// The variables are named by attributes. As inputs, they would keep the planner from lending and fusing the weights.
struct ReplicaStep {
  static constexpr std::string_view signature = "->";
  static constexpr bool stateful = true;
  static void infer(Inference& /*op*/) {}
};

struct FollowRankZero : ReplicaStep {
  static constexpr std::string_view name = "_FollowRankZero";
  static Launch bind(Binding& op) { return BoundFollowing(op); }
};

struct CatchUp : ReplicaStep {
  static constexpr std::string_view name = "_CatchUp";
  static Launch bind(Binding& op) { return BoundCatchingUp(op); }
};

struct AverageStatistics : ReplicaStep {
  static constexpr std::string_view name = "_AverageStatistics";
  static Launch bind(Binding& op) {
    return [statistics = variables_in(op, "statistics")](const Call& call) { average_statistics(statistics, call); };
  }
};

/// One rank may have drawn more than another, and no exchange can be had in a run that a rank may be making alone.
struct NoteRedrawn : ReplicaStep {
  static constexpr std::string_view name = "_NoteRedrawn";
  static Launch bind(Binding& op) {
    return [redrawn = variables_in(op, "redrawn")](const Call& /*call*/) {
      for (TrackedVariable* tracked : redrawn) tracked->was_redrawn = true;
    };
  }
};

/// It runs where and when `other` does.
template <class Op>
Step step_beside(const Step& other, std::string name, Attributes attributes) {
  Operation operation{&own_kernel<Op>, std::move(name), std::move(attributes), {}};
  operation.assignment.device = other.device();
  return {.operation = std::move(operation), .guard = other.guard, .pinned = true, .origin = other.origin};
}

std::vector<Step> opening_steps(const ReplicatedState& state, Replica& replica) {
  // A run whose averaging is in a branch may be one rank's alone, and that is not known yet when it begins.
  if (state.averaging == nullptr || state.averaging->guard != none) return {};
  Names supplies(state.generator_nodes.begin(), state.generator_nodes.end());
  if (!supplies.empty() || !state.generator_variables.empty()) supplies.emplace_back(joint_steps_supply);
  NamedVariables followed = state.generator_variables;
  followed.insert(state.batch_norm_statistics.begin(), state.batch_norm_statistics.end());
  NamedVariables weights = state.weights;
  weights.insert(followed.begin(), followed.end());
  NamedVariables inputs = state.inputs;
  for (const auto& entry : followed) inputs.erase(entry.first);
  return {step_beside<CatchUp>(*state.averaging, "replicas/catch_up",
                               {{"weights", replica.add(weights)},
                                {"inputs", replica.add(inputs)},
                                {"statistics", replica.add(state.statistics)},
                                {"updates", !state.weights.empty()}}),
          step_beside<FollowRankZero>(*state.averaging, "replicas/follow_rank_0",
                                      {{"state", replica.add(followed)}, {"supplies", supplies}})};
}

std::vector<Step> closing_steps(const ReplicatedState& state, Replica& replica) {
  std::vector<Step> steps;
  if (state.averaging != nullptr) {
    steps.push_back(step_beside<AverageStatistics>(*state.averaging, "replicas/average_statistics",
                                                   {{"statistics", replica.add(state.statistics)}}));
  }
  if (state.redrawing != nullptr) {
    steps.push_back(
        step_beside<NoteRedrawn>(*state.redrawing, "replicas/note_redrawn", {{"redrawn", replica.add(state.redrawn)}}));
    steps.back().guard = none;  // the others may be in other branches
  }
  return steps;
}

/// Noise in an update may share its counter with a rank's own draws, so it takes rank 0's count just before.
void follow_seeds_of_update(Rewriter& part, StepId id, const ReplicatedState& state, Replica& replica) {
  const Step& step = part.step(id);
  const auto counters = state.seeding_updates.find(&step);
  if (counters == state.seeding_updates.end()) return;
  part.insert(id, step_beside<FollowRankZero>(
                      step, step.operation->name + "/follow_rank_0",
                      {{"state", replica.add(counters->second)}, {"supplies", Names{joint_steps_supply}}}));
}

/// The attributes that some steps are to get.
using NewAttributes = std::multimap<const Step*, std::pair<std::string, Index>>;

/// It goes into the functions of datasets too.
void set_attributes(Rewriter& rewriter, const NewAttributes& attributes) {
  rewriter.rewrite_each_part([&](Rewriter& part) {
    for (const StepId id : part.steps()) {
      const auto [first, last] = attributes.equal_range(&part.step(id));
      for (auto entry = first; entry != last; ++entry)
        part.edit(id).attributes.set(entry->second.first, entry->second.second);
      if (const auto& function = part.step(id).operation->function) {
        Rewriter::apply(function->program(), [&](Rewriter& inner) { set_attributes(inner, attributes); });
      }
    }
  });
}

void add_replica_steps(Rewriter& rewriter, const ReplicatedState& state, Replica& replica) {
  const std::vector<StepId> steps = rewriter.steps();
  for (Step& step : opening_steps(state, replica)) rewriter.insert(steps.front(), std::move(step));
  for (Step& step : closing_steps(state, replica)) rewriter.insert(none, std::move(step));
  rewriter.rewrite_each_part([&](Rewriter& part) {
    for (const StepId id : part.steps()) follow_seeds_of_update(part, id, state, replica);
  });
}

}  // namespace

void adapt_to_rank(Rewriter& rewriter, KernelStates& states, int rank, std::uint64_t job_seed,
                   FunctionRef<std::uint64_t()> new_seed) {
  Replica& replica = Replica::of(states, new_seed);
  const ReplicatedState state = replicated_state_of(rewriter.program());
  // An op without a seed gets one that all ranks share, so that it is like any other.
  for (const Step* draw : state.stateful_draws) {
    if (state.sharded_draws.contains(draw)) continue;
    const Operation& operation = *draw->operation;
    const auto seed = static_cast<std::uint64_t>(operation.attributes.get<Index>("seed"));
    const auto seed2 = static_cast<std::uint64_t>(operation.attributes.get<Index>("seed2"));
    const bool is_seeded = seed != 0 || seed2 != 0;
    random_supply_in(states, operation.name, is_seeded ? seed : replica.seed(),
                     is_seeded ? seed2 : std::hash<std::string>()(operation.name));
  }
  NewAttributes attributes;
  for (const auto& [draw, name] : state.sharded_draws) {
    attributes.insert({draw, {shared_seed_attribute, static_cast<Index>(job_seed ^ std::hash<std::string>()(name))}});
  }
  for (const Step* draw : state.own_draws) {
    if (rank != 0) attributes.insert({draw, {rank_attribute, rank}});
  }
  set_attributes(rewriter, attributes);
  for (TrackedVariable* tracked : replica.find(replica.add(state.changed_alone))) tracked->is_changed_alone = true;
  for (TrackedVariable* tracked : replica.find(replica.add(state.batch_norm_statistics))) tracked->is_batch_norm = true;
  // The plan must not fold what its first step may replace.
  for (const auto& [name, variable] : state.only_read) {
    if (rank != 0) variable->expect_changes();
  }
  add_replica_steps(rewriter, state, replica);
}

}  // namespace runnel::detail
