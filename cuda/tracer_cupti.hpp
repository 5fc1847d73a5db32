#pragma once

#include "gpu_stream.hpp"

#include <runnel/trace/trace.hpp>

#include <array>
#include <thread>

namespace runnel::detail::nvidia {

/// One traced run's use of CUPTI. A process can have only one client of CUPTI, so all subscriptions share it, and it
/// records for as long as any of them lives.
class CuptiSubscription {
 public:
  /// Fails with Unavailable if another profiler has CUPTI.
  CuptiSubscription(const GpuStream& stream, Trace& trace);
  CuptiSubscription(const CuptiSubscription&) = delete;
  CuptiSubscription(CuptiSubscription&&) = delete;
  CuptiSubscription& operator=(const CuptiSubscription&) = delete;
  CuptiSubscription& operator=(CuptiSubscription&&) = delete;
  /// Waits for the steps' work, and adds it to the trace. If some is lost, an event of no length says why.
  ~CuptiSubscription();

  /// All that `work` gives to a GPU counts as the step's.
  void attribute(const TraceLabel& step, FunctionRef<void()> work);

 private:
  static void collect();
  void mark_streams() const;

  const GpuStream& stream_;
  Trace& trace_;
  std::thread::id run_ = std::this_thread::get_id();  // the subscriptions of one run are made by one thread
  std::array<Event, 2> done_;  // they pass when the run's work so far is done, on the main and on the side stream
};

}  // namespace runnel::detail::nvidia
