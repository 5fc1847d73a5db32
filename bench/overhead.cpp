// What a run and a node cost when they compute next to nothing.

#include "harness.hpp"

namespace runnel::bench {
namespace {

void one_run(benchmark::State& state) { Chain({4}).then("Neg").time(state, "runs", 1); }
BENCHMARK(one_run);

void one_node(benchmark::State& state) {
  constexpr int length = 1000;
  Chain chain({4});
  for (int i = 0; i < length; ++i) chain.then(i % 2 == 0 ? "Neg" : "Abs");
  chain.time(state, "nodes", length, {.optimize = false});
}
BENCHMARK(one_node);

}  // namespace
}  // namespace runnel::bench
