// Stands in for NCCL, with all the ranks on one thread. A group holds one collective.

#include "machine.hpp"
#include "nccl_faults.hpp"

#include <runnel/core/half.hpp>

#include <nccl.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

struct ncclComm {
  int rank;
  int gpu;
  std::shared_ptr<const int> ranks;  // how many; the same object for them all
};

namespace runnel::emulation {
namespace {

/// One rank's call. A buffer that NCCL ignores is null.
struct Contribution {
  ncclComm communicator;
  const void* from;
  void* to;
  std::size_t count;
  ncclDataType_t type;
  ncclRedOp_t reduction;
  int root;
  std::shared_ptr<CUstream_st> stream;
  std::uint64_t earlier_work = 0;

  auto agreement() const { return std::tuple(communicator.ranks, count, type, reduction, root); }
};

struct Group {
  bool is_open = false;
  std::vector<Contribution> calls{};
};

Group& the_group() {
  thread_local Group group;
  return group;
}

template <class T, class Computed = T>
void reduce_as(const std::vector<Contribution>& calls) {
  const auto combine = [reduction = calls[0].reduction](T total, T next) {
    const auto x = static_cast<Computed>(total);
    const auto y = static_cast<Computed>(next);
    if (reduction == ncclSum || reduction == ncclProd) return T(reduction == ncclSum ? x + y : x * y);
    return T(reduction == ncclMin ? std::min(x, y) : std::max(x, y));
  };
  std::vector<T> totals;
  for (const Contribution& call : calls) {
    const auto* from = static_cast<const T*>(call.from);
    if (from == nullptr) continue;
    if (totals.empty()) {
      totals.assign(from, from + call.count);
    } else {
      std::transform(totals.begin(), totals.end(), from, totals.begin(), combine);
    }
  }
  for (const Contribution& call : calls) {
    if (call.to != nullptr) std::ranges::copy(totals, static_cast<T*>(call.to));
  }
}

struct Arithmetic {
  std::size_t bytes = 0;
  void (*reduce)(const std::vector<Contribution>&) = nullptr;
};

Arithmetic arithmetic_of(ncclDataType_t type) {
  switch (type) {
    case ncclFloat16: return {2, reduce_as<Half, float>};
    case ncclFloat32: return {4, reduce_as<float>};
    case ncclFloat64: return {8, reduce_as<double>};
    case ncclInt32: return {4, reduce_as<std::int32_t>};
    case ncclInt64: return {8, reduce_as<std::int64_t>};
    default: return {};
  }
}

/// A rank that is missing or disagrees would make NCCL hang.
ncclResult_t launch_group(std::vector<Contribution> calls) {
  if (calls.empty()) return ncclSuccess;
  std::set<int> ranks;
  for (Contribution& call : calls) {
    if (call.agreement() != calls[0].agreement() || !ranks.insert(call.communicator.rank).second) {
      return ncclInvalidUsage;
    }
    call.earlier_work = call.stream->given;
  }
  if (std::ssize(ranks) != *calls[0].communicator.ranks) return ncclInvalidUsage;
  // The stream that gets here first brings the others as far.
  const Work work = [calls, is_done = std::make_shared<bool>(false)] {
    if (std::exchange(*is_done, true)) return;
    for (const Contribution& call : calls) call.stream->work_until(call.earlier_work);
    arithmetic_of(calls[0].type).reduce(calls);
  };
  for (const Contribution& call : calls) machine().give(*call.stream, as_kernel(call.stream->gpu, work));
  return ncclSuccess;
}

ncclResult_t contribute(ncclComm_t communicator, std::optional<const void*> from, std::optional<void*> to,
                        std::size_t count, ncclDataType_t type, ncclRedOp_t reduction, int root, cudaStream_t stream) {
  const std::scoped_lock lock(machine().mutex);
  const std::size_t bytes = count * arithmetic_of(type).bytes;
  const auto is_usable = [&](const void* buffer) {
    const auto block = machine().memory.find(buffer, bytes);
    return block && block->gpu == communicator->gpu;
  };
  const std::shared_ptr<CUstream_st> queue = machine().find(stream);
  if (bytes == 0 || (from && !is_usable(*from)) || (to && !is_usable(*to)) || root < 0 ||
      root >= *communicator->ranks || !queue || queue->gpu != communicator->gpu) {
    return ncclInvalidArgument;
  }
  if (!the_group().is_open || queue->capture) return ncclInvalidUsage;
  the_group().calls.push_back(
      {*communicator, from.value_or(nullptr), to.value_or(nullptr), count, type, reduction, root, queue});
  return ncclSuccess;
}

}  // namespace

std::atomic<bool>& links_are_down() {
  static std::atomic<bool> are_down;
  return are_down;
}

}  // namespace runnel::emulation

using namespace runnel::emulation;

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "the emulated NCCL refuses it"; }
const char* ncclGetLastError(ncclComm_t /*comm*/) { return ""; }

ncclResult_t ncclCommInitAll(ncclComm_t* comm, int ndev, const int* devlist) {
  if (std::ssize(std::set(devlist, devlist + ndev)) != ndev) return ncclInvalidUsage;
  const auto ranks = std::make_shared<const int>(ndev);
  for (int rank = 0; rank < ndev; ++rank) comm[rank] = new ncclComm{rank, devlist[rank], ranks};
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) { return ncclCommDestroy(comm); }

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* asyncError) {
  *asyncError = links_are_down() ? ncclSystemError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() { return std::exchange(the_group().is_open, true) ? ncclInvalidUsage : ncclSuccess; }

ncclResult_t ncclGroupEnd() {
  const std::scoped_lock lock(machine().mutex);
  Group group = std::exchange(the_group(), {});
  return group.is_open ? launch_group(std::move(group.calls)) : ncclInvalidUsage;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
  return contribute(comm, sendbuff, recvbuff, count, datatype, op, 0, stream);
}

ncclResult_t ncclReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, ncclRedOp_t op,
                        int root, ncclComm_t comm, cudaStream_t stream) {
  if (comm->rank != root) return contribute(comm, sendbuff, std::nullopt, count, datatype, op, root, stream);
  return contribute(comm, sendbuff, recvbuff, count, datatype, op, root, stream);
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  if (comm->rank != root) return contribute(comm, std::nullopt, recvbuff, count, datatype, ncclSum, root, stream);
  return contribute(comm, sendbuff, recvbuff, count, datatype, ncclSum, root, stream);
}
