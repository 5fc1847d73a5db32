#pragma once

#include "pipeline_scheduler.hpp"
#include "stage.hpp"

#include <memory>
#include <optional>
#include <thread>

namespace runnel::detail {

/// One pass through a whole pipeline, under `data::Iterator` and the iterator ops. Threads that ask for elements at
/// once take turns.
class PipelineIterator {
 public:
  /// `worker_context` cancels and traces what the pool's threads do between the calls of `next`.
  PipelineIterator(StagePtr stage, std::optional<PoolRef> pool, IteratorContext worker_context,
                   MemoryBudget budget = {});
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

 private:
  /// It is on the heap, so that the child of a `fork` can abandon it. The cursor must be destroyed first.
  struct State {
    StagePtr stage;
    std::unique_ptr<PipelineScheduler> scheduler;
    Reservation reservation;
    Cursor cursor;
  };

  void require_outside(const PipelineScheduler::Lock& lock) const;

  std::unique_ptr<State> state_;
  std::thread::id reader_;  // the thread that is inside `next`; guarded by the scheduler's lock
};

}  // namespace runnel::detail
