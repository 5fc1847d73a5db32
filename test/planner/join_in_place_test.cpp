// Concatenations whose parts are written where they belong.

#include "../../detail/schedule/schedule.hpp"
#include "passes.hpp"
#include "support/chopping_cpu.hpp"

#include <algorithm>
#include <cmath>

namespace runnel::test {
namespace {

/// How many values of the graph's schedule lie inside a concatenation.
Index parts_in_place(const Graph& graph, const Tensor& x) {
  using namespace detail;
  Program program = typed_program(graph);
  WeightCache cache(std::make_shared<SharedWeights>(), std::make_shared<KernelStates>(MemoryBudget()));
  const BindEnvironment environment{.cache = &cache, .optimizes = true, .passes = &program.passes};
  run_passes(program, PassStage::simplify, PassStage::order, {&program.passes, environment});
  const Schedule schedule = make_schedule(program, std::array{feed_fact(program, 0, x)}, environment, false, nullptr);
  return std::ranges::count_if(schedule.buffers, [](const BufferAssignment& buffer) { return buffer.whole != none; });
}

void check_joined(const Graph& graph, const Tensor& x, Index in_place) {
  CHECK(parts_in_place(graph, x) == in_place);
  const Model model(graph);
  const std::vector<Feed> feeds{{"x", x}};
  const Tensor expected = Session(model, Options{.optimize = false}).run(feeds, {"y"})[0];
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(to_string(instructions));
    CHECK(difference(Session(model, ChoppingCpu{instructions}).run(feeds, {"y"})[0], expected, {1e-4, 1e-4}) == "");
  }
  ThreadPool pool(3);
  const Tensor alone = Session(model).run(feeds, {"y"})[0];
  CHECK(difference(Session(model, ThreadPoolCpu(pool), ParallelExecutor(pool)).run(feeds, {"y"})[0], alone) == "");
}

Node same_convolution(std::string name, std::string image, std::string filter) {
  return {
      std::move(name), "Conv2D", {std::move(image), std::move(filter)}, {{"strides", Dims(4, 1)}, {"padding", "SAME"}}};
}

}  // namespace

TEST_CASE("convolutions write their channels into a concatenation") {
  const Graph graph = graph_of({placeholder("x", {unknown_dim, unknown_dim, unknown_dim, 32}),
                                constant("narrow", random_floats({1, 1, 32, 5}, 2)),
                                constant("wide", random_floats({3, 3, 32, 32}, 3)),
                                constant("grouped", random_floats({1, 3, 16, 18}, 4)),
                                constant("bias", random_floats({5}, 5)),
                                integers("axis", {}, {-1}),
                                same_convolution("a", "x", "narrow"),
                                {"biased", "BiasAdd", {"a", "bias"}},
                                // Winograd's method, with a swish.
                                same_convolution("b", "x", "wide"),
                                {"gate", "Sigmoid", {"b"}},
                                {"swish", "Mul", {"b", "gate"}},
                                same_convolution("c", "x", "grouped"),
                                {"bent", "Tanh", {"c"}},
                                // A convolution with a prologue.
                                {"clamped", "Relu6", {"x"}},
                                same_convolution("d", "clamped", "narrow"),
                                // A residual is read at the result's positions, so this part is copied, as the feed is.
                                same_convolution("e", "clamped_again", "wide"),
                                {"clamped_again", "Relu", {"x"}},
                                {"residual", "AddV2", {"e", "x"}},
                                {"joined", "ConcatV2", {"biased", "swish", "x", "bent", "residual", "d", "axis"}},
                                {"y", "Neg", {"joined"}}});
  for (const Shape& shape : {Shape{2, 18, 21, 32}, Shape{1, 7, 9, 32}}) {
    CAPTURE(shape);
    Tensor x = random_floats(shape);
    x.mutable_values<float>()[x.size() / 2] = std::nanf("");  // which Winograd's method leaves to the direct form
    check_joined(graph, x, 4);
  }
}

TEST_CASE("any step writes a contiguous part of a concatenation, also of one within another") {
  const Graph graph = graph_of({placeholder("x", {unknown_dim, 41, 67}),
                                integers("axis", {}, {1}),
                                {"shared", "Cumsum", {"x", "axis"}},
                                {"a", "Cumprod", {"x", "axis"}},
                                {"b", "Sin", {"shared"}},
                                {"inner", "ConcatV2", {"a", "b", "axis"}},
                                {"c", "Cumsum", {"shared", "axis"}},
                                {"outer", "ConcatV2", {"c", "shared", "inner", "axis"}},
                                {"y", "Cos", {"outer"}}});
  check_joined(graph, random_floats({1, 41, 67}), 4);
  check_joined(graph, random_floats({2, 41, 67}), 0);
}

}  // namespace runnel::test
