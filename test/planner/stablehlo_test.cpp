// What the modules of test/oracle/jax_layers.py become, and how damaged or unknown ones are refused. Their numbers are
// checked with those of all ops, in test/ops.

#include "passes.hpp"
#include "support/op_setup.hpp"

#include <runnel/io/graph_def.hpp>
#include <runnel/session/requirements.hpp>

namespace runnel::test {
namespace {

Node recorded_module(const std::string& name) {
  const Graph all = read_graph_def(std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures" / "ops" / "xla_modules.pb");
  const Node* node = all.find("XlaCallModule/" + name + "_0");
  REQUIRE(node != nullptr);
  return *node;
}

Request request_of_module(const OpSetup& setup) {
  Request request{.fetches = {"tested"}};
  for (const Feed& feed : setup.feeds) request.feeds.emplace_back(feed.name);
  return request;
}

/// Checks that the steps of a module have each of `present` in them, and none of `absent`.
void check_module_steps(const std::string& name, std::initializer_list<std::string_view> present,
                        std::initializer_list<std::string_view> absent) {
  const OpSetup setup = set_up_op(recorded_module(name), Inputs::known_ranks);
  const std::string ir = Session(Model(setup.graph)).to_ir(request_of_module(setup));
  CAPTURE(ir);
  for (const std::string_view part : present) CHECK((ir.find(part) != std::string::npos ? part : "") == part);
  for (const std::string_view part : absent) CHECK((ir.find(part) != std::string::npos ? part : "") == "");
}

void run_module(const Node& node, const Limits& limits = {}) {
  const OpSetup setup = set_up_op(node, Inputs::unknown_shapes);
  Session(Model(setup.graph, limits)).run(setup.feeds, {"tested"});
}

Node with_replaced(Node node, std::string_view old_text, std::string_view new_text) {
  auto module = node.attributes.get<std::string>("module");
  REQUIRE(module.find(old_text) != std::string::npos);
  node.attributes.set("module", module.replace(module.find(old_text), old_text.size(), new_text));
  return node;
}

}  // namespace

TEST_CASE("JAX's layers become the ops that TensorFlow has for them") {
  check_module_steps("image_layers",
                     {"= Conv2D+AddV2+Relu(", "= MaxPool(", "DepthwiseConv2dNative+AddV2+Relu6(",
                      "= Conv2DBackpropInput(", "= AvgPool(", "Mean(", "Softmax("},
                     {"BroadcastTo", "Transpose", "Pad", "Fill"});
  check_module_steps("attention_layer", {"= _Attention<", "key_columns", "Mean"}, {"= Transpose(", "Sum", "Exp("});
  check_module_steps("exact_gelu", {"Erfc"}, {"SelectV2"});
  check_module_steps("recurrent_layer", {"_JoinItems", "Sigmoid"}, {"XlaDynamicSlice", "BroadcastTo"});
}

TEST_CASE("the requirements of a module are the ops inside it") {
  const OpSetup setup = set_up_op(recorded_module("image_layers"), Inputs::known_ranks);
  const Requirements needs = requirements_of(Model(setup.graph), request_of_module(setup));
  CHECK(needs.status.ok());
  for (const char* op : {"XlaCallModule", "Conv2D", "MaxPool", "Softmax"}) CHECK(needs.ops.contains(op));
}

TEST_CASE("what a module has and Runnel lacks is refused by name") {
  Node node = recorded_module("recurrent_layer");
  const auto check = [&](std::string_view old_text, std::string_view new_text, std::string_view name) {
    check_error([&] { run_module(with_replaced(node, old_text, new_text)); }, Code::unimplemented, {name});
  };
  check("tanh_v2", "tanh_v9", "\"tanh_v9\"");
  check("negate_v1", "infeed_v1", "\"infeed\"");
  check("shape_assertion", "lapack_sgetrf_x", "\"lapack_sgetrf_x\"");
  check("v1.15.0", "v1.99.0", "1.99.0");
  check("ML\xefR\x0d", "ML\xefR\x0f", "version 7 of MLIR's bytecode");
  check("ML\xefR", "func", "not MLIR bytecode");
  node.attributes.set("version", 11);
  check("", "", "version 11 of XlaCallModule");
}

TEST_CASE("inputs whose symbolic sizes disagree get JAX's own message") {
  check_error([] { run_module(recorded_module("symbols_that_disagree")); }, Code::invalid_argument,
              {"Input shapes do not match", "args[1].shape[0]"});
}

TEST_CASE("a module that is cut short anywhere is refused") {
  Node node = recorded_module("recurrent_layer");
  const auto module = node.attributes.get<std::string>("module");
  for (std::size_t length = 0; length < module.size(); length += 7) {
    node.attributes.set("module", module.substr(0, length));
    CHECK_THROWS_AS(run_module(node), Error);
  }
}

TEST_CASE("a module keeps to the limits on nodes and on nested calls") {
  const Node node = recorded_module("control_flow");
  check_error([&] { run_module(node, {.nodes = 50}); }, Code::resource_exhausted, {"nodes", "module"});
  check_error([&] { run_module(node, {.nested_calls = 3}); }, Code::resource_exhausted, {"nested_calls"});
}

}  // namespace runnel::test
