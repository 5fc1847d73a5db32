// The stages that work ahead of their consumer: prefetch, parallel map, and map-and-batch.

#include <runnel/detail/threads/spinning.hpp>
#include "rows.hpp"
#include "slot.hpp"
#include "stage.hpp"

#include <runnel/trace/trace.hpp>

#include <algorithm>
#include <deque>

namespace runnel::detail {
namespace {

struct AsyncOptions {
  const ElementFunction* function = nullptr;  // if null, elements pass as they are
  std::optional<Batching> batching{};
  Index calls = 1;  // how many may run at once
  Index slots = 1;  // how many results may be ready or under way

  Index rows() const { return batching ? batching->size : 1; }
};

/// Threads take turns to read an element and give it its row in a slot, which keeps the order. Then each calls the
/// function on its own element. The consumer is one of those threads whenever its next result is not ready.
class AsyncCursor final : public PipelineScheduler::AsyncStage {
 public:
  AsyncCursor(const Stage& input, const CursorStart& start, AsyncOptions options)
      : AsyncStage(*start.scheduler, start.downstream),
        scheduler_(start.scheduler),
        options_(options),
        input_(input.open(
            {start.scheduler, this, start.pass, count_product(start.position, options.rows()), start.stage_count})) {}
  AsyncCursor(const AsyncCursor&) = delete;
  AsyncCursor(AsyncCursor&&) = delete;
  AsyncCursor& operator=(const AsyncCursor&) = delete;
  AsyncCursor& operator=(AsyncCursor&&) = delete;

  ~AsyncCursor() override {
    request_stop();
    PipelineScheduler::Lock lock = scheduler_->lock();
    scheduler_->remove(*this);
    scheduler_->notify_all();
    while (workers_ > 0) scheduler_->wait(lock);
  }

  NextItem next(const IteratorContext& context) {
    if (is_over_) return std::nullopt;
    PipelineScheduler::Lock lock = scheduler_->lock();
    if (!has_started_) scheduler_->add(*this);
    has_started_ = true;
    works_ahead_ = works_ahead_ || !context.discards;
    if (!works_ahead_) {
      lock.unlock();
      return discard_next(context);
    }
    while (!is_ready()) {
      context.check();
      if (internal_error_) std::rethrow_exception(internal_error_);
      scheduler_->help_or_wait(*this, lock, context);
    }
    if (slots_.empty()) return std::nullopt;
    const std::unique_ptr<Slot> slot = std::move(slots_.front());
    slots_.pop_front();
    scheduler_->notify_all();
    scheduler_->request_workers(lock);
    lock.unlock();
    ResultSlot::Result result = slot->result.take(slot->rows);
    is_over_ = result.ends_input;
    return std::move(result.item);
  }

  bool has_work() const override {
    const bool can_read = !is_reading_ && !has_read_all_ && (has_open_slot() || may_open_slot());
    return works_ahead_ && !internal_error_ && workers_ < options_.calls && (can_read || !calls_.empty());
  }

  void work(PipelineScheduler::Lock& lock, const IteratorContext& context) noexcept override {
    ++workers_;
    try {
      if (calls_.empty()) read(lock, context);
      if (!calls_.empty()) call(lock, context);
    } catch (...) {
      if (!context.has_stopped()) internal_error_ = std::current_exception();
    }
    --workers_;
    scheduler_->notify_all();
  }

 private:
  struct Slot {
    Slot(std::optional<Batching> batching, const MemoryBudget& budget) : result(batching, budget) {}

    ResultSlot result;
    Index rows = 0;  // how many have been read from the input
    Index finished_rows = 0;
  };

  struct DiscardedRows {
    Index rows = 0;
    std::exception_ptr error{};
  };

  struct PendingCall {
    Slot* slot;
    Index row;
    DataItem argument;
  };

  /// Passes over the elements of one result, with no call of the function.
  NextItem discard_next(const IteratorContext& context) {
    for (; discarded_.rows < options_.rows(); ++discarded_.rows) {
      const NextItem item = input_.next(context);
      if (!item) break;
      if (!discarded_.error) discarded_.error = item->error;
    }
    const auto [rows, error] = std::exchange(discarded_, {});
    const bool is_dropped =
        rows == 0 || (rows < options_.rows() && options_.batching->remainder == data::Remainder::drop);
    return is_dropped && !error ? NextItem() : DataItem{.error = error};
  }

  bool has_open_slot() const { return !slots_.empty() && slots_.back()->rows < options_.rows(); }

  /// Working ahead only saves time, so it leaves half of the session's memory to what cannot do without.
  bool may_open_slot() const {
    const MemoryBudget& budget = scheduler_->budget;
    return slots_.empty() || (std::ssize(slots_) < options_.slots && budget.has_room(budget.limits().total_bytes / 2));
  }

  bool is_ready() const {
    if (slots_.empty()) return has_read_all_;
    const Slot& first = *slots_.front();
    return first.finished_rows == (has_read_all_ ? first.rows : options_.rows());
  }

  /// Calls `action` with the lock released, takes the lock again, and returns what `action` threw, if anything.
  static std::exception_ptr without_lock(PipelineScheduler::Lock& lock, FunctionRef<void()> action) {
    std::exception_ptr exception;
    lock.unlock();
    try {
      action();
    } catch (...) {
      exception = std::current_exception();
    }
    spin_then_lock(lock);
    return exception;
  }

  void read(PipelineScheduler::Lock& lock, const IteratorContext& context) {
    NextItem item;
    is_reading_ = true;
    const std::exception_ptr interruption =
        without_lock(lock, [&] { item = attempt(context, [&] { return input_.next(context); }); });
    is_reading_ = false;
    if (interruption) std::rethrow_exception(interruption);
    has_read_all_ = !item;
    if (!item) return;
    if (!has_open_slot()) slots_.push_back(std::make_unique<Slot>(options_.batching, scheduler_->budget));
    Slot& slot = *slots_.back();
    if (options_.function != nullptr) return calls_.push_back({&slot, slot.rows++, std::move(*item)});
    slot.result.put(slot.rows++, std::move(item));
    ++slot.finished_rows;
  }

  void call(PipelineScheduler::Lock& lock, const IteratorContext& context) {
    PendingCall pending = std::move(calls_.front());
    calls_.pop_front();
    scheduler_->notify_all();
    scheduler_->request_workers(lock);
    const std::exception_ptr interruption = without_lock(lock, [&] {
      const Activity activity(context.trace, "call", TraceCategory::dataset);
      pending.slot->result.put(pending.row, call_on_item(*options_.function, pending.argument, context));
      pending.argument = {};
    });
    if (interruption) {
      calls_.push_front(std::move(pending));
      std::rethrow_exception(interruption);
    }
    ++pending.slot->finished_rows;
  }

  PipelineScheduler* scheduler_;
  AsyncOptions options_;

  // Only the consumer touches these.
  bool is_over_ = false;
  DiscardedRows discarded_;

  // Guarded by the scheduler's lock.
  std::deque<std::unique_ptr<Slot>> slots_;
  std::deque<PendingCall> calls_;  // those that no thread has taken, or that were interrupted
  Index workers_ = 0;
  bool has_started_ = false;
  bool works_ahead_ = false;  // from the first element that is not discarded
  bool is_reading_ = false;
  bool has_read_all_ = false;
  std::exception_ptr internal_error_;  // a lack of memory in this class, which is no element's error

  Cursor input_;  // once it works ahead, only the thread that has set `is_reading_` uses it
};

Cursor async_cursor(std::string_view name, const Stage& input, const CursorStart& start, const AsyncOptions& options) {
  const bool may_end_input = options.function != nullptr && options.function->may_end_input;
  return {name,
          [ahead = std::make_unique<AsyncCursor>(input, start, options)](const IteratorContext& context) {
            return ahead->next(context);
          },
          may_end_input ? Discards::no : Discards::yes};
}

StagePtr parallel_calls_stage(std::string_view name, const StagePtr& input, const ElementFunction& function,
                              std::optional<Batching> batching, Index calls) {
  require(calls > 0 || calls == data::automatic, "the number of parallel calls cannot be {}", calls);
  const auto make_cursor = [=](const CursorStart& start) {
    AsyncOptions options{&function, batching, start.scheduler->thread_count()};
    if (calls != data::automatic) options.calls = std::min(options.calls, calls);
    // There are twice as many slots as the calls fill, so that a slow one does not hold up the others at once.
    options.slots = 2 * ceil_div(options.calls, options.rows());
    return async_cursor(name, *input, start, options);
  };
  const std::optional<Index> size =
      batching ? batch_count(input->cardinality, batching->size, batching->remainder) : input->cardinality;
  return make_stage(input, {function.may_end_input ? std::nullopt : size, function.may_be_skipped, make_cursor,
                            !function.may_be_skipped});
}

}  // namespace

StagePtr prefetch_stage(const StagePtr& input, Index count) {
  constexpr Index usual_count = 2;
  require(count >= 0 || count == data::automatic, "cannot prefetch {} elements", count);
  if (count == 0) return input;
  const AsyncOptions options{.slots = count == data::automatic ? usual_count : count};
  return make_stage(input, {input->cardinality, true, [=](const CursorStart& start) {
                              return async_cursor("prefetch", *input, start, options);
                            }});
}

StagePtr parallel_map_stage(const StagePtr& input, const ElementFunction& function, Index calls) {
  return parallel_calls_stage("parallel_map", input, function, std::nullopt, calls);
}

StagePtr map_and_batch_stage(const StagePtr& input, const ElementFunction& function, Index size,
                             data::Remainder remainder, Index calls) {
  return parallel_calls_stage("map_and_batch", input, function, Batching{size, remainder}, calls);
}

}  // namespace runnel::detail
