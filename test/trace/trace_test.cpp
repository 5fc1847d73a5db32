#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <thread>

namespace runnel::test {

struct TracedCpu : SingleThreadedCpu {};

/// Does the second half of each loop on a new thread.
struct TwoThreads {
  static void parallel_for(Index count, Cost /*cost*/, RangeBody body) {
    const std::jthread other([&] { body(count / 2, count); });
    body(0, count / 2);
  }
};

}  // namespace runnel::test

template <>
struct runnel::Tracer<runnel::test::TracedCpu> : Activity {
  Tracer(const test::TracedCpu& /*device*/, Trace& trace) : Activity(&trace, "device") {}
};

namespace runnel::test {
namespace {

Model dense() {
  return Model(graph_of({placeholder("x"),
                         constant("w", random_floats({300, 200})),
                         constant("b", random_floats({200})),
                         {"product", "MatMul", {"x", "w"}},
                         {"sum", "BiasAdd", {"product", "b"}},
                         {"y", "Relu", {"sum"}},
                         {"checked", "CheckNumerics", {"y"}, {{"message", std::string("bad")}}}}));
}

std::vector<TraceEvent> named(const std::vector<TraceEvent>& events, std::string_view name, TraceCategory category) {
  std::vector<TraceEvent> found = events;
  std::erase_if(
      found, [&](const TraceEvent& event) { return event.label->name != name || event.label->category != category; });
  return found;
}

bool holds(const TraceEvent& outer, const TraceEvent& inner) {
  return outer.start <= inner.start && inner.start + inner.duration <= outer.start + outer.duration;
}

}  // namespace

TEST_CASE("step statistics have each step's time, bytes, operations and original nodes, and outlive the session") {
  RunMetadata metadata;
  SmallSession(dense()).run({{"x", random_floats({5, 300})}}, {"y"}, {},
                            {.metadata = &metadata, .output_partition_graphs = true});
  REQUIRE(metadata.step_stats.size() == 1);
  const TraceEvent& step = metadata.step_stats[0];
  CHECK(step.label->ops() == "MatMul + BiasAdd + Relu");
  CHECK((step.label->name == "product" && step.label->nodes.back().name == "y"));
  CHECK((step.bytes == sizeof(float) * 5 * 200 && step.label->operations == 2 * 5 * 300 * 200));
  CHECK(step.duration.count() > 0);
  const Node* fused = metadata.partition_graphs.at(0).find("product");
  REQUIRE(fused != nullptr);
  CHECK(fused->attributes.get<std::vector<std::string>>("_fused") == std::vector<std::string>{"sum", "y"});
}

TEST_CASE("a failed run has statistics and no graphs, and the level none records nothing") {
  const SmallSession session(dense());
  Tensor x(DType::float32, {1, 300});
  Trace trace;
  RunMetadata metadata;
  RunOptions options{
      .trace = &trace, .metadata = &metadata, .trace_level = TraceLevel::none, .output_partition_graphs = true};
  session.run({{"x", x}}, {"checked"}, {}, options);
  CHECK((trace.events().empty() && metadata.step_stats.empty() && metadata.partition_graphs.size() == 1));
  x.mutable_values<float>()[0] = std::numeric_limits<float>::infinity();
  options.trace_level = TraceLevel::software;
  for (int run = 0; run < 2; ++run) {
    CHECK_THROWS_AS(session.run({{"x", x}}, {"checked"}, {}, options), Error);
    CHECK((metadata.step_stats.size() == 2 && metadata.partition_graphs.empty()));
  }
}

TEST_CASE("a trace has each trip of a loop inside the loop, with its function, and no step that was skipped") {
  Trace trace;
  SmallSession(Model(counting()))
      .run({{"limit", Tensor::scalar(3)}, {"step", Tensor::scalar(1)}}, {"count"}, {}, {.trace = &trace});
  const std::vector<TraceEvent> events = trace.events();
  CHECK(named(events, "plan", TraceCategory::planning).size() == 1);
  const TraceEvent loop = named(events, "count", TraceCategory::loop).at(0);
  CHECK(holds(named(events, "run", TraceCategory::run).at(0), loop));
  const auto is_trip = [&](const TraceEvent& event) {
    return event.label->function == "advance" && holds(loop, event);
  };
  CHECK(std::ranges::count_if(events, is_trip) == 3);
}

TEST_CASE("annotations nest, and reach the threads that work for a run") {
  const Session<TwoThreads, InlineExecutor, FewKernels> session(dense());
  Trace trace;
  {
    const Annotation outer(&trace, "batch");
    const Annotation inner(&trace, "request");
    RunMetadata metadata;
    session.run({{"x", random_floats({600, 300})}}, {"y"}, {}, {.trace = &trace, .metadata = &metadata});
    CHECK(metadata.step_stats.at(0).annotation == "batch::request");
    std::jthread([&] { const Activity other(&trace, "elsewhere"); }).join();
  }
  {
    Activity copy(&trace, "upload", TraceCategory::copy);
    copy.set_bytes(12);
    const Activity untraced(nullptr, "nothing");
  }
  const std::vector<TraceEvent> events = trace.events();
  const std::vector<TraceEvent> tasks = named(events, "product", TraceCategory::task);
  REQUIRE(tasks.size() == 2);
  CHECK(tasks[0].thread != tasks[1].thread);
  for (const TraceEvent& task : tasks) CHECK(task.annotation == "batch::request");
  CHECK(named(events, "elsewhere", TraceCategory::host).at(0).annotation == "");
  CHECK((events.back().annotation.empty() && events.back().bytes == 12));
}

TEST_CASE("a device's tracer runs from the hardware level on") {
  const Session<TracedCpu, InlineExecutor, FewKernels> session(dense());
  for (const TraceLevel level : {TraceLevel::software, TraceLevel::hardware, TraceLevel::full}) {
    Trace trace;
    session.run({{"x", random_floats({1, 300})}}, {"y"}, {}, {.trace = &trace, .trace_level = level});
    CHECK(named(trace.events(), "product", TraceCategory::op).size() == 1);
    CHECK(named(trace.events(), "device", TraceCategory::host).size() == (level == TraceLevel::software ? 0 : 1));
  }
}

TEST_CASE("a Chrome trace keeps any name as text, and tells what a full trace dropped") {
  Trace trace(2);
  const std::string name = "\"},\n\\ </script> \xC3\xA9";
  for (const std::string& each : {name, std::string("\xFF"), name}) const Activity activity(&trace, each);
  const nlohmann::json json = nlohmann::json::parse(to_chrome_trace(trace));
  const nlohmann::json& events = json["traceEvents"];
  REQUIRE(events.size() == 4);
  CHECK((events[0]["ph"] == "M" && events[2]["ph"] == "X"));
  CHECK(events[2]["name"] == name);
  CHECK(events[3]["name"] == "\xEF\xBF\xBD");
  CHECK(json["otherData"]["dropped_events"] == 1);
}

}  // namespace runnel::test
