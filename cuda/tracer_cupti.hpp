#pragma once

#include "gpu_stream.hpp"

#include <runnel/trace/trace.hpp>

namespace runnel::detail::nvidia {

/// A share in CUPTI, which has one client in a process. It records for as long as there is any share.
class CuptiShare {
 public:
  /// Fails with Unavailable if another profiler has CUPTI.
  CuptiShare(const GpuStream& stream, Trace& trace);
  CuptiShare(const CuptiShare&) = delete;
  CuptiShare(CuptiShare&&) = delete;
  CuptiShare& operator=(const CuptiShare&) = delete;
  CuptiShare& operator=(CuptiShare&&) = delete;
  /// Waits for the steps' work, and adds it to the trace. If some is lost, an event of no length says why.
  ~CuptiShare();

  /// All that `work` gives to a GPU counts as the step's.
  void attribute(const TraceLabel& step, FunctionRef<void()> work);

 private:
  static void collect();

  const GpuStream& stream_;
  Trace& trace_;
  Event done_;  // with the last step
};

}  // namespace runnel::detail::nvidia
