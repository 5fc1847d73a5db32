// Stands in for NCCL, with all the ranks on one thread, where a group holds one collective; or with one in each
// process.

#include "faults.hpp"
#include "machine.hpp"
#include "mailbox.hpp"

#include <runnel/core/half.hpp>

#include <nccl.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>
#include <tuple>
#include <utility>

struct ncclComm {
  int rank;
  int gpu;
  std::shared_ptr<const int> ranks;                       // how many; the same object for them all
  std::shared_ptr<runnel::emulation::Mailbox> mailbox{};  // if the others are in other processes
  /// What a non-blocking communicator has yet to do of its last call. It does so when it is asked for its state.
  std::function<void()> in_progress{};
  std::shared_ptr<bool> stall{};
  bool is_joining = false;
  bool is_finalized = false;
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
  // As in NCCL, each partial result is rounded to the type, and a minimum or a maximum drops a NaN.
  const auto combine = [reduction = calls[0].reduction](T total, T next) {
    const auto x = static_cast<Computed>(total);
    const auto y = static_cast<Computed>(next);
    if (reduction == ncclSum || reduction == ncclAvg) return T(x + y);
    if (reduction == ncclProd) return T(x * y);
    if constexpr (std::floating_point<Computed>) return T(reduction == ncclMin ? std::fmin(x, y) : std::fmax(x, y));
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
  if (calls[0].reduction == ncclAvg) {
    for (T& total : totals) total = T(static_cast<Computed>(total) / static_cast<Computed>(calls.size()));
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
    case ncclUint8: return {1, reduce_as<std::uint8_t>};
    case ncclBfloat16: return {2, reduce_as<BFloat16, float>};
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

/// When its stream gets there, the rank posts its input and waits for those of the others.
ncclResult_t launch_among_processes(ncclComm_t communicator, const Contribution& call, bool gathers) {
  if (communicator->in_progress) return ncclInvalidUsage;
  const Work work = [call, gathers] {
    const std::size_t bytes = call.from != nullptr ? call.count * arithmetic_of(call.type).bytes : 0;
    const std::vector<std::string> inputs =
        call.communicator.mailbox->exchange({static_cast<const char*>(call.from), bytes});
    std::vector calls(inputs.size(), call);
    for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
      if (gathers) std::ranges::copy(inputs[rank], static_cast<char*>(call.to) + rank * bytes);
      calls[rank].from = inputs[rank].empty() ? nullptr : inputs[rank].data();
    }
    if (!gathers) arithmetic_of(call.type).reduce(calls);
  };
  communicator->in_progress = [communicator, stream = call.stream, work] {
    if (faults().peers_stall) {
      if (!communicator->stall) communicator->stall = std::make_shared<bool>(true);
      stream->stall = communicator->stall;
    } else {
      machine().give(*stream, as_kernel(stream->gpu, work));
      stream->has_exchange = true;
    }
  };
  return ncclInProgress;
}

ncclResult_t contribute(ncclComm_t communicator, std::optional<const void*> from, std::optional<void*> to,
                        std::size_t count, ncclDataType_t type, ncclRedOp_t reduction, int root, cudaStream_t stream,
                        bool gathers = false) {
  const std::scoped_lock lock(machine().mutex);
  const std::size_t bytes = count * arithmetic_of(type).bytes;
  const auto is_usable = [&](const void* buffer, int copies) {
    const auto block = machine().memory.find(buffer, bytes * copies);
    return block && block->gpu == communicator->gpu;
  };
  const std::shared_ptr<CUstream_st> queue = machine().find(stream);
  if (bytes == 0 || (from && !is_usable(*from, 1)) || (to && !is_usable(*to, gathers ? *communicator->ranks : 1)) ||
      root < 0 || root >= *communicator->ranks || !queue || queue->gpu != communicator->gpu) {
    return ncclInvalidArgument;
  }
  if (queue->capture) return ncclInvalidUsage;
  const Contribution call{*communicator, from.value_or(nullptr), to.value_or(nullptr), count, type, reduction, root,
                          queue};
  if (communicator->mailbox) return launch_among_processes(communicator, call, gathers);
  if (!the_group().is_open || gathers) return ncclInvalidUsage;
  the_group().calls.push_back(call);
  return ncclSuccess;
}

}  // namespace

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

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  *uniqueId = {};
  Mailbox::make_folder().copy(std::data(uniqueId->internal), sizeof(ncclUniqueId) - 1);
  return ncclSuccess;
}

// Only a non-blocking communicator is emulated between processes, since no other can be aborted safely.
ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank, ncclConfig_t* config) {
  if (config->blocking != 0 || !std::filesystem::is_directory(std::data(commId.internal))) return ncclInvalidArgument;
  *comm = new ncclComm{rank, this_thread().gpu, std::make_shared<const int>(nranks),
                       std::make_shared<Mailbox>(std::data(commId.internal), rank, nranks)};
  (*comm)->in_progress = [] {};
  (*comm)->is_joining = true;
  return ncclInProgress;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  if (comm->in_progress) return ncclInvalidUsage;
  comm->in_progress = [comm] { comm->is_finalized = true; };
  return ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm->mailbox && !comm->is_finalized) std::abort();  // it would wait for the other ranks, with no timeout
  return ncclCommAbort(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  const std::scoped_lock lock(machine().mutex);
  if (comm->stall) *comm->stall = false;
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* asyncError) {
  const std::scoped_lock lock(machine().mutex);
  *asyncError = faults().links_are_down ? ncclSystemError : comm->in_progress ? ncclInProgress : ncclSuccess;
  if (comm->is_joining && faults().peers_stall) return ncclSuccess;
  comm->is_joining = false;
  if (comm->in_progress) std::exchange(comm->in_progress, nullptr)();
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

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount, ncclDataType_t datatype,
                           ncclComm_t comm, cudaStream_t stream) {
  return contribute(comm, sendbuff, recvbuff, sendcount, datatype, ncclSum, 0, stream, true);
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
