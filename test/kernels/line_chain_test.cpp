// Convolutions that run line by line with their neighbours, against the same graph run as it is written.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/devices/thread_pool.hpp>
#include <runnel/devices/thread_pool_cpu.hpp>
#include <runnel/runnel.hpp>
#include <runnel/trace/trace.hpp>

#include <algorithm>
#include <limits>

namespace runnel::test {
namespace {

/// Expands "x", filters each channel, and projects to "y".
Model bottleneck(Index channels, Index filter, Index stride, const std::string& padding,
                 const std::string& activation) {
  const Attributes pointwise{{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}};
  const Attributes window{{"strides", Dims{1, stride, stride, 1}}, {"padding", padding}};
  return Model(graph_of({placeholder("x", {unknown_dim, unknown_dim, unknown_dim, 5}),
                         constant("a", random_floats({1, 1, 5, channels}, 2)),
                         constant("b", random_floats({filter, filter, channels, 1}, 3)),
                         constant("c", random_floats({1, 1, channels, 5}, 4)),
                         constant("bias", random_floats({channels}, 5)),
                         {"expand", "Conv2D", {"x", "a"}, pointwise},
                         {"biased", "BiasAdd", {"expand", "bias"}},
                         {"wide", activation, {"biased"}},
                         {"filter", "DepthwiseConv2dNative", {"wide", "b"}, window},
                         {"filtered", activation, {"filter"}},
                         {"y", "Conv2D", {"filtered", "c"}, pointwise},
                         {"sum", "AddV2", {"y", "x"}},
                         {"gate", "Sigmoid", {"sum"}},
                         {"gated", "Mul", {"gate", "x"}}}));
}

void check_chain(const Model& model, const Shape& shape, const std::vector<std::string>& fetches, Index steps) {
  Tensor x = random_floats(shape);
  x.mutable_values<float>()[x.size() / 2] = std::numeric_limits<float>::quiet_NaN();
  const std::vector expected = Session(model, Options{.optimize = false}).run({{"x", x}}, fetches);
  ThreadPool pool(3);
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(shape, fetches, to_string(instructions));
    Trace trace;
    const std::vector got =
        Session(model, SingleThreadedCpu(instructions)).run({{"x", x}}, fetches, {}, {.trace = &trace});
    const std::vector shared = Session(model, ThreadPoolCpu(pool, instructions)).run({{"x", x}}, fetches);
    for (std::size_t i = 0; i < fetches.size(); ++i) {
      CHECK(difference(got[i], expected[i], {1e-5, 1e-4}) == "");
      CHECK(difference(shared[i], got[i]) == "");
    }
    const auto is_step = [](const TraceEvent& event) { return event.label->category == TraceCategory::op; };
    CHECK(std::ranges::count_if(trace.events(), is_step) == steps);
  }
}

}  // namespace

TEST_CASE("a large bottleneck is one step") {
  check_chain(bottleneck(70, 3, 1, "SAME", "Relu"), {3, 37, 41, 5}, {"sum"}, 1);
  check_chain(bottleneck(70, 5, 1, "SAME", "Tanh"), {1, 67, 61, 5}, {"gated"}, 1);
  check_chain(bottleneck(99, 3, 2, "VALID", "Relu"), {2, 80, 75, 5}, {"y"}, 1);
  check_chain(bottleneck(200, 2, 3, "SAME", "Tanh"), {2, 80, 85, 5}, {"y"}, 1);
}

TEST_CASE("a value that is small, or needed elsewhere, ends a chain of lines") {
  const Model model = bottleneck(70, 3, 1, "SAME", "Relu");
  check_chain(model, {1, 20, 20, 5}, {"y"}, 3);
  check_chain(model, {1, 67, 61, 5}, {"wide", "y"}, 2);
  check_chain(model, {1, 67, 61, 5}, {"filtered", "y"}, 2);
  check_chain(bottleneck(70, 3, 2, "SAME", "Relu"), {1, 67, 61, 5}, {"y"}, 2);
}

}  // namespace runnel::test
