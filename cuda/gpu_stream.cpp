#include "gpu_stream.hpp"

#include "cluster_compiler.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail::nvidia {
namespace {

void require_gpu(int ordinal) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (succeeded(status)) {
    if (ordinal >= 0 && ordinal < count) return;
    fail(Code::unavailable, "there is no GPU {}: CUDA finds {}", ordinal, count);
  }
  int driver = 0;
  if (succeeded(cudaDriverGetVersion(&driver)) && driver == 0) {
    fail(Code::unavailable, "there is no GPU to run on: this machine has no NVIDIA driver");
  }
  fail(Code::unavailable, "there is no GPU to run on: {} ({})", cudaGetErrorString(status), cudaGetErrorName(status));
}

void require_usable(cudaStream_t stream, int ordinal) {
  require(stream != cudaStreamPerThread, "cudaStreamPerThread is another stream on each thread, and a GPU needs one");
  int its_gpu = 0;
  check(cudaStreamGetDevice(stream, &its_gpu), "cudaStreamGetDevice");
  require(its_gpu == ordinal, "the stream belongs to GPU {}, not to GPU {}", its_gpu, ordinal);
}

Unique<cudaStream_t, cudaStreamDestroy> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return Unique<cudaStream_t, cudaStreamDestroy>(stream);
}

}  // namespace

GpuStream::GpuStream(int ordinal, const cuda::GpuOptions& options) : ordinal_(ordinal), options_(options) {
  require_gpu(ordinal);
  const CurrentGpu current(ordinal);
  check(cudaGetDeviceProperties(&properties_, ordinal), "cudaGetDeviceProperties");

  if (options.stream) {
    handle_ = *options.stream;
    require_usable(handle_, ordinal);
  } else {
    own_handle_ = make_stream();
    handle_ = own_handle_.get();
  }
  side_handle_ = make_stream();
  // The default stream cannot be captured, and no thread may use it while a blocking stream is being captured.
  unsigned flags = 0;
  check(cudaStreamGetFlags(handle_, &flags), "cudaStreamGetFlags");
  can_record_ = (flags & cudaStreamNonBlocking) != 0;

  std::ranges::generate(events_, make_event);

  // Addresses are unified, so the GPU sees this where the host does.
  void* fault = nullptr;
  check(cudaHostAlloc(&fault, sizeof(Fault), cudaHostAllocMapped), "cudaHostAlloc");
  fault_.reset(new (fault) Fault{});
}

GpuStream::~GpuStream() {
  const CurrentGpu current(ordinal_, std::nothrow);
  succeeded(cudaStreamSynchronize(handle_));
  shared_.clear();
  fault_.reset();
  events_ = {};
  side_handle_.reset();
  own_handle_.reset();
}

bool GpuStream::can_compile_kernels() const {
  return nvrtc_works_.get([this] {
    try {
      return !compile_for("__global__ void nothing() {}", architecture()).empty();
    } catch (const Error&) {
      return false;
    }
  });
}

std::int32_t GpuStream::fault_number(const std::string& message) {
  auto found = std::ranges::find(fault_messages_, message);
  if (found == fault_messages_.end()) found = fault_messages_.insert(found, message);
  return static_cast<std::int32_t>(found - fault_messages_.begin() + 1);
}

void GpuStream::offer(std::weak_ptr<StepObserver> observer) {
  if (observer_.expired()) observer_ = std::move(observer);
}

void GpuStream::add(std::weak_ptr<Watchdog> watchdog) { watchdogs_.push_back(std::move(watchdog)); }

void* GpuStream::allocate(Memory kind, std::size_t bytes) {
  const CurrentGpu current(ordinal_);
  bytes = std::max<std::size_t>(bytes, 1);
  void* block = nullptr;
  const bool on_device = kind == Memory::device;
  const cudaError_t status = on_device ? cudaMalloc(&block, bytes) : cudaHostAlloc(&block, bytes, cudaHostAllocDefault);
  if (status != cudaErrorMemoryAllocation) check(status, on_device ? "cudaMalloc" : "cudaHostAlloc");
  return succeeded(status) ? block : nullptr;
}

void GpuStream::deallocate(Memory kind, void* block, std::size_t /*bytes*/) noexcept {
  const CurrentGpu current(ordinal_, std::nothrow);
  succeeded(kind == Memory::device ? cudaFree(block) : cudaFreeHost(block));
}

void GpuStream::copy(const void* from, void* to, std::size_t bytes) {
  if (bytes == 0) return;
  const CurrentGpu current(ordinal_);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle_), "cudaMemcpyAsync");
}

void GpuStream::clear(void* to, std::size_t bytes) {
  if (bytes == 0) return;
  const CurrentGpu current(ordinal_);
  check(cudaMemsetAsync(to, 0, bytes, handle_), "cudaMemsetAsync");
}

Stream::Mark GpuStream::mark() {
  const CurrentGpu current(ordinal_);
  check(cudaEventRecord(event_of(last_mark_ + 1), handle_), "cudaEventRecord");
  return ++last_mark_;
}

void GpuStream::await(Mark mark) {
  std::erase_if(watchdogs_, [](const auto& watchdog) { return watchdog.expired(); });
  if (watchdogs_.empty()) {
    check(cudaEventSynchronize(event_of(mark)), "the GPU's work");
  } else {
    do {
      for (const std::weak_ptr<Watchdog>& watchdog : watchdogs_) {
        if (const auto alive = watchdog.lock()) alive->inspect();
      }
    } while (!has_passed(event_of(mark)));
  }
  finished_ = mark;
}

void GpuStream::finish(Mark mark) {
  if (mark <= finished_) return;
  const CurrentGpu current(ordinal_);
  await(mark);
  if (static_cast<const volatile Fault&>(*fault_).number == 0) return;

  await(this->mark());  // since later kernels may still be writing to it
  const Fault fault = std::exchange(*fault_, {});
  fail(Code::invalid_argument, fault_messages_.at(static_cast<std::size_t>(fault.number) - 1), fault.value);
}

// Where two GPUs have no link, the driver takes the bytes through the host by itself.
bool GpuStream::is_peer_of(const Stream& other) const { return dynamic_cast<const GpuStream*>(&other) != nullptr; }

void GpuStream::wait_for(Stream& peer, Mark mark) {
  const auto& other = dynamic_cast<const GpuStream&>(peer);
  const CurrentGpu current(ordinal_);
  connect_to(other.ordinal_);
  if (mark > other.finished_) check(cudaStreamWaitEvent(handle_, other.event_of(mark), 0), "cudaStreamWaitEvent");
}

void GpuStream::connect_to(int peer) {
  if (peer == ordinal_ || std::ranges::count(connected_, peer) > 0) return;
  int linked = 0;
  check(cudaDeviceCanAccessPeer(&linked, ordinal_, peer), "cudaDeviceCanAccessPeer");
  // This only makes copies faster. It fails if it has been done already, or for too many peers.
  if (linked != 0) succeeded(cudaDeviceEnablePeerAccess(peer, 0));
  connected_.push_back(peer);
}

void GpuStream::enter(const TraceLabel* step, FunctionRef<void()> work) {
  const CurrentGpu current(ordinal_);
  cudaGetLastError();  // one that the host has left behind would be taken for a launch's
  if (const auto observer = step != nullptr ? observer_.lock() : nullptr) {
    observer->observe(*step, work);
  } else {
    work();
  }
}

}  // namespace runnel::detail::nvidia
