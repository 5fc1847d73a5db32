#pragma once

#include <runnel/detail/core/object.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>

namespace runnel::detail {

class PipelineIterator;

/// The resource of an iterator op: a position in a dataset, or no dataset yet.
class IteratorObject final : public Object {
 public:
  static constexpr std::string_view kind = "an iterator";

  IteratorObject() : Object(kind) {}

  /// Null if it has no dataset. A run that holds the result can finish with it, whatever happens to the iterator.
  std::shared_ptr<PipelineIterator> reading() const {
    const std::scoped_lock lock(mutex_);
    return reading_;
  }

  /// With `keeps_old`, it changes only an iterator that has no dataset. The reading that is left over is destroyed
  /// outside the lock, since that waits for the calls that it has under way.
  void replace(std::shared_ptr<PipelineIterator> reading, bool keeps_old) {
    const std::scoped_lock lock(mutex_);
    if (!keeps_old || !reading_) reading_.swap(reading);
  }

  /// Notes that it is among the `HandleHolders` of its session, and returns whether it was not yet.
  bool mark_as_listed() { return !is_listed_.exchange(true); }

  /// Another iterator's function may still start it again, which then lists it once more.
  void end_work() noexcept override {
    is_listed_ = false;
    replace(nullptr, false);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<PipelineIterator> reading_;
  std::atomic<bool> is_listed_ = false;
};

}  // namespace runnel::detail
