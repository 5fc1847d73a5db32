#include <runnel/kernels/kernel_set.hpp>
#include <runnel/session/session.hpp>

struct Scale {
  static constexpr std::string_view name = "Scale";
  static constexpr std::string_view signature = "x: float32 -> y: float32";
  static void infer(runnel::Inference& op) { op.set_output(op.shape(0, 0)); }
};

template <>
struct runnel::Kernel<Scale, runnel::Cpu> {
  static Launch bind(Binding& /*op*/) {
    return [](const Call& call) { *call.output<float>() = FACTOR * *call.input<float>(0); };
  }
};

extern "C" float scale(float x) {
  using namespace runnel;
  Graph graph;
  graph.add({"x", "Placeholder", {}, {{"dtype", DType::float32}}});
  graph.add({"y", "Scale", {"x"}});
  return Session<SingleThreadedCpu, InlineExecutor, KernelSet<Scale>>(Model(graph))
      .run(Tensor::scalar(x))
      .item<float>();
}
