#include "schedule.hpp"

#include "arena_layout.hpp"
#include "control_steps.hpp"
#include "frame.hpp"
#include "refinement.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace runnel::detail {
namespace {

void check_feed(const Program::Input& input, DType expected, const Tensor& feed) {
  const std::string name = quote(input.name);
  require(bool(feed), "the feed {} is an empty Tensor", name);
  require(expected == DType::invalid || feed.dtype() == expected, "the feed {} must be {}, but is {}", name, expected,
          feed.dtype());
  require(compatible(input.declared_shape, feed.shape()), "the feed {} must have the shape {}, but has {}", name,
          input.declared_shape, feed.shape());
}

class Scheduler {
 public:
  Scheduler(const Program& program, std::span<const Fact> arguments, const BindEnvironment& environment)
      : program_(&program),
        environment_(environment),
        facts_(program.starting_facts(arguments)),
        refinement_(program, facts_) {
    schedule_.places.resize(facts_.size());
  }

  Schedule run(bool is_nested) {
    place_feeds();
    // With real shapes, arithmetic on shapes becomes constant, and its steps die.
    std::vector<bool> settled(program_->steps.size());
    for (StepId id = 0; id < std::ssize(settled); ++id) settled[id] = refinement_.infer(id);
    const std::vector<bool> live = program_->live_steps(facts_);
    for (StepId id = 0; id < std::ssize(live); ++id) {
      if (live[id]) bind(id, settled[id]);
    }
    for (const ValueId fetch : program_->fetches) put_if_unplaced(fetch);
    is_nested ? place_staging() : place_fetches();
    lay_out_memory();
    return std::move(schedule_);
  }

 private:
  using Kind = Place::Kind;

  struct BoundStep {
    const Step* step;
    Launch launch{};
    MemoryNeeds needs{};
    bool uses_frame = false;  // and so has no operands
  };

  Place& place(ValueId value) { return schedule_.places[value]; }
  Place& owner(ValueId value) { return place(place(value).owner); }
  bool has_shape(ValueId value) const { return facts_[value].shape.is_complete(); }

  void put(ValueId value, Kind kind) {
    const Fact& fact = facts_[value];
    place(value) = {kind, value, fact.dtype, kind == Kind::late ? Shape() : Shape(fact.shape.dims())};
    if (kind == Kind::constant) place(value).constant = fact.value;
    place(value).is_weight = kind == Kind::constant && fact.is_constant;
    if (kind == Kind::heap || kind == Kind::late) schedule_.held.push_back(value);
  }

  /// Gives the value memory of its own.
  void put_in_frame(ValueId value) {
    const DType dtype = facts_[value].dtype;
    put(value, !has_shape(value) ? Kind::late : (dtype == DType::string ? Kind::heap : Kind::arena));
    if (place(value).kind == Kind::arena && dtypes::handles.contains(dtype)) schedule_.handles.push_back(value);
  }

  /// What no live step computes is a constant, or lies in a branch that is never taken.
  void put_if_unplaced(ValueId value) {
    if (place(value).kind == Kind::unused) put(value, facts_[value].value ? Kind::constant : Kind::late);
  }

  void place_feeds() {
    for (const Program::Input& input : program_->feeds) {
      const std::size_t position = schedule_.feeds.size();
      schedule_.feeds.push_back(input.value);
      if (position < program_->carried || !has_shape(input.value)) {
        put_in_frame(input.value);
        lasting_.push_back(input.value);
      } else {
        put(input.value, facts_[input.value].value ? Kind::constant : Kind::feed);
        place(input.value).offset = position;
      }
    }
  }

  void bind(StepId id, bool settled) {
    const Step& step = program_->steps[id];
    for (const ValueId input : step.inputs) put_if_unplaced(input);
    if (step.guard != none) put_if_unplaced(step.guard);
    BoundStep bound = bind_step(id, settled);
    for (int i = 0; i < step.output_count(); ++i) {
      const ValueId output = step.first_output + i;
      if (bound.needs.is_view) {
        put(output, Kind::view);
        place(output).owner = place(step.inputs[i]).owner;
      } else {
        put_in_frame(output);
      }
    }
    if (bound.launch) bound_.push_back(std::move(bound));
  }

  BoundStep bind_step(StepId id, bool settled) {
    const Step& step = program_->steps[id];
    try {
      if (step.kind == Step::Kind::loop) return bind_loop_step(step, refinement_.loop_facts(id));
      if (step.kind != Step::Kind::kernel) return {&step, bind_control_step(step, environment_), {}, true};
      if (settled && can_bind_now(step)) {
        BoundStep bound{&step};
        const auto evaluate = [this](ValueId value) { refinement_.evaluate(value); };
        // Evaluating replaces facts, but never moves them.
        bound.launch = step.operation.bind(step.operands(facts_, evaluate), environment_, bound.needs);
        return bound;
      }
    } catch (const ValueNotKnownYet&) {  // NOLINT(bugprone-empty-catch): it is bound late, below
    } catch (const Error&) {
      if (step.guard == none) step.rethrow();
      if (step.kind == Step::Kind::loop) return bind_loop_step(step, nullptr);
    }
    schedule_.binds_late = true;
    const auto bind_late = [&step, environment = environment_](const Call& call) {
      call.context().frame->bind_and_run(step, environment, call.context());
    };
    return {&step, bind_late, {}, true};
  }

  bool can_bind_now(const Step& step) {
    const auto is_placed = [this](ValueId value) { return place(value).kind != Kind::late; };
    return step.operation.kernel->bind != nullptr && std::ranges::all_of(step.inputs, is_placed) &&
           std::ranges::all_of(step.outputs(facts_), &PartialShape::is_complete, &Fact::shape);
  }

  BoundStep bind_loop_step(const Step& step, const LoopFacts* facts) {
    std::vector<Fact> inputs;
    inputs.reserve(step.inputs.size());
    for (const ValueId input : step.inputs) inputs.push_back(facts_[input]);
    BoundLoop loop = bind_loop(step, std::move(inputs), facts, environment_);
    schedule_.binds_late = schedule_.binds_late || loop.binds_late;
    return {&step, std::move(loop.launch), {.scratch_bytes = loop.scratch_bytes}, true};
  }

  void place_staging() {
    const std::span<const ValueId> carried = std::span(schedule_.feeds).first(program_->carried);
    const std::set<ValueId> overwritten(carried.begin(), carried.end());
    for (std::size_t i = 0; i < carried.size(); ++i) {
      const bool is_at_risk = overwritten.contains(place(program_->next_values()[i]).owner);
      schedule_.staging.push_back(is_at_risk ? static_cast<ValueId>(facts_.size()) : none);
      if (!is_at_risk) continue;
      const Place& target = place(carried[i]);
      facts_.push_back({target.dtype, target.kind == Kind::late ? PartialShape::unknown() : target.shape});
      schedule_.places.emplace_back();
      put_in_frame(schedule_.staging.back());
      lasting_.push_back(schedule_.staging.back());
    }
  }

  /// Kernels write fetches straight into the tensors that the caller gets.
  void place_fetches() {
    for (const ValueId fetch : program_->fetches) {
      const bool direct = owner(fetch).kind == Kind::arena;
      if (direct) put(place(fetch).owner, Kind::heap);
      schedule_.fetches.push_back({fetch, !direct});
    }
  }

  /// Walks the steps in order: outputs and scratch take memory, and values give it back after their last use.
  void lay_out_memory() {
    last_use_.assign(facts_.size(), none);
    for (StepId now = 0; now < std::ssize(bound_); ++now) {
      for (const ValueId value : operands_of(*bound_[now].step)) last_use_[value] = now;
    }
    for (const ValueId fetch : program_->fetches) last_use_[place(fetch).owner] = none;
    // A handle is an object, so nothing else can ever lie where it does.
    lasting_.insert(lasting_.end(), schedule_.handles.begin(), schedule_.handles.end());
    for (const ValueId value : std::set(lasting_.begin(), lasting_.end())) {
      last_use_[value] = none;
      if (place(value).kind == Kind::arena) place(value).offset = arena_.take(place(value).bytes());
    }

    for (StepId now = 0; now < std::ssize(bound_); ++now) {
      BoundStep& bound = bound_[now];
      const Step& step = *bound.step;
      const bool in_place = overwrite_an_input(bound, now);
      for (ValueId output = step.first_output + (in_place ? 1 : 0); output < step.end_output(); ++output) {
        if (place(output).kind == Kind::arena && !dtypes::handles.contains(place(output).dtype))
          place(output).offset = arena_.take(place(output).bytes());
      }
      const std::size_t scratch = arena_.take(bound.needs.scratch_bytes);
      arena_.give_back(scratch, bound.needs.scratch_bytes);
      emit(bound, scratch, release_operands(step, now));
    }
    schedule_.arena_bytes = arena_.size();
  }

  bool overwrite_an_input(const BoundStep& bound, StepId now) {
    for (const int input : bound.needs.overwritable) {
      Place& output = place(bound.step->first_output);
      const Place& source = owner(bound.step->inputs[input]);
      if (output.kind == Kind::arena && source.kind == Kind::arena && last_use_[source.owner] == now &&
          source.dtype == output.dtype && source.shape.size() == output.shape.size()) {
        output.offset = source.offset;
        last_use_[source.owner] = none;
        return true;
      }
    }
    return false;
  }

  /// Returns the late values among them, which the step itself must drop.
  std::vector<ValueId> release_operands(const Step& step, StepId now) {
    std::vector<ValueId> late;
    for (const ValueId value : operands_of(step)) {
      if (last_use_[value] != now) continue;
      last_use_[value] = none;
      if (place(value).kind == Kind::arena) arena_.give_back(place(value).offset, place(value).bytes());
      if (place(value).kind == Kind::late) late.push_back(value);
    }
    return late;
  }

  void emit(BoundStep& bound, std::size_t scratch, std::vector<ValueId> dropped) {
    const Step& step = *bound.step;
    const std::size_t first_operand = schedule_.operands.size();
    Launch launch = std::move(bound.launch);
    if (!dropped.empty()) {
      launch = [inner = std::move(launch), dropped = std::move(dropped)](const Call& call) {
        inner(call);
        for (const ValueId value : dropped) call.context().frame->drop(value);
      };
    }
    for (const ValueId value : bound.uses_frame ? std::vector<ValueId>() : operands_of(step)) {
      const bool moves = place(value).kind == Kind::feed || place(value).kind == Kind::heap;
      if (moves) schedule_.moving_operands.push_back(schedule_.operands.size());
      schedule_.operands.push_back(value);
    }
    if (step.kind != Step::Kind::branch && !is_flag(facts_, step.guard, true)) {
      if (bound.uses_frame) schedule_.operands.push_back(step.guard);
      const auto guard = static_cast<int>(schedule_.operands.size() - first_operand) - 1;
      launch = [inner = std::move(launch), guard](const Call& call) {
        if (*call.input<bool>(guard)) inner(call);
      };
    }
    schedule_.steps.push_back({std::move(launch), first_operand, scratch, static_cast<int>(step.inputs.size())});
    schedule_.sources.push_back(&step);
  }

  /// The owners of the inputs, then the outputs, then the guard.
  std::vector<ValueId> operands_of(const Step& step) {
    std::vector<ValueId> values;
    values.reserve(step.inputs.size() + step.output_count() + 1);
    for (const ValueId input : step.inputs) values.push_back(place(input).owner);
    for (ValueId output = step.first_output; output < step.end_output(); ++output) values.push_back(output);
    if (step.guard != none) values.push_back(step.guard);
    return values;
  }

  const Program* program_;
  BindEnvironment environment_;
  std::vector<Fact> facts_;
  Refinement refinement_;
  std::vector<BoundStep> bound_;
  std::vector<ValueId> lasting_;  // as long as the frame
  std::vector<StepId> last_use_;  // positions in `bound_`
  ArenaLayout arena_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Program& program, FeedAt feeds, const BindEnvironment& environment) {
  std::vector<Fact> arguments;
  for (const Program::Input& input : program.feeds) {
    const Tensor& feed = feeds(arguments.size());
    check_feed(input, program.values[input.value].dtype, feed);
    arguments.push_back({feed.dtype(), feed.shape()});
  }
  return Scheduler(program, arguments, environment).run(false);
}

Schedule make_nested_schedule(const Program& program, std::span<const Fact> arguments,
                              const BindEnvironment& environment) {
  return Scheduler(program, arguments, environment).run(true);
}

}  // namespace runnel::detail
