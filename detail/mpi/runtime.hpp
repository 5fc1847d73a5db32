#pragma once

#include <mpi.h>

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <string>

namespace runnel::detail {

/// What all the communicators of a process share: the right to call MPI, and the duty to finalise it. Its address is an
/// attribute of MPI_COMM_SELF, so that it needs no global variable.
class MpiRuntime : public std::enable_shared_from_this<MpiRuntime> {
 public:
  /// Initialises MPI. The last owner finalises it.
  static std::shared_ptr<MpiRuntime> start();
  /// The runtime of the process's other communicators, or else a new one that leaves finalising to the host.
  static std::shared_ptr<MpiRuntime> join();

  explicit MpiRuntime(bool finalizes) : finalizes_(finalizes) {}
  MpiRuntime(const MpiRuntime&) = delete;
  MpiRuntime(MpiRuntime&&) = delete;
  MpiRuntime& operator=(const MpiRuntime&) = delete;
  MpiRuntime& operator=(MpiRuntime&&) = delete;
  ~MpiRuntime();

  /// Held around every call of MPI, and never while waiting for another rank.
  std::mutex& mutex() { return mutex_; }
  /// It is called after a failure, since MPI_Finalize would wait for ranks that may never come.
  void give_up_finalizing() { finalizes_ = false; }

 private:
  void publish();

  std::mutex mutex_;
  std::atomic<bool> finalizes_;
  int uncaught_exceptions_ = std::uncaught_exceptions();
  int key_ = MPI_KEYVAL_INVALID;
  std::string name_before_;  // the name that MPI_COMM_SELF gets back in the end
};

bool is_mpi_finalized();
/// Whether the thread level lets the calling thread call MPI.
bool may_call_mpi();
void require_may_call_mpi();

}  // namespace runnel::detail
