#include "schedule.hpp"

#include "control_steps.hpp"
#include "frame.hpp"
#include "line_chains.hpp"
#include "memory_plan.hpp"
#include "refinement.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

namespace runnel::detail {
namespace {

class Scheduler {
 public:
  Scheduler(const Program& program, std::span<const Fact> arguments, const BindEnvironment& environment)
      : program_(&program),
        environment_(environment),
        facts_(program.starting_facts(arguments)),
        refinement_(program, facts_) {
    schedule_.places.resize(facts_.size());
  }

  Schedule run(bool is_nested, bool overlaps_steps) {
    place_feeds();
    // With real shapes, arithmetic on shapes becomes constant, and its steps die.
    std::vector<bool> settled(program_->steps.size());
    for (StepId id = 0; id < std::ssize(settled); ++id) settled[id] = refinement_.infer(id);
    std::vector<bool> live = program_->live_steps(facts_);
    if (program_->fuses_clusters) {
      schedule_.fused = fuse_clusters(*program_, facts_, settled, live, environment_.instructions);
      schedule_.places.resize(facts_.size());
    }
    auto fused = schedule_.fused.begin();
    for (StepId id = 0; id < std::ssize(live); ++id) {
      if (live[id]) bind(program_->steps[id], id, settled[id]);
      if (fused != schedule_.fused.end() && (*fused)->place == id) bind(**fused++);
    }
    for (const ValueId fetch : program_->fetches) {
      put_if_unplaced(fetch);
      keep_unpacked(fetch);
    }
    if (environment_.optimizes) chain_line_kernels(bound_, program_->fetches, schedule_);
    is_nested ? place_staging() : place_fetches();
    lay_out(overlaps_steps);
    return std::move(schedule_);
  }

 private:
  using Kind = Place::Kind;

  Place& place(ValueId value) { return schedule_.places[value]; }
  bool has_shape(ValueId value) const { return facts_[value].shape.is_complete(); }

  void put(ValueId value, Kind kind) {
    const Fact& fact = facts_[value];
    place(value) = {kind, value, fact.dtype, kind == Kind::late ? Shape() : Shape(fact.shape.dims())};
    if (kind == Kind::constant) place(value).constant = fact.value;
    place(value).is_weight = kind == Kind::constant && fact.is_constant;
    if (kind != Kind::heap && kind != Kind::late) return;
    place(value).offset = schedule_.held.size();
    schedule_.held.push_back(value);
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

  /// For a value that the planner's own steps copy. Unpacking a weight in a run would allocate.
  void keep_unpacked(ValueId value) {
    if (const Tensor& constant = place(place(value).owner).constant) static_cast<void>(constant.data());
  }

  void place_feeds() {
    for (const Program::Input& input : program_->feeds) {
      const std::size_t position = schedule_.feeds.size();
      schedule_.feeds.push_back(input.value);
      if (position < program_->carried || !has_shape(input.value)) {
        put_in_frame(input.value);
        lasting_.push_back(input.value);
      } else {
        put(input.value, facts_[input.value].value ? Kind::constant : Kind::outside);
        place(input.value).offset = position;
      }
    }
  }

  void bind(const FusedStep& fused) {
    bind(fused.step, fused.place, true);
    for (const auto [value, source] : fused.aliases) {
      put(value, Kind::view);
      place(value).owner = place(source).owner;
    }
  }

  void bind(const Step& step, StepId id, bool settled) {
    for (const ValueId input : step.inputs) put_if_unplaced(input);
    if (step.guard != none) put_if_unplaced(step.guard);
    if (step.kind == Step::Kind::merge || step.body) {
      const std::size_t copied = step.body ? step.body->carried : step.inputs.size();
      for (const ValueId input : std::span(step.inputs).first(copied)) keep_unpacked(input);
    }
    BoundStep bound = bind_step(step, id, settled);
    for (int i = 0; i < step.output_count(); ++i) {
      const ValueId output = step.first_output + i;
      if (bound.needs.is_view) {
        put(output, Kind::view);
        place(output).owner = place(step.inputs[i]).owner;
      } else {
        put_in_frame(output);
      }
    }
    if (!bound.launch) return;
    for (const ValueId input : step.inputs) bound.operands.push_back(place(input).owner);
    for (ValueId output = step.first_output; output < step.end_output(); ++output) bound.operands.push_back(output);
    if (step.guard != none) bound.operands.push_back(step.guard);
    if (!foresee_memory(step) || bound.binds_late) schedule_.allocating_steps.push_back(&step);
    bound_.push_back(std::move(bound));
  }

  /// Notes the lists that a step fills. Returns whether a workspace can hold all that it makes.
  bool foresee_memory(const Step& step) {
    std::size_t element_bytes = 1;
    bool is_foreseen = step.kind != Step::Kind::call;
    for (const ValueId input : step.inputs) {
      const DType dtype = place(input).dtype;
      if (dtypes::all.contains(dtype)) element_bytes = std::max(element_bytes, size_of(dtype));
    }
    for (ValueId output = step.first_output; output < step.end_output(); ++output) {
      is_foreseen = is_foreseen && place(output).kind == Kind::arena;
      const ListFact* list = facts_[output].list.get();
      if (list == nullptr || step.kind != Step::Kind::kernel) continue;
      const PartialShape item = list->items.value_or(PartialShape());
      if (is_known(list->length) && list->length <= TensorList::max_length && item.is_complete()) {
        const double bytes = static_cast<double>(list->length) * static_cast<double>(item.size() * element_bytes);
        schedule_.lists.include({list->length, static_cast<std::size_t>(std::min<double>(bytes, max_buffer_bytes)),
                                 std::max(item.rank(), list->declared.rank())});
      } else {
        is_foreseen = false;
      }
    }
    return is_foreseen;
  }

  BoundStep bind_step(const Step& step, StepId id, bool settled) {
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
    return {.step = &step, .launch = bind_late, .uses_frame = true, .binds_late = true};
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
    const Schedule* body = loop.body;
    schedule_.binds_late = schedule_.binds_late || body == nullptr || body->binds_late;
    if (body == nullptr)
      return {.step = &step, .launch = std::move(loop.launch), .uses_frame = true, .binds_late = true};
    std::ranges::copy(body->allocating_steps, std::back_inserter(schedule_.allocating_steps));
    schedule_.lists.count += body->lists.count;
    schedule_.lists.include(body->lists.each);
    return {&step, std::move(loop.launch), {.scratch_bytes = body->frame_bytes()}, true};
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

  /// Kernels write fetches straight into the caller's memory.
  void place_fetches() {
    for (const ValueId fetch : program_->fetches) {
      Place& owner = place(place(fetch).owner);
      const bool direct = owner.kind == Kind::arena && !dtypes::handles.contains(owner.dtype);
      if (direct) {
        owner.kind = Kind::outside;
        owner.offset = schedule_.feeds.size() + schedule_.fetches.size();
      }
      schedule_.fetches.push_back({fetch, !direct});
    }
  }

  void lay_out(bool overlaps_steps) {
    const StepOrder order = overlaps_steps ? order_steps(bound_, schedule_.places) : StepOrder();
    if (order.saves_time()) schedule_.precedence = order.precedence();
    // A handle is an object, so nothing else can ever lie where it does.
    lasting_.insert(lasting_.end(), schedule_.handles.begin(), schedule_.handles.end());
    schedule_.lists.count += schedule_.handles.size();
    schedule_.arena_bytes =
        lay_out_memory(bound_, schedule_.places, lasting_, program_->fetches, schedule_.precedence ? &order : nullptr);
    for (BoundStep& bound : bound_) emit(bound);
  }

  void emit(BoundStep& bound) {
    const Step& step = *bound.step;
    ReadyStep ready{std::move(bound.launch), schedule_.operands.size(), bound.scratch_offset,
                    static_cast<int>(step.inputs.size())};
    if (!bound.dropped.empty()) {
      ready.launch = [inner = std::move(ready.launch), dropped = std::move(bound.dropped)](const Call& call) {
        inner(call);
        for (const ValueId value : dropped) call.context().frame->drop(value);
      };
    }
    const bool is_guarded = step.kind != Step::Kind::branch && !is_flag(facts_, step.guard, true);
    const std::span<const ValueId> operands = bound.operands;
    int position = 0;
    for (const ValueId value : bound.uses_frame ? operands.last(is_guarded ? 1 : 0) : operands) {
      // Asking a weight for its address would keep it in memory beside its packed form.
      bound.needs.reads(position++) ? add_operand(value) : schedule_.operands.push_back({});
    }
    if (is_guarded) ready.guard = static_cast<int>(schedule_.operands.size() - ready.first_operand) - 1;
    schedule_.steps.push_back(std::move(ready));
    schedule_.sources.push_back({&step, bound.needs.operations});
  }

  void add_operand(ValueId value) {
    const Place& its = place(value);
    if (its.kind == Kind::outside) schedule_.outside_operands.push_back({schedule_.operands.size(), its.offset});
    if (its.kind == Kind::heap) schedule_.heap_operands.push_back({schedule_.operands.size(), its.offset});
    schedule_.operands.push_back(
        {its.constant ? its.constant.data() : nullptr, its.kind == Kind::arena ? its.offset : 0});
  }

  const Program* program_;
  BindEnvironment environment_;
  std::vector<Fact> facts_;
  Refinement refinement_;
  std::vector<BoundStep> bound_;
  std::vector<ValueId> lasting_;  // as long as the frame
  Schedule schedule_;
};

}  // namespace

const std::shared_ptr<const std::vector<TraceLabel>>& Schedule::labels() const {
  std::call_once(labels_->once, [this] {
    std::vector<TraceLabel> labels;
    for (const auto& [step, operations] : sources) {
      const TraceCategory nested = step->body ? TraceCategory::loop : TraceCategory::call;
      labels.push_back({step->body || step->callee != nullptr ? nested : TraceCategory::op,
                        step->operation.name,
                        {step->node()},
                        step->function,
                        operations});
      std::ranges::copy(step->absorbed, std::back_inserter(labels.back().nodes));
    }
    labels_->labels = std::make_shared<const std::vector<TraceLabel>>(std::move(labels));
  });
  return labels_->labels;
}

void check_feed(const Program& program, std::size_t position, const Fact& feed) {
  const Program::Input& input = program.feeds[position];
  const DType expected = program.values[input.value].dtype;
  const std::string name = quote(input.name);
  require(expected == DType::invalid || feed.dtype == expected, "the feed {} must be {}, but is {}", name, expected,
          feed.dtype);
  require(compatible(input.declared_shape, feed.shape), "the feed {} must have the shape {}, but has {}", name,
          input.declared_shape, feed.shape);
}

Fact feed_fact(const Program& program, std::size_t position, const Tensor& feed) {
  if (!feed) fail(Code::invalid_argument, "the feed {} is an empty Tensor", quote(program.feeds[position].name));
  return {feed.dtype(), feed.shape()};
}

Schedule make_schedule(const Program& program, std::span<const Fact> feeds, const BindEnvironment& environment,
                       bool overlaps_steps) {
  for (std::size_t i = 0; i < feeds.size(); ++i) check_feed(program, i, feeds[i]);
  return Scheduler(program, feeds, environment).run(false, overlaps_steps);
}

Schedule make_nested_schedule(const Program& program, std::span<const Fact> arguments,
                              const BindEnvironment& environment) {
  return Scheduler(program, arguments, environment).run(true, false);
}

}  // namespace runnel::detail
