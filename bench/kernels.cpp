// The tuned kernels, at the sizes of the benchmark models' layers.

#include "harness.hpp"

namespace runnel::bench {
namespace {

Attributes same_padding(Index stride) { return {{"strides", Dims{1, stride, stride, 1}}, {"padding", "SAME"}}; }

void matmul(benchmark::State& state) {
  const Index rows = state.range(0);
  const Index depth = state.range(1);
  const Index columns = state.range(2);
  Chain({rows, depth})
      .then("MatMul", {random_floats({depth, columns})})
      .then("BiasAdd", {random_floats({columns})})
      .then("Relu")
      .time(state, "flop", 2 * rows * depth * columns);
}
BENCHMARK(matmul)
    ->ArgNames({"rows", "depth", "columns"})
    ->Args({1, 64, 64})
    ->Args({1, 2048, 1000})
    ->Args({256, 512, 10})
    ->Args({256, 784, 512})
    ->Args({128, 384, 1536})
    ->Args({1024, 1024, 1024});

void convolution(benchmark::State& state) {
  const Index size = state.range(0);
  const Index channels = state.range(1);
  const Index outputs = state.range(2);
  const Index filter = state.range(3);
  const Index stride = state.range(4);
  const Index pixels = (size / stride) * (size / stride);
  Chain({1, size, size, channels})
      .then("Conv2D", {random_floats({filter, filter, channels, outputs})}, same_padding(stride))
      .then("BiasAdd", {random_floats({outputs})})
      .then("Relu")
      .time(state, "flop", 2 * pixels * filter * filter * channels * outputs);
}
BENCHMARK(convolution)
    ->ArgNames({"size", "in", "out", "filter", "stride"})
    ->Args({224, 3, 32, 3, 2})
    ->Args({224, 3, 64, 7, 2})
    ->Args({112, 16, 96, 1, 1})
    ->Args({56, 144, 24, 1, 1})
    ->Args({56, 64, 256, 1, 1})
    ->Args({56, 64, 64, 3, 1})
    ->Args({14, 256, 256, 3, 1})
    ->Args({14, 1024, 256, 1, 1})
    ->Args({7, 512, 512, 3, 1})
    ->Args({7, 512, 2048, 1, 1});

void depthwise(benchmark::State& state) {
  const Index size = state.range(0);
  const Index channels = state.range(1);
  const Index filter = state.range(2);
  const Index stride = state.range(3);
  const Index pixels = (size / stride) * (size / stride);
  Chain({1, size, size, channels})
      .then("DepthwiseConv2dNative", {random_floats({filter, filter, channels, 1})}, same_padding(stride))
      .then("BiasAdd", {random_floats({channels})})
      .then("Relu6")
      .time(state, "flop", 2 * pixels * filter * filter * channels);
}
BENCHMARK(depthwise)
    ->ArgNames({"size", "channels", "filter", "stride"})
    ->Args({112, 32, 3, 1})
    ->Args({112, 96, 3, 2})
    ->Args({56, 144, 3, 1})
    ->Args({14, 576, 3, 1})
    ->Args({7, 960, 3, 1})
    ->Args({28, 240, 5, 1});

void max_pool(benchmark::State& state) {
  Attributes window = same_padding(2);
  window.set("ksize", Dims{1, 3, 3, 1});
  const Shape shape{1, 112, 112, 64};
  Chain(shape).then("MaxPool", {}, window).time(state, "elements", shape.size());
}
BENCHMARK(max_pool);

void activation(benchmark::State& state, const char* op) {
  const Shape shape{64, 256};
  Chain(shape).then(op).time(state, "elements", shape.size());
}
BENCHMARK_CAPTURE(activation, relu, "Relu");
BENCHMARK_CAPTURE(activation, sigmoid, "Sigmoid");
BENCHMARK_CAPTURE(activation, tanh, "Tanh");
BENCHMARK_CAPTURE(activation, erf, "Erf");
BENCHMARK_CAPTURE(activation, softmax, "Softmax");

}  // namespace
}  // namespace runnel::bench
