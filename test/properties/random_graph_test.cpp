// Random graphs give the same results however they are run.

#include "support/checks.hpp"
#include "support/chopping_cpu.hpp"
#include "support/mutation.hpp"

#include <runnel/builder.hpp>
#include <runnel/runnel.hpp>
#include <runnel/testing/simulated_gpu.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace runnel::test {
namespace {

/// Of continuous float32 ops, so that rounding stays small. They come in the orders that the optimiser looks for.
class RandomNetwork {
 public:
  explicit RandomNetwork(unsigned seed) : dice_(seed) {
    const Shape shape = dice_.one_in(2) ? Shape{size(3), size(20), size(20), size(40)} : Shape{size(70), size(130)};
    input = random_floats(shape, seed);
    values_.push_back(g_.input("x", DType::float32, shape));
    for (Index layers = 2 + dice_.below(10); layers > 0; --layers) {
      values_.push_back(layer(dice_.one_in(4) ? dice_.among(values_) : values_.back()));
    }
    fetches = {values_.back(), dice_.among(values_)};
  }

  /// With the input's shape as far as this says.
  Model model(const PartialShape& declared) const {
    const Model built = g_.model();
    Graph graph;
    for (Node node : built.graph().nodes()) {
      if (node.name == "x") node.attributes.set("shape", declared);
      graph.add(std::move(node));
    }
    for (const auto& function : built.graph().functions()) graph.add_function(*function.second);
    return Model(graph);
  }

  Tensor input;
  std::vector<std::string> fetches;

 private:
  Index size(Index most) { return 1 + dice_.below(most); }

  Tensor weights(const Shape& shape, Index fan_in = 1, float offset = 0) {
    Tensor tensor = random_floats(shape, dice_.below(1000));
    for (float& value : tensor.mutable_values<float>()) value = value / std::sqrt(static_cast<float>(fan_in)) + offset;
    return tensor;
  }

  Value layer(const Value& x) {
    const Dims dims = x.shape().dims();
    switch (dice_.below(dims.size() == 4 ? 12 : 8)) {
      case 0: return finished(x);
      case 1: return elementwise(elementwise(x));
      case 2:
      case 3: return finished(matmul(reshape(x, {-1, dims.back()}), weights({dims.back(), size(90)}, dims.back())));
      case 4: return rearranged(x);
      case 5:
        return x - apply_op(dice_.among({"Mean", "Max", "Min"}), {x, dice_.below(dims.size())}, {{"keep_dims", true}});
      case 6: return dice_.one_in(2) ? softmax(x) : elementwise(x);
      case 7: return steered(x);
      default: return finished(windowed(x));
    }
  }

  Value elementwise(const Value& x) {
    if (dice_.one_in(2))
      return apply_op(dice_.among({"Relu", "Relu6", "Tanh", "Sigmoid", "Neg", "Abs", "Softplus", "Elu"}), {x});
    const char* op = dice_.among({"AddV2", "AddV2", "Sub", "Mul", "Maximum", "Minimum"});
    Dims dims = x.shape().dims();
    for (const Value& other : values_) {
      if (other.shape() == x.shape() && dice_.one_in(2))
        return apply_op(op, {x, op == std::string("Mul") ? tanh(other) : other});
    }
    for (Index& dim : dims) dim = dice_.one_in(2) ? 1 : dim;
    dims.erase(dims.begin(), dims.begin() + dice_.below(dims.size() + 1));
    return dice_.one_in(2) ? apply_op(op, {x, weights(dims)}) : apply_op(op, {weights(dims), x});
  }

  /// With what may become an epilogue.
  Value finished(Value x) {
    const Shape channels{x.shape().back()};
    if (dice_.one_in(2)) x = apply_op("BiasAdd", {x, weights(channels)});
    if (x.shape().rank() == 4 && dice_.one_in(2)) {
      x = apply_op("FusedBatchNormV3",
                   {x, weights(channels), weights(channels), weights(channels), weights(channels, 1, 2)},
                   {{"is_training", false}});
    }
    for (Index count = dice_.below(3); count > 0; --count) x = elementwise(x);
    return x;
  }

  Value windowed(Value x) {
    if (dice_.one_in(3)) x = apply_op("Pad", {x, Tensor::of<int>({4, 2}, {0, 0, 1, 1, 0, 1, 0, 0})});
    const Index side = dice_.among({1, 2, 3, 3});
    const Index stride = dice_.among({1, 1, 2});
    const Index channels = x.shape().back();
    const bool is_valid = std::min(x.shape()[1], x.shape()[2]) >= side && dice_.one_in(2);
    Attributes window{{"strides", Dims{1, stride, stride, 1}}, {"padding", is_valid ? "VALID" : "SAME"}};
    if (dice_.one_in(2))
      return apply_op("Conv2D", {x, weights({side, side, channels, size(48)}, side * side * channels)}, window);
    if (dice_.one_in(2))
      return apply_op("DepthwiseConv2dNative", {x, weights({side, side, channels, 1}, side * side)}, window);
    window.set("ksize", Dims{1, side, side, 1});
    return apply_op(dice_.among({"MaxPool", "AvgPool"}), {x}, window);
  }

  Value rearranged(const Value& x) {
    const Dims dims = x.shape().dims();
    const Index axis = dice_.below(dims.size());
    if (dice_.one_in(3)) return apply_op("ConcatV2", {x, elementwise(x), axis});
    Dims numbers(dims.size());
    if (dice_.one_in(2)) {
      numbers[axis] = dice_.below(dims[axis]);
      return apply_op("Slice", {x, numbers, Dims(dims.size(), -1)});
    }
    std::iota(numbers.begin(), numbers.end(), 0);
    std::swap(numbers[axis], dice_.among(numbers));
    return apply_op("Transpose", {x, numbers});
  }

  /// The conditions depend on the input alone, so that no rounding can turn them.
  Value steered(const Value& x) {
    using Values = std::vector<Value>;
    const Value first = gather(reshape(values_.front(), {-1}), 0);
    if (dice_.one_in(2)) {
      return g_.cond(first > 0, [&] { return Values{finished(x)}; }, [&] { return Values{elementwise(x)}; })[0];
    }
    const Tensor mixing = weights({x.shape().back(), x.shape().back()}, x.shape().back());
    return g_.while_loop(
        {first, x}, [](const Values& state) { return state[0] < 2; },
        [&](const Values& state) { return Values{state[0] + 1, tanh(matmul(state[1], mixing) + x)}; })[1];
  }

  Dice dice_;
  GraphBuilder g_;
  std::vector<Value> values_;
};

void check_random_network(unsigned seed, ThreadPool& pool) {
  const RandomNetwork network(seed);
  const Shape& shape = network.input.shape();
  const std::vector<Feed> feeds{{"x", network.input}};
  const std::vector<Tensor> expected =
      Session(network.model(shape), Options{.optimize = false}).run(feeds, network.fetches);

  const std::array declared = {PartialShape(shape), PartialShape::of_rank(shape.rank()), PartialShape::unknown()};
  const Model model = network.model(declared.at(seed % declared.size()));
  const auto check = [&](std::string_view way, const AnySession& session) {
    for (int run = 0; run < 2; ++run) {
      const std::vector<Tensor> got = session.run(feeds, network.fetches);
      CAPTURE(seed, way, run);
      for (std::size_t i = 0; i < got.size(); ++i) CHECK(difference(got[i], expected[i], {1e-4, 1e-4}) == "");
    }
  };
  for (const InstructionSet instructions : supported_instruction_sets())
    check(to_string(instructions), Session(model, SingleThreadedCpu(instructions)));
  for (const bool optimize : {true, false}) {
    CAPTURE(optimize);
    Options options{.optimize = optimize};
    check("threads", Session(model, ThreadPoolCpu(pool), InlineExecutor(), options));
    check("overlapping steps", Session(model, ThreadPoolCpu(pool), ParallelExecutor(pool), options));
    check("chopped loops",
          Session(model, ChoppingCpu{supported_instruction_sets().front()}, InlineExecutor(), options));
    check("an accelerator", Session(model, testing::SimulatedGpu({.seed = seed}), InlineExecutor(), options));
    options.device_for = [seed](const Node& node) {
      Dice dice(seed + std::accumulate(node.name.begin(), node.name.end(), 0U));
      return dice.among({"/cpu:0", "/gpu:0", "/gpu:1"});
    };
    check("scattered",
          Session(model, Devices(testing::SimulatedGpu::several(2, {.seed = seed})), InlineExecutor(), options));
  }
}

void check_random_networks(unsigned first, unsigned count) {
  ThreadPool pool(3);
  for (unsigned seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    check_random_network(seed, pool);
  }
}

}  // namespace

TEST_CASE("Random graphs give the same results optimised and not, on every executor and device") {
  check_random_networks(1, 120);
}

TEST_CASE("So do many more", "[.exhaustive]") { check_random_networks(1000, 3000); }

}  // namespace runnel::test
