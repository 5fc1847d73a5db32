#pragma once

#include "exchange.hpp"
#include "runtime.hpp"

#include <runnel/mpi/communicator.hpp>

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace runnel::detail {

class MpiGroup final : public ProcessGroup {
 public:
  /// The group that `owns_mpi` comes from `Communicator::initialize`. If it fails, the whole job ends.
  MpiGroup(std::shared_ptr<MpiRuntime> runtime, MPI_Comm ranks, const mpi::CommunicatorOptions& options, bool owns_mpi);
  ~MpiGroup() override;

  int rank() const override { return channels_.rank; }
  int size() const override { return channels_.size; }
  std::chrono::duration<double> timeout() const override { return timeout_; }
  int local_rank() const { return local_rank_; }

  void adapt(Rewriter& program, KernelStates& states) override;
  std::shared_ptr<Pending> start(const Contribution& own, const void* input) override;
  void advance() override;
  int finish(Pending& exchange, void* output, FunctionRef<void()> check) override;

 private:
  using Queue = std::deque<std::shared_ptr<Pending>>;

  /// Makes one of MPI's nonblocking calls and waits for it, while other threads take their turns with MPI.
  void complete(std::string_view call, FunctionRef<int(MPI_Request*)> begin);
  void gather_rank_info();
  void require_usable() const;
  void require_in_step() const;
  void advance_locked();
  void wait_for(const Pending& exchange, FunctionRef<void()> check);
  /// Tells the other ranks, so that none waits for this one in vain. Returns whether nothing is under way any more.
  bool leave();

  std::shared_ptr<MpiRuntime> runtime_;  // its mutex also guards the exchanges below
  Channels channels_;
  int local_rank_ = 0;
  std::uint64_t seed_ = 0;                    // the same on all ranks
  std::atomic<std::uint64_t> next_seed_ = 0;  // the seed that the next session gets
  std::chrono::duration<double> timeout_;
  bool owns_mpi_;
  int uncaught_exceptions_ = std::uncaught_exceptions();

  SpareBuffers spares_;
  std::unique_ptr<Queue> under_way_ = std::make_unique<Queue>();
  /// What `start` has given out, and `finish` has not had yet.
  std::map<const Pending*, std::weak_ptr<Pending>> unfinished_;
  bool has_disagreed_ = false;
  std::optional<Error> end_;  // why no exchange can follow
};

}  // namespace runnel::detail
