#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"

namespace runnel::test {
namespace {

Graph negated_difference() {
  return graph_of({placeholder("a"), placeholder("b"), {"d", "Sub", {"a", "b"}}, {"y", "Neg", {"d"}}});
}

template <class Executor>
Tensor run_with() {
  const GraphExecutor<SingleThreadedCpu, Executor, FewKernels> executor(negated_difference(), {{"a", "b"}, {"y"}}, {},
                                                                        {}, {.optimize = false});
  return executor.run({Tensor::scalar(5.0F), Tensor::scalar(2.0F)})[0];
}

struct StopsEarly {
  static void execute(Execution& execution) { execution.run_step(0); }
};

struct SkipsAStep {
  static void execute(Execution& execution) { execution.run_step(1); }
};

}  // namespace

TEST_CASE("a graph executor takes feeds by position, and outlives its graph") {
  CHECK(run_with<InlineExecutor>().item<float>() == -3);
  const GraphExecutor<SingleThreadedCpu, InlineExecutor, FewKernels> executor(negated_difference(), {{"d"}, {"y"}});
  check_error([&] { executor.run({}); }, Code::invalid_argument, {"1 feeds", "0 were given"});
}

TEST_CASE("an executor that breaks its contract gives an error, not a wrong result") {
  check_error([] { run_with<StopsEarly>(); }, Code::aborted, {"1 of 2 steps"});
  check_error([] { run_with<SkipsAStep>(); }, Code::failed_precondition, {"step 1"});
}

TEST_CASE("a graph runner evaluates any part of a graph") {
  const GraphRunner<SingleThreadedCpu, FewKernels> runner;
  CHECK(runner.run(negated_difference(), {{"d", Tensor::scalar(4.0F)}}, {"y"})[0].item<float>() == -4);
}

}  // namespace runnel::test
