#include "schedule.hpp"

#include "arena_layout.hpp"
#include "frame.hpp"
#include "refinement.hpp"

#include <algorithm>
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
  Scheduler(const Program& program, const BindEnvironment& environment)
      : program_(&program), environment_(environment), refinement_(program, facts_) {
    facts_.reserve(program.values.size());
    for (const Fact& fact : program.values) facts_.push_back(fact.is_constant ? fact : Fact{fact.dtype});
    schedule_.places.resize(facts_.size());
  }

  Schedule run(FeedAt feeds) {
    place_feeds(feeds);
    // With real shapes, arithmetic on shapes becomes constant, and its steps die.
    std::vector<bool> settled(program_->steps.size());
    for (StepId id = 0; id < std::ssize(settled); ++id) settled[id] = refinement_.infer(id);
    const std::vector<bool> live = program_->live_steps(facts_);
    for (StepId id = 0; id < std::ssize(live); ++id) {
      if (live[id]) bind(program_->steps[id], settled[id]);
    }
    place_fetches();
    lay_out_memory();
    return std::move(schedule_);
  }

 private:
  using Kind = Place::Kind;

  struct BoundStep {
    const Step* step;
    Launch launch{};
    MemoryNeeds needs{};
    bool binds_late = false;
  };

  Place& place(ValueId value) { return schedule_.places[value]; }
  Place& owner(ValueId value) { return place(place(value).owner); }

  void put(ValueId value, Kind kind) {
    const Fact& fact = facts_[value];
    place(value) = {kind, value, fact.dtype, kind == Kind::late ? Shape() : Shape(fact.shape.dims())};
    if (kind == Kind::constant) place(value).constant = fact.value;
    if (kind == Kind::feed || kind == Kind::heap || kind == Kind::late) schedule_.held.push_back(value);
  }

  /// What no live step computes is a constant.
  void put_if_constant(ValueId value) {
    if (place(value).kind == Kind::unused) put(value, Kind::constant);
  }

  void place_feeds(FeedAt feeds) {
    for (const Program::Input& input : program_->feeds) {
      const Tensor& feed = feeds(schedule_.feeds.size());
      check_feed(input, facts_[input.value].dtype, feed);
      facts_[input.value] = {feed.dtype(), feed.shape()};
      put(input.value, Kind::feed);
      schedule_.feeds.push_back(input.value);
    }
  }

  void bind(const Step& step, bool settled) {
    const auto has_shape = [this](ValueId value) { return facts_[value].shape.is_complete(); };
    for (const ValueId input : step.inputs) put_if_constant(input);
    settled = settled && step.operation.kernel->bind != nullptr && std::ranges::all_of(step.inputs, has_shape) &&
              std::ranges::all_of(step.outputs(facts_), &PartialShape::is_complete, &Fact::shape);
    BoundStep bound = settled ? bind_now(step) : BoundStep{.step = &step, .binds_late = true};
    for (int i = 0; i < step.output_count(); ++i) {
      const ValueId output = step.first_output + i;
      if (bound.needs.is_view) {
        put(output, Kind::view);
        place(output).owner = place(step.inputs[i]).owner;
      } else if (!has_shape(output)) {
        put(output, Kind::late);
      } else {
        put(output, facts_[output].dtype == DType::string ? Kind::heap : Kind::arena);
      }
    }
    if (bound.launch || bound.binds_late) bound_.push_back(std::move(bound));
  }

  BoundStep bind_now(const Step& step) {
    try {
      BoundStep bound{&step};
      const auto evaluate = [this](ValueId value) { refinement_.evaluate(value); };
      // Evaluating replaces facts, but never moves them.
      bound.launch = step.operation.bind(step.operands(facts_, evaluate), environment_, bound.needs);
      return bound;
    } catch (const ValueNotKnownYet&) {
      return {.step = &step, .binds_late = true};
    } catch (...) {
      rethrow_in(step.operation.description());
    }
  }

  /// Kernels write fetches straight into the tensors that the caller gets.
  void place_fetches() {
    for (const ValueId fetch : program_->fetches) {
      put_if_constant(fetch);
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

    for (StepId now = 0; now < std::ssize(bound_); ++now) {
      BoundStep& bound = bound_[now];
      const Step& step = *bound.step;
      const bool in_place = overwrite_an_input(bound, now);
      for (ValueId output = step.first_output + (in_place ? 1 : 0); output < step.end_output(); ++output) {
        if (place(output).kind == Kind::arena) place(output).offset = arena_.take(place(output).bytes());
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
    ReadyStep ready{std::move(bound.launch), schedule_.operands.size(), scratch, static_cast<int>(step.inputs.size())};
    if (bound.binds_late) {
      schedule_.operands.push_back(Schedule::frame_operand);
      ready.launch = [program = program_, &step, environment = environment_,
                      dropped = std::move(dropped)](const Call& call) {
        static_cast<Frame*>(call.operand(0))->bind_and_run(*program, step, environment, call.context(), dropped);
      };
    } else {
      for (const ValueId value : operands_of(step)) {
        const bool moves = place(value).kind == Kind::feed || place(value).kind == Kind::heap;
        if (moves) schedule_.moving_operands.push_back(schedule_.operands.size());
        schedule_.operands.push_back(value);
      }
    }
    schedule_.steps.push_back(std::move(ready));
    schedule_.sources.push_back(&step);
  }

  /// The owners of the inputs, then the outputs.
  std::vector<ValueId> operands_of(const Step& step) {
    std::vector<ValueId> values;
    values.reserve(step.inputs.size() + step.output_count());
    for (const ValueId input : step.inputs) values.push_back(place(input).owner);
    for (ValueId output = step.first_output; output < step.end_output(); ++output) values.push_back(output);
    return values;
  }

  const Program* program_;
  BindEnvironment environment_;
  std::vector<Fact> facts_;
  Refinement refinement_;
  std::vector<BoundStep> bound_;
  std::vector<StepId> last_use_;  // positions in `bound_`
  ArenaLayout arena_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Program& program, FeedAt feeds, const BindEnvironment& environment) {
  return Scheduler(program, environment).run(feeds);
}

}  // namespace runnel::detail
