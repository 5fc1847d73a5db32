#include "builder.hpp"

#include <runnel/kernels/kernel_set.hpp>

#include <algorithm>
#include <set>

namespace runnel::detail {
namespace {

/// A step that has no kernel, since the run itself does its work. `Op` only names it.
template <class Op>
Step planner_step(Step::Kind kind, const std::string& name, std::vector<DType> outputs) {
  return {.operation = Operation{&kernel_entry<Op, Cpu>, name, {}, std::move(outputs)}, .kind = std::move(kind)};
}

}  // namespace

void ProgramBuilder::learn_dtype(const Operand& operand, DType dtype) {
  if (operand.variable == nullptr && !operand.failed) program_->values[operand.value].dtype = dtype;
}

Operand ProgramBuilder::given(Fact fact, ValueId guard) { return {program_->add_value(std::move(fact)), guard}; }

Operand ProgramBuilder::argument(const Operand& outer, DType dtype) {
  Operand inner = outer.under(none);
  inner.value = program_->add_value({outer.variable != nullptr ? DType::resource : dtype});
  program_->feeds.push_back({"", inner.value, PartialShape::unknown()});
  return inner;
}

std::vector<Operand> ProgramBuilder::add(Step step, std::span<const Operand> inputs, ValueId guard) {
  for (const Operand& input : inputs) step.inputs.push_back(input.value);
  step.guard = guard;
  step.origin = origin_;

  step.first_output = static_cast<ValueId>(program_->values.size());
  std::vector<Operand> outputs;
  outputs.reserve(step.output_count());
  for (const DType dtype : step.operation->output_dtypes) outputs.push_back(given({dtype}, guard));
  producers_.resize(step.first_output, none);
  producers_.resize(step.end_output(), static_cast<StepId>(program_->steps.size()));
  program_->steps.push_back(std::move(step));
  return outputs;
}

Operand ProgramBuilder::fail(const std::string& name, Failure failure, std::span<const Operand> inputs, ValueId guard) {
  Step step =
      planner_step<ops::NoOp>(Step::Fail{std::make_shared<Failure>(std::move(failure))}, name, {DType::invalid});
  return {add(std::move(step), inputs, guard)[0].value, guard, true};
}

void ProgramBuilder::pin(const Operand& operand) {
  if (std::cmp_less(operand.value, producers_.size()) && producers_[operand.value] != none) {
    program_->steps[producers_[operand.value]].pinned = true;
  }
}

Operand ProgramBuilder::read(const std::string& name, const Operand& operand, ValueId guard) {
  if (operand.variable == nullptr) return operand;
  Operation operation{operand.reader, name, {{"dtype", dtype(operand)}}, {dtype(operand)}};
  operation.variables = {{0, dtype(operand), Code::failed_precondition}};
  return add({.operation = std::move(operation), .requested_device = operand.resource_request}, {&operand, 1},
             both(guard, operand.guard))[0];
}

bool ProgramBuilder::implies(ValueId a, ValueId b) const {
  if (b == none) return true;
  for (int steps = depth(a) - depth(b); steps > 0; --steps) a = flags_.at(a).parent;
  return a == b;
}

ValueId ProgramBuilder::both(ValueId a, ValueId b) {
  if (implies(a, b)) return a;
  if (implies(b, a)) return b;
  return branch("both", {b}, a, Selector::boolean, 2)[1];
}

std::vector<ValueId> ProgramBuilder::branch(const std::string& name, const Operand& input, ValueId guard,
                                            Selector selector, int count) {
  // All the Switch nodes of one conditional share their flags.
  std::vector<ValueId>& flags = branches_[{guard, input.value, selector, count}];
  if (!flags.empty()) return flags;
  Step step = planner_step<ops::Switch>(Step::Branch{selector}, name, std::vector(count, DType::boolean));

  for (const Operand& flag : add(std::move(step), {&input, 1}, guard)) {
    flags.push_back(flag.value);
    flags_[flag.value] = {guard, depth(guard) + 1, producers_[flag.value]};
  }
  return flags;
}

std::optional<ValueId> ProgramBuilder::rejoined(std::span<const Operand> inputs) const {
  std::set<ValueId> guards;
  for (const Operand& input : inputs) guards.insert(input.guard);
  if (guards.contains(none) || guards.size() == 1) return *guards.begin();
  const Flag& first = flags_.at(*guards.begin());
  const bool siblings = first.branch != none && flags_.at(*guards.rbegin()).branch == first.branch;
  if (siblings && std::cmp_equal(guards.size(), program_->steps[first.branch].output_count())) return first.parent;
  return std::nullopt;
}

std::vector<Operand> ProgramBuilder::merge(const std::string& name, std::span<const Operand> inputs) {
  const auto sound = std::ranges::find(inputs, false, &Operand::failed);
  const DType merged = sound != inputs.end() ? dtype(*sound) : DType::invalid;
  std::vector<Operand> operands(inputs.begin(), inputs.end());
  for (const Operand& input : inputs) {
    require(input.failed || same_storage(dtype(input), merged), "its branches give {} and {}", merged, dtype(input));
    operands.push_back(input.guard != none ? Operand{input.guard} : given(Fact::of(Tensor::scalar(true), true)));
  }
  const std::vector<Operand> outputs =
      add(planner_step<ops::Merge>(Step::Merge(), name, {merged, DType::int32, DType::boolean}), operands, none);

  const std::optional<ValueId> parent = rejoined(inputs);
  const ValueId guard = parent.value_or(outputs[2].value);
  if (!parent) flags_[guard] = {};
  // A value that every branch passes on unchanged needs no copy, and what is known about it stays known.
  const bool unchanged = std::ranges::count(inputs, inputs[0].value, &Operand::value) == std::ssize(inputs);
  return {unchanged ? inputs[0].under(guard) : Operand{outputs[0].value, guard, sound == inputs.end()},
          outputs[1].under(guard)};
}

void ProgramBuilder::require_live(const Operand& operand, ValueId within, const std::string& what) {
  if (implies(within, operand.guard)) return;
  const ValueId dead = branch("dead", {operand.guard}, within, Selector::boolean, 2)[0];
  const std::string message = detail::format("{} has no value: it lies in a branch that was not taken", what);
  pin(fail("dead", {Failure::Cause::dead_value, "", std::make_shared<const Error>(Code::invalid_argument, message)}, {},
           dead));
}

std::vector<Operand> ProgramBuilder::loop(Operation operation, const Loop& loop, ValueId guard) {
  Program& body = *loop.body;
  // A value that an iteration passes on unchanged is made a loop invariant. So variables, weights and lengths stay
  // known inside the loop.
  const std::vector<Program::Input> feeds = std::exchange(body.feeds, {});
  std::vector<Operand> inputs;
  std::map<ValueId, Operand> invariants;
  body.fetches = {loop.flags[1], loop.flags[0]};
  for (const bool carried : {true, false}) {
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      if (carried == (loop.next[i].value == feeds[i].value)) continue;
      body.feeds.push_back(feeds[i]);
      inputs.push_back(loop.initial[i]);
      if (!carried) {
        invariants[feeds[i].value] = loop.initial[i];
        continue;
      }
      const DType before = body.values[feeds[i].value].dtype;
      const DType after = body.values[loop.next[i].value].dtype;
      require(before == after || before == DType::invalid || after == DType::invalid,
              "the loop's variable {} starts as {}, and becomes {}", i, before, after);
      body.fetches.push_back(loop.next[i].value);
      ++body.carried;
    }
  }

  body.is_loop_body = true;
  for (const Operand& exit : loop.exits) {
    if (invariants.contains(exit.value)) continue;
    body.fetches.push_back(exit.value);
    operation.output_dtypes.push_back(body.values[exit.value].dtype);
  }
  Step step{.operation = std::move(operation),
            .pinned = std::ranges::any_of(body.steps, &Step::pinned),
            .kind = Step::Loop{loop.body}};
  const std::vector<Operand> outputs = add(std::move(step), inputs, guard);

  std::vector<Operand> exits;
  auto output = outputs.begin();
  for (const Operand& exit : loop.exits) {
    const auto invariant = invariants.find(exit.value);
    exits.push_back(invariant != invariants.end() ? invariant->second.under(guard) : *output++);
    exits.back().failed = exit.failed;
  }
  return exits;
}

}  // namespace runnel::detail
