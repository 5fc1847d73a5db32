// Against what test/fixtures/make_tuning.py has recorded.

#include "differences.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/io/graph_def.hpp>
#include <runnel/train/saved_model.hpp>

#include <array>
#include <cctype>
#include <filesystem>
#include <set>

namespace runnel::test {
namespace {

constexpr std::array custom_cases{"reversed",       "captured", "clipped",   "several", "variables", "written",
                                  "nested",         "later",    "branch",    "loop",    "sparse",    "recomputed",
                                  "passed_through", "rounded",  "handed_on", "taped"};

Model tuning_model(std::string_view name) {
  return load_model(std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/tuning" / name);
}

Tensor recorded_point() { return Tensor::of<float>({2}, {0.3F, 0.7F}); }

/// Each slope must be the constant of its key, or no value if TensorFlow had none.
void check_slopes(const GraphBuilder& g, const Value& x, const std::map<std::string, Value>& slopes,
                  const Model& recorded) {
  for (const auto& [key, slope] : slopes) {
    CAPTURE(key);
    const Node* expected = recorded.graph().find(key);
    REQUIRE(slope.has_value() == (expected != nullptr));
    if (expected == nullptr) continue;
    for (const bool optimize : {true, false}) {
      const Tensor got = Session(g.model(), {.optimize = optimize}).run({{x, recorded_point()}}, {slope})[0];
      CHECK(difference(got, expected->attributes.get<Tensor>("value"), {1e-5, 1e-6}) == "");
    }
  }
}

void check_signature(const Model& model, const std::string& name) {
  GraphBuilder g(model);
  const Value x = g.input("point", DType::float32, {-1});
  g.call({{"x", x * 9}}, {"y"}, name);  // whose tensors the gradient of the other call must not take
  const Value y = g.call({{"x", x}}, {"y"}, name)[0];
  const Values slopes = gradients(y, {x, g.tensor("w")});
  check_slopes(g, x, {{name + "/dx", slopes[0]}, {name + "/dw", slopes[1]}}, tuning_model("recorded.pb"));
}

/// The model with its signature inlined by a builder, under the same key.
Model rebuilt(const Model& model, const std::string& name) {
  GraphBuilder g(model);
  const Value x = g.input("first_point", DType::float32, {-1});
  g.add_signature(name, {{"x", x}}, {{"y", g.call({{"x", x}}, {"y"}, name)[0]}});
  return g.model();
}

void check_refused(const Model& model, const std::string& x, const std::string& y, std::string_view name) {
  GraphBuilder g(model);
  const Value input = g.tensor(x);
  const Value output = g.tensor(y);
  check_error([&] { gradients(output, {input}); }, Code::not_found, {"custom gradient", name, "does not hold"});
}

}  // namespace

TEST_CASE("a SavedModel's custom gradients are TensorFlow's") {
  const Model model = tuning_model("custom");
  for (const char* name : custom_cases) {
    CAPTURE(name);
    check_signature(model, name);
  }
}

TEST_CASE("a custom gradient that is None gives no gradient") {
  GraphBuilder g(tuning_model("custom"));
  const Value y = g.call({{"x", g.constant(recorded_point())}}, {"y"}, "several")[0];
  CHECK(!gradients(y, {g.tensor("u")})[0].has_value());
}

TEST_CASE("a custom gradient can be differentiated again") {
  for (const std::string name : {"captured", "branch", "loop"}) {
    GraphBuilder g(tuning_model("custom"));
    const Value x = g.input("point", DType::float32, {2});
    const Value dx = gradients(g.call({{"x", x}}, {"y"}, name)[0], {x})[0];
    check_slopes(g, x, {{name + "/ddx", gradients(dx, {x})[0]}}, tuning_model("recorded.pb"));
  }
}

TEST_CASE("a custom gradient serves in a loop of the builder's") {
  GraphBuilder g(tuning_model("custom"));
  const Value x = g.constant(recorded_point());
  const auto trip = [&](const Values& v) { return Values{v[0] + 1, g.call({{"x", v[1]}}, {"y"}, "reversed")[0]}; };
  const Value y = g.while_loop({0, x}, [](const Values& v) { return v[0] < 3; }, trip)[1];
  const Value dx = gradients(y, {x})[0];
  CHECK(elements<float>(Session(g.model()).run({}, {dx})[0]) == std::vector{-1.F / 8, -1.F / 64});
}

TEST_CASE("custom gradients survive building and saving") {
  const Model model = tuning_model("custom");
  const ScratchFolder folder;
  save_model(Session(model), folder / "whole");
  for (const std::string name : custom_cases) {
    CAPTURE(name);
    check_signature(load_model(folder / "whole"), name);
    if (name == "later" || name == "written") continue;
    const Model built = rebuilt(model, name);
    check_signature(built, name);
    save_model(Session(built), folder / name, {built.signature(name)});
    check_signature(load_model(folder / name), name);
  }
  // An inlined node cannot take as an input what is computed from it, so this gradient is lost, but not silently.
  check_error([&] { check_signature(rebuilt(model, "later"), "later"); }, Code::not_found, {"CustomGradient-", "Cos"});
}

TEST_CASE("an inlined call is saved under names that TensorFlow can tell apart") {
  const Model built = rebuilt(tuning_model("custom"), "reversed");
  const ScratchFolder folder;
  save_model(Session(built), folder / "model", {built.signature("reversed")});
  const Model saved = load_model(folder / "model");
  std::set<std::string> names;
  for (Node node : saved.graph().nodes()) {
    for (char& c : node.name) c = static_cast<char>(std::tolower(c));
    CHECK(names.insert(node.name).second);
  }
}

TEST_CASE("a GraphDef that is written keeps the custom gradients") {
  const Model model = tuning_model("custom");
  const SignatureDef& signature = model.signature("captured");
  GraphBuilder g(Model(parse_graph_def(serialize_graph_def(model.graph()))));
  const Value x = g.tensor(signature.inputs[0].tensor);
  const Value dx = gradients(g.tensor(signature.outputs[0].tensor), {x})[0];
  const Value start = assign(g.tensor("w"), {0.5, 0.25});
  const Session session(g.model());
  session.run({}, {}, {start});
  const auto expected = tuning_model("recorded.pb").graph().find("captured/dx")->attributes.get<Tensor>("value");
  CHECK(difference(session.run({{x, recorded_point()}}, {dx})[0], expected, {1e-5, 1e-6}) == "");
}

TEST_CASE("a custom gradient that was not saved fails only a gradient that must pass it") {
  GraphBuilder g(tuning_model("unsaved"));
  const Value y = g.call({{"x", g.constant(recorded_point())}}, {"y"})[0];
  check_error([&] { gradients(y, {g.tensor("w")}); }, Code::not_found,
              {"IdentityN", "CustomGradient-", "experimental_custom_gradients"});
  const Value du = gradients(y, {g.tensor("u")})[0];
  CHECK(difference(Session(g.model()).run({}, {du})[0], recorded_point()) == "");
  check_refused(tuning_model("frozen.pb"), "x", "Identity_1", "CustomGradient-");
}

TEST_CASE("TensorFlow 1's replaced gradients are used, or refused by name") {
  const Model model = tuning_model("v1.pb");
  for (const Model& copy : {model, Model(parse_graph_def(serialize_graph_def(model.graph())))}) {
    for (const std::string name : {"rounded", "other_rule", "stopped", "defun"}) {
      GraphBuilder g(copy);
      const Value x = g.tensor("x");
      check_slopes(g, x, {{name + "/dx", gradients(g.tensor(name + "/y"), {x})[0]}}, model);
    }
    check_refused(copy, "x", "custom/y", "CustomGradient-");
    check_refused(copy, "x", "tripled/y", "Tripled");
  }
}

TEST_CASE("an optimised graph computes the same, and says where it has lost a custom gradient") {
  const auto check_optimized = [](const Model& model, const std::string& x, const std::string& y, const char* name) {
    CAPTURE(y, name);
    const Session session(model);
    const Model optimized(parse_graph_def(serialize_graph_def(session.optimized_graph({{x}, {y}}))));
    const std::string input(detail::TensorName::parse(x).node);
    const std::string output(detail::TensorName::parse(y).node);
    CHECK(difference(Session(optimized).run({{input, recorded_point()}}, {output})[0],
                     session.run({{x, recorded_point()}}, {y})[0]) == "");
    check_refused(optimized, input, output, name);
  };
  const Model saved = tuning_model("custom");
  for (const char* name : {"reversed", "passed_through", "branch", "variables"}) {
    const SignatureDef& signature = saved.signature(name);
    check_optimized(saved, signature.inputs[0].tensor, signature.outputs[0].tensor, "CustomGradient-");
  }
  check_optimized(tuning_model("v1.pb"), "x", "rounded/y", "Identity of Round");
  check_optimized(tuning_model("v1.pb"), "x", "tripled/y", "Tripled");
  check_optimized(tuning_model("v1.pb"), "x", "defun/y", "ProductGradient");
}

}  // namespace runnel::test
