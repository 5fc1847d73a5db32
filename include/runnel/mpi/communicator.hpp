#pragma once

#ifndef RUNNEL_WITH_MPI
#error "<runnel/mpi/...> needs RUNNEL_WITH_MPI: use find_package(runnel COMPONENTS mpi), and link runnel::mpi."
#else

#include <runnel/core/tensor.hpp>
#include <runnel/detail/devices/policy_access.hpp>

#include <mpi.h>

#include <chrono>
#include <memory>

namespace runnel {
namespace detail {
class MpiGroup;
class ProcessGroup;
}  // namespace detail

namespace mpi {

struct CommunicatorOptions {
  /// How long a rank waits for the others, unless the node has a `timeout_seconds`.
  std::chrono::duration<double> timeout = std::chrono::minutes(30);
};

/// The processes that work together. Among a session's devices, it runs the Collective ops. All ranks make it, use it
/// and destroy it in the same order. Copies are the same communicator, and the last one waits for the other ranks.
///
///     const auto world = mpi::Communicator::initialize();
///     const Session session(model, Devices(ThreadPoolCpu(pool), world));
class Communicator {
 public:
  /// For a host that calls MPI_Init itself, and MPI_Finalize after the last copy is gone. The messages go through
  /// duplicates of `ranks`, so they never meet the host's.
  explicit Communicator(MPI_Comm ranks, const CommunicatorOptions& options = {});
  /// Initialises MPI, and has all the processes of the job. MPI is finalised once this and every other communicator are
  /// gone: by this thread, so at the program's exit if another thread held the last. If an exception destroys this one,
  /// or its exchange has timed out, the end of this process ends the job instead.
  static Communicator initialize(const CommunicatorOptions& options = {});

  // There is no moving, which would leave an empty communicator behind.
  Communicator(const Communicator&) = default;
  Communicator& operator=(const Communicator&) = default;

  int rank() const;
  int size() const;
  /// Its number among the ranks on this machine, for picking a GPU.
  int local_rank() const;

  /// Every rank gets a copy of rank 0's tensor on the host, even of an empty handle. The others' are ignored.
  Tensor broadcast(const Tensor& tensor) const;

 private:
  friend struct detail::PolicyAccess;

  explicit Communicator(std::shared_ptr<detail::MpiGroup> group);
  std::shared_ptr<detail::ProcessGroup> process_group() const;

  std::shared_ptr<detail::MpiGroup> group_;
};

}  // namespace mpi
}  // namespace runnel

#endif
