#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"

namespace runnel::test {
namespace {

Function unary_function(std::string name, const std::string& source, std::initializer_list<Node> body) {
  const Arguments x{{"x", DType::int32}};
  return function_of(std::move(name), x, x, {source}, body);
}

/// y = x if "go" is false, and else what the function `risky` makes of it.
Graph choosing(const Function& risky) {
  Graph graph = graph_of({placeholder("go", {}, DType::boolean), placeholder("x", {}, DType::int32),
                          if_node("y", {"go", "x"}, risky.name, "same")});
  graph.add_function(risky);
  graph.add_function(unary_function("same", "x", {}));
  return graph;
}

Outcome choose(const Graph& graph, bool go) {
  return run_graph(graph, {{"go", Tensor::scalar(go)}, {"x", Tensor::scalar(5)}}, {"y"});
}

}  // namespace

TEST_CASE("a loop carries tensors, lists and variables") {
  const Tensor x = Tensor::of<float>({3, 1, 2}, {1, 2, 3, 4, 5, 6});
  for (const bool optimize : {false, true}) {
    const Outcome outcome = run_graph(recurrence(), {{"x", x}}, {"y", "sum"}, {}, {.optimize = optimize});
    CHECK(difference(outcome.results[0], Tensor::of<float>({3, 1, 2}, {1, 2, 5, 5, 10, 11})) == "");
    CHECK(elements<float>(outcome.results[1]) == std::vector<float>{9, 12});
  }
  const Graph graph = recurrence();
  CHECK(ShapeRefiner<FewKernels>(graph, {{"x", {7, 1, 2}}}).shape("y") == PartialShape{7, 1, 2});
}

TEST_CASE(
    "a loop whose shapes hold still allocates nothing in a trip, and stacks its results without copying the list") {
  const auto first_and_later = [](Index trips) {
    const SmallSession session{Model(recurrence())};
    const std::vector<Feed> feeds{{"x", Tensor(DType::float32, {trips, 1, 2})}};
    const auto run = [&] { session.run(feeds, {"y"}); };
    const Allocations first = allocations_in(run);
    return std::pair(first, allocations_in(run));
  };
  const auto [short_first, short_later] = first_and_later(10);
  const auto [long_first, long_later] = first_and_later(10'010);
  CHECK(long_first.calls == short_first.calls);
  CHECK(long_later.calls == short_later.calls);
  // The result, the list's one buffer, and its index.
  CHECK(long_first.bytes - short_first.bytes == 10'000 * (8 + 8 + 16));
}

TEST_CASE("a list is not copied for a reader that the graph puts after its writer") {
  const Arguments state{{"i", DType::int32}, {"list", DType::variant}, {"total", DType::int32}, {"n", DType::int32}};
  Graph graph = graph_of(
      {placeholder("n", {}, DType::int32),
       constant("0", Tensor::scalar(0)),
       constant("scalar", Tensor(DType::int32, {0})),
       {"list", "TensorListReserve", {"scalar", "n"}, {{"element_dtype", DType::int32}}},
       {"loop", "While", {"0", "list", "0", "n"}, {{"cond", FunctionName{"more"}}, {"body", FunctionName{"trip"}}}}});
  graph.add_function(
      function_of("more", state, {{"more", DType::boolean}}, {"less:z:0"}, {{"less", "Less", {"i", "n"}}}));
  graph.add_function(function_of(
      "trip", state, state, {"next:z:0", "set:output_handle:0", "sum:z:0", "n"},
      {constant("0", Tensor::scalar(0)),
       constant("1", Tensor::scalar(1)),
       {"next", "AddV2", {"i", "1:output:0"}},
       {"set", "TensorListSetItem", {"list", "i", "next:z:0"}},
       {"first", "TensorListGetItem", {"list", "0:output:0", "0:output:0"}, {{"element_dtype", DType::int32}}},
       {"sum", "AddV2", {"total", "first:item:0"}}}));
  const SmallSession session{Model(graph)};
  const auto run = [&](int n) { return session.run({{"n", Tensor::scalar(n)}}, {"loop:2"})[0].item<int>(); };
  CHECK(run(1) == 0);
  // A copy would take a second list, with its 16 + 4 bytes for each item.
  CHECK(allocations_in([&] { CHECK(run(10'000) == 9'999); }).bytes < 10'000 * 30);
}

TEST_CASE("a loop's variable that nothing needs is pruned, with its missing ops") {
  const Arguments state{{"i", DType::int32}, {"unused", DType::int32}};
  Graph graph =
      graph_of({placeholder("i", {}, DType::int32),
                placeholder("unfed", {}, DType::int32),
                {"loop", "While", {"i", "unfed"}, {{"cond", FunctionName{"more"}}, {"body", FunctionName{"trip"}}}}});
  graph.add_function(function_of("more", state, state, {"i"}, {}));
  graph.add_function(function_of(
      "trip", state, state, {"less:z:0", "odd:y:0"},
      {constant("1", Tensor::scalar(1)), {"less", "Sub", {"i", "1:output:0"}}, {"odd", "Warp", {"unused"}}}));
  CHECK(run_graph(graph, {{"i", Tensor::scalar(3)}}, {"loop"}).results[0].item<int>() == 0);
  check_error([&] { run_graph(graph, {{"i", Tensor::scalar(3)}}, {"loop:1"}); }, Code::not_found, {"Warp"});
}

TEST_CASE("a frozen Case takes the output of its index, or else its last") {
  const Graph graph = graph_of({placeholder("index", {}, DType::int32),
                                {"fork", "_SwitchN", {"index", "index"}, {{"num_outs", Index{3}}}},
                                {"join", "Merge", {"fork:0", "fork:1", "fork:2"}}});
  for (const auto& [index, taken] : {std::pair(0, 0), {1, 1}, {2, 2}, {7, 2}, {-1, 2}}) {
    CHECK(run_graph(graph, {{"index", Tensor::scalar(index)}}, {"join:1"}).results[0].item<int>() == taken);
  }
}

TEST_CASE("an error in a branch is raised only if the branch is taken") {
  const Graph clash = choosing(unary_function(
      "risky", "bad:output:0", {constant("3", Tensor::of<int>({1}, {3})), {"bad", "Reshape", {"x", "3:output:0"}}}));
  CHECK(choose(clash, false).results[0].item<int>() == 5);
  check_error([&] { choose(clash, true); }, Code::invalid_argument, {"\"y/then/bad\" (Reshape)", "[3]"});

  const Graph unknown = choosing(unary_function("risky", "b:z:0", {{"a", "Warp", {"x"}}, {"b", "Weft", {"a:z:0"}}}));
  CHECK(choose(unknown, false).results[0].item<int>() == 5);
  check_error([&] { choose(unknown, true); }, Code::not_found, {"Warp", "Weft"});
}

TEST_CASE("a constant condition leaves only its branch, inlined") {
  Graph graph = choosing(unary_function("negate", "minus:y:0", {{"minus", "Neg", {"x"}}}));
  graph.add(constant("yes", Tensor::scalar(true)));
  graph.add(if_node("z", {"yes", "x"}, "negate", "same"));
  CHECK(run_graph(graph, {{"x", Tensor::scalar(5)}}, {"z"}).steps == std::vector<std::string>{"z/then/minus"});
}

TEST_CASE("a result of a call that is not needed may lack its ops and its feeds") {
  const Arguments two{{"a", DType::float32}, {"b", DType::float32}};
  Graph graph = graph_of({placeholder("a"), placeholder("b"), {"call", "pair", {"a", "b"}}});
  graph.add_function(
      function_of("pair", two, two, {"minus:y:0", "odd:y:0"}, {{"minus", "Neg", {"a"}}, {"odd", "Warp", {"b"}}}));
  const std::vector<Feed> feeds{{"a", Tensor::scalar(1.0F)}};
  CHECK(run_graph(graph, feeds, {"call"}).results[0].item<float>() == -1);
  check_error([&] { run_graph(graph, feeds, {"call:1"}); }, Code::not_found, {"Warp", "call/odd"});
}

TEST_CASE("a function can recurse, and runaway recursion is refused") {
  Graph graph = graph_of({placeholder("x", {}, DType::int32), {"y", "triangle", {"x"}}, {"never", "forever", {"x"}}});
  graph.add_function(unary_function("same", "x", {}));
  graph.add_function(unary_function("triangle", "if:output:0", {if_node("if", {"x", "x"}, "add_rest", "same")}));
  graph.add_function(unary_function("add_rest", "sum:z:0",
                                    {constant("1", Tensor::scalar(1)),
                                     {"less", "Sub", {"x", "1:output:0"}},
                                     {"rest", "triangle", {"less:z:0"}},
                                     {"sum", "AddV2", {"x", "rest:x:0"}}}));
  graph.add_function(unary_function("forever", "again:x:0", {{"again", "forever", {"x"}}}));
  CHECK(run_graph(graph, {{"x", Tensor::scalar(100)}}, {"y"}).results[0].item<int>() == 5050);
  check_error([&] { run_graph(graph, {{"x", Tensor::scalar(-1)}}, {"y"}); }, Code::resource_exhausted,
              {"recursion", "\"triangle\"", "256"});
  check_error([&] { run_graph(graph, {{"x", Tensor::scalar(1)}}, {"never"}); }, Code::resource_exhausted,
              {"recursion", "\"forever\""});
}

TEST_CASE("malformed calls and loops are refused by name") {
  Graph graph = choosing(unary_function("broken", "nowhere:y:0", {}));
  graph.add({"absent", "PartitionedCall", {"x"}, {{"f", FunctionName{"lost"}}}});
  graph.add({"mistyped", "same", {"go"}});
  graph.add({"enter", "Enter", {"x"}, {{"frame_name", "spin"}}});
  graph.add({"exit", "Exit", {"enter"}});
  graph.add({"stray", "Exit", {"x"}});
  graph.add({"fork", "Switch", {"x", "go"}});
  const auto check_fetch = [&](const std::string& fetch, Code code, std::initializer_list<std::string_view> parts) {
    check_error([&] { run_graph(graph, {{"go", Tensor::scalar(true)}, {"x", Tensor::scalar(5)}}, {fetch}); }, code,
                parts);
  };
  check_fetch("y", Code::invalid_argument, {"\"broken\"", "nowhere:y:0"});
  check_fetch("absent", Code::not_found, {"\"absent\"", "\"lost\""});
  check_fetch("mistyped", Code::invalid_argument, {"\"same\"", "int32", "bool"});
  check_fetch("enter", Code::invalid_argument, {"inside the loop \"spin\""});
  check_fetch("exit", Code::invalid_argument, {"\"spin\"", "LoopCond"});
  check_fetch("stray", Code::invalid_argument, {"\"stray\"", "no loop"});
  check_fetch("fork:0", Code::invalid_argument, {"\"fork:0\"", "not taken"});
}

}  // namespace runnel::test
