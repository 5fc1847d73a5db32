// An op of your own, beside the standard ones. Nothing is registered: the session's type lists it.

#include <runnel/runnel.hpp>

#include <iostream>

/// What the op is.
struct Scale {
  static constexpr std::string_view name = "Scale";
  static constexpr std::string_view signature = "x: float32 -> y: float32";
  static runnel::Attributes defaults() { return {{"factor", 2.0F}}; }
  static void infer(runnel::Inference& op) { op.set_output(op.shape(0)); }
};

/// How a CPU computes it. `bind` runs once for each shape, and what it returns in every run.
template <>
struct runnel::Kernel<Scale, runnel::Cpu> {
  static Launch bind(Binding& op) {
    return [size = op.shape(0).size(), factor = op.attribute<float>("factor")](const Call& call) {
      for (Index i = 0; i < size; ++i) call.output<float>()[i] = factor * call.input<float>(0)[i];
    };
  }
};

int main() {
  runnel::Graph graph;
  graph.add({"x", "Placeholder", {}, {{"dtype", runnel::DType::float32}}});
  graph.add({"doubled", "Scale", {"x"}});
  graph.add({"positive", "Relu", {"doubled"}});
  graph.add({"y", "Scale", {"positive"}, {{"factor", 10.0F}}});

  using Kernels = runnel::KernelSet<runnel::StandardKernels, Scale>;
  const runnel::Session<runnel::SingleThreadedCpu, runnel::InlineExecutor, Kernels> session{runnel::Model(graph)};
  const runnel::Tensor x = runnel::Tensor::of<float>({3}, {1, -2, 3});
  std::cout << "y = " << to_string(session.run({{"x", x}}, {"y"})[0]) << '\n';
}
