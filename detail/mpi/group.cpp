#include "group.hpp"

#include "check.hpp"
#include "replica.hpp"

#include <runnel/core/status.hpp>

#include <algorithm>
#include <random>
#include <thread>
#include <tuple>
#include <vector>

namespace runnel::detail {

MpiGroup::MpiGroup(std::shared_ptr<MpiRuntime> runtime, MPI_Comm ranks, const mpi::CommunicatorOptions& options,
                   bool owns_mpi)
    : runtime_(std::move(runtime)), timeout_(options.timeout), owns_mpi_(owns_mpi) {
  require(ranks != MPI_COMM_NULL, "the communicator is MPI_COMM_NULL");
  {
    const std::scoped_lock lock(runtime_->mutex());
    int has_two_groups = 0;
    check_mpi(MPI_Comm_test_inter(ranks, &has_two_groups), "MPI_Comm_test_inter");
    require(has_two_groups == 0, "it cannot be an intercommunicator");
    check_mpi(MPI_Comm_rank(ranks, &channels_.rank), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(ranks, &channels_.size), "MPI_Comm_size");
  }
  for (MPI_Comm& channel : channels_.of_stage) {
    complete("MPI_Comm_idup", [&](MPI_Request* request) { return MPI_Comm_idup(ranks, &channel, request); });
    const std::scoped_lock lock(runtime_->mutex());
    check_mpi(MPI_Comm_set_errhandler(channel, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  }
  gather_rank_info();
}

void MpiGroup::complete(std::string_view call, FunctionRef<int(MPI_Request*)> begin) {
  std::unique_lock lock(runtime_->mutex());
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(begin(&request), call);
  for (int is_complete = 0; is_complete == 0;) {
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
    check_mpi(MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE), call);
  }
}

/// Machines are told apart by their names, since MPI_Comm_split_type would keep the lock while it waits.
void MpiGroup::gather_rank_info() {
  struct RankInfo {
    std::array<char, MPI_MAX_PROCESSOR_NAME> machine;
    std::uint64_t seed;
  };
  std::vector<RankInfo> all(size());
  RankInfo& own = all[rank()];
  std::random_device entropy;
  own.seed = std::uniform_int_distribution<std::uint64_t>()(entropy);
  complete("MPI_Iallgather", [&](MPI_Request* request) {
    int length = 0;
    check_mpi(MPI_Get_processor_name(own.machine.data(), &length), "MPI_Get_processor_name");
    return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), sizeof(RankInfo), MPI_BYTE, channels_.of_stage[0],
                          request);
  });
  local_rank_ =
      static_cast<int>(std::ranges::count(all.begin(), all.begin() + rank(), own.machine, &RankInfo::machine));
  next_seed_ = seed_ = all[0].seed;
}

MpiGroup::~MpiGroup() {
  if (is_mpi_finalized()) return;
  // Waiting for the others would keep the error from being reported, and the job from ending.
  const bool is_failing = owns_mpi_ && std::uncaught_exceptions() > uncaught_exceptions_;
  if (is_failing || !leave()) {
    std::ignore = under_way_.release();  // MPI cannot cancel a collective, and may still write to its memory
    if (owns_mpi_) runtime_->give_up_finalizing();
    return;
  }
  const std::scoped_lock lock(runtime_->mutex());
  for (MPI_Comm& channel : channels_.of_stage) MPI_Comm_free(&channel);
}

bool MpiGroup::leave() {
  // A process that ends without MPI_Finalize kills the job, in which rank 0 may yet have hours of work to do alone.
  Contribution own{.kind = Contribution::Kind::leave};
  if (owns_mpi_) own.timeout = std::chrono::duration<double>::max();
  std::ignore = status_of([&] { wait_for(*start(own, nullptr), [] {}); });  // it fails if another has left first
  return under_way_->empty() && may_call_mpi();
}

void MpiGroup::adapt(Rewriter& program, KernelStates& states) {
  if (size() > 1) adapt_to_rank(program, states, rank(), seed_, [this] { return next_seed_++; });
}

void MpiGroup::require_usable() const {
  if (end_) throw Error(*end_);
  require_may_call_mpi();
}

/// Otherwise this rank's next step could pair with another's last, and their weights would part unnoticed.
void MpiGroup::require_in_step() const {
  if (has_disagreed_) fail(Code::aborted, "an earlier exchange has failed, so the ranks may be out of step");
  if (std::ranges::any_of(unfinished_, [](const auto& entry) { return entry.second.expired(); })) {
    fail(Code::aborted, "an earlier run has failed in the middle of an exchange, so the ranks may be out of step");
  }
}

std::shared_ptr<ProcessGroup::Pending> MpiGroup::start(const Contribution& own, const void* input) {
  const std::scoped_lock lock(runtime_->mutex());
  require_usable();
  if (own.kind != Contribution::Kind::leave) require_in_step();
  const auto exchange = under_way_->emplace_back(std::make_shared<Pending>(channels_, spares_, own, input));
  // The caller's pointer has a reference count of its own, which shows when a failed run has dropped the exchange.
  std::shared_ptr<Pending> given(std::make_shared<std::shared_ptr<Pending>>(exchange), exchange.get());
  unfinished_.emplace(given.get(), given);
  advance_locked();
  return given;
}

void MpiGroup::advance() {
  const std::unique_lock lock(runtime_->mutex(), std::try_to_lock);
  if (!lock || !may_call_mpi()) return;
  // Each test of MPI's moves only a few pieces of a message, and the next chance is a whole step away.
  constexpr int tests = 32;
  for (int i = 0; i < tests && !end_ && !under_way_->empty(); ++i) advance_locked();
}

void MpiGroup::advance_locked() try {
  auto limit = Pending::Stage::done;
  for (const std::shared_ptr<Pending>& exchange : *under_way_) {
    exchange->advance(limit);
    limit = exchange->stage();
    if (limit == Pending::Stage::negotiating) break;
  }
  while (!under_way_->empty() && under_way_->front()->stage() == Pending::Stage::done) {
    if (under_way_->front()->is_the_last()) end_.emplace(Code::unavailable, "a rank has left the communicator");
    under_way_->pop_front();
  }
} catch (const Error& error) {
  end_ = error;
}

void MpiGroup::wait_for(const Pending& exchange, FunctionRef<void()> check) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::duration<double> timeout = exchange.own().timeout.count() > 0 ? exchange.own().timeout : timeout_;
  for (const Clock::time_point start = Clock::now();; std::this_thread::yield()) {
    const std::scoped_lock lock(runtime_->mutex());
    if (exchange.stage() == Pending::Stage::done) return;
    require_usable();
    advance_locked();
    if (exchange.stage() == Pending::Stage::done) return;
    try {
      check();
      if (Clock::now() - start > timeout) {
        fail(Code::deadline_exceeded, "rank {} has waited {} s for the others", rank(), timeout.count());
      }
    } catch (const Error& error) {
      end_.emplace(Code::aborted, detail::format("an earlier exchange was given up: {}", error.message()));
      throw;
    }
  }
}

int MpiGroup::finish(Pending& exchange, void* output, FunctionRef<void()> check) {
  wait_for(exchange, check);
  const std::scoped_lock lock(runtime_->mutex());
  unfinished_.erase(&exchange);
  has_disagreed_ |= exchange.has_failed();
  return exchange.collect(output);
}

}  // namespace runnel::detail
