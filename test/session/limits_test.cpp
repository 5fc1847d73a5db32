#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"
#include "support/scratch_folder.hpp"

#include <string>

namespace runnel::test {
namespace {

constexpr Limits small_limits{.tensor_bytes = 1U << 20U, .total_bytes = 4U << 20U};

/// It is refused by the limit of that name, having taken little memory.
void check_refused(std::string_view limit, FunctionRef<void()> action) {
  const std::string name = detail::format("`{}`", limit);
  CHECK(allocations_in([&] { check_error(action, Code::resource_exhausted, {name}); }).peak < 12 << 20);
}

std::string text_constant(std::string_view tensor) {
  return detail::format("node {{ name: 'y' op: 'Const' attr {{ key: 'value' value {{ tensor {{ {} }} }} }} }}", tensor);
}

/// "y" is "value" repeated to the shape that is fed as "dims".
Graph filling(const Tensor& value) {
  return graph_of({placeholder("dims", PartialShape::unknown(), DType::int64),
                   constant("value", value),
                   {"y", "Fill", {"dims", "value"}}});
}

std::vector<Feed> dims_feed(const Dims& dims) { return {{"dims", Tensor::of<Index>({std::ssize(dims)}, dims)}}; }

}  // namespace

TEST_CASE("a small file that declares a huge constant loads, and fails the run that needs it") {
  const auto run = [](std::string_view tensor) {
    SmallSession(load_model_from_memory(text_constant(tensor))).run({}, {"y"});
  };
  check_refused("tensor_bytes",
                [&] { run("dtype: DT_FLOAT tensor_shape { dim { size: 274877906944 } } float_val: 1"); });
  check_refused("tensor_bytes", [&] { run("dtype: DT_DOUBLE tensor_shape { dim { size: 4611686018427387904 } }"); });
  check_refused("repeated_bytes",
                [&] { run("dtype: DT_FLOAT tensor_shape { dim { size: 1073741824 } } float_val: 1"); });
  check_refused("repeated_bytes", [&] {
    run("dtype: DT_STRING tensor_shape { dim { size: 3000000 } } string_val: '" + std::string(1000, 'a') + "'");
  });
  check_error([&] { run("dtype: DT_INT8 tensor_shape { dim { size: 4294967296 } dim { size: 4294967296 } }"); },
              Code::invalid_argument, {"too many elements"});
}

TEST_CASE("the limits on loading can be lowered") {
  const std::string ones =
      text_constant("dtype: DT_FLOAT tensor_shape { dim { size: 2 } dim { size: 500 } } float_val: 1");
  const auto run = [&](const Limits& limits) {
    SmallSession(load_model_from_memory(ones, {.limits = limits})).run({}, {"y"});
  };
  run({.tensor_bytes = 4000, .repeated_bytes = 3996, .rank = 2, .nodes = 1});
  check_refused("tensor_bytes", [&] { run({.tensor_bytes = 3999}); });
  check_refused("total_bytes", [&] { run({.total_bytes = 3999}); });
  check_refused("repeated_bytes", [&] { run({.repeated_bytes = 3995}); });
  check_refused("rank", [&] { run({.rank = 1}); });
  check_refused("nodes", [&] { run({.nodes = 0}); });
  check_refused("total_bytes", [] { load_model(fixture("dense.pb"), {.limits = {.total_bytes = 10}}); });
  check_refused("tensor_bytes", [] { load_model(fixture("tf2"), {.limits = {.tensor_bytes = 4}}); });
  check_error([&] { run({.rank = 255}); }, Code::invalid_argument, {"254"});
}

TEST_CASE("a run's tensors keep to the limits of the model, or else of the session") {
  const Model model(filling(Tensor::scalar(1.0F)), small_limits);
  const SmallSession session(model);
  CHECK(session.run(dims_feed({1 << 18}), {"y"})[0].size() == 1 << 18);
  check_refused("tensor_bytes", [&] { session.run(dims_feed({(1 << 18) + 1}), {"y"}); });
  check_refused("total_bytes", [&] { session.run(dims_feed({1 << 18}), std::vector<std::string>(100, "y")); });
  CHECK(SmallSession(model, {.limits = Limits()}).run(dims_feed({1 << 20}), {"y"})[0].size() == 1 << 20);
  check_refused("rank", [&] { SmallSession(model, {.limits = Limits{.rank = 2}}).run(dims_feed({1, 1, 1}), {"y"}); });
}

TEST_CASE("text counts, also before it is repeated") {
  const SmallSession session(Model(filling(Tensor::scalar(std::string(10'000, 'a'))), small_limits));
  CHECK(session.run(dims_feed({100}), {"y"})[0].size() == 100);
  check_refused("tensor_bytes", [&] { session.run(dims_feed({200}), {"y"}); });
  check_refused("total_bytes", [&] { session.run(dims_feed({30'000}), {"y"}); });
}

TEST_CASE("many tensors together keep to the total, whether they are folded, planned or made late") {
  const bool is_fed = GENERATE(false, true);
  const bool optimize = GENERATE(false, true);
  const Tensor dims = Tensor::of<Index>({1}, {200'000});
  Graph graph =
      graph_of({is_fed ? placeholder("dims", {1}, DType::int64) : constant("dims", dims), placeholder("x", {})});
  // All are alive when the last has been made.
  for (int i = 0; i < 50; ++i) {
    graph.add(constant(detail::format("value{}", i), Tensor::scalar(static_cast<float>(i))));
    graph.add({detail::format("fill{}", i), "Fill", {"dims", detail::format("value{}", i)}});
  }
  for (int i = 0; i < 100; ++i) {
    graph.add({detail::format("sum{}", i),
               "AddV2",
               {i == 0 ? "x" : detail::format("sum{}", i - 1), detail::format("fill{}", i % 50)}});
  }
  const SmallSession session(Model(graph, small_limits), {.optimize = optimize});
  std::vector<Feed> feeds{{"x", Tensor::scalar(1.0F)}};
  if (is_fed) feeds.push_back({"dims", dims});
  check_refused("total_bytes", [&] { session.run(feeds, {"sum99"}); });
  // The failed run has given everything back.
  for (int run = 0; run < 20; ++run) CHECK(session.run(feeds, {"sum0"})[0].values<float>()[7] == 1);
}

TEST_CASE("lists and variables count for as long as they last") {
  Graph graph = filling(Tensor::scalar(1.0F));
  graph.add(constant("any", Tensor::scalar(-1)));
  graph.add(constant("many", Tensor::scalar(1 << 25)));
  graph.add({"list", "TensorListReserve", {"any", "many"}, {{"element_dtype", DType::float32}}});
  for (int i = 0; i < 4; ++i) {
    const std::string name = std::to_string(i);
    graph.add({name, "VarHandleOp", {}, {{"dtype", DType::float32}}});
    graph.add({"set" + name, "AssignVariableOp", {name, "y"}});
    graph.add({"drop" + name, "DestroyResourceOp", {name}});
  }
  const SmallSession session(Model(graph, small_limits));
  check_refused("total_bytes", [&] { session.run({}, {}, {"list"}); });
  const auto set = [&](const char* node) { session.run(dims_feed({250'000}), {}, {node}); };
  for (const char* node : {"set0", "set1", "set2", "set0"}) set(node);
  check_refused("total_bytes", [&] { set("set3"); });
  session.run({}, {}, {"drop0"});
  set("set3");
}

TEST_CASE("nesting and inlining keep to their limits") {
  const auto count = [](const Limits& limits) {
    SmallSession(Model(counting(), limits)).run({{"limit", Tensor::scalar(3)}, {"step", Tensor::scalar(1)}}, {"count"});
  };
  count({.nested_calls = 1, .nested_loops = 1});
  check_refused("nested_loops", [&] { count({.nested_loops = 0}); });
  check_refused("nested_calls", [&] { count({.nested_calls = 0}); });

  // Each function calls the next one twice. The last holds a long text.
  const auto doubling = [](int depth, std::size_t text) {
    const Arguments x{{"x", DType::float32}};
    Graph graph = graph_of({placeholder("x"), {"y", "f0", {"x"}}});
    for (int i = 0; i < depth; ++i) {
      const std::string next = detail::format("f{}", i + 1);
      graph.add_function(
          function_of(detail::format("f{}", i), x, x, {"b:x:0"}, {{"a", next, {"x"}}, {"b", next, {"a:x:0"}}}));
    }
    graph.add_function(function_of(detail::format("f{}", depth), x, x, {"n:y:0"},
                                   {{"n", "Neg", {"x"}, {{"note", std::string(text, 'a')}}}}));
    return SmallSession(Model(graph, {.nodes = 2000})).run(Tensor::scalar(1.0F)).item<float>();
  };
  CHECK(doubling(8, 0) == 1);
  check_refused("nodes", [&] { doubling(60, 0); });
  check_refused("nodes", [&] { doubling(8, 100'000); });
}

}  // namespace runnel::test
