#include "control_steps.hpp"

#include "../ir/loop_parts.hpp"
#include "frame.hpp"

#include <algorithm>
#include <cstring>

namespace runnel::detail {
namespace {

bool consumes(const Step& step, std::size_t input) {
  return std::ranges::count(step.operation->consumed, static_cast<int>(input)) > 0;
}

void run_branch(const Step& step, const Frame& frame) {
  const ValueId input = step.inputs[0];
  const bool runs = step.guard == none || frame.flag(step.guard);
  int taken = none;
  if (runs) {
    const Address address = frame.locate(input);
    const bool is_needed = address.memory != nullptr && frame.shape(input).rank() == 0;
    // Only a dynamic value can be on an accelerator here, since the partitioner brings all others to the host.
    const Tensor on_host = is_needed ? frame.tensor(input).to_host() : Tensor();
    taken = select_branch(step, frame.dtype(input), frame.shape(input), on_host ? on_host.data() : address.pointer);
  }
  for (int i = 0; i < step.output_count(); ++i) *static_cast<bool*>(frame.address(step.first_output + i)) = i == taken;
}

void run_merge(const Step& step, Frame& frame) {
  const std::span<const ValueId> flags = step.merged_flags();
  const auto taken = std::ranges::find_if(flags, [&](ValueId flag) { return frame.flag(flag); }) - flags.begin();
  const bool is_live = taken < std::ssize(flags);
  if (is_live) frame.assign(step.first_output, frame, step.inputs[taken], consumes(step, taken));
  *static_cast<std::int32_t*>(frame.address(step.first_output + 1)) = static_cast<std::int32_t>(taken);
  *static_cast<bool*>(frame.address(step.first_output + 2)) = is_live;
}

/// Starts a nested frame on the inputs of a step. Returns the copies of those that it needs in another memory.
[[nodiscard]] std::vector<Tensor> pass_arguments(const Step& step, const RunContext& context, Frame& inner) {
  const Frame& outer = *context.frame;
  const Schedule& schedule = inner.schedule();
  std::vector<Tensor> moved;
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    if (schedule.feed(i).kind != BufferAssignment::Kind::external) continue;
    Address argument = outer.locate(step.inputs[i]);
    if (argument.memory != schedule.feed(i).memory) {
      argument = address_of(moved.emplace_back(copied_to(schedule.feed(i).memory, outer.tensor(step.inputs[i]))));
    }
    inner.set_feed(i, argument.pointer);
  }
  inner.start(*context.control);
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const BufferAssignment::Kind kind = schedule.buffers[schedule.feeds[i]].kind;
    if (kind == BufferAssignment::Kind::external || kind == BufferAssignment::Kind::constant) continue;
    inner.assign(schedule.feeds[i], outer, step.inputs[i], consumes(step, i));
  }
  return moved;
}

/// Whether result `i` is a variant handle that no later result repeats, so that it may be moved instead of copied.
bool is_last(std::span<const ValueId> results, std::size_t i, const Frame& frame) {
  return frame.dtype(results[i]) == DType::variant && std::ranges::count(results.subspan(i), results[i]) == 1;
}

void pass_results(const Step& step, std::span<const ValueId> results, const Frame& inner, Frame& outer) {
  for (int i = 0; i < step.output_count(); ++i) {
    outer.assign(step.first_output + i, inner, results[i], is_last(results, i, inner));
  }
}

void run_trips(Frame& frame, RunContext context) {
  // All trips share one context. Writing it anew would take it out of the cache of each thread that helps with a step.
  context.frame = &frame;
  const Schedule& schedule = frame.schedule();
  const Program& body = *schedule.program;
  const std::span<const ValueId> next = body.next_values();
  for (frame.run(context); frame.flag(body.goes_on()); frame.run(context)) {
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (schedule.staging[i] != none) frame.assign(schedule.staging[i], frame, next[i], false);
    }
    for (std::size_t i = 0; i < next.size(); ++i) {
      const bool is_staged = schedule.staging[i] != none;
      frame.assign(schedule.feeds[i], frame, is_staged ? schedule.staging[i] : next[i],
                   is_staged || is_last(next, i, frame));
    }
  }
}

void run_loop(const Step& step, const Schedule& schedule, std::byte* memory, const RunContext& context) {
  Frame frame(schedule, memory);
  const std::vector<Tensor> moved = pass_arguments(step, context, frame);
  run_trips(frame, context);
  pass_results(step, schedule.program->exits(), frame, *context.frame);
}

/// Runs all the trips for one part of the batch. The parts have the same results but for their rows, so the first gives
/// those. Other parts use the enclosing frame meanwhile, so nothing is moved out of it.
void run_loop_part(const Step& step, const Schedule& schedule, std::byte* memory, Index part, Index first_row,
                   const RunContext& context) {
  const Program& body = *schedule.program;
  Frame& outer = *context.frame;
  const auto own_rows = [&](ValueId whole, ValueId own) {
    return static_cast<std::byte*>(outer.address(whole)) + part * schedule.buffers[own].bytes();
  };
  Frame frame(schedule, memory);
  for (std::size_t i = 0; i < body.feeds.size(); ++i) {
    if (schedule.feed(i).kind != BufferAssignment::Kind::external) continue;
    frame.set_feed(i, body.feeds[i].share == Program::Share::first_row ? &first_row : outer.address(step.inputs[i]));
  }
  frame.start(*context.control);
  for (std::size_t i = 0; i < body.carried; ++i) {
    const ValueId feed = body.feeds[i].value;
    if (body.feeds[i].share == Program::Share::rows) {
      std::memcpy(frame.address(feed), own_rows(step.inputs[i], feed), schedule.feed(i).bytes());
    } else {
      frame.assign(feed, outer, step.inputs[i], false);
    }
  }
  run_trips(frame, context);
  for (int i = 0; i < step.output_count(); ++i) {
    const ValueId exit = body.exits()[i];
    const auto feed = std::ranges::find(body.feeds, exit, &Program::Input::value);
    if (feed != body.feeds.end() && feed->share == Program::Share::rows) {
      std::memcpy(own_rows(step.first_output + i, exit), frame.address(exit), schedule.buffers[exit].bytes());
    } else if (part == 0) {
      outer.assign(step.first_output + i, frame, exit, false);
    }
  }
}

/// The first feed of a loop's body that is cut by rows, or `none`.
int first_state(const Program& body) {
  const auto feed = std::ranges::find(body.feeds, Program::Share::rows, &Program::Input::share);
  return feed != body.feeds.end() ? static_cast<int>(feed - body.feeds.begin()) : none;
}

/// Cuts the facts of a loop's arguments down to those of one part of its batch, and returns the number of parts.
[[gnu::cold]] Index cut_into_parts(const Program& body, std::vector<Fact>& arguments,
                                   const BindEnvironment& environment) {
  const int state = first_state(body);
  if (state == none || !std::ranges::all_of(arguments, &PartialShape::is_complete, &Fact::shape)) return 1;
  const Index parts = count_loop_parts(arguments[state].shape[0], environment);
  for (std::size_t i = 0; parts > 1 && i < arguments.size(); ++i) {
    const PartialShape& shape = arguments[i].shape;
    if (body.feeds[i].share == Program::Share::rows) arguments[i].shape = PartialShape{shape[0] / parts, shape[1]};
    if (body.feeds[i].share == Program::Share::first_row) arguments[i] = {DType::int64, {}};
  }
  return parts;
}

/// Returns the fact of an input's actual value, with only what stays true while a nested program runs.
Fact actual_fact(const Frame& frame, ValueId value, const Fact& known) {
  Fact fact = frame.fact(value);
  fact.list = known.list;
  if (!fact.value.is_on_host()) {
    fact.memory = memory_of(fact.value);
    fact.value = could_be_shape(fact.dtype, fact.shape) ? fact.value.to_host() : Tensor();
  }
  if (fact.dtype != DType::variant) return fact;
  if (fact.shape.rank() > 0) return {fact.dtype, fact.shape};
  const Handle& handle = handle_of(fact.value);
  const std::optional<ListFact> list = handle ? handle->describe_list() : std::nullopt;
  return {.dtype = fact.dtype, .shape = {}, .list = list ? std::make_shared<const ListFact>(*list) : nullptr};
}

void bind_and_run_loop(const Step& step, std::vector<Fact> inputs, const BindEnvironment& environment,
                       const RunContext& context) {
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = actual_fact(*context.frame, step.inputs[i], inputs[i]);
  const Schedule schedule = make_nested_schedule(
      *step.body(), analyse_loop(*step.body(), std::move(inputs), context.stop).arguments, environment, context.stop);
  const Reservation reservation = context.control->limits.budget.reserve(schedule.frame_bytes());
  const Buffer memory(schedule.frame_bytes());
  run_loop(step, schedule, memory.data(), context);
}

/// Runs a recursive call. The function is bound anew for each call, so the specialising passes are not worth running.
void run_call(const Step& step, BindEnvironment environment, RunContext context) {
  const MemoryBudget& budget = context.control->limits.budget;
  if (const int most = budget.limits().nested_calls; ++context.call_depth > most) {
    refuse_past("nested_calls", most, "the recursion of the function " + quote(step.operation->name));
  }
  environment.passes = nullptr;
  std::vector<Fact> arguments;
  arguments.reserve(step.inputs.size());
  for (const ValueId input : step.inputs) arguments.push_back(actual_fact(*context.frame, input, {}));
  const Schedule schedule = make_nested_schedule(*step.callee(), arguments, environment, context.stop);
  const Reservation reservation = budget.reserve(schedule.frame_bytes());
  const Buffer memory(schedule.frame_bytes());
  Frame frame(schedule, memory.data());
  const std::vector<Tensor> moved = pass_arguments(step, context, frame);
  frame.run(context);
  pass_results(step, schedule.program->fetches, frame, *context.frame);
}

/// Whether a run will know something of a loop's input that could settle shapes inside it.
bool run_tells_more(const Fact& input, bool is_carried) {
  if (!input.shape.is_complete()) return true;
  if (input.dtype == DType::variant) return !input.list || (input.list->items && !input.list->items->is_complete());
  return !is_carried && !input.value && could_be_shape(input.dtype, input.shape);
}

}  // namespace

[[gnu::cold]] Launch loop_launch(const Step& step, const BoundLoop& loop) {
  if (loop.parts == 1) {
    return [&step, body = loop.body](const Call& call) {
      run_loop(step, *body, call[Scratch<std::byte>()], internals(call).context());
    };
  }
  constexpr double usual_trips = 32;
  Cost cost;
  for (const Schedule::Source& source : loop.body->sources) cost.operations += usual_trips * source.operations;
  return [&step, cost, body = loop.body, parts = loop.parts, frame_bytes = loop.scratch_bytes() / loop.parts,
          rows = loop.body->feed(first_state(*step.body())).shape[0]](const Call& call) {
    RunContext context = internals(call).context();
    context.device = CpuRef::calling_thread();
    call.parallel_for_unsliced(parts, cost, [&](Index first, Index last) {
      for (Index part = first; part < last; ++part)
        run_loop_part(step, *body, call[Scratch<std::byte>()] + part * frame_bytes, part, part * rows, context);
    });
  };
}

Launch bind_control_step(const Step& step, const BindEnvironment& environment) {
  if (step.is<Step::Branch>()) return [&step](const Call& call) { run_branch(step, *internals(call).context().frame); };
  if (step.is<Step::Merge>()) return [&step](const Call& call) { run_merge(step, *internals(call).context().frame); };
  return [&step, environment](const Call& call) { run_call(step, environment, internals(call).context()); };
}

[[gnu::cold]] BoundLoop bind_loop(const Step& step, std::vector<Fact> inputs, const LoopFacts* facts,
                                  const BindEnvironment& environment, StopCheck stop) {
  if (facts != nullptr) {
    std::vector<Fact> arguments = facts->arguments;
    for (std::size_t i = 0; i < inputs.size(); ++i) arguments[i].memory = inputs[i].memory;
    const Index parts = cut_into_parts(*step.body(), arguments, environment);
    Schedule schedule = make_nested_schedule(*step.body(), arguments, environment, stop);
    bool is_worth_deferring = false;
    for (std::size_t i = 0; i < inputs.size() && schedule.has_dynamic_steps; ++i) {
      is_worth_deferring = is_worth_deferring || run_tells_more(inputs[i], i < step.body()->carried);
    }
    if (!is_worth_deferring) return {.body = std::make_shared<const Schedule>(std::move(schedule)), .parts = parts};
  }
  return {[&step, inputs = std::move(inputs), environment](const Call& call) {
    bind_and_run_loop(step, inputs, environment, internals(call).context());
  }};
}

}  // namespace runnel::detail
