#pragma once

#include "../detail/core/made_once.hpp"
#include "check.hpp"
#include "gpu_handles.hpp"

#include <runnel/cuda/gpu.hpp>
#include <runnel/devices/stream.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace runnel::detail::nvidia {

/// Where a kernel reports bad data, such as an index out of range. It is mapped memory of the host. The first to report
/// sets `value` and then `number`, and `finish` throws.
struct Fault {
  std::int64_t value;
  std::int32_t number;  // from `GpuStream::fault_number`; 0 if there is none
};

/// Wraps each step of a run that is traced at the hardware level.
class StepObserver {
 public:
  virtual void observe(const TraceLabel& step, FunctionRef<void()> work) = 0;

 protected:
  ~StepObserver() = default;
};

/// Looks after work that waits for other GPUs, and would wait for ever for one that has failed.
class Watchdog {
 public:
  /// If another GPU has failed, it aborts the work that waits for it, and throws.
  virtual void inspect() = 0;

 protected:
  ~Watchdog() = default;
};

class GpuStream final : public Stream {
 public:
  GpuStream(int ordinal, const cuda::GpuOptions& options);
  ~GpuStream() override;

  cudaStream_t handle() const { return handle_; }
  /// A second stream, for exchanges that overlap the work of the first. Whoever uses it joins it to the first again.
  cudaStream_t side_handle() const { return side_handle_.get(); }
  int ordinal() const { return ordinal_; }
  const cudaDeviceProp& properties() const { return properties_; }
  const cuda::GpuOptions& options() const { return options_; }
  bool allows_tf32() const { return options_.allow_tf32; }
  /// Such as 90.
  int architecture() const { return 10 * properties_.major + properties_.minor; }
  /// Whether NVRTC works for this GPU. The first call tries it. Unlike the others, any thread may call this at any
  /// time.
  bool can_compile_kernels() const;

  /// The stream's one object of a type, such as a library's handle. It is made as `T(*this)` when it is first asked
  /// for, and destroyed before the stream, with the GPU current.
  template <class T>
  T& shared() {
    static constexpr char key = 0;
    std::shared_ptr<void>& object = shared_[&key];
    if (!object) object = std::make_shared<T>(*this);
    return *static_cast<T*>(object.get());
  }

  /// The address is valid both in kernels and on the host.
  Fault* fault() const { return fault_.get(); }
  /// The number that a kernel reports for an InvalidArgument with this message, whose `{}` is the fault's value.
  std::int32_t fault_number(const std::string& message);

  /// These last as long as their owners keep them. A stream has one observer, the first.
  void offer(std::weak_ptr<StepObserver> observer);
  void add(std::weak_ptr<Watchdog> watchdog);

  void* allocate(Memory kind, std::size_t bytes) override;
  void deallocate(Memory kind, void* block, std::size_t bytes) noexcept override;
  void copy(const void* from, void* to, std::size_t bytes) override;
  void clear(void* to, std::size_t bytes) override;
  Mark mark() override;
  void finish(Mark mark) override;
  bool is_peer_of(const Stream& other) const override;
  void wait_for(Stream& peer, Mark mark) override;
  void enter(const TraceLabel* step, FunctionRef<void()> work) override;
  std::unique_ptr<Recording> record(FunctionRef<void()> launch) override;

 private:
  /// The mark's event. Events are reused in a ring, so it may by now be that of a later mark.
  cudaEvent_t event_of(Mark mark) const { return events_[mark % events_.size()].get(); }
  void await(Mark mark);
  void connect_to(int peer);

  int ordinal_;
  cuda::GpuOptions options_;
  cudaDeviceProp properties_{};
  Unique<cudaStream_t, cudaStreamDestroy> own_handle_;
  cudaStream_t handle_ = nullptr;
  Unique<cudaStream_t, cudaStreamDestroy> side_handle_;
  bool can_record_ = false;
  MadeOnce<bool> nvrtc_works_;

  std::array<Event, 32> events_;
  Mark last_mark_ = 0;
  Mark finished_ = 0;

  Unique<Fault*, cudaFreeHost> fault_;
  std::vector<std::string> fault_messages_;

  std::vector<int> connected_;
  std::weak_ptr<StepObserver> observer_;
  std::vector<std::weak_ptr<Watchdog>> watchdogs_;
  std::map<const void*, std::shared_ptr<void>> shared_;
};

inline GpuStream& driver_of(const cuda::Gpu& gpu) { return static_cast<GpuStream&>(stream_of(gpu)); }

}  // namespace runnel::detail::nvidia
