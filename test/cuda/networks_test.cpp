// Small networks of the benchmark models' ops, none of which may compute on the host.

#include "cluster_cases.hpp"
#include "lstm_network.hpp"

#include <set>

namespace runnel::test {
namespace {

/// Layers with random weights.
struct SmallNetwork : OpCases {
  DType dtype;

  std::string input(const Shape& shape) { return fed(random_numbers(dtype, shape, 1, 1)); }
  std::string weights(const Shape& shape) { return fixed(random_numbers(dtype, shape, graph.nodes().size(), 0.5F)); }

  std::string dense(const std::string& x, Index from, Index to) {
    return step("BiasAdd", {step("MatMul", {x, weights({from, to})}), weights({to})});
  }

  std::string convolution(const char* op, const std::string& x, const Shape& filter, Index stride,
                          const char* padding) {
    return step(op, {x, weights(filter)}, {{"strides", Dims{1, stride, stride, 1}}, {"padding", padding}});
  }

  std::string batch_norm(const std::string& x, Index channels) {
    const std::string some = fixed(random_floats({channels}));
    return step("FusedBatchNormV3", {x, some, some, some, step("Exp", {some})}, {{"is_training", false}});
  }

  std::string einsum(const char* equation, const std::string& x, const std::string& y) {
    return step("Einsum", {x, y}, {{"equation", equation}});
  }

  /// Rounding adds up over the layers.
  Tolerance tolerance() const {
    const double rounding = dtype == DType::float32 ? 1e-5 : 10 * rounding_of(dtype).relative;
    return {rounding, rounding};
  }
};

/// Calls `check(gpu, network, options)` with an empty network of each dtype, for plans with and without optimisation.
template <class Check>
void for_each_precision(const Check& check) {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    for (const bool optimize : {true, false}) {
      CAPTURE(to_string(dtype), optimize);
      check(gpu, SmallNetwork{{}, dtype}, Options{.optimize = optimize});
    }
  }
}

}  // namespace

TEST_CASE("a perceptron and a chain of functions run all on the GPU") {
  for_each_precision([](const cuda::Gpu& gpu, SmallNetwork net, const Options& options) {
    const std::string x = net.input({3, 16});
    net.result("Softmax", {net.dense(net.step("Relu", {net.dense(x, 16, 9)}), 9, 4)});
    net.result("Neg", {net.step("Sub", {net.step("Abs", {net.step("AddV2", {x, x})}), x})});
    net.check(gpu, net.tolerance(), options);
  });
}

TEST_CASE("the layers of ResNet and MobileNet run all on the GPU") {
  for_each_precision([](const cuda::Gpu& gpu, SmallNetwork net, const Options& options) {
    const std::string border = net.pairs({0, 0, 1, 1, 1, 1, 0, 0});
    std::string x =
        net.convolution("Conv2D", net.step("Pad", {net.input({1, 12, 12, 3}), border}), {3, 3, 3, 8}, 2, "VALID");
    x = net.step("Relu", {net.batch_norm(net.step("BiasAdd", {x, net.weights({8})}), 8)});
    const std::string pooled =
        net.step("MaxPool", {net.step("Pad", {x, border})},
                 {{"ksize", Dims{1, 3, 3, 1}}, {"strides", Dims{1, 2, 2, 1}}, {"padding", "VALID"}});
    x = net.step("Relu6",
                 {net.batch_norm(net.convolution("DepthwiseConv2dNative", pooled, {3, 3, 8, 1}, 1, "SAME"), 8)});
    x = net.step("AddV2", {pooled, net.batch_norm(net.convolution("Conv2D", x, {1, 1, 8, 8}, 1, "SAME"), 8)});
    net.fetches = {net.dense(net.step("Mean", {net.step("Relu", {x}), net.integers({1, 2})}), 8, 5)};
    net.check(gpu, net.tolerance(), options);
  });
}

TEST_CASE("a layer of a transformer runs all on the GPU") {
  for_each_precision([](const cuda::Gpu& gpu, SmallNetwork net, const Options& options) {
    const std::string x = net.input({1, 5, 8});
    const auto heads = [&] {
      return net.step("AddV2", {net.einsum("abc,cde->abde", x, net.weights({8, 2, 4})), net.weights({2, 4})});
    };
    const std::string query = net.step("Mul", {heads(), net.weights({})});
    const std::string scores = net.step("Softmax", {net.einsum("aecd,abcd->acbe", heads(), query)});
    const std::string mixed = net.einsum("acbe,aecd->abcd", scores, heads());
    const std::string sum = net.step("AddV2", {x, net.einsum("abcd,cde->abe", mixed, net.weights({2, 4, 8}))});
    const std::string wide = net.dense(add_layer_norm(net, sum, net.dtype, 5, 8), 8, 12);
    const std::string divisor =
        net.step("Fill", {net.integers({12}), net.fixed(floats_as(net.dtype, Tensor::scalar(1.5F)))});
    net.result("Mul", {wide, net.step("Erf", {net.step("RealDiv", {wide, divisor})})});
    net.check(gpu, net.tolerance(), options);
  });
}

TEST_CASE("of an LSTM's loop, the host only counts the trips") {
  for_each_precision([](const cuda::Gpu& gpu, const SmallNetwork& net, const Options& options) {
    std::set<std::string> on_host;
    for (const Placement& step : lstm_network(net.dtype, 4).check_results(gpu, net.tolerance(), options)) {
      if (step.device != "GPU:0") on_host.insert(step.node.ends_with("/count") ? "the counter" : step.op);
    }
    CHECK(on_host == std::set<std::string>{"the counter", "Less", "StatelessWhile", "Switch", "TensorListReserve",
                                           "_Recv", "_Send"});
  });
}

}  // namespace runnel::test
