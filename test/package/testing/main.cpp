#include <runnel/runnel.hpp>
#include <runnel/testing/graphs.hpp>
#include <runnel/testing/simulated_gpu.hpp>

#include <iostream>

int main() {
  namespace testing = runnel::testing;
  const testing::SimulatedGpu gpu;
  const runnel::Model model(testing::graph_of({testing::placeholder("x"), {"y", "Neg", {"x"}}}));
  const runnel::Session session(model, runnel::Devices(gpu));
  const runnel::Tensor y = session.run({{"x", runnel::Tensor::scalar(2.F)}}, {"y"})[0];
  std::cout << y.values<float>()[0] << " after " << gpu.stats().uploads << " upload\n";
}
