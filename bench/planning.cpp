// From a GraphDef's bytes to the first result, for graphs so large that anything but linear growth shows.

#include "harness.hpp"

#include <fstream>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace runnel::bench {
namespace {

/// Adds nodes to a graph that starts at "x".
class Builder {
 public:
  Builder() { graph_.add({"x", "Placeholder", {}, {{"dtype", DType::float32}, {"shape", PartialShape{-1, 4}}}}); }

  Index size() const { return std::ssize(graph_.nodes()); }

  std::string add(std::string op, std::vector<std::string> inputs, Attributes attributes = {{"T", DType::float32}}) {
    std::string name = "model/layer_" + std::to_string(size()) + "/" + op;
    graph_.add({name, std::move(op), std::move(inputs), std::move(attributes)});
    return name;
  }

  /// No two are equal, so that no steps are merged.
  std::string constant(const Shape& shape) {
    Tensor value(DType::float32, shape);
    std::ranges::fill(value.mutable_values<float>(), 1 / static_cast<float>(size()));
    return add("Const", {}, {{"dtype", DType::float32}, {"value", value}});
  }

  /// One of three kinds of layer, in turn.
  std::string layer(const std::string& input) {
    switch (layers_++ % 3) {
      case 0: return add("Tanh", {add("MatMul", {input, constant({4, 4})})});
      case 1: return add("AddV2", {input, add("Mul", {input, constant({4})})});
      default: return add("Softmax", {add("Sub", {input, constant({})})});
    }
  }

  std::string finish(const std::string& result) {
    graph_.add({"y", "Identity", {result}});
    return serialize_graph_def(graph_);
  }

 private:
  Graph graph_;
  int layers_ = 0;
};

std::string deep(Index nodes) {
  Builder builder;
  std::string last = "x";
  while (builder.size() < nodes) last = builder.layer(last);
  return builder.finish(last);
}

std::string wide(Index nodes) {
  Builder builder;
  std::vector<std::string> branches;
  while (builder.size() < nodes) branches.push_back(builder.layer("x"));
  return builder.finish(builder.add("AddN", branches));
}

/// A figure of /proc/self/status, or 0 where there is none.
double status_bytes(std::string_view name) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name)) return 1024 * std::stod(line.substr(name.size() + 1));
  }
  return 0;
}

/// Returns the resident memory, from which the peak then starts anew.
double forget_peak_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  std::ofstream("/proc/self/clear_refs") << 5;
  return status_bytes("VmRSS");
}

void first_result(benchmark::State& state, std::string (*make_graph)(Index)) {
  const Index nodes = state.range(0);
  const Options options{.optimize = state.range(1) != 0};
  const std::string bytes = make_graph(nodes);
  const std::vector<Feed> feeds{{"x", random_floats({2, 4})}};
  ThreadPool pool(2);
  const auto run = [&](const auto& executor) {
    const Session session(load_model_from_memory(bytes), SingleThreadedCpu(), executor, options);
    benchmark::DoNotOptimize(session.run(feeds, {"y"}));
  };
  const double memory_before = forget_peak_memory();
  for ([[maybe_unused]] auto iteration : state)
    state.range(2) != 0 ? run(ParallelExecutor(pool)) : run(InlineExecutor());
  const auto count = static_cast<double>(nodes);
  state.counters["time_per_node"] = {count,
                                     benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
  state.counters["peak_bytes_per_node"] = (status_bytes("VmHWM") - memory_before) / count;
}

void large_graphs(benchmark::internal::Benchmark* cases) {
  cases->ArgNames({"nodes", "optimize", "parallel"})->ArgsProduct({{10'000, 100'000}, {0, 1}, {0, 1}});
  cases->Unit(benchmark::kMillisecond);
}
BENCHMARK_CAPTURE(first_result, deep, deep)->Apply(large_graphs);
BENCHMARK_CAPTURE(first_result, wide, wide)->Apply(large_graphs);

}  // namespace
}  // namespace runnel::bench
