// What pools, prepared calls and tracing cost.

#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>
#include <vector>

namespace runnel::bench {
namespace {

using Clock = std::chrono::steady_clock;

double microseconds_of(const auto& action) {
  const Clock::time_point start = Clock::now();
  action();
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

double quantile(std::vector<double> values, double share) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

/// The shape of mlp_tiny.
Chain tiny_network() {
  Chain chain({1, 16});
  Index inputs = 16;
  for (const Index outputs : {64, 64, 8}) {
    chain.then("MatMul", {random_floats({inputs, outputs})}).then("BiasAdd", {random_floats({outputs})});
    chain.then(outputs == 8 ? "Softmax" : "Relu");
    inputs = outputs;
  }
  return chain;
}

/// A product of about 20 microseconds on one core with AVX2, by the number of threads.
void short_kernel(benchmark::State& state) {
  ThreadPool pool(static_cast<int>(state.range(0)));
  Chain chain({48, 128});
  chain.then("MatMul", {random_floats({128, 128})});
  Prepared prepared = chain.prepare(Session(chain.model(), ThreadPoolCpu(pool)));
  for ([[maybe_unused]] auto iteration : state) prepared.run();
}
BENCHMARK(short_kernel)->Arg(1)->Arg(2)->UseRealTime();

/// The share of a core that a pool of four uses in the second after its last loop.
void idle_pool(benchmark::State& state) {
  ThreadPool pool(4);
  for ([[maybe_unused]] auto iteration : state) {
    ThreadPoolCpu(pool).parallel_for(4, {1e9}, [](Index /*first*/, Index /*last*/) {});
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::seconds(1));
    state.counters["percent_of_a_core"] = 100.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  }
}
BENCHMARK(idle_pool)->Iterations(1);

/// Two ways to run, turn by turn, so that the machine's noise falls on both.
void compare(benchmark::State& state, const auto& first, const auto& second, double items) {
  constexpr int runs = 20;
  const auto time = [&](const auto& run) {
    return microseconds_of([&] {
      for (int i = 0; i < runs; ++i) run();
    });
  };
  std::vector<double> ratios;
  std::vector<double> differences;
  for ([[maybe_unused]] auto iteration : state) {
    const double a = time(first);
    const double b = time(second);
    ratios.push_back(b / a);
    differences.push_back(b - a);
  }
  state.counters["ratio"] = quantile(ratios, 0.5);
  state.counters["more_ns_each"] = 1000 * quantile(differences, 0.5) / runs / items;
}

void tiny_network_with_a_pool(benchmark::State& state) {
  ThreadPool pool(2);
  const Chain chain = tiny_network();
  Prepared alone = chain.prepare(Session(chain.model()));
  Prepared pooled = chain.prepare(Session(chain.model(), ThreadPoolCpu(pool), ParallelExecutor(pool)));
  compare(state, [&] { alone.run(); }, [&] { pooled.run(); }, 1);
}
BENCHMARK(tiny_network_with_a_pool);

/// For each step, against a run that has no trace: at the level none, and at the level software.
void tracing(benchmark::State& state) {
  constexpr int length = 1000;
  Chain chain({4});
  for (int i = 0; i < length; ++i) chain.then(i % 2 == 0 ? "Neg" : "Abs");
  Prepared prepared = chain.prepare(Session(chain.model(), {.optimize = false}));
  Trace trace(std::size_t{1} << 24U);
  const RunOptions traced{.trace = &trace, .trace_level = static_cast<TraceLevel>(state.range(0))};
  compare(state, [&] { prepared.run(); }, [&] { prepared.run(traced); }, length);
}
BENCHMARK(tracing)->Arg(0)->Arg(1)->Iterations(200);

/// Each iteration prepares the call anew, in a new session.
void prepared_latency(benchmark::State& state) {
  const Chain chain = tiny_network();
  std::vector<double> firsts;
  std::vector<double> later;
  for ([[maybe_unused]] auto iteration : state) {
    Prepared prepared = chain.prepare(Session(chain.model()));
    firsts.push_back(microseconds_of([&] { prepared.run(); }));
    for (int i = 0; i < 1000; ++i) later.push_back(microseconds_of([&] { prepared.run(); }));
  }
  state.counters["first_us"] = quantile(firsts, 0.5);
  state.counters["median_us"] = quantile(later, 0.5);
  state.counters["p999_us"] = quantile(later, 0.999);
}
BENCHMARK(prepared_latency)->Iterations(200);

}  // namespace
}  // namespace runnel::bench
