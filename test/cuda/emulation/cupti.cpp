// Stands in for CUPTI's records of kernels and copies, and of the calls that queued them.

#include "machine.hpp"

#include <cupti.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <set>
#include <utility>

namespace runnel::emulation {
namespace {

union Record {
  CUpti_Activity any;
  CUpti_ActivityExternalCorrelation link;
  CUpti_ActivityKernel10 kernel;
  CUpti_ActivityMemcpy6 copy;
  CUpti_ActivityMemset4 fill;
};

struct Activities {
  bool has_subscriber = false;
  std::set<CUpti_ActivityKind> enabled;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::vector<Record> records;
  std::set<std::uint32_t> unfinished;  // the calls whose records are still to be completed
  std::uint32_t calls = 0;
  std::uint32_t running_call = 0;  // 0 if that was not recorded
};

Activities& activities() {
  static Activities the_activities;
  return the_activities;
}

std::map<CUpti_ExternalCorrelationKind, std::vector<std::uint64_t>>& external_ids() {
  thread_local std::map<CUpti_ExternalCorrelationKind, std::vector<std::uint64_t>> stacks;
  return stacks;
}

/// On another clock than Runnel's, as CUPTI's is.
std::uint64_t timestamp() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch() + std::chrono::hours(1000);
  return now.count();
}

/// `member` is the record's part of the union.
template <class Fields>
Work recorded(CUpti_ActivityKind kind, Fields Record::* member, const Fields& fields, Work work) {
  return [=, work = std::move(work)] {
    Record record{};
    Fields& own = record.*member;
    own = fields;
    own.kind = kind;
    own.correlationId = activities().running_call;
    own.start = timestamp();
    work();
    own.end = timestamp();
    if (own.correlationId != 0 && activities().enabled.contains(kind)) activities().records.push_back(record);
  };
}

template <class Body>
CUptiResult cupti_call(const Body& body) {
  const std::scoped_lock lock(machine().mutex);
  body(activities());
  return CUPTI_SUCCESS;
}

}  // namespace

Work as_call(Work work) {
  Activities& state = activities();
  const std::uint32_t call = state.enabled.empty() ? 0 : ++state.calls;
  if (state.enabled.contains(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) &&
      state.enabled.contains(CUPTI_ACTIVITY_KIND_RUNTIME)) {
    for (const auto& [kind, ids] : external_ids()) {
      if (!ids.empty())
        state.records.push_back({.link = {CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind, ids.back(), call, 0}});
    }
  }
  if (call != 0) state.unfinished.insert(call);
  return [call, work = std::move(work)] {
    const bool is_recorded = activities().unfinished.erase(call) > 0;
    const std::uint32_t outer = std::exchange(activities().running_call, is_recorded ? call : 0);
    work();
    activities().running_call = outer;
  };
}

Work as_kernel(int gpu, Work work) {
  CUpti_ActivityKernel10 kernel{};
  kernel.name = "emulated kernel";
  kernel.deviceId = gpu;
  return recorded(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, &Record::kernel, kernel, std::move(work));
}

Work as_copy(bool from_device, bool to_device, std::size_t bytes, Work work) {
  CUpti_ActivityMemcpy6 copy{};
  copy.bytes = bytes;
  copy.copyKind = from_device ? (to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH)
                              : (to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
  return recorded(CUPTI_ACTIVITY_KIND_MEMCPY, &Record::copy, copy, std::move(work));
}

Work as_fill(std::size_t bytes, Work work) {
  CUpti_ActivityMemset4 fill{};
  fill.bytes = bytes;
  return recorded(CUPTI_ACTIVITY_KIND_MEMSET, &Record::fill, fill, std::move(work));
}

}  // namespace runnel::emulation

using namespace runnel::emulation;

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** str) {
  *str = "an error of the emulated CUPTI";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* timestamp) {
  *timestamp = runnel::emulation::timestamp();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc /*callback*/, void* /*userdata*/) {
  const std::scoped_lock lock(machine().mutex);
  if (std::exchange(activities().has_subscriber, true)) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&activities());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  return cupti_call([](Activities& state) { state.has_subscriber = false; });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  return cupti_call([&](Activities& state) {
    state.request = funcBufferRequested;
    state.complete = funcBufferCompleted;
  });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return cupti_call([&](Activities& state) { state.enabled.insert(kind); });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return cupti_call([&](Activities& state) { state.enabled.erase(kind); });
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, std::uint64_t id) {
  external_ids()[kind].push_back(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, std::uint64_t* lastId) {
  std::vector<std::uint64_t>& ids = external_ids()[kind];
  if (ids.empty()) return CUPTI_ERROR_QUEUE_EMPTY;
  *lastId = ids.back();
  ids.pop_back();
  return CUPTI_SUCCESS;
}

// CUPTI promises no order, so the records come last first. Unfinished work holds all of them back, unless the flush is
// forced. Its own records then come without their times, and never again.
CUptiResult cuptiActivityFlushAll(std::uint32_t flag) {
  return cupti_call([flag](Activities& state) {
    if (!state.unfinished.empty() && flag != CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) return;
    for (const std::uint32_t call : std::exchange(state.unfinished, {})) {
      CUpti_ActivityKernel10 untimed{};
      untimed.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
      untimed.correlationId = call;
      state.records.push_back({.kernel = untimed});
    }
    while (!state.records.empty()) {
      std::uint8_t* buffer = nullptr;
      std::size_t size = 0;
      std::size_t most_records = 0;
      state.request(&buffer, &size, &most_records);
      std::size_t used = 0;
      for (; used + sizeof(Record) <= size && !state.records.empty(); used += sizeof(Record)) {
        std::memcpy(buffer + used, &state.records.back(), sizeof(Record));
        state.records.pop_back();
      }
      state.complete(nullptr, 0, buffer, size, used);
    }
  });
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t validBufferSizeBytes,
                                       CUpti_Activity** record) {
  std::uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + sizeof(Record);
  if (next >= buffer + validBufferSizeBytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*streamId*/, std::size_t* dropped) {
  *dropped = 0;
  return CUPTI_SUCCESS;
}
