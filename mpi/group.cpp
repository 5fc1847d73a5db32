#include "group.hpp"

#include "check.hpp"

#include <runnel/core/status.hpp>

#include <thread>
#include <tuple>

namespace runnel::detail {

MpiGroup::MpiGroup(MPI_Comm ranks, const mpi::CommunicatorOptions& options, bool finalizes)
    : timeout_(options.timeout), finalizes_(finalizes) {
  check_mpi(MPI_Query_thread(&thread_level_), "MPI_Query_thread");
  check_mpi(MPI_Comm_rank(ranks, &channels_.rank), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(ranks, &channels_.size), "MPI_Comm_size");
  for (MPI_Comm& channel : channels_.of_stage) {
    check_mpi(MPI_Comm_dup(ranks, &channel), "MPI_Comm_dup");
    check_mpi(MPI_Comm_set_errhandler(channel, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  }
  MPI_Comm machine = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(channels_.of_stage[0], MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine),
            "MPI_Comm_split_type");
  check_mpi(MPI_Comm_rank(machine, &local_rank_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_free(&machine), "MPI_Comm_free");
}

MpiGroup::~MpiGroup() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  if (is_finalized != 0) return;
  // Waiting for the others would keep the error from being reported, and the job from ending.
  const bool is_failing = finalizes_ && std::uncaught_exceptions() > uncaught_exceptions_;
  if (is_failing || !leave()) {
    std::ignore = under_way_.release();  // MPI cannot cancel a collective, and may still write to its memory
    return;
  }
  for (MPI_Comm& channel : channels_.of_stage) MPI_Comm_free(&channel);
  if (finalizes_) MPI_Finalize();
}

bool MpiGroup::leave() {
  // A process that ends without MPI_Finalize kills the job, in which rank 0 may yet have hours of work to do alone.
  Contribution own{.kind = Contribution::Kind::leave};
  if (finalizes_) own.timeout = std::chrono::duration<double>::max();
  std::ignore = status_of([&] { wait_for(*start(own, nullptr), [] {}); });  // it fails if another has left first
  return under_way_->empty() && may_call_mpi();
}

bool MpiGroup::may_call_mpi() const {
  int is_main_thread = 1;
  if (thread_level_ < MPI_THREAD_SERIALIZED) MPI_Is_thread_main(&is_main_thread);
  return is_main_thread != 0;
}

void MpiGroup::require_usable() const {
  if (end_) throw Error(*end_);
  if (may_call_mpi()) return;
  fail(Code::failed_precondition,
       "only the thread that initialised MPI may call it; ask MPI_Init_thread for MPI_THREAD_SERIALIZED");
}

/// Otherwise this rank's next step could pair with another's last, and their weights would part unnoticed.
void MpiGroup::require_in_step() const {
  if (has_disagreed_) fail(Code::aborted, "an earlier exchange has failed, so the ranks may be out of step");
  if (std::ranges::any_of(unfinished_, [](const auto& entry) { return entry.second.expired(); })) {
    fail(Code::aborted, "an earlier run has failed in the middle of an exchange, so the ranks may be out of step");
  }
}

std::shared_ptr<ProcessGroup::Pending> MpiGroup::start(const Contribution& own, const void* input) {
  const std::scoped_lock lock(mutex_);
  require_usable();
  if (own.kind != Contribution::Kind::leave) require_in_step();
  const auto exchange = under_way_->emplace_back(std::make_shared<Pending>(channels_, spares_, own, input));
  // It has a count of its own, which tells when the caller has let go.
  std::shared_ptr<Pending> given(std::make_shared<std::shared_ptr<Pending>>(exchange), exchange.get());
  unfinished_.emplace(given.get(), given);
  advance_locked();
  return given;
}

void MpiGroup::advance() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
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
    if (limit == Pending::Stage::announcing) break;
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
    const std::scoped_lock lock(mutex_);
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
  const std::scoped_lock lock(mutex_);
  unfinished_.erase(&exchange);
  has_disagreed_ |= exchange.has_failed();
  return exchange.collect(output);
}

}  // namespace runnel::detail
