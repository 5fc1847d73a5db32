#include "tracer_cupti.hpp"

#include "tracer_log.hpp"

#include <cupti.h>

#include <mutex>
#include <utility>

namespace runnel::detail::nvidia {
namespace {

/// Runnel's only global state. CUPTI forces it on us: it is one for the process, and its callbacks take no argument.
struct Profiler {
  /// Guards the next four. Steps hold it too, so that no work is under way when the buffers are taken from CUPTI.
  std::recursive_mutex gate;
  CUpti_SubscriberHandle subscriber = nullptr;
  std::vector<CuptiSubscription*> subscriptions;
  std::vector<ActivityLog::Step> steps;
  std::uint64_t first_step = 1;

  /// Guards the rest, which CUPTI's own thread writes to.
  std::mutex delivery;
  ActivityLog log;
  std::size_t lost = 0;
};

Profiler& the_profiler() {
  static Profiler profiler;
  return profiler;
}

// CUPTI ties calls to steps only while it records the calls themselves.
constexpr std::array recorded_kinds{CUPTI_ACTIVITY_KIND_RUNTIME,
                                    CUPTI_ACTIVITY_KIND_DRIVER,
                                    CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    CUPTI_ACTIVITY_KIND_MEMCPY,
                                    CUPTI_ACTIVITY_KIND_MEMCPY2,
                                    CUPTI_ACTIVITY_KIND_MEMSET};

void check_cupti(CUptiResult status, std::string_view call) {
  if (status == CUPTI_SUCCESS) return;
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    fail(
        Code::unavailable,
        "the GPU cannot be traced, since another profiler or a debugger has CUPTI. Trace at the software level, or set "
        "GpuOptions::external_profiler");
  }
  const char* name = nullptr;
  if (cuptiGetResultString(status, &name) != CUPTI_SUCCESS) name = "an unknown error";
  fail(status == CUPTI_ERROR_OUT_OF_MEMORY ? Code::resource_exhausted : Code::unavailable,
       "the GPU cannot be traced: {} gave {}", call, name);
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) noexcept {
  constexpr std::size_t bytes = std::size_t{1} << 20U;
  *buffer = new (std::nothrow) std::uint8_t[bytes]();  // records need an alignment of 8, which this has
  *size = *buffer != nullptr ? bytes : 0;
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t /*size*/,
                          std::size_t used) noexcept {
  const std::unique_ptr<std::uint8_t[]> owned(buffer);
  Profiler& profiler = the_profiler();
  const std::scoped_lock lock(profiler.delivery);
  try {
    for (CUpti_Activity* record = nullptr; used > 0;) {
      const CUptiResult status = cuptiActivityGetNextRecord(buffer, used, &record);
      if (status == CUPTI_ERROR_MAX_LIMIT_REACHED) break;
      check_cupti(status, "cuptiActivityGetNextRecord");
      profiler.log.read(*record);
    }
    std::size_t dropped = 0;
    check_cupti(cuptiActivityGetNumDroppedRecords(context, stream, &dropped), "cuptiActivityGetNumDroppedRecords");
    profiler.lost += dropped;
  } catch (...) {
    ++profiler.lost;
  }
}

/// Undoes all of `start`, or as much as was done. Returns the first failure.
CUptiResult stop(Profiler& profiler) noexcept {
  CUptiResult first = CUPTI_SUCCESS;
  const auto note = [&](CUptiResult status) { first = first != CUPTI_SUCCESS ? first : status; };
  for (const CUpti_ActivityKind kind : recorded_kinds) note(cuptiActivityDisable(kind));
  note(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));  // which gives back every buffer
  note(cuptiUnsubscribe(std::exchange(profiler.subscriber, nullptr)));
  const std::scoped_lock lock(profiler.delivery);
  profiler.log = {};
  profiler.lost = 0;
  return first;
}

void start(Profiler& profiler) {
  // No callback is enabled. Subscribing is how CUPTI's clients keep each other out.
  const CUpti_CallbackFunc ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  check_cupti(cuptiSubscribe(&profiler.subscriber, ignore, nullptr), "cuptiSubscribe");
  try {
    check_cupti(cuptiActivityRegisterCallbacks(give_buffer, take_buffer), "cuptiActivityRegisterCallbacks");
    for (const CUpti_ActivityKind kind : recorded_kinds) check_cupti(cuptiActivityEnable(kind), "cuptiActivityEnable");
  } catch (...) {
    stop(profiler);
    throw;
  }
}

ActivityLog::Clocks read_clocks() {
  std::uint64_t time = 0;
  const auto before = std::chrono::steady_clock::now();
  check_cupti(cuptiGetTimestamp(&time), "cuptiGetTimestamp");
  return {time, before + (std::chrono::steady_clock::now() - before) / 2};
}

void tell_of_failure(Trace& trace, FunctionRef<void()> action) noexcept {
  try {
    action();
  } catch (const std::exception& error) {
    const auto now = std::chrono::steady_clock::now();
    trace.add({.name = format("GPU events may be missing. {}", error.what())}, now, now);
  }
}

}  // namespace

CuptiSubscription::CuptiSubscription(const GpuStream& stream, Trace& trace) : stream_(stream), trace_(trace) {
  const CurrentGpu current(stream.ordinal());
  done_ = {make_event(), make_event()};
  Profiler& profiler = the_profiler();
  const std::scoped_lock lock(profiler.gate);
  profiler.subscriptions.reserve(profiler.subscriptions.size() + 1);
  if (profiler.subscriptions.empty()) start(profiler);
  profiler.subscriptions.push_back(this);
}

CuptiSubscription::~CuptiSubscription() {
  Profiler& profiler = the_profiler();
  const std::scoped_lock lock(profiler.gate);
  tell_of_failure(trace_, [] { collect(); });
  std::erase(profiler.subscriptions, this);
  if (profiler.subscriptions.empty()) tell_of_failure(trace_, [&] { check_cupti(stop(profiler), "stopping"); });
}

void CuptiSubscription::attribute(const TraceLabel& step, FunctionRef<void()> work) {
  Profiler& profiler = the_profiler();
  const std::scoped_lock lock(profiler.gate);
  const std::uint64_t number = profiler.first_step + profiler.steps.size();
  profiler.steps.push_back({step, &trace_, stream_.ordinal()});

  check_cupti(cuptiActivityPushExternalCorrelationId(ActivityLog::step_kind, number),
              "cuptiActivityPushExternalCorrelationId");
  std::exception_ptr error;
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  std::uint64_t popped = 0;
  const CUptiResult left = cuptiActivityPopExternalCorrelationId(ActivityLog::step_kind, &popped);
  if (error) std::rethrow_exception(error);
  check_cupti(left, "cuptiActivityPopExternalCorrelationId");
  // A step may give work to any of its run's GPUs, as a collective does.
  for (const CuptiSubscription* subscription : profiler.subscriptions) {
    if (subscription->run_ == run_) subscription->mark_streams();
  }
}

void CuptiSubscription::mark_streams() const {
  const CurrentGpu current(stream_.ordinal());
  check(cudaEventRecord(done_[0].get(), stream_.handle()), "cudaEventRecord");
  check(cudaEventRecord(done_[1].get(), stream_.side_handle()), "cudaEventRecord");
}

// The buffers hold the records of all the subscriptions, and one that is taken before its work ends never gets its
// times. So this waits for the work of them all. Only the host's own work can then be unfinished, and the second flush
// takes the buffers that such work holds back.
void CuptiSubscription::collect() {
  Profiler& profiler = the_profiler();
  const std::vector<ActivityLog::Step> steps = std::exchange(profiler.steps, {});
  const std::uint64_t first = std::exchange(profiler.first_step, profiler.first_step + steps.size());
  // A GPU that has failed is for its run to report.
  for (const CuptiSubscription* subscription : profiler.subscriptions) {
    for (const Event& done : subscription->done_) succeeded(cudaEventSynchronize(done.get()));
  }
  check_cupti(cuptiActivityFlushAll(0), "cuptiActivityFlushAll");
  check_cupti(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "cuptiActivityFlushAll");

  const ActivityLog::Clocks clocks = read_clocks();
  const std::scoped_lock lock(profiler.delivery);
  const std::size_t lost =
      std::exchange(profiler.log, {}).write(steps, first, clocks) + std::exchange(profiler.lost, 0);
  if (lost > 0) fail(Code::data_loss, "CUPTI lost at least {} records", lost);
}

}  // namespace runnel::detail::nvidia
