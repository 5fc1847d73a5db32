#pragma once

#include "pipeline_position.hpp"
#include "pipeline_scheduler.hpp"
#include "stage.hpp"

#include <memory>
#include <mutex>
#include <optional>
#include <thread>

namespace runnel::detail {

/// One pass through a whole pipeline, under `data::Iterator` and the iterator ops. Threads that ask for elements at
/// once take turns.
class PipelineIterator {
 public:
  /// `worker_context` cancels and traces what the pool's threads do between the calls of `next`.
  PipelineIterator(StagePtr stage, std::optional<PoolRef> pool, IteratorContext worker_context,
                   MemoryBudget budget = {}, PipelineOwner owner = {});
  PipelineIterator(const PipelineIterator&) = delete;
  PipelineIterator(PipelineIterator&&) = delete;
  PipelineIterator& operator=(const PipelineIterator&) = delete;
  PipelineIterator& operator=(PipelineIterator&&) = delete;
  /// Waits for the calls that are under way.
  ~PipelineIterator();

  /// Nothing at the end. It throws an element's error.
  std::optional<Components> next(const RunControl* run = nullptr);

  /// Fails if this thread is in one of the pipeline's own functions, from where it would wait for itself.
  void require_outside();

  // These two are inline, so that a program which saves checkpoints need not link the pipelines.

  PipelinePosition position() const {
    const std::scoped_lock lock(position_mutex_);
    return position_;
  }

  /// Has the next element be the one after that position. One that is of another pipeline is ignored.
  void move_to(const PipelinePosition& saved) {
    const std::scoped_lock lock(position_mutex_);
    if (saved.owner.node != position_.owner.node || saved.seeds.size() != position_.seeds.size()) return;
    for (std::size_t i = 0; i < saved.seeds.size(); ++i) {
      const bool is_ours = saved.owner.rank == position_.owner.rank || state_->stage->streams[i]->is_same_on_all_ranks;
      if (is_ours) position_.seeds[i] = saved.seeds[i];
    }
    position_.count = saved.count;
    position_.errors = saved.errors;
    has_moved_ = true;
  }

 private:
  /// It is on the heap, so that the child of a `fork` can abandon it. The cursor must be destroyed first.
  struct State {
    StagePtr stage;
    std::unique_ptr<PipelineScheduler> scheduler;
    Reservation reservation;
    Cursor cursor;
  };

  void require_outside(const PipelineScheduler::Lock& lock) const;
  void open_at(Index position);
  /// Brings the cursor to the position, if that has been moved. It can be interrupted like `next`.
  void catch_up(const IteratorContext& context);
  void count(const NextItem& item);

  std::unique_ptr<State> state_;
  std::thread::id reader_;  // the thread that is inside `next`; guarded by the scheduler's lock

  // What the cursor still has to pass on its way to the position. Only the reader touches these.
  Index elements_behind_ = 0;
  Index errors_behind_ = 0;
  bool discards_ = false;

  mutable std::mutex position_mutex_;  // guards the next two
  PipelinePosition position_;
  bool has_moved_ = false;
};

}  // namespace runnel::detail
