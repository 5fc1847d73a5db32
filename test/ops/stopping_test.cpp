#include "../../detail/ir/lowering.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/long_ops.hpp"

#include <runnel/executors/graph_runner.hpp>

#include <stop_token>

namespace runnel::test {
namespace {

using namespace std::chrono_literals;

/// Stops at its third check, which shows that a kernel keeps checking as it goes.
struct ThirdCheckStops {
  mutable int checks = 0;

  void check() const {
    if (++checks == 3) fail(Code::cancelled, "stopped");
  }
};

/// Asks for a stop once a kernel has begun a long loop.
struct StoppingCpu {
  static constexpr bool only_waits = true;

  std::stop_source* source;

  void parallel_for(Index count, Cost /*cost*/, RangeBody body) const {
    source->request_stop();
    body(0, count);
  }
};

}  // namespace

TEST_CASE("Every kind of long loop in a kernel can be stopped") {
  detail::KernelTable kernels;
  detail::add_structural_ops(kernels);
  StandardKernels::add_to<Cpu>(kernels);
  for (const LongOp& op : long_ops(1024)) {
    CAPTURE(op.label());
    const std::vector<Tensor> inputs = op.inputs();
    const Graph graph = graph_of_long_op(op, inputs);
    detail::KernelStates states{detail::MemoryBudget()};
    const detail::Program program = detail::lower(graph, {graph.find("tested")->inputs, {"tested"}}, kernels, states);
    REQUIRE(program.steps.size() == 1);
    REQUIRE(program.steps[0].is<detail::Step::Compute>());
    std::vector<detail::Fact> facts;
    facts.reserve(inputs.size());
    for (const Tensor& input : inputs) facts.push_back(detail::Fact::of(input));
    const ThirdCheckStops source;
    const auto run = [&] {
      detail::run_operation(*program.steps[0].operation, facts,
                            {.device = detail::CpuRef::calling_thread(), .stop = StopCheck::of(source)},
                            {.instructions = SingleThreadedCpu().instruction_set(), .optimizes = true},
                            detail::max_buffer_bytes);
    };
    check_error(run, Code::cancelled, {"stopped"});
  }
}

TEST_CASE("A run is stopped inside an op, and the session works afterwards") {
  std::stop_source stop;
  const Session session(Model(graph_of({placeholder("x"), {"y", "MatMul", {"x", "x"}}})), StoppingCpu{&stop});
  const std::vector<Feed> feeds{{"x", random_floats({512, 512})}};
  check_error([&] { session.run(feeds, {"y"}, {}, {.stop_token = stop.get_token()}); }, Code::cancelled,
              {"\"y\" (MatMul)", "asked to stop"});
  CHECK(difference(session.run(feeds, {"y"})[0],
                   Session(Model(graph_of({placeholder("x"), {"y", "MatMul", {"x", "x"}}}))).run(feeds, {"y"})[0]) ==
        "");
}

TEST_CASE("An op that has begun to write a variable finishes") {
  constexpr Index size = 1 << 20;
  std::stop_source stop;
  const Attributes floats{{"dtype", DType::float32}};
  const Session session(
      Model(graph_of({{"w", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{size}}}},
                      placeholder("x"),
                      constant("rate", Tensor::scalar(1.0F)),
                      {"set", "AssignVariableOp", {"w", "x"}},
                      {"step", "ResourceApplyGradientDescent", {"w", "rate", "x"}},
                      {"read", "ReadVariableOp", {"w"}, floats}})),
      StoppingCpu{&stop});
  const std::vector<Feed> feeds{{"x", random_floats({size})}};
  session.run(feeds, {}, {"set"});
  REQUIRE(!stop.stop_requested());
  session.run(feeds, {}, {"step"}, {.stop_token = stop.get_token()});
  CHECK(stop.stop_requested());
  CHECK(difference(session.run({}, {"read"})[0], Tensor(DType::float32, {size})) == "");
}

TEST_CASE("A timeout ends the folding of a constant that would take hours") {
  const Attributes whole_image{
      {"ksize", Dims{1, 1500, 1500, 1}}, {"strides", Dims{1, 1, 1, 1}}, {"padding", std::string("SAME")}};
  const Model model(graph_of({constant("dims", int32s({1, 1500, 1500, 1})),
                              constant("one", Tensor::scalar(1.0F)),
                              {"image", "Fill", {"dims", "one"}},
                              {"y", "AvgPool", {"image"}, whole_image}}));
  const Session session(model, Options{.timeout = 20ms});
  check_error([&] { session.run({}, {"y"}); }, Code::deadline_exceeded, {"20 ms"});
}

TEST_CASE("What the body of a parallel loop throws does not pass through the device") {
  struct NoexceptCpu {
    static void parallel_for(Index count, Cost /*cost*/, RangeBody body) noexcept { body(0, count); }
  };
  const NoexceptCpu device;
  const detail::RunContext context{detail::CpuRef::to(device)};
  const auto loop = [&] {
    Call(nullptr, 0, nullptr, context).parallel_for(10, {1e9}, [](Index first, Index /*last*/) {
      require(first < 5, "bad item");
    });
  };
  check_error(loop, Code::invalid_argument, {"bad item"});
}

}  // namespace runnel::test
