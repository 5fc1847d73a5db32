// .tflite models. test/fixtures/make_tflite.py makes them, and records what LiteRT gives.

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/chopping_cpu.hpp"
#include "support/op_setup.hpp"

#include <runnel/detail/kernels/quantized_loops.hpp>
#include <runnel/runnel.hpp>
#include <runnel/session/model_files.hpp>
#include <runnel/session/requirements.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

namespace runnel::test {
namespace {

std::filesystem::path tflite_fixture(std::string_view name) {
  return std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/tflite" / name;
}

std::string tflite_bytes(std::string_view name) {
  return read_model_bytes(load_model(tflite_fixture(name))).files.begin()->second;
}

/// LiteRT rounds a quantised result twice, in fixed point, and so may be a step from the nearest.
std::string difference_from_litert(const Tensor& got, const Tensor& expected, bool is_quantized, double tolerance) {
  if (!is_quantized || got.shape() != expected.shape() || got.dtype() != expected.dtype()) {
    return difference(got, expected, {tolerance, tolerance});
  }
  const auto is_near = [](Index ours, Index theirs) { return std::abs(ours - theirs) <= 1; };
  return std::ranges::equal(detail::to_integers(got), detail::to_integers(expected), is_near)
             ? ""
             : difference(got, expected);
}

std::vector<Feed> feeds_of_case(const Node& recorded) {
  std::vector<Feed> feeds;
  for (const Tensor& value : numbered_tensors(recorded, "_in"))
    feeds.push_back({detail::format("in{}", feeds.size()), value});
  return feeds;
}

std::string fault_in_case(const Node& recorded, const Model& model, const AnySession& session) try {
  const std::vector<Tensor> expected = numbered_tensors(recorded, "_out");
  const std::vector<TensorInfo>& outputs = model.default_signature()->outputs;
  for (std::size_t first = 0; first < expected.size(); first += outputs.size()) {
    const std::vector<Tensor> got = session.run(feeds_of_case(recorded), default_request(model).fetches);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::string found = difference_from_litert(got[i], expected[first + i], bool(outputs[i].quantization),
                                                       recorded.attributes.get<float>("tolerance"));
      if (!found.empty()) return detail::format("result {}: {}", first + i, found);
    }
  }
  return "";
} catch (const Error& error) {
  return error.what();
}

void replay_litert(const std::filesystem::path& file) {
  const Graph cases = read_graph_def(file);
  REQUIRE_FALSE(cases.nodes().empty());
  for (const Node& recorded : cases.nodes()) {
    CAPTURE(recorded.name);
    const Model model = load_model_from_memory(recorded.attributes.get<std::string>("file"));
    CHECK(fault_in_case(recorded, model, Session(model, Options{.optimize = false})) == "");
    for (const InstructionSet instructions : supported_instruction_sets()) {
      CAPTURE(to_string(instructions));
      CHECK(fault_in_case(recorded, model, Session(model, ChoppingCpu{instructions})) == "");
    }
  }
}

Node litert_case(std::string_view prefix) {
  const Graph cases = read_graph_def(tflite_fixture("cases.pb"));
  return *std::ranges::find_if(cases.nodes(), [&](const Node& node) { return node.name.starts_with(prefix); });
}

Model model_of_case(const Node& recorded) {
  return load_model_from_memory(recorded.attributes.get<std::string>("file"));
}

}  // namespace

TEST_CASE("TFLite's operators give what LiteRT gave") { replay_litert(tflite_fixture("cases.pb")); }

TEST_CASE("TFLite's layers agree with the recordings in the folder RUNNEL_RECORDINGS", "[.tflite]") {
  const char* folder = std::getenv("RUNNEL_RECORDINGS");  // NOLINT(concurrency-mt-unsafe): there is one thread
  REQUIRE(folder != nullptr);
  replay_litert(std::filesystem::path(folder) / "cases.pb");
}

TEST_CASE("a quantised model's ends are integers, whose scales give the numbers of the float model") {
  const Model model = load_model(tflite_fixture("int8.tflite"));
  const TensorInfo& input = model.default_signature()->inputs.at(0);
  const TensorInfo& output = model.default_signature()->outputs.at(0);
  CHECK(input.key == "x");
  CHECK(input.dtype == DType::int8);
  CHECK(input.shape == PartialShape{unknown_dim, 128});

  const Tensor x = random_floats({3, 128});
  Tensor bytes(DType::int8, x.shape());
  std::ranges::transform(x.values<float>(), bytes.mutable_values<std::int8_t>().begin(), [&](float value) {
    return static_cast<std::int8_t>(std::lround(value / input.quantization.scales()[0]) +
                                    input.quantization.zero_points()[0]);
  });
  const Tensor result = Session(model).run({{"x", bytes}}, {output.key})[0];
  Tensor y(DType::float32, result.shape());
  std::ranges::transform(result.values<std::int8_t>(), y.mutable_values<float>().begin(), [&](std::int8_t byte) {
    return static_cast<float>(byte - output.quantization.zero_points()[0]) * output.quantization.scales()[0];
  });
  CHECK(difference(y, Session(load_model(tflite_fixture("dynamic.tflite"))).run({{"x", x}}, {output.key})[0],
                   {0, 0.05}) == "");
  check_error([&] { Session(model).run({{"x", x}}, {output.key}); }, Code::invalid_argument, {"int8", "float32"});
}

TEST_CASE("a dynamic-range layer rounds its input to bytes, wherever those are multiplied faster") {
  const Model model = load_model(tflite_fixture("dynamic.tflite"));
  const Tensor x = random_floats({3, 128});
  const Tensor in_floats = Session(model, Options{.optimize = false}).run(x);
  const Tensor y = Session(model).run(x);
  CHECK(difference(y, in_floats, {0, 0.02}) == "");
  const detail::CpuFeatures usable = detail::usable_features(supported_instruction_sets()[0]);
  const bool has_byte_products = detail::int8_microkernel<detail::DynamicInt8Types>(usable).tile.depth_group > 1;
  CHECK(difference(y, in_floats, {0, 1e-4}).empty() != has_byte_products);
}

TEST_CASE("any tensor of a TFLite model can be fed or fetched by its name") {
  const Model model = load_model(tflite_fixture("unknown.tflite"));
  const Session session(model);
  const Tensor x = Tensor::of<float>({2}, {-1, 2});
  CHECK(elements<float>(session.run({{"in0", x}}, {"inner:1"})[0]) == std::vector<float>{1, 2});
  CHECK(elements<float>(session.run({{"inner:1", x}}, {"out0"})[0]) == std::vector<float>{1, -2});
  CHECK(model.tensors().size() == 4);
  CHECK(model.find_tensor("inner:1")->dtype == DType::float32);
  CHECK(model.find_tensor("inner") == nullptr);
}

TEST_CASE("an unknown TFLite operator is refused by name, and only in a run that needs it") {
  const Model model = load_model(tflite_fixture("unknown.tflite"));
  const std::vector<Feed> feeds{{"in0", Tensor::of<float>({2}, {-1, 2})}};
  CHECK(elements<float>(Session(model).run(feeds, {"out0"})[0]) == std::vector<float>{-1, -2});
  check_error([&] { Session(model).run(feeds, {"out1"}); }, Code::not_found, {"TFLite.Mine"});
  CHECK(requirements_of(model, default_request(model)).missing_ops == std::vector<std::string>{"TFLite.Mine"});
}

TEST_CASE("a fused LSTM keeps its state until reset_variables runs") {
  const Node recorded = litert_case("UNIDIRECTIONAL_SEQUENCE_LSTM");
  const Session session(model_of_case(recorded));
  const auto run = [&] { return session.run(feeds_of_case(recorded), {"out0"})[0]; };
  const Tensor first = run();
  CHECK(difference(run(), first) != "");
  session.run({}, {}, {"reset_variables"});
  CHECK(difference(run(), first) == "");
}

TEST_CASE("quantised layers run in integers, with an activation as a table and the padding absorbed") {
  const std::string steps = Session(model_of_case(litert_case("swish"))).to_ir({{"in0"}, {"out0"}});
  CAPTURE(steps);
  for (const char* present : {"= _QLinearConv2D", "= _LookUp", "= _QLinearDepthwiseConv2D"})
    CHECK(steps.find(present) != std::string::npos);
  for (const char* absent : {"float32", "= _QLinearBinary", "= PadV2"}) CHECK(steps.find(absent) == std::string::npos);
}

TEST_CASE("a prepared call of a quantised model allocates nothing") {
  for (const char* name : {"int8.tflite", "dynamic.tflite"}) {
    const Model model = load_model(tflite_fixture(name));
    const SignatureDef& signature = *model.default_signature();
    const Session session(model);
    PreparedCall call = session.prepare({{{"x", {2, 128}}}, {signature.outputs[0].key}});
    const Tensor x(signature.inputs[0].dtype, {2, 128});
    Tensor y(signature.outputs[0].dtype, {2, 4});
    CHECK(allocations_in([&] { call.run({x}, {y}); }).calls == 0);
    CHECK(difference(y, session.run({{"x", x}}, {signature.outputs[0].key})[0]) == "");
  }
}

TEST_CASE("a TFLite model loads from memory at any alignment") {
  const std::string padded = ' ' + tflite_bytes("unknown.tflite");
  CHECK(load_model_from_memory({{"mine.tflite", std::string_view(padded).substr(1)}}).tensors().size() == 4);
}

TEST_CASE("a TFLite model that is cut short or passes a limit is refused") {
  const std::string bytes = tflite_bytes("int8.tflite");
  for (const std::size_t size : {std::size_t{8}, std::size_t{100}, bytes.size() / 2, bytes.size() - 16}) {
    check_error([&] { load_model_from_memory(bytes.substr(0, size)); }, Code::data_loss, {"damaged or cut short"});
  }
  check_error([&] { load_model_from_memory(bytes, {.limits = {.nodes = 5}}); }, Code::resource_exhausted, {"nodes"});
  check_error([&] { load_model_from_memory(bytes, {.limits = {.tensor_bytes = 1000}}); }, Code::resource_exhausted,
              {"tensor_bytes"});
  check_error([&] { load_model_from_memory(bytes, {.tags = {"serve"}}); }, Code::invalid_argument, {"no tags"});
}

}  // namespace runnel::test
