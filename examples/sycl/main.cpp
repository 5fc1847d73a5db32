// Runs an MLP on a SYCL device, and says where each step ran.

#include "sycl_kernels.hpp"

#include <runnel/builder.hpp>
#include <runnel/runnel.hpp>
#include <runnel/testing/contracts.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>

int main() {
  using namespace runnel;
  const sycl::device chosen(sycl::default_selector_v);
  std::cout << "on " << chosen.get_info<sycl::info::device::name>() << '\n';
  const SyclDevice device(chosen);
  testing::check_device<SyclKernels>(device);
  std::cout << "the device keeps its contract\n";

  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {-1, 16});
  const auto dense = [&](const std::string& name, const Value& input, Index width) {
    const BuildScope scope = g.name_scope(name);
    const Value product = matmul(input, g.variable("w", g.glorot_uniform({input.shape()[1], width})));
    return apply_op("BiasAdd", {product, g.variable("b", g.random_uniform({width}))});
  };
  const Value y = softmax(dense("out", relu(dense("second", relu(dense("first", x, 64)), 64)), 8));
  const Value sample = g.random_normal({32, 16});

  const Session on_cpu(g.model());
  const Session<SyclDevice, InlineExecutor, SyclKernels> on_sycl(g.model(), device);
  const Tensor input = on_cpu.run({}, {sample})[0];
  const Tensor expected = on_cpu.run({{x, input}}, {y})[0];
  RunMetadata metadata;
  const Tensor result = on_sycl.run({{x, input}}, {y}, {}, {.metadata = &metadata, .output_placement = true})[0];

  for (const Placement& step : metadata.placement) std::cout << step.device << ' ' << step.op << '\n';
  const bool agrees = std::ranges::equal(result.values<float>(), expected.values<float>(),
                                         [](float a, float b) { return std::abs(a - b) <= 1e-5F; });
  std::cout << (agrees ? "the result is the CPU's\n" : "the result differs from the CPU's\n");
  return agrees ? 0 : 1;
}
