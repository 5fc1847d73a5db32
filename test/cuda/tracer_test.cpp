#include "support.hpp"
#include "tracer_log.hpp"

#include <cupti.h>

#include <array>
#include <future>
#include <set>

namespace runnel::test {
namespace {

using detail::nvidia::ActivityLog;
using namespace std::chrono_literals;

std::vector<TraceEvent> events_of(const Trace& trace, TraceCategory category) {
  std::vector<TraceEvent> events = trace.events();
  std::erase_if(events, [&](const TraceEvent& event) { return event.label->category != category; });
  return events;
}

template <class Record>
void deliver(ActivityLog& log, const Record& record) {
  log.read(reinterpret_cast<const CUpti_Activity&>(record));
}

CUpti_ActivityExternalCorrelation link_record(std::uint32_t call, std::uint64_t step) {
  CUpti_ActivityExternalCorrelation record{};
  record.kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION;
  record.externalKind = ActivityLog::step_kind;
  record.externalId = step;
  record.correlationId = call;
  return record;
}

CUpti_ActivityKernel10 kernel_record(std::uint32_t call, const char* name, std::uint64_t start, std::uint64_t end) {
  CUpti_ActivityKernel10 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.correlationId = call;
  record.name = name;
  record.start = start;
  record.end = end;
  return record;
}

ActivityLog::Step step_of(const std::string& node, Trace& trace) {
  return {{.category = TraceCategory::op, .name = node, .nodes = {{node, "MatMul"}}, .device = "GPU:0"}, &trace, 0};
}

TEST_CASE("CUPTI's records find their steps in any order, and move to the host's clock", "[host]") {
  Trace trace;
  const auto now = std::chrono::steady_clock::now();
  trace.add({.name = "when the clocks were read"}, now + 1s, now + 1s);

  ActivityLog log;
  deliver(log, kernel_record(71, "_Z4gemmPf", 5000, 5400));
  deliver(log, link_record(71, 11));
  deliver(log, link_record(70, 10));
  CUpti_ActivityMemcpy6 copy{};
  copy.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
  copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  copy.correlationId = 70;
  copy.bytes = 96;
  copy.start = 4000;
  copy.end = 4100;
  deliver(log, copy);
  const std::array steps{step_of("first", trace), step_of("second", trace)};
  CHECK(log.write(steps, 10, {9000, now + 1s}) == 0);

  const std::vector<TraceEvent> events = trace.events();
  REQUIRE(events.size() == 3);
  CHECK(events[0].label->category == TraceCategory::device_copy);
  CHECK(events[0].label->name == "copy from the host");
  CHECK(events[0].label->nodes.at(0).name == "first");
  CHECK(events[0].bytes == 96);
  CHECK(events[1].label->category == TraceCategory::device_kernel);
  CHECK(events[1].label->name == "gemm(float*)");
  CHECK(events[1].label->nodes.at(0).name == "second");
  CHECK(events[1].label->device == "GPU:0");
  CHECK(events[1].duration == 400ns);
  CHECK(events[2].start - events[1].start == 4000ns);
}

TEST_CASE("Each trace gets the work of its own steps, and none of the host's", "[host]") {
  Trace mine;
  Trace yours;
  ActivityLog log;
  for (const std::uint32_t step : {4, 5, 6, 7}) {
    deliver(log, link_record(step, step));
    deliver(log, kernel_record(step, "kernel", step, step + 1));
  }
  deliver(log, kernel_record(8, "outside any step", 1, 2));
  CUpti_ActivityExternalCorrelation foreign = link_record(8, 5);
  foreign.externalKind = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0;
  deliver(log, foreign);
  deliver(log, kernel_record(5, "without times", 0, 0));
  CUpti_ActivityKernel10 other_rank = kernel_record(6, "collective", 20, 21);
  other_rank.deviceId = 3;
  deliver(log, other_rank);

  const std::array steps{step_of("five", mine), step_of("six", yours)};
  CHECK(log.write(steps, 5, {0, std::chrono::steady_clock::now()}) == 1);
  REQUIRE(mine.events().size() == 1);
  CHECK(mine.events()[0].label->nodes.at(0).name == "five");
  REQUIRE(yours.events().size() == 2);
  CHECK(yours.events()[1].label->device == "CUDA device 3");
}

/// Its two steps are called NAME/1 and NAME/2.
class TracedPair {
 public:
  static constexpr Index size = 1000;

  TracedPair(const cuda::Gpu& gpu, const std::string& name)
      : nodes_{name + "/1", name + "/2"},
        session_(Model(graph_of({placeholder("x"), {nodes_[0], "Neg", {"x"}}, {nodes_[1], "Abs", {nodes_[0]}}})),
                 Devices(gpu), InlineExecutor(), {.optimize = false}) {}

  void run(Trace& trace, TraceLevel level) const {
    const Activity whole(&trace, "the whole run");
    session_.run({{"x", random_floats({size})}}, {nodes_[1]}, {}, {.trace = &trace, .trace_level = level});
  }

  void check(const Trace& trace, std::size_t runs) const {
    const std::vector<TraceEvent> wholes = events_of(trace, TraceCategory::host);
    REQUIRE(wholes.size() == runs);  // any other would tell of lost records
    const std::vector<TraceEvent> kernels = events_of(trace, TraceCategory::device_kernel);
    REQUIRE(kernels.size() == 2 * runs);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      CHECK(kernels[i].label->nodes.at(0).name == nodes_[i % 2]);
      CHECK(kernels[i].label->device == "GPU:0");
      // CUPTI interpolates between the GPU's clock and the host's.
      constexpr auto drift = 1ms;
      CHECK(kernels[i].start + drift >= wholes[i / 2].start);
      CHECK(kernels[i].start + kernels[i].duration - drift <= wholes[i / 2].start + wholes[i / 2].duration);
    }

    std::multiset<std::string> copies;
    for (const TraceEvent& copy : events_of(trace, TraceCategory::device_copy)) {
      CHECK(copy.bytes == size * sizeof(float));
      CHECK_FALSE(copy.label->nodes.empty());
      copies.insert(copy.label->name);
    }
    CHECK(copies.count("copy from the host") == runs);
    CHECK(copies.count("copy to the host") == runs);
  }

 private:
  std::array<std::string, 2> nodes_;
  Session<Devices<cuda::Gpu>> session_;
};

void check_only_the_host_is_in(const Trace& trace) {
  CHECK(events_of(trace, TraceCategory::op).size() >= 2);
  CHECK(events_of(trace, TraceCategory::device_kernel).empty());
  CHECK(events_of(trace, TraceCategory::device_copy).empty());
}

TEST_CASE("Below the hardware level, a trace has nothing of the GPU's own") {
  const TracedPair pair(gpu_or_skip(), "pair");
  Trace trace;
  pair.run(trace, TraceLevel::software);
  check_only_the_host_is_in(trace);
}

TEST_CASE("From the hardware level on, a trace has the kernels and copies of each node", "[cupti]") {
  const TracedPair pair(gpu_or_skip(), "pair");
  for (const TraceLevel level : {TraceLevel::hardware, TraceLevel::full}) {
    Trace trace;
    for (int run = 0; run < 3; ++run) pair.run(trace, level);
    pair.check(trace, 3);
  }
}

TEST_CASE("Runs that are traced at once keep their kernels apart", "[cupti]") {
  const TracedPair left(gpu_or_skip(), "left");
  const TracedPair right(gpu_or_skip(), "right");
  const auto repeat = [](const TracedPair& pair, Trace& trace) {
    for (int run = 0; run < 10; ++run) pair.run(trace, TraceLevel::hardware);
  };
  Trace left_trace;
  Trace right_trace;
  std::future<void> other = std::async(std::launch::async, [&] { repeat(left, left_trace); });
  repeat(right, right_trace);
  other.get();
  left.check(left_trace, 10);
  right.check(right_trace, 10);
}

TEST_CASE("A traced run that ends takes no record from one whose collective is still under way", "[cupti][nccl]") {
  const std::vector gpus{gpu_or_skip(0), gpu_or_skip(1)};
  const Attributes attributes{{"reduction", "sum"}, {"num_devices", 2}, {"shared_name", "all"}};
  const Session session(Model(graph_of({placeholder("x"), on("/gpu:0", {"y", "NcclAllReduce", {"x"}, attributes}),
                                        on("/gpu:1", {"z", "NcclAllReduce", {"x"}, attributes})})),
                        Devices(gpus));
  constexpr std::size_t runs = 200;
  const auto reduce = [&](Trace* trace) {
    session.run({{"x", random_floats({9})}}, {"y", "z"}, {}, {.trace = trace, .trace_level = TraceLevel::hardware});
  };
  reduce(nullptr);
  const TracedPair pair(gpu_or_skip(), "pair");
  Trace own;
  Trace others;
  std::future<void> other = std::async(std::launch::async, [&] {
    for (std::size_t run = 0; run < runs; ++run) pair.run(others, TraceLevel::hardware);
  });
  for (std::size_t run = 0; run < runs; ++run) reduce(&own);
  other.get();
  CHECK(events_of(own, TraceCategory::host).empty());  // which would tell of lost records
  CHECK(events_of(own, TraceCategory::device_kernel).size() == 2 * runs);
  CHECK(events_of(others, TraceCategory::device_kernel).size() == 2 * runs);
}

TEST_CASE("The tracer and another profiler take turns with CUPTI", "[cupti]") {
  const TracedPair pair(gpu_or_skip(), "pair");
  const TracedPair yielding(cuda::Gpu(0, {.external_profiler = true}), "yielding");
  const auto check_tracing = [&] {
    Trace trace;
    pair.run(trace, TraceLevel::hardware);
    pair.check(trace, 1);
  };
  check_tracing();

  CUpti_SubscriberHandle profiler = nullptr;
  const CUpti_CallbackFunc ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  REQUIRE(cuptiSubscribe(&profiler, ignore, nullptr) == CUPTI_SUCCESS);
  Trace trace;
  check_error([&] { pair.run(trace, TraceLevel::hardware); }, Code::unavailable, {"another profiler"});
  pair.run(trace, TraceLevel::software);
  yielding.run(trace, TraceLevel::hardware);
  check_only_the_host_is_in(trace);
  REQUIRE(cuptiUnsubscribe(profiler) == CUPTI_SUCCESS);

  check_tracing();
}

}  // namespace
}  // namespace runnel::test
