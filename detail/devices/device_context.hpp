#pragma once

#include "../core/object_pool.hpp"
#include "block_pool.hpp"
#include "work_batch.hpp"

#include <runnel/detail/core/device_memory.hpp>
#include <runnel/devices/accelerator.hpp>

#include <memory>
#include <mutex>
#include <utility>

namespace runnel::detail {

/// All of an accelerator that does not depend on its driver: its pool, its limit, its staging, and the order of copies.
class DeviceContext final : public DeviceMemory {
 public:
  /// A block of pinned host memory, through which copies go. The stream uses it until it reaches `busy_until`.
  struct Staging {
    void* address = nullptr;
    std::size_t bytes = 0;
    Stream::Mark busy_until = 0;
  };

  /// A tensor that has been sent from this device, and not yet received. It must stay where it is until then.
  struct PendingCopy {
    const void* from = nullptr;
    std::size_t bytes = 0;
    Stream::Mark ready = 0;
    std::shared_ptr<Staging> staged{};  // where its first bytes are being copied; null if it goes to a peer
  };

  DeviceContext(std::unique_ptr<Stream> stream, std::size_t limit) : stream_(std::move(stream)), limit_(limit) {}
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext(DeviceContext&&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;
  DeviceContext& operator=(DeviceContext&&) = delete;
  ~DeviceContext() override;

  /// The cast is safe, since nothing else derives from `DeviceMemory`.
  static DeviceContext* of(DeviceMemory* memory) { return static_cast<DeviceContext*>(memory); }

  /// A run holds it from start to end. All the calls below take it too.
  std::recursive_timed_mutex& mutex() { return mutex_; }
  Stream& stream() { return *stream_; }

  std::shared_ptr<void> allocate(std::size_t bytes) override;
  void upload(const void* from, void* to, std::size_t bytes) override;
  void download(const void* from, void* to, std::size_t bytes) override;
  void copy_from(DeviceMemory& source, const void* from, void* to, std::size_t bytes) override;
  void clear(void* to, std::size_t bytes) override;

  /// Starts a copy, and never waits for it. A null destination is the host.
  PendingCopy send(const void* from, std::size_t bytes, DeviceContext* destination);
  /// Completes a copy. The host waits for it unless it goes to a peer.
  void deliver(const PendingCopy& copy, Address to);

  /// Calls `work`, which queues kernels on the stream directly, so that `finish` waits for those too.
  void enter(const TraceLabel* step, FunctionRef<void()> work);
  void replay(Stream::Recording& recording);

  /// While there is a batch, copies within the device go to that, and any other use of the stream flushes it first.
  WorkBatch* batch() const { return batch_; }
  /// Returns the one that it had.
  WorkBatch* set_batch(WorkBatch* batch) { return std::exchange(batch_, batch); }

  /// Waits for all that has gone through this object.
  void finish();
  void trim();
  AcceleratorStats stats();

 private:
  static constexpr std::size_t largest_staging = std::size_t{4} << 20U;

  bool is_peer_of(DeviceContext* other) { return other != nullptr && stream_->is_peer_of(other->stream()); }
  void* allocate_new(std::size_t bytes);
  void free_unused_blocks();
  std::shared_ptr<Staging> take_staging(std::size_t bytes);
  std::shared_ptr<Staging> stage(const void* from, std::size_t bytes);
  /// As `upload`, but it does not count in the statistics.
  void write(const void* from, void* to, std::size_t bytes);
  void finish(Stream::Mark mark);
  void flush_batch() const {
    if (batch_ != nullptr) batch_->flush();
  }

  std::unique_ptr<Stream> stream_;
  std::size_t limit_;
  std::recursive_timed_mutex mutex_;
  BlockPool blocks_;
  ObjectPool<std::shared_ptr<Staging>> staging_;
  Stream::Mark finished_ = 0;
  bool has_work_ = false;
  WorkBatch* batch_ = nullptr;
  AcceleratorStats counts_;
};

}  // namespace runnel::detail
