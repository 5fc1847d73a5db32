#pragma once

#include <runnel/runnel.hpp>

#include <benchmark/benchmark.h>

#include <random>
#include <string>
#include <utility>

namespace runnel::bench {

inline Tensor random_floats(const Shape& shape) {
  std::mt19937 bits(shape.size());
  std::uniform_real_distribution<float> uniform(-1, 1);
  Tensor tensor = Tensor::uninitialized(DType::float32, shape);
  for (float& value : tensor.mutable_values<float>()) value = uniform(bits);
  return tensor;
}

/// A prepared call with its buffers.
struct Prepared {
  PreparedCall call;
  Tensor input;
  Tensor output{input.dtype(), call.output_shape(0)};

  void run(const RunOptions& options = {}) { call.run({input}, {output}, options); }
};

/// A chain of nodes that starts at a float32 input.
class Chain {
 public:
  explicit Chain(const Shape& input) : input_(random_floats(input)) {
    graph_.add({last_, "Placeholder", {}, {{"dtype", DType::float32}}});
  }

  /// Appends a node whose inputs are the end of the chain, then the constants.
  Chain& then(std::string op, const std::vector<Tensor>& constants = {}, Attributes attributes = {}) {
    std::vector<std::string> inputs{last_};
    for (const Tensor& value : constants) inputs.push_back(add("Const", {}, {{"value", value}}));
    last_ = add(std::move(op), std::move(inputs), std::move(attributes));
    return *this;
  }

  Model model() const { return Model(graph_); }

  Prepared prepare(const AnySession& session) const {
    const Dims& dims = input_.shape().dims();
    return {session.prepare({{{"x", {dims.begin(), dims.end()}}}, {last_}}), input_};
  }

  /// Times `Session::run`, and reports how many of `items` it does in a second.
  void time(benchmark::State& state, const std::string& unit, Index items, const Options& options = {}) const {
    const Session session(model(), options);
    const std::vector<Feed> feeds{{"x", input_}};
    const std::vector<std::string> fetches{last_};
    session.run(feeds, fetches);
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(session.run(feeds, fetches));
    state.counters[unit] = {static_cast<double>(items), benchmark::Counter::kIsIterationInvariantRate};
  }

 private:
  std::string add(std::string op, std::vector<std::string> inputs, Attributes attributes) {
    std::string name = std::to_string(graph_.nodes().size());
    graph_.add({name, std::move(op), std::move(inputs), std::move(attributes)});
    return name;
  }

  Graph graph_;
  Tensor input_;
  std::string last_ = "x";
};

}  // namespace runnel::bench
