#pragma once

#include "exchange.hpp"

#include <runnel/mpi/communicator.hpp>

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace runnel::detail {

class MpiGroup final : public ProcessGroup {
 public:
  MpiGroup(MPI_Comm ranks, const mpi::CommunicatorOptions& options, bool finalizes);
  ~MpiGroup() override;

  int rank() const override { return channels_.rank; }
  int size() const override { return channels_.size; }
  int local_rank() const { return local_rank_; }

  std::shared_ptr<Pending> start(const Contribution& own, const void* input) override;
  void advance() override;
  int finish(Pending& exchange, void* output, FunctionRef<void()> check) override;

 private:
  using Queue = std::deque<std::shared_ptr<Pending>>;

  bool may_call_mpi() const;
  void require_usable() const;
  void require_in_step() const;
  void advance_locked();
  void wait_for(const Pending& exchange, FunctionRef<void()> check);
  /// Tells the other ranks, so that none waits for this one in vain. Returns whether nothing is under way any more.
  bool leave();

  Channels channels_;
  int local_rank_ = 0;
  int thread_level_ = 0;
  std::chrono::duration<double> timeout_;
  bool finalizes_;
  int uncaught_exceptions_ = std::uncaught_exceptions();

  std::mutex mutex_;
  SpareBuffers spares_;
  std::unique_ptr<Queue> under_way_ = std::make_unique<Queue>();
  /// What `start` has given out, and `finish` has not had yet.
  std::map<const Pending*, std::weak_ptr<Pending>> unfinished_;
  bool has_disagreed_ = false;
  std::optional<Error> end_;  // why no exchange can follow
};

}  // namespace runnel::detail
