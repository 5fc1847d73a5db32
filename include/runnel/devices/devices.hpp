#pragma once

#include <tuple>
#include <utility>

namespace runnel {

/// Several devices as one policy. A member is a device, or a `std::vector` of devices. They are numbered within their
/// type in this order, and a node that asks for none gets the first that has a kernel for it. If there is no CPU among
/// them, a `SingleThreadedCpu` comes last. One member may be an `mpi::Communicator`, for the other processes.
///
///     const Session session(model, Devices(cuda::Gpu(0), cuda::Gpu(1), ThreadPoolCpu(pool)));
template <class... Members>
struct Devices {
  explicit Devices(Members... given) : members(std::move(given)...) {}

  std::tuple<Members...> members;
};

}  // namespace runnel
