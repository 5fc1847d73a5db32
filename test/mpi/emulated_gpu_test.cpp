// Only the stand-in for NCCL can stall on demand, and tell what is launched beside it.

#include "counts.hpp"
#include "faults.hpp"
#include "layered_training.hpp"
#include "support.hpp"

#include <runnel/cuda/gpu.hpp>

namespace runnel::test {
namespace {

TEST_CASE("the exchange of a layer's gradient overlaps the backward pass through the layers before it") {
  const mpi::Communicator ranks = new_communicator();
  const LayeredTraining training(ranks);
  const Session session(training.g.model(), Devices(cuda::Gpu(ranks.local_rank()), ranks));
  training.step(session);
  Trace trace;  // so that each kernel is a launch of its own
  const int before = emulation::counts().launches_beside_nccl;
  session.run({{training.x, training.batch}}, {}, {training.update}, {.trace = &trace});
  // Each earlier layer has two products, the gradient of its activation, and the copy that NCCL is given.
  CHECK(emulation::counts().launches_beside_nccl - before >= 4 * (LayeredTraining::layers - 1));
}

TEST_CASE("a GPU that waits for a stalled rank gives DeadlineExceeded") {
  using namespace std::chrono_literals;
  enum class Limit { node, run, communicator };
  const auto [limit, has_joined] = GENERATE(std::pair(Limit::node, false), std::pair(Limit::node, true),
                                            std::pair(Limit::run, true), std::pair(Limit::communicator, true));
  const mpi::Communicator patient = new_communicator();
  const mpi::Communicator ranks(MPI_COMM_WORLD, {.timeout = limit == Limit::communicator ? 2s : 600s});
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {});
  const Value sum =
      apply_op("CollectiveReduceV2", {x, ranks.size(), 1, 1},
               {{"merge_op", "Add"}, {"final_op", "Id"}, {"timeout_seconds", limit == Limit::node ? 2.0F : 0.0F}});
  const Session session(g.model(), Devices(cuda::Gpu(ranks.local_rank()), ranks));
  const auto run = [&](const RunOptions& options) {
    MPI_Barrier(MPI_COMM_WORLD);
    return session.run({{x, Tensor::scalar(1.0F)}}, {sum}, {}, options)[0].item<float>();
  };
  if (has_joined) CHECK(run({}) == static_cast<float>(ranks.size()));

  emulation::faults().peers_stall = true;
  check_error([&] { run({.timeout = limit == Limit::run ? 2s : 0s}); }, Code::deadline_exceeded,
              {"this GPU has waited"});
  emulation::faults().peers_stall = false;
  if (has_joined) check_error([&] { run({}); }, Code::aborted, {});
}

}  // namespace
}  // namespace runnel::test
