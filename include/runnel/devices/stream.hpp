#pragma once

#include <runnel/core/function_ref.hpp>
#include <runnel/trace/trace.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace runnel {

/// What an accelerator's driver has to provide: raw memory, and a queue that does its work in order, some time after it
/// is given. Pooling, staging, limits and all synchronisation are built on this. Runnel makes one call at a time, from
/// any thread.
class Stream {
 public:
  enum class Memory : std::uint8_t {
    device,
    /// Memory of the host that the stream can copy to and from by itself.
    staging,
  };

  /// A point in the stream's work. Later points have higher numbers, from 1.
  using Mark = std::uint64_t;

  /// Work that can be given again, on the same addresses.
  class Recording {
   public:
    Recording() = default;
    Recording(const Recording&) = delete;
    Recording(Recording&&) = delete;
    Recording& operator=(const Recording&) = delete;
    Recording& operator=(Recording&&) = delete;
    virtual ~Recording() = default;

    virtual void replay() = 0;
  };

  Stream() = default;
  Stream(const Stream&) = delete;
  Stream(Stream&&) = delete;
  Stream& operator=(const Stream&) = delete;
  Stream& operator=(Stream&&) = delete;
  virtual ~Stream() = default;

  /// Aligned to 256 bytes. Null if there is not enough.
  virtual void* allocate(Memory kind, std::size_t bytes) = 0;
  /// No work that is still to be done uses the block.
  virtual void deallocate(Memory kind, void* block, std::size_t bytes) noexcept = 0;

  /// Queues a copy. Each end is device or staging memory of this stream, or `from` is a peer's device memory.
  virtual void copy(const void* from, void* to, std::size_t bytes) = 0;
  /// Queues the writing of zeros.
  virtual void clear(void* to, std::size_t bytes) = 0;

  /// The end of all the work given so far.
  virtual Mark mark() = 0;
  /// Returns when the work before the mark is done. If some of it has failed, throws its error, once.
  virtual void finish(Mark mark) = 0;

  /// Whether `copy` and `wait_for` work between the two. If not, tensors go by way of the host.
  virtual bool is_peer_of(const Stream& /*other*/) const { return false; }
  /// Holds back the work that is given from now on until a peer has reached its mark. The host does not wait.
  virtual void wait_for(Stream& peer, Mark mark) { peer.finish(mark); }

  /// Kernels are bound and launched inside this call, which can make the device the thread's current one meanwhile.
  /// `step` is what the work is for in a run that is traced at the hardware level, and else null.
  virtual void enter(const TraceLabel* /*step*/, FunctionRef<void()> work) { work(); }

  /// Calls `launch`, and keeps the work that it gives instead of doing it. Null if the stream cannot.
  virtual std::unique_ptr<Recording> record(FunctionRef<void()> /*launch*/) { return nullptr; }
};

}  // namespace runnel
