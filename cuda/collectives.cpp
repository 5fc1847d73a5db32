// Collectives on NCCL, with all the ranks on one thread, or with one in each process.

#include "gpu_stream.hpp"

#include <nccl.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <utility>

namespace runnel::detail::nvidia {
namespace {

void check_nccl(ncclResult_t status, std::string_view call) {
  if (status == ncclSuccess || status == ncclInProgress) return;
  const bool from_outside = status == ncclSystemError || status == ncclRemoteError;
  fail(from_outside ? Code::unavailable : Code::internal, "{} failed: {}. {}", call, ncclGetErrorString(status),
       ncclGetLastError(nullptr));
}

ncclDataType_t nccl_type(DType dtype) {
  switch (dtype) {
    case DType::float16: return ncclFloat16;
    case DType::float32: return ncclFloat32;
    case DType::float64: return ncclFloat64;
    case DType::int32: return ncclInt32;
    case DType::int64: return ncclInt64;
    default: fail(Code::unimplemented, "GPUs cannot exchange {}", dtype);
  }
}

ncclRedOp_t nccl_reduction(Reduction reduction) {
  constexpr std::array in_order{ncclSum, ncclProd, ncclMin, ncclMax};
  return in_order.at(static_cast<std::size_t>(reduction));
}

}  // namespace

/// How long a rank may wait for those of other processes. The ranks of one process cannot keep each other waiting.
struct Patience {
  std::chrono::duration<double> timeout = std::chrono::duration<double>::max();
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  void check() const {
    if (std::chrono::steady_clock::now() - start > timeout)
      fail(Code::deadline_exceeded, "this GPU has waited {} s for those of the other ranks", timeout.count());
  }
};

class Communicator final : public Watchdog {
 public:
  explicit Communicator(std::span<const cuda::Gpu> gpus) : handles_(gpus.size()) {
    require(!gpus.empty(), "a communicator needs a rank");
    std::vector<int> ordinals;
    for (const cuda::Gpu& gpu : gpus) {
      require(std::ranges::count(ordinals, gpu.ordinal()) == 0, "NCCL cannot have two ranks on GPU {}", gpu.ordinal());
      ordinals.push_back(gpu.ordinal());
      const CurrentGpu current(gpu.ordinal());
      ranks_.push_back({gpu.ordinal(), gpu.stream(), make_event()});
    }
    const CurrentGpu current(ordinals[0]);
    check_nccl(ncclCommInitAll(handles_.data(), static_cast<int>(ordinals.size()), ordinals.data()), "ncclCommInitAll");
  }
  Communicator(const cuda::Gpu& gpu, const Membership& membership)
      : handles_(1), timeout_to_leave_(membership.timeout) {
    const CurrentGpu current(gpu.ordinal());
    ranks_.push_back({gpu.ordinal(), driver_of(gpu).side_handle(), make_event()});
    input_is_ready_ = make_event();
    ncclUniqueId id{};
    if (membership.rank == 0) check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
    membership.share(std::as_writable_bytes(std::span(&id, 1)));
    // A call of a blocking communicator would wait for ever for a rank that has stalled.
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    patience_ = {membership.timeout};
    abort_on_failure([&] {
      check_nccl(ncclCommInitRankConfig(handles_.data(), membership.size, id, membership.rank, &config),
                 "ncclCommInitRankConfig");
      await_call();
    });
  }
  Communicator(const Communicator&) = delete;
  Communicator(Communicator&&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  Communicator& operator=(Communicator&&) = delete;

  ~Communicator() {
    try {
      while (is_busy_) inspect();
      if (!handles_.empty() && timeout_to_leave_) finalize(*timeout_to_leave_);
      release(ncclCommDestroy);
    } catch (...) {  // NOLINT(bugprone-empty-catch): it has been aborted, and there is no run left to tell
    }
    if (!in_flight_.empty()) succeeded(cudaStreamSynchronize(ranks_[0].stream));
  }

  void launch(const Collective& collective) {
    require(collective.ranks.size() == ranks_.size(), "a collective of {} ranks was given to a communicator of {}",
            collective.ranks.size(), ranks_.size());
    require(collective.root >= 0 && std::cmp_less(collective.root, ranks_.size()), "there is no rank {} to be the root",
            collective.root);
    const ncclDataType_t type = nccl_type(collective.dtype);
    launch_watched(collective.count, {}, [&] { queue_on_all(collective, type); });
  }

  /// Between processes, an exchange is on the GPU's side stream, from where `main` has come to.
  void start(cudaStream_t main, const Contribution& own, int sender, const Tensor& input, const Tensor& output) {
    const CurrentGpu current(ranks_[0].ordinal);
    launch_watched(own.shape.size(), {own.timeout}, [&] {
      in_flight_.insert(in_flight_.end(), {input, output});
      check(cudaEventRecord(input_is_ready_.get(), main), "cudaEventRecord");
      check(cudaStreamWaitEvent(ranks_[0].stream, input_is_ready_.get(), 0), "cudaStreamWaitEvent");
      check_nccl(queue_among_processes(own, sender, {input.device_data(), output.device_data()}),
                 "queueing a collective");
    });
  }

  void finish(cudaStream_t main) {
    const std::scoped_lock lock(mutex_);
    if (handles_.empty()) fail(Code::aborted, "a rank of this communicator failed earlier");
    if (in_flight_.empty()) return;
    const CurrentGpu current(ranks_[0].ordinal);
    check(cudaStreamWaitEvent(main, ranks_[0].done.get(), 0), "cudaStreamWaitEvent");
    in_flight_.clear();
  }

  // NCCL does not notice a failed GPU of its own machine, but that GPU's event does.
  void inspect() override {
    const std::scoped_lock lock(mutex_);
    if (!is_busy_) return;
    abort_on_failure([&] {
      is_in_call();
      is_busy_ = std::ranges::count_if(ranks_, [](const Rank& rank) { return !has_passed(rank.done.get()); }) > 0;
      if (is_busy_) patience_.check();
    });
  }

 private:
  struct Rank {
    int ordinal;
    cudaStream_t stream;
    Event done;  // passes when the rank's last collective is done
  };

  /// Whether NCCL's own thread is still at the last call. It throws if that, or any work, has failed.
  bool is_in_call() const {
    return std::ranges::count_if(handles_, [](ncclComm_t handle) {
             ncclResult_t state = ncclSuccess;
             check_nccl(ncclCommGetAsyncError(handle, &state), "ncclCommGetAsyncError");
             check_nccl(state, "a collective");
             return state == ncclInProgress;
           }) > 0;
  }

  void await_call() const {
    for (; is_in_call(); std::this_thread::yield()) patience_.check();
  }

  /// Destroying a communicator would do this too, but with no timeout.
  void finalize(std::chrono::duration<double> timeout) {
    const CurrentGpu current(ranks_[0].ordinal);
    patience_ = {timeout};
    abort_on_failure([&] {
      check_nccl(ncclCommFinalize(handles_[0]), "ncclCommFinalize");
      await_call();
    });
  }

  void launch_watched(Index count, Patience patience, FunctionRef<void()> queue_work) {
    const std::scoped_lock lock(mutex_);
    if (handles_.empty()) fail(Code::aborted, "a rank of this communicator failed earlier");
    if (count == 0) return;
    patience_ = patience;
    abort_on_failure([&] {
      queue_work();
      await_call();  // only then is the work on the stream
      for (const Rank& rank : ranks_) {
        const CurrentGpu current(rank.ordinal);
        check(cudaEventRecord(rank.done.get(), rank.stream), "cudaEventRecord");
      }
      is_busy_ = true;
    });
  }

  ncclResult_t queue_among_processes(const Contribution& own, int sender, Collective::Buffers buffers) {
    const auto [input, output] = buffers;
    const auto count = static_cast<std::size_t>(own.shape.size());
    cudaStream_t stream = ranks_[0].stream;
    if (own.kind == Contribution::Kind::reduce) {
      return ncclAllReduce(input, output, count, nccl_type(own.dtype),
                           own.divides ? ncclAvg : nccl_reduction(own.reduction), handles_[0], stream);
    }
    const std::size_t bytes = count * size_of(own.dtype);
    if (own.kind == Contribution::Kind::gather)
      return ncclAllGather(input, output, bytes, ncclUint8, handles_[0], stream);
    return ncclBroadcast(input, output, bytes, ncclUint8, sender, handles_[0], stream);
  }

  /// The calls are made as one NCCL group, since each call would otherwise wait for the others.
  void queue_on_all(const Collective& collective, ncclDataType_t type) {
    const CurrentGpu current(ranks_[0].ordinal);
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    ncclResult_t status = ncclSuccess;
    for (std::size_t i = 0; i < ranks_.size() && status == ncclSuccess; ++i) status = queue(collective, type, i);
    const ncclResult_t ended = ncclGroupEnd();
    check_nccl(status, "queueing a collective");
    check_nccl(ended, "ncclGroupEnd");
  }

  ncclResult_t queue(const Collective& collective, ncclDataType_t type, std::size_t rank) {
    const auto [input, output] = collective.ranks[rank];
    const auto count = static_cast<std::size_t>(collective.count);
    const ncclRedOp_t reduction = nccl_reduction(collective.reduction);
    cudaStream_t stream = ranks_[rank].stream;
    if (collective.kind == Collective::Kind::all_reduce) {
      return ncclAllReduce(input, output, count, type, reduction, handles_[rank], stream);
    }
    if (collective.kind == Collective::Kind::reduce) {
      return ncclReduce(input, output, count, type, reduction, collective.root, handles_[rank], stream);
    }
    // A rank that has one buffer works in place. NCCL only reads the root's.
    return ncclBroadcast(input != nullptr ? input : output, output != nullptr ? output : const_cast<void*>(input),
                         count, type, collective.root, handles_[rank], stream);
  }

  void abort_on_failure(FunctionRef<void()> action) {
    try {
      action();
    } catch (...) {
      is_busy_ = false;
      release(ncclCommAbort);
      rethrow_in("a rank has failed, and its communicator was aborted");
    }
  }

  /// Goes on to the other ranks, whatever one answers.
  void release(ncclResult_t (*how)(ncclComm_t)) noexcept {
    for (std::size_t i = 0; i < handles_.size(); ++i) {
      const CurrentGpu current(ranks_[i].ordinal, std::nothrow);
      if (handles_[i] != nullptr) how(handles_[i]);
    }
    handles_.clear();
  }

  std::vector<Rank> ranks_;
  // Runs that wait for different ranks may inspect at once.
  std::mutex mutex_;
  std::vector<ncclComm_t> handles_;                                // it is empty after a failure
  std::optional<std::chrono::duration<double>> timeout_to_leave_;  // set if the other ranks are other processes
  Event input_is_ready_;
  std::vector<Tensor> in_flight_;  // those that the side stream uses, until the main one waits for it
  bool is_busy_ = false;
  Patience patience_;  // for the latest work
};

}  // namespace runnel::detail::nvidia

namespace runnel {

Collectives<cuda::Gpu>::Collectives(std::vector<cuda::Gpu> ranks)
    : gpus_(std::move(ranks)), communicator_(std::make_shared<detail::nvidia::Communicator>(gpus_)) {
  for (const cuda::Gpu& gpu : gpus_) detail::nvidia::driver_of(gpu).add(communicator_);
}

void Collectives<cuda::Gpu>::launch(const Collective& collective) { communicator_->launch(collective); }

detail::ProcessCollectives<cuda::Gpu>::ProcessCollectives(const cuda::Gpu& gpu, const Membership& membership)
    : gpu_(gpu), communicator_(std::make_shared<nvidia::Communicator>(gpu, membership)) {
  nvidia::driver_of(gpu_).add(communicator_);
}

void detail::ProcessCollectives<cuda::Gpu>::start(const Contribution& own, int sender, const Tensor& input,
                                                  const Tensor& output) {
  communicator_->start(gpu_.stream(), own, sender, input, output);
}

void detail::ProcessCollectives<cuda::Gpu>::finish() { communicator_->finish(gpu_.stream()); }

}  // namespace runnel
