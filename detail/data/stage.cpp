#include "stage.hpp"

#include "../runtime/run_control.hpp"

#include <runnel/core/status.hpp>
#include <runnel/trace/trace.hpp>

namespace runnel::detail {

void IteratorContext::check() const {
  if (run != nullptr) run->check();
  if (stop_token.stop_requested()) fail(Code::cancelled, "the iterator was asked to stop");
}

bool IteratorContext::has_stopped() const noexcept {
  return !status_of([this] { check(); }).ok();
}

NextItem attempt(const IteratorContext& context, FunctionRef<NextItem()> make) {
  try {
    return make();
  } catch (...) {
    context.check();
    return DataItem{.error = std::current_exception()};
  }
}

NextItem call_on_item(const ElementFunction& function, const DataItem& item, const IteratorContext& context) {
  if (item.error) return item;
  return attempt(context, [&]() -> NextItem {
    try {
      return DataItem{function.call(item.components, context)};
    } catch (const Error& error) {
      if (!function.may_end_input || error.code() != Code::out_of_range) throw;
      return std::nullopt;
    }
  });
}

NextItem Cursor::next(const IteratorContext& context) {
  context.check();
  if (!state_) return std::nullopt;
  const Activity activity(context.trace, name_, TraceCategory::dataset);
  const bool needs_input = context.discards && discards_ == Discards::no;
  NextItem item = needs_input ? advance_(state_.get(), context.keeping()) : advance_(state_.get(), context);
  if (!item) state_.reset();
  return item;
}

NextItem skip_elements(Cursor& cursor, Index& count, const IteratorContext& context) {
  while (count > 0) {
    NextItem item = cursor.next(context);
    count = item ? count - 1 : 0;
    if (item && item->error) return item;
  }
  return std::nullopt;
}

Cursor Stage::open(const CursorStart& start) const {
  if (const std::optional<Index> count = size(); count && start.position >= *count) return {};
  if (seeks || start.position == 0) return make_cursor(start);
  return {"skip",
          [cursor = make_cursor(start.at(0)), left = start.position](const IteratorContext& context) mutable {
            NextItem error = skip_elements(cursor, left, context);
            return error ? error : cursor.next(context);
          },
          Discards::yes};
}

void Stage::check_count(Index stage_count) {
  if (stage_count > max_stages) fail(Code::resource_exhausted, "the dataset passes the limit of {} stages", max_stages);
}

StagePtr make_stage(std::span<const StagePtr> inputs, Stage stage) {
  for (const StagePtr& input : inputs) {
    Stage::check_count(stage.stage_count += input->stage_count);
    stage.must_be_read = stage.must_be_read || !input->size();
    stage.streams.insert(stage.streams.end(), input->streams.begin(), input->streams.end());
  }
  return std::make_shared<const Stage>(std::move(stage));
}

}  // namespace runnel::detail
