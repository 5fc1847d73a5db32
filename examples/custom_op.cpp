// An op of your own, with its kernel and its gradient. Nothing is registered: a type lists it.

#include <runnel/builder.hpp>
#include <runnel/runnel.hpp>

#include <iostream>

/// What the op is.
struct Cube {
  static constexpr std::string_view name = "Cube";
  static constexpr std::string_view signature = "x: float32 -> y: float32";
  static void infer(runnel::Inference& op) { op.set_output(op.shape(0)); }
  static void gradient(runnel::Backward& op) { op.pass(0, op.dy() * 3 * square(op.input())); }
};

/// How a CPU computes it. `bind` runs once for each shape, and what it returns in every run.
template <>
struct runnel::Kernel<Cube, runnel::Cpu> {
  static Launch bind(Binding& op) {
    return [size = op.shape(0).size()](const Call& call) {
      const float* x = call.input<float>(0);
      for (Index i = 0; i < size; ++i) call.output<float>()[i] = x[i] * x[i] * x[i];
    };
  }
};

int main() {
  using namespace runnel;
  using Kernels = KernelSet<StandardKernels, Cube>;
  GraphBuilder g(Kernels{});
  const Value x = g.input("x", DType::float32, {-1});
  const Value y = relu(apply_op("Cube", {x}));
  const Value slope = gradients(y, {x})[0];

  const Session<SingleThreadedCpu, InlineExecutor, Kernels> session(g.model());
  const std::vector<Tensor> results = session.run({{x, Tensor::of<float>({3}, {1, -2, 3})}}, {y, slope});
  std::cout << "y = " << to_string(results[0]) << ", dy/dx = " << to_string(results[1]) << '\n';
}
