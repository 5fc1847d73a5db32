#include "control_facts.hpp"

#include "refinement.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// Copies a fact without its value and its symbols, for use in another program, which has symbols of its own.
Fact without_value(const Fact& fact) {
  return {.dtype = fact.dtype, .shape = plain(fact.shape), .list = fact.list, .quantization = fact.quantization};
}

Fact known_flag(bool state) { return Fact::of(Tensor::scalar(state)); }

bool is_true(DType dtype, const void* scalar) {
  if (dtype == DType::boolean) return *static_cast<const bool*>(scalar);
  return dispatch<dtypes::all - dtypes::halves, bool>(dtype,
                                                      [&]<class T>() { return *static_cast<const T*>(scalar) != T{}; });
}

/// Returns the positions of those inputs of a merge step that are not known to be dead.
std::vector<int> choices(const Step& step, std::span<const Fact> facts) {
  std::vector<int> positions;
  for (int i = 0; i < std::ssize(step.merged_values()); ++i) {
    if (!is_flag(facts, step.merged_flags()[i], false)) positions.push_back(i);
  }
  return positions;
}

}  // namespace

Fact either_fact(const Fact& a, const Fact& b) {
  Fact fact{a.dtype, either_shape(a.shape, b.shape)};
  if (a.quantization == b.quantization) fact.quantization = a.quantization;
  if (!a.list || !b.list) return fact;
  ListFact list = *a.list;
  if (list.length != b.list->length) list.length = unknown_dim;
  list.declared = either_shape(list.declared, b.list->declared);
  if (b.list->items) list.items = either_shape(list.items.value_or(*b.list->items), *b.list->items);
  fact.list = list == *a.list ? a.list : std::make_shared<const ListFact>(std::move(list));
  return fact;
}

int select_branch(const Step& step, DType dtype, const Shape& shape, const void* data) {
  if (std::get<Step::Branch>(step.kind).selector == Selector::truth && shape.rank() > 0)
    return shape.size() > 0 ? 1 : 0;
  require(shape.rank() == 0, "the condition must be a scalar, but its shape is {}", shape);
  if (std::get<Step::Branch>(step.kind).selector != Selector::index) return is_true(dtype, data) ? 1 : 0;
  const std::int32_t index = *static_cast<const std::int32_t*>(data);
  return index >= 0 && index < step.output_count() ? index : step.output_count() - 1;
}

void infer_branch(const Step& step, std::span<Fact> facts) {
  const Tensor& input = facts[step.inputs[0]].value;
  const bool is_skipped = is_flag(facts, step.guard, false);
  const bool is_known =
      input && (input.shape().rank() == 0 || std::get<Step::Branch>(step.kind).selector == Selector::truth);
  const int taken = is_known && !is_skipped ? select_branch(step, input.dtype(), input.shape(), input.data()) : none;
  for (int i = 0; i < step.output_count(); ++i) {
    Fact& flag = facts[step.first_output + i] = {DType::boolean, {}};
    if (is_skipped || (is_known && (i != taken || is_flag(facts, step.guard, true)))) flag = known_flag(i == taken);
  }
}

std::optional<int> only_choice(const Step& step, std::span<const Fact> facts) {
  const std::vector<int> positions = choices(step, facts);
  return positions.size() == 1 ? std::optional(positions[0]) : std::nullopt;
}

void infer_merge(const Step& step, std::span<Fact> facts) {
  const std::span<Fact> outputs = step.outputs(facts);
  const std::vector<int> positions = choices(step, facts);
  std::optional<Fact> merged;
  for (const int position : positions) {
    const Fact& fact = facts[step.merged_values()[position]];
    // An input with no dtype comes from a branch that fails, and so says nothing about the result.
    if (fact.dtype != DType::invalid) merged = merged ? either_fact(*merged, fact) : fact;
  }
  if (merged) outputs[0] = *merged;
  outputs[0].memory = nullptr;  // the scheduler decides where the result lies
  outputs[1] = positions.size() == 1 ? Fact::of(Tensor::scalar(positions[0])) : Fact{DType::int32, {}};
  outputs[2] = positions.empty() ? known_flag(false) : Fact{DType::boolean, {}};
  if (std::ranges::any_of(step.merged_flags(), [&](ValueId flag) { return is_flag(facts, flag, true); })) {
    outputs[2] = known_flag(true);
  }
}

LoopFacts analyse_loop(const Program& body, std::vector<Fact> inputs, StopCheck stop) {
  // This looks for a fixed point: each round forgets whatever an iteration changes. Real loops settle in two rounds.
  // After `max_rounds`, all but the dtypes of the carried values is forgotten.
  constexpr int max_rounds = 4;
  LoopFacts loop{std::move(inputs), {}};
  for (std::size_t i = 0; i < loop.arguments.size(); ++i) {
    Fact& argument = loop.arguments[i];
    argument.forget_symbols();
    if (i < body.carried) argument = without_value(argument);
  }
  for (int round = 1;; ++round) {
    std::vector<Fact> facts = body.starting_facts(loop.arguments);
    Refinement refinement(body, facts, stop);
    for (StepId id = 0; id < std::ssize(body.steps); ++id) refinement.infer(id);

    bool is_settled = true;
    for (std::size_t i = 0; i < body.carried && !is_flag(facts, body.goes_on(), false); ++i) {
      Fact& argument = loop.arguments[i];
      const Fact widened = either_fact(argument, without_value(facts[body.next_values()[i]]));
      is_settled = is_settled && widened.shape == argument.shape && widened.list == argument.list &&
                   widened.quantization == argument.quantization;
      argument = widened;
    }
    if (is_settled) {
      for (const ValueId exit : body.exits()) loop.exits.push_back(without_value(facts[exit]));
      return loop;
    }
    for (std::size_t i = 0; i < body.carried && round == max_rounds; ++i) {
      loop.arguments[i] = unknown_fact(loop.arguments[i].dtype);
    }
  }
}

}  // namespace runnel::detail
