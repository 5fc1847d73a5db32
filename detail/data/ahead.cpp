// The stages that work ahead of their consumer: prefetch, parallel map, and map-and-batch.

#include "../threads/spinning.hpp"
#include "rows.hpp"
#include "slot.hpp"
#include "stage.hpp"

#include <runnel/trace/trace.hpp>

#include <algorithm>
#include <deque>

namespace runnel::detail {
namespace {

struct AheadOptions {
  const ElementFunction* function = nullptr;  // if null, elements pass as they are
  std::optional<Batching> batching{};
  Index calls = 1;  // at once
  Index slots = 1;  // of results that are ready or under way

  Index rows() const { return batching ? batching->size : 1; }
};

/// Threads take turns to read an element and give it its row in a slot, which keeps the order. Then each calls the
/// function on its own element. The consumer is one of those threads whenever its next result is not ready.
class WorkAhead final : public Crew::Job {
 public:
  WorkAhead(const Stage& input, const CursorStart& start, AheadOptions options)
      : Job(*start.crew, start.downstream),
        crew_(start.crew),
        options_(options),
        input_(input.open(
            {start.crew, this, start.pass, count_product(start.position, options.rows()), start.stage_count})) {}
  WorkAhead(const WorkAhead&) = delete;
  WorkAhead(WorkAhead&&) = delete;
  WorkAhead& operator=(const WorkAhead&) = delete;
  WorkAhead& operator=(WorkAhead&&) = delete;

  ~WorkAhead() override {
    request_stop();
    Crew::Lock lock = crew_->lock();
    crew_->remove(*this);
    crew_->announce();
    while (workers_ > 0) crew_->wait_for_news(lock);
  }

  NextItem next(const Watch& watch) {
    if (is_over_) return std::nullopt;
    Crew::Lock lock = crew_->lock();
    if (!has_started_) crew_->add(*this);
    has_started_ = true;
    while (!is_ready()) {
      watch.check();
      if (breakdown_) std::rethrow_exception(breakdown_);
      crew_->help_or_wait(*this, lock, watch);
    }
    if (slots_.empty()) return std::nullopt;
    const std::unique_ptr<Slot> slot = std::move(slots_.front());
    slots_.pop_front();
    crew_->announce();
    crew_->recruit(lock);
    lock.unlock();
    ResultSlot::Result result = slot->result.take(slot->rows);
    is_over_ = result.ends_input;
    return std::move(result.item);
  }

  bool has_work() const override {
    const bool can_read = !is_reading_ && !has_read_all_ && (has_open_slot() || may_open_slot());
    return !breakdown_ && workers_ < options_.calls && (can_read || !calls_.empty());
  }

  void work(Crew::Lock& lock, const Watch& watch) noexcept override {
    ++workers_;
    try {
      if (calls_.empty()) read(lock, watch);
      if (!calls_.empty()) call(lock, watch);
    } catch (...) {
      if (!watch.has_stopped()) breakdown_ = std::current_exception();
    }
    --workers_;
    crew_->announce();
  }

 private:
  struct Slot {
    Slot(std::optional<Batching> batching, const MemoryBudget& budget) : result(batching, budget) {}

    ResultSlot result;
    Index rows = 0;  // that have been read
    Index finished_rows = 0;
  };

  struct PendingCall {
    Slot* slot;
    Index row;
    DataItem argument;
  };

  bool has_open_slot() const { return !slots_.empty() && slots_.back()->rows < options_.rows(); }

  /// Working ahead only saves time, so it leaves half of the session's memory to what cannot do without.
  bool may_open_slot() const {
    const MemoryBudget& budget = crew_->budget;
    return slots_.empty() || (std::ssize(slots_) < options_.slots && budget.has_room(budget.limits().total_bytes / 2));
  }

  bool is_ready() const {
    if (slots_.empty()) return has_read_all_;
    const Slot& first = *slots_.front();
    return first.finished_rows == (has_read_all_ ? first.rows : options_.rows());
  }

  /// Returns the exception, if there is one, when it has the lock again.
  static std::exception_ptr without_lock(Crew::Lock& lock, FunctionRef<void()> action) {
    std::exception_ptr exception;
    lock.unlock();
    try {
      action();
    } catch (...) {
      exception = std::current_exception();
    }
    lock_soon(lock);
    return exception;
  }

  void read(Crew::Lock& lock, const Watch& watch) {
    NextItem item;
    is_reading_ = true;
    const std::exception_ptr interruption =
        without_lock(lock, [&] { item = attempt(watch, [&] { return input_.next(watch); }); });
    is_reading_ = false;
    if (interruption) std::rethrow_exception(interruption);
    has_read_all_ = !item;
    if (!item) return;
    if (!has_open_slot()) slots_.push_back(std::make_unique<Slot>(options_.batching, crew_->budget));
    Slot& slot = *slots_.back();
    if (options_.function != nullptr) return calls_.push_back({&slot, slot.rows++, std::move(*item)});
    slot.result.put(slot.rows++, std::move(item));
    ++slot.finished_rows;
  }

  void call(Crew::Lock& lock, const Watch& watch) {
    PendingCall pending = std::move(calls_.front());
    calls_.pop_front();
    crew_->announce();
    crew_->recruit(lock);
    const std::exception_ptr interruption = without_lock(lock, [&] {
      const Activity activity(watch.trace, "call", TraceCategory::dataset);
      pending.slot->result.put(pending.row, call_on_item(*options_.function, pending.argument, watch));
      pending.argument = {};
    });
    if (interruption) {
      calls_.push_front(std::move(pending));
      std::rethrow_exception(interruption);
    }
    ++pending.slot->finished_rows;
  }

  Crew* crew_;
  AheadOptions options_;
  bool is_over_ = false;  // the consumer's alone

  // Guarded by the crew's lock.
  std::deque<std::unique_ptr<Slot>> slots_;
  std::deque<PendingCall> calls_;  // that no thread has taken, or that were interrupted
  Index workers_ = 0;
  bool has_started_ = false;
  bool is_reading_ = false;
  bool has_read_all_ = false;
  std::exception_ptr breakdown_;  // of the bookkeeping itself, for lack of memory

  Cursor input_;  // for the thread that is reading
};

Cursor cursor_ahead(std::string_view name, const Stage& input, const CursorStart& start, const AheadOptions& options) {
  return {name, [ahead = std::make_unique<WorkAhead>(input, start, options)](const Watch& watch) {
            return ahead->next(watch);
          }};
}

StagePtr calls_ahead_stage(std::string_view name, const StagePtr& input, const ElementFunction& function,
                           std::optional<Batching> batching, Index calls) {
  require(calls > 0 || calls == data::automatic, "the number of parallel calls cannot be {}", calls);
  const auto make_cursor = [=](const CursorStart& start) {
    AheadOptions options{&function, batching, start.crew->thread_count()};
    if (calls != data::automatic) options.calls = std::min(options.calls, calls);
    // Twice what the calls fill, so that a slow one does not hold up the others at once.
    options.slots = 2 * ceil_div(options.calls, options.rows());
    return cursor_ahead(name, *input, start, options);
  };
  const std::optional<Index> size =
      batching ? batch_count(input->size, batching->size, batching->remainder) : input->size;
  return make_stage(input, {function.may_be_skipped ? size : std::nullopt, function.may_be_skipped, make_cursor});
}

}  // namespace

StagePtr prefetch_stage(const StagePtr& input, Index count) {
  constexpr Index usual_count = 2;
  require(count >= 0 || count == data::automatic, "cannot prefetch {} elements", count);
  if (count == 0) return input;
  const AheadOptions options{.slots = count == data::automatic ? usual_count : count};
  return make_stage(input, {input->size, true, [=](const CursorStart& start) {
                              return cursor_ahead("prefetch", *input, start, options);
                            }});
}

StagePtr parallel_map_stage(const StagePtr& input, const ElementFunction& function, Index calls) {
  return calls_ahead_stage("parallel_map", input, function, std::nullopt, calls);
}

StagePtr map_and_batch_stage(const StagePtr& input, const ElementFunction& function, Index size,
                             data::Remainder remainder, Index calls) {
  return calls_ahead_stage("map_and_batch", input, function, Batching{size, remainder}, calls);
}

}  // namespace runnel::detail
