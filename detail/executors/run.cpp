#include "run.hpp"

#include <runnel/detail/core/denormals.hpp>
#include "../runtime/stream_variables.hpp"
#include "reporter.hpp"

#include <runnel/executors/graph_executor.hpp>

#include <algorithm>
#include <array>
#include <bit>

namespace runnel {
namespace detail {

RunScope::RunScope(const RunLimits& limits, const RunOptions& options, std::optional<Deadline> deadline)
    : control_{limits, options, deadline ? *deadline : Deadline(limits, options)},
      turn_(limits.accelerators, [this] { control_.check(); }) {
  if (options.metadata != nullptr) report_ = reporter_of(*options.metadata).begin(control_);
  control_.check();
  if (control_.trace == nullptr && options.trace_level != TraceLevel::none) control_.trace = options.trace;
  if (control_.trace == nullptr) return;
  control_.caller = std::this_thread::get_id();
  whole_.emplace(control_.trace, "run", TraceCategory::run);
}

std::optional<StepGate::Pass> pass_gate(const Plan& plan, const RunControl& control) {
  // A run with a `State` writes none of the session's variables.
  const bool writes_variables = !plan.written_variables().empty() && control.options.state == nullptr;
  if (control.is_warm_up || !(plan.runs_alone() || writes_variables || plan.writes_other_objects()))
    return std::nullopt;
  return std::optional<StepGate::Pass>(std::in_place, control.limits.gate,
                                       plan.runs_alone() ? StepGate::Mode::alone : StepGate::Mode::step,
                                       StopCheck::of(control));
}

namespace {

/// All that a worker reads of its caller's loop lies side by side, since each cache line that it has to fetch from the
/// caller's core, and above all each that it finds only through another, delays a short loop.
struct alignas(64) SlicedLoop {
  RangeBody body;
  StopCheck stop;
  Index slice;
  Index count;
  const TraceLabel* label;
  const RunControl* control;
  bool flushes_denormals;
  mutable std::atomic<bool> has_failed = false;
  mutable std::exception_ptr failure{};

  /// A thread pool of the host program may not survive an exception, so this catches them all.
  void operator()(Index first, Index last) const try {
    const DenormalMode mode(flushes_denormals);
    if (label == nullptr || last - first == count) return run_slices(first, last);
    const Clock::time_point start = Clock::now();
    run_slices(first, last);
    recorder_of(*control->trace).add({label, start, Clock::now(), 0, control->caller});
  } catch (...) {
    if (!has_failed.exchange(true)) failure = std::current_exception();
  }

  void run_slices(Index first, Index last) const {
    for (; first < last && !has_failed.load(std::memory_order_relaxed); first += slice) {
      stop.now();
      body(first, std::min(first + slice, last));
    }
  }
};

}  // namespace

void RunContext::parallel_for(Index count, Cost cost, RangeBody body, Index slice) const {
  // There is no control while constants are folded.
  Trace* const trace = control != nullptr ? control->trace : nullptr;
  const bool flushes_denormals = control != nullptr && control->options.flush_denormals;
  const TraceLabel* label =
      trace != nullptr ? &detail::recorder_of(*trace).label(TraceCategory::task, step_label->name) : nullptr;
  // Large slices are rounded up, so that each begins at a cache line.
  constexpr Index alignment = 64;
  if (slice > alignment) slice = round_up(slice, alignment);

  const SlicedLoop loop{body, stop, slice, count, label, control, flushes_denormals};
  device.parallel_for(count, cost, loop);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

Run::Run(const Plan& plan, const Schedule& schedule, std::byte* memory, Scratchpad& pad, RunControl& control)
    : plan_(&plan),
      schedule_(&schedule),
      control_(&control),
      frame_(schedule, memory),
      context_{.device = control.options.on_calling_thread ? CpuRef::calling_thread() : plan.devices().host().cpu,
               .lists = &pad.lists,
               .buffers = &pad.buffers,
               .frame = &frame_,
               .control = &control,
               .stop = StopCheck::of(control),
               .overlaps_steps = schedule.precedence.has_value()} {
  if (control.options.state == nullptr) return;
  StreamVariables& state = detail::variables_of(*control.options.state);
  state_hold_ = state.occupancy.acquire("state");
  state.check_serves(*plan.resources().states, plan.written_variables());
  context_.state = &state;
}

void Run::execute() {
  const RunOptions& options = control_->options;

  frame_.start(*control_);
  if (schedule_->precedence) {
    awaited_ = std::vector<std::atomic<int>>(schedule_->steps.size());
    for (std::size_t step = 0; step < awaited_.size(); ++step) {
      awaited_[step].store(schedule_->precedence->steps[step].predecessors, std::memory_order_relaxed);
    }
  }

  Execution execution(*this);
  if (options.trace_level >= TraceLevel::hardware && control_->trace != nullptr) {
    plan_->devices().with_tracers(*control_->trace, [&] { run_and_wait(execution); });
  } else {
    run_and_wait(execution);
  }

  if (failure_) std::rethrow_exception(failure_);
  const std::size_t done = steps_done_ + std::ranges::count(awaited_, has_run, [](const auto& n) { return n.load(); });
  if (done != schedule_->steps.size()) {
    fail(Code::aborted, "the executor returned after {} of {} steps", done, schedule_->steps.size());
  }
  if (options.metadata != nullptr) reporter_of(*options.metadata).describe(*schedule_, plan_->devices(), options);
}

/// However a run ends, this waits until the accelerators have finished its work. If one of them has failed, its error
/// is the one reported, since the host may have failed only because it read that accelerator's bad results.
void Run::run_and_wait(Execution& execution) {
  try {
    control_->options.on_calling_thread ? run_in_order() : plan_->engine().execute(execution);
  } catch (...) {
    plan_->devices().finish();
    throw;
  }
  if (schedule_->devices != nullptr) plan_->devices().finish();
}

void Run::run_in_order() {
  if (steps_done_ > 0) fail(Code::failed_precondition, "the executor asked for all steps, after {}", steps_done_);
  const DenormalMode mode(control_->options.flush_denormals);
  frame_.run(context_);
  steps_done_ = schedule_->steps.size();
}

void Run::run_next(std::size_t step) {
  if (step != steps_done_ || step >= schedule_->steps.size()) {
    fail(Code::failed_precondition, "the executor asked for step {}, after {} of {} steps", step, steps_done_,
         schedule_->steps.size());
  }
  const DenormalMode mode(control_->options.flush_denormals);
  frame_.run_step(step, context_);
  ++steps_done_;
}

/// A step before the one that failed still runs, so that the error is the one that running in order would give.
void Run::run_and_release(std::size_t step, FunctionRef<void(std::size_t)> is_ready) {
  if (step > control_->failed_step.load(std::memory_order_relaxed)) return;
  try {
    if (schedule_->precedence) {
      if (step >= awaited_.size() || awaited_[step].exchange(has_run, std::memory_order_relaxed) != 0) {
        fail(Code::failed_precondition, "the executor asked for step {}, which was not ready", step);
      }
      RunContext context = context_;
      context.outermost_step = step;
      const DenormalMode mode(control_->options.flush_denormals);
      frame_.run_step(step, context);
    } else {
      run_next(step);
    }
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    if (step > control_->failed_step) return;
    control_->failed_step = step;
    failure_ = std::current_exception();
    return;
  }
  if (!schedule_->precedence) return step + 1 < schedule_->steps.size() ? is_ready(step + 1) : void();
  for (const std::size_t next : schedule_->precedence->steps[step].successors) {
    if (awaited_[next].fetch_sub(1, std::memory_order_acq_rel) == 1) is_ready(next);
  }
}

std::vector<Tensor> run_on_tensors(Plan& plan, FeedAt feeds, RunControl& control) {
  return run_on_tensors(plan, *plan.schedule_for(feeds, control), feeds, control);
}

std::vector<Tensor> run_on_tensors(const Plan& plan, const Schedule& schedule, FeedAt feeds, RunControl& control,
                                   Scratchpad* preferred, TakeResult take) {
  const ScratchpadPool::Lease lease = plan.resources().scratchpads->lease(control.options.workspace, preferred);
  const MemoryBudget& budget = control.limits.budget;
  Run run(plan, schedule, lease.pad->memory(schedule.frame_bytes(), budget), *lease.pad, control);
  std::vector<Tensor> aligned;
  for (std::size_t i = 0; i < schedule.feeds.size(); ++i) {
    Address feed = address_of(feeds(i));
    if (feed.memory != nullptr && std::bit_cast<std::uintptr_t>(feed.pointer) % DeviceMemory::alignment != 0) {
      feed = address_of(aligned.emplace_back(feeds(i).clone()));
    }
    run.frame().set_feed(i, feed.pointer);
  }
  const auto memory_for = [&](std::size_t i) {
    return can_leave_host(schedule.fetch(i).dtype) ? schedule.results_memory : nullptr;
  };
  std::vector<Tensor> results(schedule.fetches.size());
  // The results count against the budget until they are handed to the caller.
  std::optional<Reservation> reservation;
  const auto count = [&](std::size_t i, std::size_t bytes) {
    // Small results are not counted, so that a tiny run does not write to the budget that all threads share.
    constexpr std::size_t least_counted = 4096;
    if (bytes >= least_counted && memory_for(i) == nullptr)
      (reservation ? *reservation : reservation.emplace(budget)).add(bytes);
  };
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (schedule.fetches[i].copy) continue;
    count(i, schedule.fetch(i).bytes());
    results[i] = uninitialized_in(memory_for(i), schedule.fetch(i).dtype, schedule.fetch(i).shape);
    run.frame().set_fetch(i, address_of(results[i]).pointer);
  }
  run.execute();
  const Frame& frame = run.frame();
  // Those that the frame holds come last, since the others may lie in the feeds.
  for (const bool is_held : {false, true}) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!schedule.fetches[i].copy) continue;
      const ValueId value = schedule.fetches[i].value;
      const Tensor* const holder = memory_for(i) == nullptr ? frame.holder(value) : nullptr;
      if ((holder != nullptr) != is_held || (is_held && take && (*take)(i, frame.tensor(value)))) continue;
      if (is_held && MemoryBudget::release(*holder)) {
        results[i] = holder->reshaped(frame.shape(value));
      } else if (const Tensor tensor = frame.tensor(value)) {
        count(i, bytes_held_by(tensor));
        results[i] = copied_to(memory_for(i), tensor);
      }
    }
  }
  if (schedule.results_memory != nullptr) plan.devices().finish();
  return results;
}

std::vector<Tensor> run_plan(Plan& plan, std::span<const Tensor> feeds, const RunOptions& options) {
  require(feeds.size() == plan.program().feeds.size(), "the request has {} feeds, but {} were given",
          plan.program().feeds.size(), feeds.size());
  RunScope scope(*plan.resources().limits, options);
  const std::optional<StepGate::Pass> pass = pass_gate(plan, scope.control());
  return run_on_tensors(plan, [feeds](std::size_t i) -> const Tensor& { return feeds[i]; }, scope.control());
}

}  // namespace detail

std::size_t Execution::step_count() const { return run_->schedule_->steps.size(); }

std::string_view Execution::node_name(std::size_t step) const {
  return run_->schedule_->sources.at(step).step->operation->name;
}

void Execution::run_in_order() { run_->run_in_order(); }
void Execution::run_step(std::size_t step) { run_->run_next(step); }
bool Execution::is_one_chain() const { return !run_->schedule_->precedence; }

std::span<const std::size_t> Execution::first_steps() const {
  static constexpr std::array<std::size_t, 1> only_the_first{0};
  if (is_one_chain()) return std::span(only_the_first).first(std::min<std::size_t>(step_count(), 1));
  return run_->schedule_->precedence->first_steps;
}

bool Execution::is_cheap(std::size_t step) const {
  return is_one_chain() || run_->schedule_->precedence->steps.at(step).is_cheap;
}

void Execution::run_and_release(std::size_t step, FunctionRef<void(std::size_t)> is_ready) {
  run_->run_and_release(step, is_ready);
}

}  // namespace runnel
