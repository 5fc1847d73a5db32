// A run that averages over the replicas gets one more step at each end. The first gives every rank the state of rank 0,
// so that a checkpoint of rank 0 resumes them all, whatever each has drawn or run alone. The last averages the moving
// statistics.

#include "replica.hpp"

#include "../detail/kernels/random_positions.hpp"
#include "../detail/plan/run_control.hpp"
#include "broadcast.hpp"
#include "replicated_state.hpp"

#include <runnel/ops/arithmetic.hpp>

#include <algorithm>
#include <cstring>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace runnel::detail {
namespace {

using Names = std::vector<std::string>;

/// What the plans of one session know together.
class Replica {
 public:
  static Replica& of(KernelStates& states, FunctionRef<std::uint64_t()> new_seed) {
    const auto make = [&]() -> std::shared_ptr<void> { return std::make_shared<Replica>(new_seed()); };
    return *static_cast<Replica*>(states.of_nodes.get("_replica", make).get());
  }
  /// For a step that `adapt_to_rank` has added, after it has made the replica.
  static Replica& of(const Binding& op) {
    return of(op.environment().stores->states(), [] { return std::uint64_t{0}; });
  }

  explicit Replica(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t seed() const { return seed_; }

  /// Returns their names, by which a step finds them again.
  Names add(const NamedVariables& variables) {
    const std::scoped_lock lock(mutex_);
    Names names;
    for (const auto& entry : variables) names.push_back(variables_.insert(entry).first->first);
    return names;
  }
  std::vector<Variable*> find(const Names& names) {
    const std::scoped_lock lock(mutex_);
    std::vector<Variable*> variables;
    for (const std::string& name : names) variables.push_back(variables_.at(name).get());
    return variables;
  }

  /// A batch norm may move in runs that average nothing, as it does while gradients accumulate.
  void add_batch_norms(const NamedVariables& statistics) {
    const Names names = add(statistics);
    const std::scoped_lock lock(mutex_);
    batch_norms_.insert(names.begin(), names.end());
  }
  Names with_batch_norms(const Names& statistics) {
    const std::scoped_lock lock(mutex_);
    Names all;
    std::ranges::set_union(statistics, batch_norms_, std::back_inserter(all));
    return all;
  }

  /// True only the first time for each variable.
  bool is_first_use(const Variable* variable) {
    const std::scoped_lock lock(mutex_);
    return used_.insert(variable).second;
  }

 private:
  std::uint64_t seed_;
  std::mutex mutex_;  // of the rest
  NamedVariables variables_;
  std::set<std::string> batch_norms_;
  std::set<const Variable*> used_;
};

/// A copy on the host; no tensor if the variable has no value.
Tensor value_in_run(Variable& shared, const Call& call) {
  Variable& variable = call.context().in_this_run(shared);
  const std::scoped_lock lock(variable);
  return variable.is_initialized() ? copied_to(nullptr, variable.value()) : Tensor();
}

void assign_in_run(Variable& shared, const Tensor& value, const Call& call) {
  Variable& variable = call.context().in_this_run(shared);
  const std::scoped_lock lock(variable);
  if (value) variable.assign(value);
}

/// The values of some variables of numbers, to be changed and stored again.
class VariableValues {
 public:
  VariableValues(std::vector<Variable*> variables, const Call& call) : variables_(std::move(variables)), call_(&call) {
    for (Variable* variable : variables_) values_.push_back(value_in_run(*variable, call));
  }

  /// Calls `visit` on those that have a value.
  void each(FunctionRef<void(Tensor&)> visit) {
    for (Tensor& value : values_) {
      if (value) visit(value);
    }
  }
  void store() const {
    for (std::size_t i = 0; i < values_.size(); ++i) assign_in_run(*variables_[i], values_[i], *call_);
  }

 private:
  std::vector<Variable*> variables_;
  const Call* call_;
  std::vector<Tensor> values_;
};

class BoundFollowing {
 public:
  explicit BoundFollowing(const Binding& op)
      : replica_(&Replica::of(op)),
        weights_(replica_->find(op.attribute<Names>("weights"))),
        state_(replica_->find(op.attribute<Names>("state"))) {
    for (const std::string& node : op.attribute<Names>("supplies")) {
      supplies_.push_back(&random_supply_in(op.environment().stores->states(), node));
      if (node == joint_steps_supply) joint_steps_ = supplies_.back();
    }
  }

  void operator()(const Call& call) const {
    const RunControl& control = *call.context().control;
    ProcessGroup& group = *control.limits.processes;
    const auto check = [&] { control.check(); };
    // Once is enough for the weights, since equal updates then keep them equal.
    for (const std::vector<Variable*>* variables : {&weights_, &state_}) {
      for (Variable* variable : *variables) {
        if (!replica_->is_first_use(variable)) continue;
        const Tensor own = group.rank() == 0 ? value_in_run(*variable, call) : Tensor();
        const Tensor first = broadcast_tensor(group, own, check);
        if (group.rank() != 0) assign_in_run(*variable, first, call);
      }
    }
    if (joint_steps_ != nullptr) joint_steps_->take(1);
    broadcast_state(group, call, check);
  }

 private:
  /// In one message, which for a model without dropout and batch norms is none.
  void broadcast_state(ProcessGroup& group, const Call& call, FunctionRef<void()> check) const {
    std::vector<RandomOrigin> positions;
    positions.reserve(supplies_.size());
    for (const RandomSupply* supply : supplies_) positions.push_back(supply->position());
    VariableValues values(state_, call);
    std::vector<std::span<std::byte>> parts{std::as_writable_bytes(std::span(positions))};
    values.each(
        [&](Tensor& value) { parts.emplace_back(static_cast<std::byte*>(value.mutable_data()), value.byte_size()); });

    std::vector<std::byte> message;
    for (const std::span<std::byte> part : parts) message.insert(message.end(), part.begin(), part.end());
    broadcast_items(group, message, check);
    if (group.rank() == 0) return;
    const std::byte* next = message.data();
    for (const std::span<std::byte> part : parts) next = std::ranges::copy_n(next, std::ssize(part), part.begin()).in;
    for (std::size_t i = 0; i < positions.size(); ++i) supplies_[i]->move_to(positions[i]);
    values.store();
  }

  Replica* replica_;
  std::vector<Variable*> weights_;
  std::vector<Variable*> state_;
  std::vector<RandomSupply*> supplies_;
  RandomSupply* joint_steps_ = nullptr;
};

/// The sum is taken in float64, so that float32 statistics on which the ranks agree stay as they are.
void average_statistics(std::vector<Variable*> statistics, const Call& call) {
  VariableValues values(std::move(statistics), call);
  std::vector<double> numbers;
  values.each([&](const Tensor& value) {
    dispatch<dtypes::floats>(value.dtype(), [&]<class T>() {
      for (const T element : value.values<T>()) numbers.push_back(static_cast<Computed<T>>(element));
    });
  });
  if (numbers.empty()) return;

  const RunControl& control = *call.context().control;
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

struct AverageStatistics : ReplicaStep {
  static constexpr std::string_view name = "_AverageStatistics";
  static Launch bind(Binding& op) {
    return [replica = &Replica::of(op), own = op.attribute<Names>("statistics")](const Call& call) {
      average_statistics(replica->find(replica->with_batch_norms(own)), call);
    };
  }
};

/// It runs where and when `averaging` does.
template <class Op>
Step step_beside(const Step& averaging, const Program& program, std::string name, Attributes attributes) {
  Step step{.operation = {&own_kernel<Op>, std::move(name), std::move(attributes), {}},
            .first_output = static_cast<ValueId>(program.values.size()),
            .pinned = true,
            .guard = averaging.guard,
            .origin = averaging.origin};
  step.operation.assignment.device = averaging.device();
  return step;
}

void add_replica_steps(Program& program, const ReplicatedState& state, Replica& replica) {
  Names supplies(state.generator_nodes.begin(), state.generator_nodes.end());
  if (!supplies.empty() || !state.generator_variables.empty()) supplies.emplace_back(joint_steps_supply);
  NamedVariables followed = state.generator_variables;
  followed.insert(state.batch_norm_statistics.begin(), state.batch_norm_statistics.end());
  Step first = step_beside<FollowRankZero>(
      *state.averaging, program, "replicas/follow_rank_0",
      {{"weights", replica.add(state.weights)}, {"state", replica.add(followed)}, {"supplies", supplies}});
  Step last = step_beside<AverageStatistics>(*state.averaging, program, "replicas/average_statistics",
                                             {{"statistics", replica.add(state.statistics)}});
  // A run whose averaging is in a branch may be one rank's alone, and that is not known yet when it begins.
  if (first.guard == none) program.steps.insert(program.steps.begin(), std::move(first));
  program.steps.push_back(std::move(last));
}

}  // namespace

void adapt_to_rank(Program& program, KernelStates& states, int rank, FunctionRef<std::uint64_t()> new_seed) {
  Replica& replica = Replica::of(states, new_seed);
  const ReplicatedState state = replicated_state_of(program);
  // An op without a seed gets one that all ranks share, so that it is like any other.
  for (const Step* draw : state.stateful_draws) {
    const Operation& operation = draw->operation;
    const auto seed = static_cast<std::uint64_t>(operation.attributes.get<Index>("seed"));
    const auto seed2 = static_cast<std::uint64_t>(operation.attributes.get<Index>("seed2"));
    const bool is_seeded = seed != 0 || seed2 != 0;
    random_supply_in(states, operation.name, is_seeded ? seed : replica.seed(),
                     is_seeded ? seed2 : std::hash<std::string>()(operation.name));
  }
  for (const Step* draw : state.own_draws) {
    // The program owns them all, though it points to its callees and its datasets' functions as constants.
    if (rank != 0) const_cast<Step*>(draw)->operation.attributes.set(rank_attribute, rank);
  }
  replica.add_batch_norms(state.batch_norm_statistics);
  if (state.averaging != nullptr) add_replica_steps(program, state, replica);
}

}  // namespace runnel::detail
