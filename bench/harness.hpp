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

  /// Times `Session::run`, and reports how many of `items` it does in a second.
  void time(benchmark::State& state, const std::string& unit, Index items) const {
    const Session session{Model(graph_)};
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
