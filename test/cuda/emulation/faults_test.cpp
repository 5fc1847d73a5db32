// No real GPU can be made to fail on demand.

#include "faults.hpp"

#include "../cluster_cases.hpp"
#include "../layer_support.hpp"

namespace runnel::test {
namespace {

TEST_CASE("A failed collective ends its run, and aborts its communicator") {
  const std::vector gpus{gpu_or_skip(0), gpu_or_skip(1)};
  const Attributes attributes{{"reduction", "sum"}, {"num_devices", 2}, {"shared_name", "all"}};
  const Model model(graph_of({placeholder("x"), on("/gpu:0", {"y", "NcclAllReduce", {"x"}, attributes}),
                              on("/gpu:1", {"z", "NcclAllReduce", {"x"}, attributes})}));
  const auto run = [](const AnySession& session) {
    return elements<float>(session.run({{"x", Tensor::of<float>({1}, {4})}}, {"y", "z"})[1]);
  };
  const Session session(model, Devices(gpus));
  CHECK(run(session) == std::vector<float>{8});

  emulation::faults().links_are_down = true;
  check_error([&] { run(session); }, Code::unavailable, {"a rank has failed"});
  emulation::faults().links_are_down = false;
  check_error([&] { run(session); }, Code::aborted, {"failed earlier"});
  CHECK(run(Session(model, Devices(gpus))) == std::vector<float>{8});
}

TEST_CASE("Where NVRTC fails, the ops of a cluster run on the GPU one by one") {
  const cuda::Gpu gpu = gpu_or_skip();
  emulation::faults().nvrtc_fails = true;
  CHECK(layer_norm_cluster(5, 131).check(gpu, rounding_of(DType::float32)) > 1);
  emulation::faults().nvrtc_fails = false;
}

TEST_CASE("Where NVRTC fails on one cluster only, that runs on the CPU") {
  const cuda::Gpu gpu = gpu_or_skip();
  CHECK(lstm_cluster(2, 40).check(gpu, rounding_of(DType::float32)) == 1);
  emulation::faults().nvrtc_fails = true;
  const std::vector<Placement> steps = layer_norm_cluster(5, 131).check_results(gpu, rounding_of(DType::float32));
  emulation::faults().nvrtc_fails = false;
  CHECK(std::ranges::any_of(
      steps, [](const Placement& step) { return step.reason.find("does not take") != std::string::npos; }));
}

TEST_CASE("A cluster in half precision that NVRTC refuses still rounds after every op") {
  const cuda::Gpu gpu = gpu_or_skip();
  CHECK(lstm_cluster(2, 40).check(gpu, rounding_of(DType::float32)) == 1);
  emulation::faults().nvrtc_fails = true;
  choosing_cluster().check_results(gpu);
  unary_cluster(DType::float16).check_results(gpu, rounding_of(DType::float16));
  emulation::faults().nvrtc_fails = false;
}

TEST_CASE("A product that cuBLASLt refuses takes a kernel of Runnel's own") {
  const cuda::Gpu gpu = gpu_or_skip();
  emulation::faults().products_are_refused = true;
  layers::Layer{"MatMul", {}, layers::small_integers({9, 70}, 1), layers::small_integers({70, 8}, 2)}.check_epilogues(
      gpu);
  emulation::faults().products_are_refused = false;
}

TEST_CASE("A convolution that cuDNN refuses to run takes the next algorithm, and then the CPU") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Attributes attributes{{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}};
  const layers::Layer layer{"Conv2D", attributes, layers::small_integers({1, 6, 6, 3}, 1),
                            layers::small_integers({3, 3, 3, 3}, 2)};
  const Graph transposed = graph_of({constant("sizes", Tensor::of<std::int32_t>({4}, {1, 6, 6, 3})),
                                     constant("w", layer.w),
                                     placeholder("x"),
                                     {"y", "Conv2DBackpropInput", {"sizes", "w", "x"}, attributes}});
  std::atomic<int>& refusals = emulation::faults().convolutions_to_refuse;
  refusals = 1;
  layer.check(gpu);
  CHECK(refusals == 0);

  refusals = 1000;
  layer.check_falls_back(gpu);
  const std::vector<Feed> feeds{{"x", layer.x}};
  CHECK(difference(Session(Model(transposed), Devices(gpu)).run(feeds, {"y"})[0],
                   Session(Model(transposed)).run(feeds, {"y"})[0]) == "");
  refusals = 0;
}

}  // namespace
}  // namespace runnel::test
