// Two towers square their inputs, and NCCL gives each the sum. The run is traced, with the GPUs' own work.

#include <runnel/cuda/gpu.hpp>
#include <runnel/runnel.hpp>

#include <iostream>
#include <string>

namespace {

using runnel::Tensor;
using runnel::cuda::Gpu;

runnel::Graph towers() {
  const runnel::Attributes ranks{{"reduction", "sum"}, {"num_devices", 2}, {"shared_name", "towers"}};
  runnel::Graph graph;
  for (const std::string tower : {"0", "1"}) {
    const std::string device = "/gpu:" + tower;
    graph.add({"x" + tower, "Placeholder", {}, {{"dtype", runnel::DType::float32}}});
    graph.add({"square" + tower, "Square", {"x" + tower}, {}, device});
    graph.add({"sum" + tower, "NcclAllReduce", {"square" + tower}, ranks, device});
  }
  return graph;
}

void run() {
  // On a machine with one GPU, both towers share it.
  const runnel::Session session(runnel::Model(towers()), runnel::Devices(Gpu(0), Gpu(Gpu::count() > 1 ? 1 : 0)));

  runnel::Trace trace;
  const std::vector<Tensor> sums =
      session.run({{"x0", Tensor::of<float>({3}, {1, 2, 3})}, {"x1", Tensor::of<float>({3}, {4, 5, 6})}},
                  {"sum0", "sum1"}, {}, {.trace = &trace, .trace_level = runnel::TraceLevel::hardware});
  for (const Tensor& sum : sums) std::cout << "sum = " << to_string(sum) << '\n';

  for (const runnel::TraceEvent& event : trace.events()) {
    if (event.label->category != runnel::TraceCategory::device_kernel) continue;
    std::cout << event.label->device << " ran " << event.label->ops() << " in " << event.duration.count() << " ns\n";
  }
  runnel::write_chrome_trace("all_reduce.json", trace);
}

}  // namespace

int main() {
  try {
    run();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
