#include "gpu_stream.hpp"
#include "tracer_cupti.hpp"

#include <nvtx3/nvToolsExt.h>

#include <optional>

namespace runnel::detail::nvidia {
namespace {

/// NVTX does nothing unless a profiler listens, and cannot fail.
class NvtxRange {
 public:
  explicit NvtxRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange(NvtxRange&&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  NvtxRange& operator=(NvtxRange&&) = delete;
  ~NvtxRange() { nvtxRangePop(); }
};

class StepTracer final : public StepObserver {
 public:
  StepTracer(const GpuStream& stream, Trace& trace) {
    if (!stream.options().external_profiler) cupti_.emplace(stream, trace);
  }

  void observe(const TraceLabel& step, FunctionRef<void()> work) override {
    const NvtxRange range(step.nodes.empty() ? step.name : format("{}: {}", step.name, step.ops()));
    if (cupti_) {
      cupti_->attribute(step, work);
    } else {
      work();
    }
  }

 private:
  std::optional<CuptiSubscription> cupti_;
};

}  // namespace
}  // namespace runnel::detail::nvidia

namespace runnel {

Tracer<cuda::Gpu>::Tracer(const cuda::Gpu& gpu, Trace& trace)
    : observer_(std::make_shared<detail::nvidia::StepTracer>(detail::nvidia::driver_of(gpu), trace)) {
  detail::nvidia::driver_of(gpu).offer(observer_);
}

}  // namespace runnel
