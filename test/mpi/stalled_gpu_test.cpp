// Only the stand-in for NCCL can stall on demand.

#include "faults.hpp"
#include "support.hpp"

#include <runnel/cuda/gpu.hpp>

namespace runnel::test {
namespace {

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
