#include "schedule.hpp"

#include "borrowing.hpp"
#include "control_steps.hpp"
#include "exchange_progress.hpp"
#include "frame.hpp"
#include "partitioner.hpp"
#include "schedule_builder.hpp"
#include "schedule_layout.hpp"
#include "specialization.hpp"
#include "transfer.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

namespace runnel::detail {
namespace {

/// A `Launch` does not tell its size. This is more than all but a few of them hold, and those count their own tables.
std::size_t estimated_kernel_bytes(const Operation& operation) {
  constexpr std::size_t usual_most = 4096;
  const Epilogue& epilogue = operation.epilogue;
  return usual_most + (epilogue.bias.size() + epilogue.scale.size() + epilogue.shift.size()) * sizeof(float);
}

class Scheduler {
 public:
  Scheduler(const Program& program, std::span<const Fact> arguments, const BindEnvironment& environment, StopCheck stop,
            bool overlaps_steps)
      : specialization_(program, arguments, environment, stop, {overlaps_steps}),
        environment_(environment),
        overlaps_steps_(overlaps_steps) {
    schedule_.buffers.resize(facts_.size());
    schedule_.devices = environment.devices;
    if (environment.devices != nullptr)
      partitioner_ = environment.devices->partitioner_factory()(builder_, environment);
  }

  Schedule run_nested() {
    bind_steps(true);
    if (partitioner_) partitioner_->settle_carried(*program_);
    assign_staging();
    return finish(program_->fetches, true);
  }

  Schedule run(DeviceMemory* results_memory) {
    bind_steps(false);
    schedule_.results_memory = results_memory;
    const std::vector<ValueId> fetches =
        partitioner_ ? partitioner_->connect_fetches(program_->fetches, results_memory) : program_->fetches;
    assign_fetches(fetches);
    return finish(fetches, false);
  }

 private:
  using Kind = BufferAssignment::Kind;

  void bind_steps(bool is_nested) {
    assign_feeds(is_nested);
    builder_.steps.reserve(program_->steps.size());
    for (const Step& step : program_->steps) bind(step);
    for (const ValueId fetch : program_->fetches) {
      assign_if_unassigned(fetch);
      keep_unpacked(fetch);
    }
  }

  Schedule finish(std::span<const ValueId> results, bool is_nested) {
    if (partitioner_) partitioner_->finish();
    if (environment_.optimizes && !partitioner_ && environment_.passes != nullptr) {
      for (const Pass* pass : environment_.passes->passes) {
        if (pass->lay_out != nullptr) pass->lay_out(builder_, results, environment_);
      }
    }
    if (environment_.optimizes && !partitioner_ && !overlaps_steps_) borrow_variables(builder_, results);
    advance_exchanges_between_steps(builder_);
    lay_out(builder_, results, {is_nested, overlaps_steps_, partitioner_.get()});
    schedule_.program = specialization_.release();
    schedule_.program->values = std::vector<Fact>();
    return std::move(schedule_);
  }

  BufferAssignment& buffer(ValueId value) { return builder_.buffer(value); }

  /// Assigns a buffer to a value that no live step computes. It is a constant, or lies in a branch that is never taken.
  void assign_if_unassigned(ValueId value) {
    if (buffer(value).kind == Kind::unused)
      builder_.assign(value, facts_[value].value ? Kind::constant : Kind::dynamic);
  }

  /// Unpacks a weight now that a merge, a loop or a fetch will copy, since unpacking it in a run would allocate.
  void keep_unpacked(ValueId value) {
    if (const Tensor& constant = buffer(buffer(value).owner).constant) address_of(constant);
  }

  void assign_feeds(bool is_nested) {
    builder_.carried = program_->carried;
    for (const Program::Input& input : program_->feeds) {
      const std::size_t position = schedule_.feeds.size();
      schedule_.feeds.push_back(input.value);
      if (position < program_->carried || !builder_.has_shape(input.value)) {
        builder_.assign_in_frame(input.value);
        builder_.lasting.push_back(input.value);
      } else {
        builder_.assign(input.value, facts_[input.value].value ? Kind::constant : Kind::external);
        buffer(input.value).offset = position;
      }
      if (is_nested && partitioner_ && buffer(input.value).kind != Kind::constant)
        partitioner_->leave_open(input.value);
    }
  }

  void bind(const Step& step) {
    for (const ValueId input : step.inputs) assign_if_unassigned(input);
    if (step.guard != none) assign_if_unassigned(step.guard);
    if (step.is<Step::Merge>() || step.is<Step::Loop>()) {
      const std::size_t copied = step.is<Step::Loop>() ? step.body()->carried : step.inputs.size();
      for (const ValueId input : std::span(step.inputs).first(copied)) keep_unpacked(input);
    }
    BoundStep bound = bind_step(step);
    for (int i = 0; i < step.output_count(); ++i) {
      const ValueId output = step.first_output + i;
      bound.needs.is_view ? builder_.assign_as_view(output, step.inputs[i]) : builder_.assign_in_frame(output);
    }
    if (!bound.launch) return;
    bound.operands.reserve(bound.step->inputs.size() + step.output_count() + 1);
    for (const ValueId input : bound.step->inputs) bound.operands.push_back(buffer(input).owner);
    for (ValueId output = step.first_output; output < step.end_output(); ++output) bound.operands.push_back(output);
    if (step.guard != none) bound.operands.push_back(step.guard);
    if (!estimate_memory(step) || bound.is_dynamic) schedule_.allocating_steps.push_back(&step);
    if (partitioner_) partitioner_->wait_for_checks(bound);
    builder_.steps.push_back(std::move(bound));
  }

  /// Notes the lists that a step fills. Returns whether a workspace can reserve ahead of a run all the memory that it
  /// needs.
  bool estimate_memory(const Step& step) {
    std::size_t element_bytes = 1;
    bool is_preallocated = !step.is<Step::Recursion>();
    for (const ValueId input : step.inputs) {
      const DType dtype = buffer(input).dtype;
      if (dtypes::all.contains(dtype)) element_bytes = std::max(element_bytes, size_of(dtype));
    }
    for (ValueId output = step.first_output; output < step.end_output(); ++output) {
      is_preallocated = is_preallocated && buffer(output).kind == Kind::arena;
      const ListFact* list = facts_[output].list.get();
      if (list == nullptr || !step.is<Step::Compute>()) continue;
      const PartialShape item = list->items.value_or(PartialShape());
      if (is_known(list->length) && list->length <= TensorList::max_length && item.is_complete()) {
        const double bytes = static_cast<double>(list->length) * static_cast<double>(item.size() * element_bytes);
        schedule_.lists.include({list->length, static_cast<std::size_t>(std::min<double>(bytes, max_buffer_bytes)),
                                 std::max(item.rank(), list->declared.rank())});
      } else {
        is_preallocated = false;
      }
    }
    return is_preallocated;
  }

  BoundStep bind_step(const Step& step) {
    if (step.is<Step::Loop>()) return bind_loop_step(step, refinement_.loop_facts(step));
    BoundStep bound{.step = &step, .needs = {.assignment = step.operation->assignment}};
    bound.uses_frame = !step.is_static() || !bind_kernel(bound);
    bound.is_dynamic = bound.uses_frame && step.is<Step::Compute>();
    schedule_.has_dynamic_steps = schedule_.has_dynamic_steps || bound.is_dynamic;
    if (partitioner_) partitioner_->connect(bound);
    if (bound.is_dynamic) {
      bound.launch = [&step, environment = environment_](const Call& call) {
        internals(call).context().frame->bind_and_run(step, environment, internals(call).context());
      };
    } else if (step.is<Step::Fail>()) {
      bound.launch = [&step](const Call& /*call*/) {
        if (step.failure()->error) throw Error(*step.failure()->error);
        fail(Code::internal, "the node {} ran without its inputs", quote(step.operation->name));
      };
    } else if (bound.uses_frame) {
      bound.launch = bind_control_step(*bound.step, environment_);
    }
    return bound;
  }

  /// Binds a step's kernel. Returns false if binding has to wait for a run.
  bool bind_kernel(BoundStep& bound) {
    const Step& step = *bound.step;
    if (!can_bind_now(step)) return false;
    try {
      const auto evaluate = [this](ValueId value) { refinement_.evaluate(value); };
      // Evaluating replaces facts, but never moves them.
      const Operands operands = step.operands(facts_, evaluate);
      step.operation.kernel_cache() != nullptr ? bind_through_cache(bound, operands) : bind_anew(bound, operands);
      return true;
    } catch (const ValueNotKnownYet&) {
      return false;
    } catch (const Error&) {
      if (step.guard == none) step.rethrow();
      return false;
    }
  }

  void bind_anew(BoundStep& bound, const Operands& operands) {
    KernelNeeds needs = bound.needs;
    bound.launch = bound.step->operation->bind(operands, environment_, needs);
    bound.needs = std::move(needs);
    schedule_.kernel_bytes += estimated_kernel_bytes(*bound.step->operation);
  }

  void bind_through_cache(BoundStep& bound, const Operands& operands) {
    const Step& step = *bound.step;
    const auto input_count = static_cast<int>(step.inputs.size());
    const auto type_at = [&](int port) {
      return OperandType::of(facts_[port < input_count ? step.inputs[port] : step.first_output + port - input_count]);
    };
    const OperandTypes types{input_count + step.output_count(), type_at};
    KernelCache& cache = *step.operation.kernel_cache();
    StepKernel kernel = cache.find(types);
    if (kernel.bound == nullptr) {
      kernel = cache.bind(*step.operation, operands, environment_, types);
      schedule_.kernel_bytes += estimated_kernel_bytes(*step.operation);
    }
    bound.needs = kernel.bound->needs;
    bound.needs.assignment = step.operation->assignment;
    if (kernel.bound->launch) bound.launch = std::move(kernel);
  }

  bool can_bind_now(const Step& step) {
    const auto has_static_buffer = [this](ValueId value) { return buffer(value).kind != Kind::dynamic; };
    return step.operation->kernel->bind != nullptr && std::ranges::all_of(step.inputs, has_static_buffer) &&
           std::ranges::all_of(step.outputs(facts_), &PartialShape::is_complete, &Fact::shape);
  }

  BoundStep bind_loop_step(const Step& step, const LoopFacts* facts) {
    std::vector<Fact> inputs;
    inputs.reserve(step.inputs.size());
    for (const ValueId input : step.inputs) inputs.push_back(facts_[input]);
    BoundLoop loop;
    try {
      loop = bind_loop(step, inputs, facts, environment_, refinement_.stop_check());
    } catch (const Error&) {
      if (step.guard == none) step.rethrow();
      loop = bind_loop(step, std::move(inputs), nullptr, environment_, {});
    }
    const Schedule* body = loop.body.get();
    schedule_.has_dynamic_steps = schedule_.has_dynamic_steps || body == nullptr || body->has_dynamic_steps;
    BoundStep bound{.step = &step,
                    .launch = std::move(loop.launch),
                    .needs = {.assignment = step.operation->assignment},
                    .uses_frame = true,
                    .is_dynamic = body == nullptr,
                    .body = body};
    if (partitioner_) partitioner_->connect(bound);
    if (body == nullptr) return bound;
    std::ranges::copy(body->allocating_steps, std::back_inserter(schedule_.allocating_steps));
    schedule_.kernel_bytes += body->estimated_bytes();
    schedule_.lists.count += body->lists.count;
    schedule_.lists.include(body->lists.each);
    bound.launch = loop_launch(*bound.step, loop);
    bound.needs.scratch_bytes = loop.scratch_bytes();
    return bound;
  }

  void assign_staging() {
    const std::span<const ValueId> carried = std::span(schedule_.feeds).first(program_->carried);
    const std::set<ValueId> overwritten(carried.begin(), carried.end());
    for (std::size_t i = 0; i < carried.size(); ++i) {
      const bool is_at_risk = overwritten.contains(buffer(program_->next_values()[i]).owner);
      schedule_.staging.push_back(is_at_risk ? static_cast<ValueId>(facts_.size()) : none);
      if (!is_at_risk) continue;
      const BufferAssignment& target = buffer(carried[i]);
      builder_.add_value({.dtype = target.dtype,
                          .shape = target.kind == Kind::dynamic ? PartialShape::unknown() : target.shape,
                          .memory = target.memory});
      builder_.assign_in_frame(schedule_.staging.back());
      builder_.lasting.push_back(schedule_.staging.back());
    }
  }

  /// Lets kernels write the fetches straight into the caller's memory, where that is possible.
  void assign_fetches(std::span<const ValueId> fetches) {
    for (const ValueId fetch : fetches) {
      BufferAssignment& owner = buffer(buffer(fetch).owner);
      const bool direct = owner.kind == Kind::arena && !dtypes::handles.contains(owner.dtype);
      if (direct) {
        owner.kind = Kind::external;
        owner.offset = schedule_.feeds.size() + schedule_.fetches.size();
      }
      schedule_.fetches.push_back({fetch, !direct});
    }
  }

  Specialization specialization_;
  const Program* program_ = &specialization_.program();
  Refinement& refinement_ = specialization_.refinement();
  BindEnvironment environment_;
  bool overlaps_steps_;
  ScheduleBuilder builder_{specialization_.program().values};
  std::vector<Fact>& facts_ = builder_.facts;
  Schedule& schedule_ = builder_.schedule;
  std::unique_ptr<Partitioner> partitioner_;  // set only if there are several devices
};

TraceCategory category_of(const Step& step) {
  if (step.is<Step::Loop>()) return TraceCategory::loop;
  if (step.callee() != nullptr) return TraceCategory::call;
  const std::string_view op = step.op().name;
  return op == Transfer::send_name || op == Transfer::receive_name ? TraceCategory::copy : TraceCategory::op;
}

}  // namespace

std::size_t Schedule::estimated_bytes() const {
  constexpr std::size_t small_block = 48;  // a shape, a list of inputs or a closure, with what the allocator adds
  return sizeof(Schedule) + sizeof(Program) + kernel_bytes + operands.capacity() * sizeof(Address) +
         buffers.capacity() * (sizeof(BufferAssignment) + small_block) +
         program->steps.capacity() * (sizeof(Step) + small_block) +
         steps.capacity() * (sizeof(ReadyStep) + sizeof(Source) + small_block);
}

const std::shared_ptr<const std::vector<TraceLabel>>& Schedule::labels() const {
  return labels_->get([this] {
    std::vector<TraceLabel> labels;
    for (const auto& [step, operations, assignment, body, output_bytes] : sources) {
      labels.push_back({category_of(*step),
                        step->operation->name,
                        {step->operation->node()},
                        step->operation->function_name,
                        operations,
                        devices != nullptr ? (*devices)[assignment.device].short_name : ""});
      std::ranges::copy(step->operation->absorbed, std::back_inserter(labels.back().nodes));
    }
    return std::make_shared<const std::vector<TraceLabel>>(std::move(labels));
  });
}

void check_feed(const Program& program, std::size_t position, const Fact& feed) {
  const Program::Input& input = program.feeds[position];
  const DType expected = program.values[input.value].dtype;
  if (expected != DType::invalid && feed.dtype != expected)
    fail(Code::invalid_argument, "the feed {} must be {}, but is {}", quote(input.name), expected, feed.dtype);
  if (!compatible(input.declared_shape, feed.shape)) {
    fail(Code::invalid_argument, "the feed {} must have the shape {}, but has {}", quote(input.name),
         input.declared_shape, feed.shape);
  }
}

Fact feed_fact(const Program& program, std::size_t position, const Tensor& feed) {
  if (!feed) fail(Code::invalid_argument, "the feed {} is an empty Tensor", quote(program.feeds[position].name));
  const DType declared = program.values[program.feeds[position].value].dtype;
  return {.dtype = same_storage(feed.dtype(), declared) ? declared : feed.dtype(),
          .shape = feed.shape(),
          .memory = memory_of(feed)};
}

Schedule make_schedule(const Program& program, std::span<const Fact> feeds, const BindEnvironment& environment,
                       bool overlaps_steps, DeviceMemory* results_memory, StopCheck stop) {
  for (std::size_t i = 0; i < feeds.size(); ++i) check_feed(program, i, feeds[i]);
  return Scheduler(program, feeds, environment, stop, overlaps_steps).run(results_memory);
}

Schedule make_nested_schedule(const Program& program, std::span<const Fact> arguments,
                              const BindEnvironment& environment, StopCheck stop) {
  return Scheduler(program, arguments, environment, stop, false).run_nested();
}

}  // namespace runnel::detail
