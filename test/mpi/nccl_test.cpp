#include "layered_training.hpp"
#include "support.hpp"

#include <runnel/cuda/gpu.hpp>

namespace runnel::test {
namespace {

TEST_CASE("GPUs of different processes exchange tensors without the host") {
  const mpi::Communicator ranks = new_communicator();
  if (cuda::Gpu::count() < ranks.size()) {
    WARN("SKIPPED: each rank needs a GPU");
    return;
  }
  const cuda::Gpu gpu(ranks.local_rank());
  check_every_collective(ranks, [&](const Model& model) -> AnySession { return Session(model, Devices(gpu, ranks)); });

  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {-1});
  const Value mean = reduced(x, ranks.size(), 1, "Add", "Div");
  const Session session(g.model(), Devices(gpu, ranks));
  const Tensor own = gpu.upload(Tensor::of<float>({1}, {static_cast<float>(ranks.rank())}));
  const AcceleratorStats before = gpu.stats();
  const Tensor result = session.run({{x, own}}, {mean}, {}, {.results_on = &gpu})[0];
  CHECK(gpu.stats().downloads == before.downloads);
  CHECK(gpu.stats().uploads == before.uploads);
  CHECK(result.to_host().item<float>() == static_cast<float>(ranks.size() - 1) / 2);

  const std::vector<Feed> uneven{{x, Tensor(DType::float32, {ranks.rank() + 1})}};
  check_error([&] { session.run(uneven, {mean}); }, Code::invalid_argument, {"rank 1 has float32 [2]"});
  const mpi::Communicator in_step = new_communicator();
  const AnySession mixed = ranks.rank() == 0 ? AnySession(Session(g.model(), Devices(gpu, in_step)))
                                             : AnySession(Session(g.model(), in_step));
  check_error([&] { mixed.run({{x, result.to_host()}}, {mean}); }, Code::invalid_argument, {"only one has"});
}

TEST_CASE("gradients go from the GPU into NCCL, and only the loss comes down") {
  const mpi::Communicator ranks = new_communicator();
  if (cuda::Gpu::count() < ranks.size()) {
    WARN("SKIPPED: each rank needs a GPU");
    return;
  }
  const cuda::Gpu gpu(ranks.local_rank());
  const LayeredTraining training(ranks);
  const Session expected(training.g.model(), new_communicator());
  const Session session(training.g.model(), Devices(gpu, ranks));
  const auto check_step = [&] {
    CHECK(difference(training.step(session), training.step(expected), {1e-4, 1e-6}) == "");
  };
  check_step();  // which also takes rank 0's weights
  const AcceleratorStats before = gpu.stats();
  for (int step = 0; step < 3; ++step) check_step();
  CHECK(gpu.stats().uploads - before.uploads == 3);
  CHECK(gpu.stats().downloads - before.downloads == 3);
}

}  // namespace
}  // namespace runnel::test
