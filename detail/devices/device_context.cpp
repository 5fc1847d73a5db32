#include "device_context.hpp"

#include <runnel/core/status.hpp>

#include <cstring>

namespace runnel {
namespace detail {

DeviceContext::~DeviceContext() {
  static_cast<void>(status_of([this] { finish(); }));
  free_unused_blocks();
  for (const std::shared_ptr<Staging>& block : staging_.entries()) {
    stream_->deallocate(Stream::Memory::staging, block->address, block->bytes);
  }
}

std::shared_ptr<void> DeviceContext::allocate(std::size_t bytes) {
  const std::size_t rounded = BlockPool::block_bytes(bytes);
  void* address = blocks_.take(rounded);
  if (address == nullptr) address = allocate_new(rounded);
  return {address, [owner = shared_from_this(), this, rounded](void* block) { blocks_.give_back({block, rounded}); }};
}

void* DeviceContext::allocate_new(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto fits = [&] { return bytes <= limit_ - blocks_.usage().reserved; };
  // Sizes that keep changing must not make the pool grow without end.
  constexpr std::size_t spare_bytes = std::size_t{64} << 20U;
  if (const BlockPool::Usage usage = blocks_.usage(); !fits() || usage.reserved > 2 * usage.most_in_use + spare_bytes) {
    trim();
  }
  if (!fits()) {
    fail(Code::resource_exhausted, "{} more bytes would pass the device's memory limit of {}, of which {} are in use",
         bytes, limit_, blocks_.usage().in_use);
  }
  blocks_.expect(bytes);
  void* address = stream_->allocate(Stream::Memory::device, bytes);
  if (address == nullptr) {
    trim();
    address = stream_->allocate(Stream::Memory::device, bytes);
  }
  if (address == nullptr) {
    fail(Code::resource_exhausted, "the device has no room for {} bytes beside the {} in use", bytes,
         blocks_.usage().in_use);
  }
  blocks_.add(bytes);
  return address;
}

void DeviceContext::trim() {
  const std::scoped_lock lock(mutex_);
  finish();
  free_unused_blocks();
}

void DeviceContext::free_unused_blocks() {
  blocks_.drain(
      [this](BlockPool::Block block) { stream_->deallocate(Stream::Memory::device, block.address, block.bytes); });
}

/// A few blocks of each size take turns, so that the host can fill one while the stream empties another.
std::shared_ptr<DeviceContext::Staging> DeviceContext::take_staging(std::size_t bytes) {
  constexpr int most_of_a_size = 8;
  const std::size_t rounded = std::bit_ceil(std::max<std::size_t>(bytes, 4096));
  int idle = 0;
  const std::shared_ptr<Staging>* const oldest = staging_.find([&](const std::shared_ptr<Staging>& block) {
    if (block->bytes != rounded) return Misfit();
    ++idle;
    return Misfit(block->busy_until);
  });
  if (oldest != nullptr && ((*oldest)->busy_until <= finished_ || idle >= most_of_a_size)) {
    finish((*oldest)->busy_until);
    return *oldest;
  }
  staging_.reserve(staging_.size() + 1);
  const auto block = std::make_shared<Staging>(Staging{nullptr, rounded});
  block->address = stream_->allocate(Stream::Memory::staging, rounded);
  if (block->address == nullptr) fail(Code::resource_exhausted, "cannot pin {} bytes of the host's memory", rounded);
  return staging_.add(block);
}

void DeviceContext::upload(const void* from, void* to, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  ++counts_.uploads;
  write(from, to, bytes);
}

void DeviceContext::write(const void* from, void* to, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  flush_batch();
  for (std::size_t done = 0; done < bytes; done += largest_staging) {
    const std::size_t part = std::min(bytes - done, largest_staging);
    const std::shared_ptr<Staging> block = take_staging(part);
    std::memcpy(block->address, static_cast<const std::byte*>(from) + done, part);
    has_work_ = true;
    stream_->copy(block->address, static_cast<std::byte*>(to) + done, part);
    block->busy_until = stream_->mark();
  }
}

std::shared_ptr<DeviceContext::Staging> DeviceContext::stage(const void* from, std::size_t bytes) {
  std::shared_ptr<Staging> block = take_staging(bytes);
  has_work_ = true;
  stream_->copy(from, block->address, bytes);
  block->busy_until = stream_->mark();
  return block;
}

DeviceContext::PendingCopy DeviceContext::send(const void* from, std::size_t bytes, DeviceContext* destination) {
  const std::scoped_lock lock(mutex_);
  flush_batch();
  if (is_peer_of(destination)) return {from, bytes, stream_->mark()};
  return {from, bytes, 0, stage(from, std::min(bytes, largest_staging))};
}

void DeviceContext::deliver(const PendingCopy& copy, Address to) {
  DeviceContext* const destination = of(to.memory);
  if (!copy.staged) {
    const std::scoped_lock lock(mutex_, destination->mutex_);
    flush_batch();
    destination->flush_batch();
    ++destination->counts_.peer_copies;
    has_work_ = destination->has_work_ = true;
    Stream& receiver = destination->stream();
    receiver.wait_for(*stream_, copy.ready);
    receiver.copy(copy.from, to.pointer, copy.bytes);
    stream_->wait_for(receiver, receiver.mark());  // before this stream's later work reuses the memory
    return;
  }
  const std::scoped_lock lock(mutex_);
  ++counts_.downloads;
  std::shared_ptr<Staging> block = copy.staged;
  for (std::size_t done = 0, next = 0; done < copy.bytes; done = next) {
    next = std::min(done + largest_staging, copy.bytes);
    const std::size_t more = std::min(copy.bytes - next, largest_staging);
    std::shared_ptr<Staging> following =
        more > 0 ? stage(static_cast<const std::byte*>(copy.from) + next, more) : nullptr;
    finish(block->busy_until);
    if (destination == nullptr) {
      std::memcpy((to + done).pointer, block->address, next - done);
    } else {
      done == 0 ? destination->upload(block->address, to.pointer, next)
                : destination->write(block->address, (to + done).pointer, next - done);
    }
    block = std::move(following);
  }
}

void DeviceContext::download(const void* from, void* to, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);  // the staging block must be released before another thread looks for one
  deliver(send(from, bytes, nullptr), to);
}

void DeviceContext::copy_from(DeviceMemory& source, const void* from, void* to, std::size_t bytes) {
  if (DeviceContext* const other = of(&source); other != this) {
    const std::scoped_lock lock(mutex_, other->mutex_);
    return other->deliver(other->send(from, bytes, this), {to, this});
  }
  const std::scoped_lock lock(mutex_);
  if (batch_ != nullptr) return batch_->add_copy(from, to, bytes);
  has_work_ = true;
  stream_->copy(from, to, bytes);
}

void DeviceContext::clear(void* to, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (batch_ != nullptr) return batch_->add_copy(nullptr, to, bytes);
  has_work_ = true;
  stream_->clear(to, bytes);
}

void DeviceContext::enter(const TraceLabel* step, FunctionRef<void()> work) {
  const std::scoped_lock lock(mutex_);
  flush_batch();
  stream_->enter(step, [&] {
    has_work_ = true;
    work();
    has_work_ = true;  // again, since the work may have called `finish` and then queued more
  });
}

void DeviceContext::replay(Stream::Recording& recording) {
  enter(nullptr, [&] { recording.replay(); });
  ++counts_.replays;
}

void DeviceContext::finish(Stream::Mark mark) {
  if (mark <= finished_) return;
  stream_->finish(mark);
  finished_ = mark;
}

void DeviceContext::finish() {
  const std::scoped_lock lock(mutex_);
  flush_batch();
  if (std::exchange(has_work_, false)) finish(stream_->mark());
}

AcceleratorStats DeviceContext::stats() {
  const std::scoped_lock lock(mutex_);
  const BlockPool::Usage usage = blocks_.usage();
  counts_.bytes_in_use = usage.in_use;
  counts_.bytes_reserved = usage.reserved;
  return counts_;
}

Stream& stream_of(const Accelerator& device) { return context_of(device).stream(); }

}  // namespace detail

Accelerator::Accelerator(std::unique_ptr<Stream> stream, std::size_t memory_limit)
    : context_(std::make_shared<detail::DeviceContext>(std::move(stream), memory_limit)) {}

Tensor Accelerator::upload(const Tensor& tensor) const { return detail::copied_to(context_.get(), tensor); }

Tensor Accelerator::borrow(DType dtype, Shape shape, void* address) const {
  return detail::borrow_at(dtype, std::move(shape), {address, context_.get()});
}

bool Accelerator::holds(const Tensor& tensor) const { return detail::memory_of(tensor) == context_.get(); }

void Accelerator::finish() const {
  context_->enter(nullptr, [this] { context_->finish(); });
}

void Accelerator::trim() const { context_->trim(); }
AcceleratorStats Accelerator::stats() const { return context_->stats(); }
Stream& Accelerator::own_stream() const { return context_->stream(); }

}  // namespace runnel
