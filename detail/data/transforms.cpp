// The stages that work on each element when it is asked for.

#include "rows.hpp"
#include "stage.hpp"

namespace runnel::detail {
namespace {

struct MapCursor {
  Cursor input;
  const ElementFunction* function;
  NextItem argument{};  // kept while a call is interrupted

  NextItem operator()(const IteratorContext& context) {
    if (!argument) argument = input.next(context);
    if (!argument) return std::nullopt;
    NextItem result = call_on_item(*function, *argument, context);
    argument.reset();
    return result;
  }
};

struct FilterCursor {
  Cursor input;
  const ElementFunction* predicate;
  NextItem candidate{};  // kept while a call is interrupted

  NextItem operator()(const IteratorContext& context) {
    for (;; candidate.reset()) {
      if (!candidate) candidate = input.next(context);
      if (!candidate) return std::nullopt;
      NextItem verdict = call_on_item(*predicate, *candidate, context);
      if (!verdict || verdict->error) {
        candidate.reset();
        return verdict;
      }
      if (verdict->components[0].item<bool>()) return std::exchange(candidate, std::nullopt);
    }
  }
};

/// The first error takes the place of its whole batch, so that later batches are where they would have been.
struct BatchCursor {
  Cursor input;
  Index size;
  data::Remainder remainder;
  const MemoryBudget* budget;
  Reservation reservation{*budget};
  std::vector<Components> rows{};
  std::exception_ptr error{};

  NextItem operator()(const IteratorContext& context) {
    while (std::ssize(rows) < size) {
      NextItem item = input.next(context);
      if (!item) break;
      if (!error) error = item->error;
      reservation.add(bytes_of_element(item->components));
      rows.push_back(std::move(item->components));
    }
    reservation.give_back(reservation.bytes());
    if (error) {
      rows.clear();
      return DataItem{.error = std::exchange(error, nullptr)};
    }
    if (rows.empty() || (std::ssize(rows) < size && remainder == data::Remainder::drop)) return std::nullopt;
    NextItem batch = attempt(context, [this] {
      for (Index row = 1; row < std::ssize(rows); ++row) require_batchable(rows[0], rows[row], row, RowsAgreeIn::shape);
      return DataItem{stack_elements(rows, *budget)};
    });
    rows.clear();
    return batch;
  }
};

}  // namespace

StagePtr map_stage(const StagePtr& input, const ElementFunction& function) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("map", MapCursor{input->open(start), &function});
  };
  return make_stage(input,
                    {function.may_be_skipped ? input->size : std::nullopt, function.may_be_skipped, make_cursor});
}

StagePtr filter_stage(const StagePtr& input, const ElementFunction& predicate) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("filter", FilterCursor{input->open(start), &predicate});
  };
  return make_stage(input, {.make_cursor = make_cursor});
}

StagePtr batch_stage(const StagePtr& input, Index size, data::Remainder remainder) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("batch", BatchCursor{input->open(start.at(count_product(start.position, size))), size, remainder,
                                       &start.scheduler->budget});
  };
  return make_stage(input, {batch_count(input->size, size, remainder), true, make_cursor});
}

}  // namespace runnel::detail
