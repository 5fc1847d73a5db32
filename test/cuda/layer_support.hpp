#pragma once

// What the tests of products, convolutions and pooling share.

#include "support.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace runnel::test::layers {

inline constexpr std::array float_types = {DType::float32, DType::float16, DType::bfloat16};
inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();

/// From -3 to 3, so that sums of their products are exact in any order.
inline Tensor small_integers(const Shape& shape, unsigned seed, DType dtype = DType::float32) {
  const Tensor random = random_floats(shape, seed);
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  return dispatch < dtypes::floats | DTypeSet{DType::int32},
         Tensor > (dtype, [&]<class T>() {
           std::ranges::transform(random.values<float>(), tensor.mutable_values<T>().begin(),
                                  [](float value) { return static_cast<T>(std::round(3 * value)); });
           return tensor;
         });
}

/// A node "y" of the fed "x" and, if there is one, of "w".
struct Layer {
  std::string op;
  Attributes attributes;
  Tensor x;
  Tensor w{};
  bool has_constant_weights = false;

  Graph graph() const {
    Graph graph = graph_of({placeholder("x", x.shape().dims(), x.dtype())});
    if (w) graph.add(has_constant_weights ? constant("w", w) : placeholder("w", w.shape().dims(), w.dtype()));
    graph.add({"y", op, w ? std::vector<std::string>{"x", "w"} : std::vector<std::string>{"x"}, attributes});
    return graph;
  }

  std::vector<Feed> feeds() const {
    std::vector<Feed> feeds{{"x", x}};
    if (w && !has_constant_weights) feeds.push_back({"w", w});
    return feeds;
  }

  /// With its weights fed, and with them constant.
  void check(const cuda::Gpu& gpu, Tolerance tolerance = {}) const {
    CAPTURE(op, to_string(x.dtype()), x.shape());
    Layer layer = *this;
    for (const bool is_constant : {false, true}) {
      CAPTURE(is_constant);
      layer.has_constant_weights = is_constant;
      if (w || !is_constant) check_on_gpu(gpu, layer.graph(), layer.feeds(), {"y"}, tolerance);
    }
  }

  Tensor on_cpu() const { return Session(Model(graph())).run(feeds(), {"y"})[0]; }
  Tensor on(const cuda::Gpu& gpu, const RunOptions& how = {}) const {
    return Session(Model(graph()), Devices(gpu)).run(feeds(), {"y"}, {}, how)[0];
  }

  void check_falls_back(const cuda::Gpu& gpu) const {
    CAPTURE(op, to_string(x.dtype()), x.shape());
    RunMetadata metadata;
    CHECK(difference(on(gpu, {.metadata = &metadata, .output_placement = true}), on_cpu()) == "");
    const std::vector<std::string> steps = computed_on_host(graph(), metadata.placement);
    REQUIRE(steps.size() == 1);
    CHECK_THAT(steps[0], has_text("does not take"));
  }

  /// Follows it with each part of an epilogue alone, and with several, and checks that all become one step.
  void check_epilogues(const cuda::Gpu& gpu) const {
    const Shape shape = on_cpu().shape();
    const Tensor residual = small_integers(shape, 7, x.dtype());
    const std::vector<Node> parts = {
        {"bias", "BiasAdd", {"", "first"}}, {"scale", "Mul", {"", "second"}}, {"shift", "AddV2", {"", "third"}},
        {"sum", "AddV2", {"", "residual"}}, {"relu", "Relu", {""}},           {"relu6", "Relu6", {""}}};
    for (const Dims& chosen : std::vector<Dims>{{0}, {1}, {3}, {4}, {5}, {0, 3}, {0, 4}, {1, 2}, {0, 1, 2, 3, 5}}) {
      CAPTURE(op, x.shape(), chosen);
      Graph chain = graph();
      chain.add(placeholder("residual", shape.dims(), x.dtype()));
      unsigned seed = 3;
      for (const char* name : {"first", "second", "third"})
        chain.add(constant(name, small_integers({shape.back()}, ++seed, x.dtype())));
      std::string last = "y";
      for (const Index part : chosen) {
        Node node = parts[part];
        node.inputs[0] = std::exchange(last, node.name);
        chain.add(std::move(node));
      }
      std::vector<Feed> all = feeds();
      all.push_back({"residual", residual});
      const std::vector<Placement> steps = check_on_gpu(gpu, chain, all, {last});
      CHECK(std::ranges::count_if(steps,
                                  [](const Placement& step) { return step.op != "_Send" && step.op != "_Recv"; }) == 1);
    }
  }
};

/// Puts a NaN in the first element, and an infinity of each sign further on.
inline Tensor with_special_values(Tensor tensor) {
  const std::span<float> values = tensor.mutable_values<float>();
  values.front() = nan;
  values[values.size() / 2] = infinity;
  values.back() = -infinity;
  return tensor;
}

}  // namespace runnel::test::layers
