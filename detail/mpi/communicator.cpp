#include <runnel/mpi/communicator.hpp>

#include "broadcast.hpp"
#include "group.hpp"

namespace runnel {
namespace detail {
namespace {

void require_timeout(const mpi::CommunicatorOptions& options) {
  require(options.timeout.count() > 0, "a communicator's timeout must be positive, not {} s", options.timeout.count());
}

}  // namespace
}  // namespace detail

namespace mpi {

Communicator::Communicator(std::shared_ptr<detail::MpiGroup> group) : group_(std::move(group)) {}

Communicator::Communicator(MPI_Comm ranks, const CommunicatorOptions& options) {
  detail::require_timeout(options);
  group_ = std::make_shared<detail::MpiGroup>(detail::MpiRuntime::join(), ranks, options, false);
}

Communicator Communicator::initialize(const CommunicatorOptions& options) {
  detail::require_timeout(options);
  return Communicator(std::make_shared<detail::MpiGroup>(detail::MpiRuntime::start(), MPI_COMM_WORLD, options, true));
}

int Communicator::rank() const { return group_->rank(); }
int Communicator::size() const { return group_->size(); }
int Communicator::local_rank() const { return group_->local_rank(); }
std::shared_ptr<detail::ProcessGroup> Communicator::process_group() const { return group_; }

Tensor Communicator::broadcast(const Tensor& tensor) const {
  return detail::broadcast_tensor(*group_, tensor, [] {});
}

}  // namespace mpi
}  // namespace runnel
