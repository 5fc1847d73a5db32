// Three ways to run one graph, with the policies spelled out. The program links three ops and no others.

#include <runnel/kernels.hpp>
#include <runnel/runnel.hpp>

#include <iostream>

namespace {

using runnel::Index;
using runnel::Tensor;
namespace ops = runnel::ops;

using DenseKernels = runnel::KernelSet<ops::MatMul, ops::BiasAdd, ops::Relu>;

/// A device is anything with this member. This one does each loop in two halves, where a pool would use two threads.
struct HalvingCpu {
  static void parallel_for(Index count, runnel::Cost /*cost*/, runnel::RangeBody body) {
    body(0, count / 2);
    body(count / 2, count);
  }
};

runnel::Node constant(const char* name, const Tensor& value) {
  return {name, "Const", {}, {{"dtype", value.dtype()}, {"value", value}}};
}

/// y = relu(x * weights + bias)
runnel::Graph dense_layer() {
  runnel::Graph graph;
  graph.add({"x", "Placeholder", {}, {{"dtype", runnel::DType::float32}}});
  graph.add(constant("weights", Tensor::of<float>({2, 3}, {1, 2, 3, 4, -5, 6})));
  graph.add(constant("bias", Tensor::of<float>({3}, {10, 1, -5})));
  graph.add({"product", "MatMul", {"x", "weights"}});
  graph.add({"sum", "BiasAdd", {"product", "bias"}});
  graph.add({"y", "Relu", {"sum"}});
  return graph;
}

}  // namespace

int main() {
  const runnel::Graph graph = dense_layer();
  const Tensor x = Tensor::of<float>({1, 2}, {1, 2});

  // An executor on a chosen device, with no session. It is planned once, for one request, and takes feeds by position.
  const runnel::GraphExecutor<HalvingCpu, runnel::InlineExecutor, DenseKernels> executor(
      graph, {.feeds = {"x"}, .fetches = {"y"}});
  std::cout << "executor: y = " << to_string(executor.run({x})[0]) << '\n';

  // A runner evaluates any part of a graph once, and keeps nothing.
  const runnel::GraphRunner<runnel::SingleThreadedCpu, DenseKernels> runner;
  std::cout << "runner: product = " << to_string(runner.run(graph, {{"x", x}}, {"product"})[0]) << '\n';

  // A session takes any request, and keeps the plans. Any tensor can be fed.
  const runnel::Session<runnel::SingleThreadedCpu, runnel::InlineExecutor, DenseKernels> session{runnel::Model(graph)};
  std::cout << "session: y = " << to_string(session.run({{"x", x}}, {"y"})[0]) << '\n';
  const Tensor zeros(runnel::DType::float32, {1, 3});
  std::cout << "session, with zeros for the product: y = " << to_string(session.run({{"product", zeros}}, {"y"})[0])
            << '\n';
}
