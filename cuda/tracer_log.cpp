#include "tracer_log.hpp"

#include <runnel/detail/core/text.hpp>

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace runnel::detail::nvidia {
namespace {

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return text ? text.get() : name;
}

const char* copy_name(int kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD: return "copy from the host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH: return "copy to the host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return "copy between GPUs";
    default: return "copy";
  }
}

}  // namespace

// Later releases of CUPTI only add fields at the ends of these records.
void ActivityLog::read(const CUpti_Activity& record) {
  const auto add_copy = [&](const char* name, const auto& copy) {
    work_.push_back({TraceCategory::device_copy, name, copy.correlationId, copy.start, copy.end, copy.bytes});
  };
  if (record.kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) {
    const auto& link = reinterpret_cast<const CUpti_ActivityExternalCorrelation&>(record);
    if (link.externalKind == step_kind) step_of_call_[std::uint32_t{link.correlationId}] = link.externalId;
  } else if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel10&>(record);
    work_.push_back({TraceCategory::device_kernel, kernel.name != nullptr ? kernel.name : "kernel",
                     kernel.correlationId, kernel.start, kernel.end, 0, static_cast<int>(kernel.deviceId)});
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpy6&>(record);
    add_copy(copy_name(copy.copyKind), copy);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
    const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpyPtoP4&>(record);
    add_copy(copy_name(copy.copyKind), copy);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    add_copy("fill", reinterpret_cast<const CUpti_ActivityMemset4&>(record));
  }
}

std::size_t ActivityLog::write(std::span<const Step> steps, std::uint64_t first, Clocks clocks) const {
  const auto on_host = [&](std::uint64_t time) {
    return clocks.host + std::chrono::nanoseconds(static_cast<std::int64_t>(time - clocks.cupti));
  };
  std::size_t untimed = 0;
  for (const Work& work : work_) {
    const auto link = step_of_call_.find(work.call);
    if (link == step_of_call_.end() || link->second - first >= steps.size()) continue;
    if (work.start == 0 || work.end < work.start) {
      ++untimed;
      continue;
    }
    const Step& step = steps[link->second - first];
    TraceLabel label{work.category, demangled(work.name), step.label.nodes, step.label.function};
    // One step launches a collective on all of its ranks.
    const int ordinal = work.ordinal.value_or(step.ordinal);
    label.device = ordinal == step.ordinal ? step.label.device : format("CUDA device {}", ordinal);
    step.trace->add(std::move(label), on_host(work.start), on_host(work.end), work.bytes);
  }
  return untimed;
}

}  // namespace runnel::detail::nvidia
