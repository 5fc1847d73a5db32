#pragma once

#include <runnel/detail/core/object.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace runnel::detail {

class PipelineIterator;
struct PipelinePosition;

/// The resource of an iterator op: a position in a dataset, or no dataset yet.
class IteratorObject final : public Object {
 public:
  static constexpr std::string_view kind = "an iterator";

  explicit IteratorObject(std::string name = {}) : Object(kind), name_(std::move(name)) {}

  /// What a checkpoint knows it by. It is empty for one that lasts only for a run.
  const std::string& name() const { return name_; }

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

  /// For a one-shot iterator that was restored before its first use: where it is to start. Otherwise null.
  std::shared_ptr<const PipelinePosition> first_position() const {
    const std::scoped_lock lock(mutex_);
    return first_position_;
  }
  void set_first_position(std::shared_ptr<const PipelinePosition> position) {
    const std::scoped_lock lock(mutex_);
    first_position_ = std::move(position);
  }

  /// Notes that it is among the `HandleHolders` of its session, and returns whether it was not yet.
  bool mark_as_listed() { return !is_listed_.exchange(true); }

  /// Another iterator's function may still start it again, which then lists it once more.
  void end_work() noexcept override {
    is_listed_ = false;
    replace(nullptr, false);
  }

 private:
  std::string name_;
  mutable std::mutex mutex_;
  std::shared_ptr<PipelineIterator> reading_;
  std::shared_ptr<const PipelinePosition> first_position_;
  std::atomic<bool> is_listed_ = false;
};

/// The key of a OneShotIterator node's object among the resources of its session.
inline std::string one_shot_iterator_key(std::string_view node) { return "OneShotIterator " + std::string(node); }

}  // namespace runnel::detail
