#include "support/programs.hpp"
#include "support/simulation.hpp"

#include <map>

namespace runnel::test {
namespace {

std::vector<Feed> small_feed() { return {{"x", random_floats({2, 3})}}; }

/// The same for any timing of the streams.
std::vector<SimulatedGpu> gpus_with_any_delays(int count, bool has_peers = true) {
  return SimulatedGpu::several(count, {.seed = GENERATE(0U, 1U, 2U, 3U), .has_peers = has_peers});
}

}  // namespace

TEST_CASE("a chain on a GPU copies its feed and its result, and its weights only once") {
  const Graph graph = graph_of({placeholder("x"),
                                constant("w", random_floats({3, 3})),
                                {"a", "MatMul", {"x", "w"}},
                                {"b", "Tanh", {"a"}},
                                {"y", "Mul", {"b", "x"}}});
  const Observation seen = observe_as_on_cpu(gpus_with_any_delays(1), graph, small_feed(), {"y"});
  CHECK(seen.places() == Lines{"GPU:0 a", "GPU:0 b", "GPU:0 y"});
  CHECK(seen.copies == Copies{1, 1});
}

TEST_CASE("a tensor crosses to each device once, through the host only if it must") {
  const Graph graph = graph_of({placeholder("x"), on("/gpu:0", {"a", "Tanh", {"x"}}), on("/gpu:1", {"b", "Neg", {"a"}}),
                                on("/gpu:1", {"c", "Mul", {"a", "b"}}), on("/cpu:0", {"d", "Sub", {"a", "c"}})});
  const bool has_peers = GENERATE(true, false);
  const Observation seen = observe_as_on_cpu(gpus_with_any_delays(2, has_peers), graph, small_feed(), {"d", "a"});
  CHECK(seen.places() == Lines{"CPU:0 d", "GPU:0 a", "GPU:1 b", "GPU:1 c"});
  CHECK(seen.copies == (has_peers ? Copies{1, 2, 1} : Copies{2, 3, 0}));
}

TEST_CASE("a tensor that is larger than the staging memory crosses whole") {
  const Graph graph =
      graph_of({placeholder("x"), on("/gpu:0", {"a", "Neg", {"x"}}), on("/gpu:1", {"y", "Relu", {"a"}})});
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(2, {.has_peers = false});
  CHECK(observe_as_on_cpu(gpus, graph, {{"x", random_floats({2'200'001})}}, {"y"}).copies == Copies{2, 2});
}

TEST_CASE("arithmetic on shapes stays on the host, and empty tensors are not copied") {
  const Graph graph = graph_of({placeholder("x"),
                                placeholder("rows", {}, DType::int32),
                                constant("2", Tensor::scalar(2)),
                                constant("rest", Tensor::scalar(-1)),
                                {"twice", "Mul", {"rows", "2"}},
                                {"dims", "Pack", {"twice", "rest"}},
                                {"a", "Tanh", {"x"}},
                                {"b", "Reshape", {"a", "dims"}},
                                {"y", "Neg", {"b"}},
                                {"shape", "Shape", {"y"}}});
  const std::vector<SimulatedGpu> gpus = gpus_with_any_delays(1);
  const Observation seen =
      observe_as_on_cpu(gpus, graph, {{"x", random_floats({4, 3})}, {"rows", Tensor::scalar(3)}}, {"y", "shape"});
  CHECK(seen.step_of("twice").reason == "shape arithmetic stays on the host");
  CHECK(seen.step_of("dims").device == "CPU:0");
  CHECK(seen.step_of("y").device == "GPU:0");
  CHECK(seen.copies == Copies{1, 1});
  CHECK(observe_as_on_cpu(gpus, graph, {{"x", random_floats({0, 3})}}, {"a"}).copies == Copies{});
}

TEST_CASE("HostConst is in the host's memory on any device, and only in the testing set") {
  const Tensor value = random_floats({2, 3});
  const auto copies = [&](const Node& source, const char* reader) {
    const Graph graph = graph_of({placeholder("x"), on("/gpu:0", source), on(reader, {"y", "Mul", {"x", "c"}})});
    return observe_as_on_cpu(SimulatedGpu::several(1), graph, small_feed(), {"y"}).copies;
  };
  CHECK(copies(constant("c", value), "/gpu:0") == Copies{1, 1});
  CHECK(copies(host_constant("c", value), "/gpu:0") == Copies{2, 1});
  CHECK(copies(host_constant("c", value), "/cpu:0") == Copies{});

  const Graph alone = graph_of({host_constant("c", value), host_constant("text", Tensor::scalar(std::string("a")))});
  const Observation seen = observe_as_on_cpu(SimulatedGpu::several(1), alone, {}, {"c", "text"});
  CHECK(seen.step_of("c").device == "GPU:0");
  CHECK(seen.copies == Copies{});
  check_error([&] { run_graph(alone, {}, {"c"}); }, Code::not_found, {"HostConst"});
}

TEST_CASE("a dead tensor is neither sent nor waited for") {
  const Graph graph = graph_of({placeholder("x", {2, 3}),
                                placeholder("p", {}, DType::boolean),
                                {"switch", "Switch", {"x", "p"}},
                                on("/gpu:0", {"a", "Tanh", {"switch:1"}}),
                                on("/gpu:1", {"b", "Neg", {"a"}}),
                                on("/cpu:0", {"c", "Neg", {"b"}}),
                                on("/cpu:0", {"other", "Relu", {"switch:0"}}),
                                {"y", "Merge", {"other", "c"}}});
  const std::vector<SimulatedGpu> gpus = gpus_with_any_delays(2);
  const auto copies = [&](bool taken) {
    return observe_as_on_cpu(gpus, graph, {small_feed()[0], {"p", Tensor::scalar(taken)}}, {"y"}).copies;
  };
  CHECK(copies(true) == Copies{1, 1, 1});
  CHECK(copies(false) == Copies{});
}

TEST_CASE("a loop on a GPU keeps its state, its lists and its variables there") {
  const Options options{.optimize = GENERATE(false, true)};
  const std::vector<SimulatedGpu> gpus = gpus_with_any_delays(1);
  const auto run = [&](Index trips) {
    return observe_as_on_cpu(gpus, recurrence(), {{"x", random_floats({trips, 1, 2})}}, {"y", "sum"}, options);
  };
  const Observation seen = run(3);
  CHECK(seen.step_of("loop/body/swapped").device == "GPU:0");
  CHECK(seen.step_of("loop/body/next").device == "CPU:0");
  CHECK(seen.copies == Copies{3, 2});  // x, and the zeros with which h and the variable start
  CHECK(run(30).copies == seen.copies);
}

TEST_CASE("a loop may span devices in any way") {
  const unsigned seed = GENERATE(range(0U, 24U));
  const auto device_for = [seed](const Node& node) {
    const std::array names = {"/gpu:0", "/gpu:1", "/cpu:0"};
    return names.at(std::hash<std::string>()(std::to_string(seed) + node.name) % names.size());
  };
  observe_as_on_cpu(SimulatedGpu::several(2, {.seed = seed, .has_peers = seed % 3 > 0}), recurrence(),
                    {{"x", random_floats({5, 1, 2})}}, {"y", "sum"},
                    {.optimize = seed % 2 == 0, .device_for = device_for});
}

TEST_CASE("the partition graphs have a Send and a Recv for each cut") {
  const Graph graph =
      graph_of({placeholder("x"), on("/gpu:0", {"a", "Tanh", {"x"}}), on("/gpu:1", {"y", "Neg", {"a"}})});
  RunMetadata metadata;
  session_on(SimulatedGpu::several(2), graph)
      .run(small_feed(), {"y"}, {}, {.metadata = &metadata, .output_partition_graphs = true});
  std::map<std::string, Lines> ops;
  for (const Graph& partition : metadata.partition_graphs) {
    for (const Node& node : partition.nodes()) ops[node.device.substr(node.device.size() - 5)].push_back(node.op);
  }
  CHECK(ops["CPU:0"] == Lines{"_Arg", "_Send", "_Recv", "_Retval"});
  CHECK(ops["GPU:0"] == Lines{"_Recv", "Tanh", "_Send"});
  CHECK(ops["GPU:1"] == Lines{"_Recv", "Neg", "_Send"});
}

TEST_CASE("from the hardware level on, a trace has the device's own work under its nodes") {
  const AnySession session = session_on(SimulatedGpu::several(1), graph_of({placeholder("x"), {"y", "Tanh", {"x"}}}));
  const auto work_at = [&](TraceLevel level) {
    Trace trace;
    session.run(small_feed(), {"y"}, {}, {.trace = &trace, .trace_level = level});
    Lines work;
    for (const TraceEvent& event : trace.events()) {
      const TraceLabel& label = *event.label;
      if (label.category >= TraceCategory::device_kernel)
        work.push_back(detail::format("{} {} {}", label.device, label.name, event.bytes));
    }
    return work;
  };
  CHECK(work_at(TraceLevel::software).empty());
  CHECK(work_at(TraceLevel::hardware) == Lines{"GPU:0 _feed_0/_Recv 24", "GPU:0 y 0", "GPU:0 y/_Send 24"});
}

}  // namespace runnel::test
