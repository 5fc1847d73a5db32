#include "support/programs.hpp"
#include "support/simulation.hpp"

namespace runnel::test {
namespace {

/// x if the gate is positive, and else zeros.
struct Gate : detail::KeepsShape {
  static constexpr std::string_view name = "Gate";
  static constexpr std::string_view signature = "x: float32, gate: float32 -> y: float32";
};

}  // namespace
}  // namespace runnel::test

template <>
struct runnel::Kernel<runnel::test::Gate, runnel::Cpu> {
  static Launch bind(Binding& op) {
    return [size = op.shape(0).size()](const Call& call) {
      for (Index i = 0; i < size; ++i)
        call.output<float>()[i] = *call.input<float>(1) > 0 ? call.input<float>(0)[i] : 0;
    };
  }
};

template <>
struct runnel::Kernel<runnel::test::Gate, runnel::testing::SimulatedGpu> {
  static Launch bind(Binding& op) {
    if (op.shape(0).rank() > 1) return op.decline();
    op.input_on_host(1);
    return [stream = &op.stream<Stream>(), bytes = op.shape(0).size() * sizeof(float)](const Call& call) {
      *call.input<float>(1) > 0 ? stream->copy(call.input(0), call.output(), bytes)
                                : stream->clear(call.output(), bytes);
    };
  }
};

namespace runnel::test {
namespace {

Options strictly() { return {.optimize = false, .soft_placement = false}; }

std::vector<Feed> one_matrix() { return {{"x", random_floats({2, 3})}}; }
Graph negation_on(std::string device) {
  return graph_of({placeholder("x"), on(std::move(device), {"y", "Neg", {"x"}})});
}

Placement place_of(std::string device, const Options& options = {}) {
  return observe_as_on_cpu(SimulatedGpu::several(2), negation_on(std::move(device)), one_matrix(), {"y"}, options)
      .step_of("y");
}

}  // namespace

TEST_CASE("devices are numbered within their type, and a CPU is added if there is none") {
  const auto names = [](const AnySession& session) {
    Lines lines;
    for (const DeviceInfo& device : session.list_devices()) lines.push_back(device.name.substr(device.name.rfind('/')));
    return lines;
  };
  const Model model(negation_on("/cpu:1"));
  CHECK(names(session_on(SimulatedGpu::several(2), {})) == Lines{"/device:GPU:0", "/device:GPU:1", "/device:CPU:0"});

  using Mixed = Devices<SingleThreadedCpu, SimulatedGpu, SingleThreadedCpu>;
  const Session<Mixed, InlineExecutor, FewKernels> mixed(model, Mixed({}, SimulatedGpu(), {}), {}, strictly());
  CHECK(names(mixed) == Lines{"/device:CPU:0", "/device:GPU:0", "/device:CPU:1"});
  RunMetadata metadata;
  CHECK(mixed.run({{"x", Tensor::scalar(2.0F)}}, {"y"}, {}, {.metadata = &metadata, .output_placement = true})[0]
            .item<float>() == -2);
  CHECK(metadata.placement.at(0).device == "CPU:1");

  const SimulatedGpu gpu;
  check_error([&] { session_on({gpu, gpu}, {}); }, Code::invalid_argument, {"GPU:1 is a copy"});
}

TEST_CASE("a device has all the names that TensorFlow gives it") {
  for (const char* name :
       {"/gpu:1", "/GPU:1", "/device:GPU:1", "GPU:1", "/device:*:1", "/job:localhost/replica:0/task:0/device:GPU:1",
        "/device:GPU:1/task:0/job:localhost", "/job:*/replica:*/task:*/gpu:1"}) {
    CAPTURE(name);
    CHECK(place_of(name, strictly()).device == "GPU:1");
  }
  for (const char* name : {"", "/", "/device:GPU", "/device:GPU:*", "/gpu:*", "/job:localhost"}) {
    CAPTURE(name);
    CHECK(place_of(name, strictly()).device == "GPU:0");
  }
  CHECK(place_of("/cpu:0", strictly()).device == "CPU:0");
  for (const char* name : {"/gpu", "/gpu:-1", "/gpu:1x", "/tpu:0", "/job:7", "/device:", "/task:99999999999"}) {
    check_error([&] { place_of(name); }, Code::invalid_argument, {"\"y\"", name, "is not a device name"});
  }
}

TEST_CASE("soft placement runs a graph from any cluster, and says what it changed") {
  CHECK(place_of("/job:ps/task:0").device == "GPU:0");
  CHECK(place_of("/job:worker/replica:3/task:2/gpu:1").device == "GPU:1");
  CHECK(place_of("/job:ps/task:1/cpu:4").device == "CPU:0");
  CHECK(place_of("/device:TPU:0").device == "GPU:0");
  CHECK(place_of("/gpu:1").reason == "");
  CHECK(place_of("/gpu:7").reason == "the device that it asks for is not there");
  CHECK(SmallSession(Model(negation_on("/job:ps/task:0/gpu:3"))).run(Tensor::scalar(1.0F)).item<float>() == -1);
}

TEST_CASE("without soft placement a node runs where it asks to, or not at all") {
  for (const char* name : {"/gpu:7", "/job:ps", "/device:gpu:0"}) {
    check_error([&] { place_of(name, strictly()); }, Code::invalid_argument,
                {"\"y\"", "soft placement is off", "device:GPU:1"});
  }
  check_error([] { SmallSession(Model(negation_on("/gpu:0")), strictly()).run(one_matrix(), {"y"}); },
              Code::invalid_argument, {"\"y\"", "\"/gpu:0\"", "device:CPU:0"});
  const std::vector<SimulatedGpu> lacking = SimulatedGpu::several(1, {.lacks = {"Neg"}});
  check_error([&] { observe(lacking, negation_on("/gpu:0"), one_matrix(), {"y"}, strictly()); }, Code::invalid_argument,
              {"\"y\" (Neg)", "GPU:0 has no kernel"});
  CHECK(observe(lacking, negation_on(""), one_matrix(), {"y"}, strictly()).places() == Lines{"CPU:0 y"});
}

TEST_CASE("an op that the GPU lacks falls back to the CPU") {
  const Graph graph = graph_of({placeholder("x"), {"a", "Neg", {"x"}}, {"b", "Tanh", {"a"}}, {"c", "Relu", {"b"}}});
  const bool optimize = GENERATE(false, true);
  const Observation seen = observe_as_on_cpu(SimulatedGpu::several(1, {.lacks = {"Tanh"}}), graph, one_matrix(), {"c"},
                                             {.optimize = optimize});
  CHECK(seen.places() == Lines{"CPU:0 b", "GPU:0 a", "GPU:0 c"});
  CHECK(seen.step_of("b").reason == "the preferred device has no kernel for the op");
  CHECK(seen.copies == Copies{2, 2});
}

TEST_CASE("a kernel marks its ports on the host, and may decline a node, which then runs on the CPU") {
  const Graph graph = graph_of({placeholder("x"), placeholder("gate", {}), on("/gpu:0", {"y", "Gate", {"x", "gate"}})});
  const SimulatedGpu gpu;
  const auto device_of_run = [&](const Tensor& x, float gate, const Options& options) {
    const Session<SimulatedGpu, InlineExecutor, KernelSet<Gate>> session(Model(graph), gpu, {}, options);
    RunMetadata metadata;
    const Tensor y = session.run({{"x", x}, {"gate", Tensor::scalar(gate)}}, {"y"}, {},
                                 {.metadata = &metadata, .output_placement = true})[0];
    CHECK(difference(y, gate > 0 ? x : Tensor(DType::float32, x.shape())) == "");
    return Observation{.placement = metadata.placement}.step_of("y").device;
  };
  CHECK(device_of_run(random_floats({5}), 1, strictly()) == "GPU:0");
  CHECK(device_of_run(random_floats({5}), 0, strictly()) == "GPU:0");
  CHECK(device_of_run(random_floats({5, 2}), 1, {}) == "CPU:0");
  CHECK(Copies::made_by({gpu}) == Copies{2, 2});
  check_error([&] { device_of_run(random_floats({5, 2}), 1, strictly()); }, Code::invalid_argument,
              {"\"y\" (Gate)", "GPU:0 does not take", "soft placement is off"});
}

TEST_CASE("strings stay on the host, whatever their nodes ask for") {
  const Graph graph = graph_of({placeholder("x", {}, DType::string), on("/gpu:0", {"y", "Pack", {"x", "x"}})});
  const std::vector<Feed> feeds{{"x", Tensor::scalar(std::string("text"))}};
  CHECK(observe_as_on_cpu(SimulatedGpu::several(1), graph, feeds, {"y"}).places() == Lines{"CPU:0 y"});
}

TEST_CASE("colocated nodes share a device that has kernels for them all") {
  const auto pair = [](const char* first, const char* second) {
    return graph_of(
        {placeholder("x"), on(first, {"a", "Neg", {"x"}}), colocated_with("a", on(second, {"b", "Tanh", {"a"}}))});
  };
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(2);
  CHECK(observe(gpus, pair("/gpu:1", ""), one_matrix(), {"b"}).places() == Lines{"GPU:1 a", "GPU:1 b"});
  CHECK(observe(gpus, pair("/device:GPU", "/device:*:1"), one_matrix(), {"b"}, strictly()).places() ==
        Lines{"GPU:1 a", "GPU:1 b"});
  CHECK(observe(gpus, pair("/gpu:1", "/cpu:0"), one_matrix(), {"b"}).places() == Lines{"GPU:1 a", "GPU:1 b"});
  check_error([&] { observe(gpus, pair("/gpu:1", "/cpu:0"), one_matrix(), {"b"}, strictly()); }, Code::invalid_argument,
              {"\"a\" and \"b\" must share a device"});

  const Observation seen = observe(SimulatedGpu::several(1, {.lacks = {"Tanh"}}), pair("", ""), one_matrix(), {"b"});
  CHECK(seen.places() == Lines{"CPU:0 a", "CPU:0 b"});
  CHECK(seen.step_of("a").reason == "it is colocated with a node that has no kernel on the preferred device");
}

TEST_CASE("arithmetic on integers that a device lacks does not take its colocated nodes to the CPU") {
  const Graph graph = graph_of({placeholder("x"),
                                {"a", "Neg", {"x"}},
                                {"whole", "Shape", {"a"}},
                                colocated_with("a", {"b", "Mul", {"whole", "whole"}})});
  const Observation seen = observe(SimulatedGpu::several(1, {.lacks = {"Mul"}}), graph, one_matrix(), {"a", "b"});
  CHECK(seen.step_of("a").device == "GPU:0");
}

TEST_CASE("a variable's users go where it is, and it stays there") {
  const Attributes floats{{"dtype", DType::float32}};
  const Graph graph =
      graph_of({placeholder("x"),
                on("/gpu:1", {"v", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{2, 3}}}}),
                {"set", "AssignVariableOp", {"v", "x"}},
                on("/gpu:1", {"step", "Neg", {"x"}}),
                on("/gpu:0", {"add", "AssignAddVariableOp", {"v", "step"}, floats}),
                {"read", "ReadVariableOp", {"v"}, floats}});
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(2);
  const AnySession session = session_on(gpus, graph, strictly());
  const std::vector<Feed> feeds{{"x", Tensor::of<float>({2, 3}, {1, 2, 3, 4, 5, 6})}};
  session.run(feeds, {}, {"set"});
  for (int i = 0; i < 3; ++i) session.run(feeds, {}, {"add"});
  CHECK(Copies::made_by(gpus) == Copies{4, 0, 0});  // the feeds alone
  CHECK(gpus[0].stats().bytes_reserved == 0);
  CHECK(elements<float>(session.run({}, {"read"})[0]) == std::vector<float>{-2, -4, -6, -8, -10, -12});
}

TEST_CASE("a function's nodes go where the call is, unless they say otherwise") {
  const Arguments floats{{"x", DType::float32}};
  Graph graph = graph_of(
      {placeholder("x"), on("/gpu:1", {"call", "StatefulPartitionedCall", {"x"}, {{"f", FunctionName{"f"}}}})});
  graph.add_function(
      function_of("f", floats, floats, {"b:y:0"}, {{"a", "Neg", {"x"}}, on("/cpu:0", {"b", "Tanh", {"a:y:0"}})}));
  CHECK(observe_as_on_cpu(SimulatedGpu::several(2), graph, one_matrix(), {"call"}).places() ==
        Lines{"CPU:0 call/b", "GPU:1 call/a"});
}

TEST_CASE("the host can choose the device of each node, and nothing is fused across two") {
  const Graph graph = graph_of({placeholder("x", {2, 3}),
                                constant("w", random_floats({3, 4})),
                                constant("b", random_floats({4})),
                                {"product", "MatMul", {"x", "w"}},
                                {"sum", "BiasAdd", {"product", "b"}},
                                {"relu", "Relu", {"sum"}},
                                {"tanh", "Tanh", {"relu"}},
                                {"y", "Neg", {"tanh"}}});
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(2);
  CHECK(observe_as_on_cpu(gpus, graph, one_matrix(), {"y"}, {}).places() == Lines{"GPU:0 product", "GPU:0 tanh"});
  const auto device_for = [](const Node& node) { return node.op == "Relu" || node.op == "Tanh" ? "/gpu:1" : "/gpu:0"; };
  CHECK(observe_as_on_cpu(gpus, graph, one_matrix(), {"y"}, {.device_for = device_for}).places() ==
        Lines{"GPU:0 product", "GPU:0 y", "GPU:1 relu"});
}

}  // namespace runnel::test
