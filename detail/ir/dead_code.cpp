#include "dead_code.hpp"

namespace runnel::detail {
namespace {

/// The values of a loop's body that its condition, its effects and these exits need, in this trip or a later one.
std::vector<bool> needed_in_loop(const Rewriter& inner, std::vector<ValueId> pending) {
  const Program& body = inner.program();
  std::vector<ValueId> next_of(body.values.size(), none);
  for (std::size_t i = 0; i < body.carried; ++i) next_of[body.feeds[i].value] = body.next_values()[i];

  std::vector<bool> is_followed(body.steps.size());
  const auto follow = [&](StepId id) {
    if (id == none || is_followed[id]) return;
    is_followed[id] = true;
    pending.insert(pending.end(), inner.step(id).inputs.begin(), inner.step(id).inputs.end());
    pending.push_back(inner.step(id).guard);
  };
  pending.push_back(body.goes_on());
  for (const StepId id : inner.steps()) {
    if (inner.step(id).pinned) follow(id);
  }
  std::vector<bool> needed(body.values.size());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (value == none || needed[value]) continue;
    needed[value] = true;
    pending.push_back(next_of[value]);
    follow(inner.producer(value));
  }
  return needed;
}

/// Drops the variables of a loop that nothing needs, such as the lists that taking a gradient adds to it.
void narrow_loop(Rewriter& outer, StepId id, Rewriter& inner) {
  const Program& body = inner.program();
  Step loop = outer.step(id);
  std::vector<ValueId> exits(body.exits().begin(), body.exits().end());
  for (int i = 0; i < loop.output_count(); ++i) {
    if (outer.uses().count(loop.first_output + i) > 0) continue;
    // Outputs have consecutive numbers, so an unused one cannot be removed. It becomes a flag, which is cheap to
    // return.
    exits[i] = body.stops();
    loop.operation.edit().output_dtypes[i] = DType::boolean;
    outer.facts()[loop.first_output + i] = {DType::boolean};
  }

  const std::vector<bool> needed = needed_in_loop(inner, exits);
  const std::vector<ValueId> arguments = std::exchange(loop.inputs, {});
  std::vector<Program::Input> feeds;
  std::vector<ValueId> fetches{body.goes_on(), body.stops()};
  for (std::size_t i = 0; i < body.feeds.size(); ++i) {
    if (!needed[body.feeds[i].value]) continue;
    loop.inputs.push_back(arguments[i]);
    feeds.push_back(body.feeds[i]);
    if (i < body.carried) fetches.push_back(body.next_values()[i]);
  }
  const std::size_t carried = fetches.size() - 2;
  fetches.insert(fetches.end(), exits.begin(), exits.end());
  inner.set_interface(std::move(feeds), std::move(fetches), carried);
  outer.replace(id, std::move(loop));
}

}  // namespace

bool is_live(const Step& step, std::span<Fact> facts, FunctionRef<bool(ValueId)> is_needed) {
  bool is_wanted = step.pinned;
  for (ValueId output = step.first_output; output < step.end_output(); ++output) {
    is_wanted = is_wanted || is_needed(output);
  }
  return is_wanted && !step.is_folded(facts) && !is_flag(facts, step.guard, false);
}

void eliminate_dead_code(Rewriter& rewriter) {
  rewriter.rewrite_callees([](Rewriter& callee) { eliminate_dead_code(callee); });
  const auto is_used = [&](ValueId value) { return rewriter.uses().count(value) > 0; };
  for (const StepId id : rewriter.steps_backwards()) {
    if (!is_live(rewriter.step(id), rewriter.facts(), is_used)) {
      rewriter.erase(id);
    } else if (rewriter.step(id).is<Step::Loop>()) {
      rewriter.rewrite_body(id, [&](Rewriter& inner) {
        narrow_loop(rewriter, id, inner);
        eliminate_dead_code(inner);
      });
    }
  }
  for (ValueId value = 0; value < std::ssize(rewriter.facts()); ++value) {
    Fact& fact = rewriter.facts()[value];
    if (fact.is_constant && !is_used(value)) fact = {fact.dtype};
  }
}

}  // namespace runnel::detail
