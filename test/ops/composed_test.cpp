// What recordings cannot show of the ops that are composed of others, and of a few that need a graph or a clock.

#include "support/checks.hpp"

#include <runnel/builder/op_info.hpp>
#include <runnel/graph/function.hpp>
#include <runnel/ops/composed.hpp>
#include <runnel/runnel.hpp>
#include <runnel/session/requirements.hpp>
#include <runnel/testing/graphs.hpp>

#include <chrono>
#include <set>
#include <string>
#include <vector>

namespace runnel::test {
namespace {

Graph fused_dense_layer(std::vector<std::string> fused_ops) {
  return testing::graph_of({testing::placeholder("x", {-1, 2}),
                            testing::constant("w", Tensor::of<float>({2, 2}, {1, 2, 3, -4})),
                            testing::constant("b", Tensor::of<float>({2}, {1, 1})),
                            {"y", "_FusedMatMul", {"x", "w", "b"}, {{"fused_ops", std::move(fused_ops)}}}});
}

/// A GRU of two units on three features, with the batch first, as Keras writes it.
Graph cudnn_gru(Index parameters, const Attributes& more = {}) {
  Node layer{"y", "CudnnRNNV3", {"x", "h", "c", "params", "lengths"}, more};
  layer.attributes.set("rnn_mode", "gru");
  layer.attributes.set("time_major", false);
  return testing::graph_of({testing::placeholder("x", {1, 4, 3}), testing::constant("h", random_floats({1, 1, 2})),
                            testing::constant("c", Tensor::scalar(0.0F)),
                            testing::constant("params", random_floats({parameters})),
                            testing::constant("lengths", Tensor::of<std::int32_t>({1}, {4})), layer});
}

}  // namespace

TEST_CASE("a composed op is planned as its parts, which a KernelSet must have") {
  const Model model(fused_dense_layer({"BiasAdd", "Relu"}));
  const Request request{{"x"}, {"y"}};
  const Requirements needs = requirements_of(model, request);
  for (const char* op : {"_FusedMatMul", "MatMul", "BiasAdd", "Relu"})
    CHECK(needs.ops.at(op) == std::set{DType::float32});
  CHECK(requirements_of<KernelSet<ops::FusedMatMul>>(model, request).missing_ops ==
        std::vector<std::string>{"BiasAdd", "MatMul", "Relu"});
  CHECK(Session(model).to_dot(request).find("MatMul + BiasAdd + Relu") != std::string::npos);

  const Session exported{Model(Session(model).optimized_graph(request))};
  CHECK(elements<float>(exported.run({{"x", Tensor::of<float>({1, 2}, {1, 1})}}, {"y"})[0]) ==
        std::vector<float>{5, 0});
}

TEST_CASE("what a composed op lacks fails only the runs that need it") {
  const Session session(Model(fused_dense_layer({"BiasAdd", "Mish"})));
  CHECK(session.run({}, {"b"})[0].size() == 2);
  check_error([&] { session.run({{"x", random_floats({1, 2})}}, {"y"}); }, Code::unimplemented, {"\"y\"", "\"Mish\""});
}

TEST_CASE("CudnnRNN names what is wrong, or what it lacks") {
  const auto run = [](const Graph& graph) { Session(Model(graph)).run({{"x", random_floats({1, 4, 3})}}, {"y"}); };
  check_error([&] { run(cudnn_gru(43)); }, Code::invalid_argument, {"params", "[42]", "[43]"});
  check_error([&] { run(cudnn_gru(42, {{"num_proj", 1}})); }, Code::unimplemented, {"num_proj"});
  check_error([&] { run(cudnn_gru(42, {{"input_mode", "skip_input"}})); }, Code::unimplemented, {"skip_input"});
}

TEST_CASE("a CudnnRNN of one layer is planned without the loop over layers") {
  const std::string program = Session(Model(cudnn_gru(42))).to_ir({{"x"}, {"y", "y:1"}});
  CHECK(program.find("TensorListStack") != std::string::npos);
  CHECK(program.find("TensorScatterUpdate") == std::string::npos);
}

TEST_CASE("no two ops have one name in C++") {
  std::set<std::string_view> names;
  for (const OpInfo& op : describe_ops()) {
    CAPTURE(op.name);
    CHECK(names.insert(op.name.substr(op.name.starts_with('_') ? 1 : 0)).second);
  }
}

TEST_CASE("BatchFunction calls its function with its inputs and then its captures") {
  Graph graph = testing::graph_of({testing::placeholder("x"),
                                   testing::constant("w", Tensor::scalar(3.0F)),
                                   {"y",
                                    "BatchFunction",
                                    {"x", "w"},
                                    {{"f", FunctionName{"less"}},
                                     {"Tin", std::vector{DType::float32}},
                                     {"Tcaptured", std::vector{DType::float32}},
                                     {"Tout", std::vector{DType::float32}}}}});
  graph.add_function({"less",
                      {{"a", DType::float32}, {"b", DType::float32}},
                      {{{"c", DType::float32}, "sub:z:0"}},
                      testing::graph_of({{"sub", "Sub", {"a", "b"}}})});
  CHECK(elements<float>(Session(Model(graph)).run({{"x", Tensor::of<float>({2}, {5, 1})}}, {"y"})[0]) ==
        std::vector<float>{2, -2});
}

TEST_CASE("Timestamp reads the clock in each run") {
  const auto now = [] {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  };
  const Session session(Model(testing::graph_of({{"t", "Timestamp"}})));
  for (int run = 0; run < 2; ++run) {
    const double before = now();
    const double stamp = elements<double>(session.run({}, {"t"})[0])[0];
    CHECK(stamp >= before);
    CHECK(stamp <= now());
  }
}

TEST_CASE("a float8 is fed as bytes, shown as a number, and never taken for an integer") {
  const Graph graph = testing::graph_of({testing::placeholder("x", {2}, DType::float8_e4m3fn),
                                         {"wide", "Cast", {"x"}, {{"DstT", DType::float32}}},
                                         {"whole", "Cast", {"x"}, {{"DstT", DType::int32}}},
                                         {"sum", "AddV2", {"x", "x"}},
                                         {"same", "Equal", {"x", "x"}}});
  const Tensor bytes = Tensor::of<std::uint8_t>({2}, {0x3c, 0xc0});
  const Session session{Model(graph)};
  CHECK(elements<float>(session.run({{"x", bytes}}, {"wide"})[0]) == std::vector<float>{1.5, -2});
  CHECK(to_string(bytes.reinterpreted(DType::float8_e4m3fn)) == "[1.5, -2]");
  check_error([&] { session.run({{"x", bytes}}, {"whole"}); }, Code::unimplemented, {"float8_e4m3fn", "int32"});
  for (const char* node : {"sum", "same"})
    check_error([&] { session.run({{"x", bytes}}, {node}); }, Code::invalid_argument, {"float8_e4m3fn"});
  check_error([&] { session.run({{"x", bytes.reinterpreted(DType::float8_e5m2)}}, {"wide"}); }, Code::invalid_argument,
              {"float8_e5m2"});
}

}  // namespace runnel::test
