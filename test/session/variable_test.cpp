#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"

#include <algorithm>
#include <thread>

namespace runnel::test {
namespace {

/// y = relu(x * w), with nodes that write w.
Model layer_with_variable() {
  const Attributes floats{{"dtype", DType::float32}};
  return Model(graph_of({placeholder("x", {1, 1}),
                         placeholder("value"),
                         {"w", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{1, 1}}}},
                         {"read", "ReadVariableOp", {"w"}, floats},
                         {"product", "MatMul", {"x", "read"}},
                         {"y", "Relu", {"product"}},
                         {"set", "AssignVariableOp", {"w", "value"}},
                         {"add", "AssignAddVariableOp", {"w", "value"}, floats},
                         {"after", "ReadVariableOp", {"w", "^add"}, floats},
                         {"destroy", "DestroyResourceOp", {"w"}}}));
}

Tensor cell(float value) { return Tensor::of<float>({1, 1}, {value}); }

constexpr Index wide = 16384;

/// A variable that is worth lending. "late" reads its old value after "step" has changed it.
Model large_variable() {
  const Attributes floats{{"dtype", DType::float32}};
  return Model(graph_of({constant("ones", Tensor::of<float>({1, wide}, std::vector<float>(wide, 1))),
                         {"w", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{1, wide}}}},
                         {"set", "AssignVariableOp", {"w", "ones"}},
                         {"read", "ReadVariableOp", {"w"}, floats},
                         {"early", "Neg", {"read"}},
                         {"step", "AssignAddVariableOp", {"w", "ones", "^early"}, floats},
                         {"late", "Neg", {"read", "^step"}},
                         {"sum", "MatMul", {"read", "ones"}, {{"transpose_b", true}}},
                         {"mean", "Mul", {"sum", "share"}},
                         {"drift", "Sub", {"read", "mean"}},
                         constant("share", Tensor::scalar(1.0F / wide))}));
}

bool holds_only(const Tensor& tensor, float value) {
  return std::ranges::count(tensor.values<float>(), value) == tensor.size();
}

struct CountsSteps {
  std::size_t* count;
  void execute(Execution& execution) const {
    *count = execution.step_count();
    InlineExecutor::execute(execution);
  }
};

}  // namespace

TEST_CASE("a variable is a constant until it is written, and every write takes effect") {
  std::size_t steps = 0;
  const Session<SingleThreadedCpu, CountsSteps, FewKernels> session(layer_with_variable(), {}, {&steps});
  std::vector<std::size_t> counts;
  for (int round = 1; round <= 5; ++round) {
    session.run({{"value", cell(1)}}, {}, {round == 1 ? "set" : "add"});
    CHECK(session.run({{"x", cell(10)}}, {"y"})[0].item<float>() == static_cast<float>(10 * round));
    counts.push_back(steps);
  }
  CHECK(counts == std::vector<std::size_t>{1, 1, 1, 2, 2});
}

TEST_CASE("a read is a snapshot, and sessions do not share variables") {
  const Model model = layer_with_variable();
  const SmallSession session(model);
  session.run({{"value", cell(1)}}, {}, {"set"});
  const std::vector<Tensor> results = session.run({{"value", cell(2)}}, {"read", "after"});
  CHECK(results[0].item<float>() == 1);
  CHECK(results[1].item<float>() == 3);
  check_error([&] { SmallSession(model).run({}, {"read"}); }, Code::failed_precondition, {"\"w\"", "not initialised"});
  CHECK(session.run({}, {"read"})[0].item<float>() == 3);
  session.run({}, {}, {"destroy"});
  check_error([&] { session.run({}, {"read"}); }, Code::failed_precondition, {"not initialised"});
}

TEST_CASE("variables with TensorFlow's name for anonymous ones are not one variable") {
  const Attributes floats{{"dtype", DType::float32}};
  Attributes anonymous = floats;
  anonymous.set("shared_name", std::string("cd2c89b7-88b7-44c8-ad83-06c2a9158347"));
  Graph graph;
  for (const std::string name : {"1", "2"}) {
    graph.add({"v" + name, "VarHandleOp", {}, anonymous});
    graph.add(constant("c" + name, Tensor::scalar(std::stof(name))));
    graph.add({"set" + name, "AssignVariableOp", {"v" + name, "c" + name}, floats});
    graph.add({"read" + name, "ReadVariableOp", {"v" + name, "^set1", "^set2"}, floats});
  }
  const std::vector<Tensor> results = run_graph(graph, {}, {"read1", "read2"}).results;
  CHECK(results[0].item<float>() == 1);
  CHECK(results[1].item<float>() == 2);
}

TEST_CASE("an anonymous variable is a new one in each run") {
  const Attributes floats{{"dtype", DType::float32}};
  Attributes anonymous = floats;
  anonymous.set("shared_name", std::string("cd2c89b7-88b7-44c8-ad83-06c2a9158347"));
  const SmallSession session(Model(graph_of({placeholder("x", {}),
                                             {"v", "VarHandleOp", {}, anonymous},
                                             {"was_set", "VarIsInitializedOp", {"v"}},
                                             {"set", "AssignVariableOp", {"v", "x", "^was_set"}, floats},
                                             {"add", "AssignAddVariableOp", {"v", "x", "^set"}, floats},
                                             {"read", "ReadVariableOp", {"v", "^add"}, floats}})));
  for (const float x : {1.F, 5.F}) {
    const std::vector<Tensor> results = session.run({{"x", Tensor::scalar(x)}}, {"was_set", "read"});
    CHECK(!results[0].item<bool>());
    CHECK(results[1].item<float>() == 2 * x);
  }
}

TEST_CASE("misusing a variable leaves it as it was") {
  const SmallSession session(layer_with_variable());
  session.run({{"value", cell(1)}}, {}, {"set"});
  for (const char* write : {"set", "add"}) {
    check_error([&] { session.run({{"value", random_floats({2})}}, {}, {write}); }, Code::invalid_argument,
                {"[1, 1]", "[2]"});
  }
  check_error([&] { session.run({}, {"w"}); }, Code::unimplemented, {"\"w\"", "handle"});
  CHECK(session.run({}, {"read"})[0].item<float>() == 1);
}

TEST_CASE("threads that update one variable lose no update") {
  const SmallSession session(layer_with_variable());
  session.run({{"value", cell(0)}}, {}, {"set"});
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 200; ++i) {
        session.run({{"value", cell(1)}}, {}, {"add"});
        session.run({{"x", cell(1)}}, {"y"});
      }
    });
  }
  threads.clear();
  CHECK(session.run({{"x", cell(1)}}, {"y"})[0].item<float>() == 800);
}

TEST_CASE("a read of a large variable is a snapshot too, and a step that follows it allocates nothing") {
  const SmallSession session(large_variable());
  check_error([&] { session.run({}, {"early"}, {"step"}); }, Code::failed_precondition, {"not initialised"});
  session.run({}, {}, {"set"});
  CHECK(holds_only(session.run({}, {"late"})[0], -1));
  CHECK(holds_only(session.run({}, {"read"}, {"step"})[0], 2));

  const PreparedCall step = session.prepare({{}, {"early"}, {"step"}});
  Tensor early(DType::float32, {1, wide});
  CHECK(allocations_in([&] {
          for (int i = 0; i < 3; ++i) step.run({}, {early});
        }).calls == 0);
  CHECK(holds_only(early, -5));
}

TEST_CASE("a write leaves alone the value that another thread is reading") {
  const SmallSession session(large_variable());
  session.run({}, {}, {"set"});
  session.prepare({{}, {}, {"step"}});
  const std::jthread writer([&](const std::stop_token& token) {
    for (int i = 0; i < 1000 && !token.stop_requested(); ++i) session.run({}, {}, {"step"});
  });
  bool is_whole = true;
  for (int i = 0; i < 200; ++i) is_whole = is_whole && holds_only(session.run({}, {"drift"})[0], 0);
  CHECK(is_whole);
}

}  // namespace runnel::test
