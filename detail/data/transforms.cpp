// The stages that work on each element when it is asked for.

#include "rows.hpp"
#include "stage.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

struct MapCursor {
  Cursor input;
  const ElementFunction* function;
  NextItem argument{};  // kept while a call is interrupted

  NextItem operator()(const IteratorContext& context) {
    if (context.discards) return input.next(context);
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
  bool ends_at_first_refusal;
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
      if (ends_at_first_refusal) return std::nullopt;
    }
  }
};

/// A call that fails leaves the state as it was.
struct ScanCursor {
  Cursor input;
  const ElementFunction* function;
  Components state;
  Reservation reservation;
  NextItem arguments{};  // kept while a call is interrupted

  NextItem operator()(const IteratorContext& context) {
    if (!arguments) {
      arguments = input.next(context);
      if (!arguments) return std::nullopt;
      arguments->components.insert(arguments->components.begin(), state.begin(), state.end());
    }
    NextItem result = call_on_item(*function, *arguments, context);
    arguments.reset();
    if (!result || result->error) return result;
    Components& parts = result->components;
    require(parts.size() > state.size(), "the function of a scan must give the {} tensors of its state and an element",
            state.size());
    state.assign(parts.begin(), parts.begin() + std::ssize(state));
    parts.erase(parts.begin(), parts.begin() + std::ssize(state));
    reservation.give_back(reservation.bytes());
    reservation.add(bytes_of_element(state));
    return result;
  }
};

struct UnbatchCursor {
  Cursor input;
  Components batch{};
  Index row = 0;

  NextItem operator()(const IteratorContext& context) {
    while (batch.empty() || row == batch[0].shape()[0]) {
      NextItem item = input.next(context);
      if (!item || item->error) return item;
      NextItem checked = attempt(context, [&] {
        require_rows(item->components);
        return std::move(item);
      });
      if (checked->error) return checked;
      batch = std::move(checked->components);
      row = 0;
    }
    return DataItem{row_of_batch(batch, row++)};
  }
};

/// The first error takes the place of its whole batch, so that later batches are where they would have been.
struct BatchCursor {
  Cursor input;
  Index size;
  data::Remainder remainder;
  const JoinElements* join;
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
    NextItem batch = attempt(context, [&] { return context.discards ? DataItem{} : DataItem{(*join)(rows, *budget)}; });
    rows.clear();
    return batch;
  }
};

StagePtr joining_stage(std::string_view name, const StagePtr& input, Index size, data::Remainder remainder,
                       const JoinElements& join) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor(name,
                  BatchCursor{input->open(start.at(count_product(start.position, size))), size, remainder, &join,
                              &start.scheduler->budget},
                  Discards::yes);
  };
  return make_stage(input, {batch_count(input->cardinality, size, remainder), true, make_cursor});
}

}  // namespace

StagePtr map_stage(const StagePtr& input, const ElementFunction& function) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("map", MapCursor{input->open(start), &function},
                  function.may_end_input ? Discards::no : Discards::yes);
  };
  return make_stage(input, {function.may_end_input ? std::nullopt : input->cardinality, function.may_be_skipped,
                            make_cursor, !function.may_be_skipped});
}

StagePtr filter_stage(const StagePtr& input, const ElementFunction& predicate) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("filter", FilterCursor{input->open(start), &predicate, false});
  };
  return make_stage(input, {.make_cursor = make_cursor});
}

StagePtr take_while_stage(const StagePtr& input, const ElementFunction& predicate) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("take_while", FilterCursor{input->open(start), &predicate, true});
  };
  return make_stage(input, {.make_cursor = make_cursor});
}

StagePtr scan_stage(const StagePtr& input, const Components& first_state, const ElementFunction& function) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("scan", ScanCursor{input->open(start), &function, first_state, Reservation(start.scheduler->budget)});
  };
  return make_stage(input, {function.may_end_input ? std::nullopt : input->cardinality, false, make_cursor, true});
}

StagePtr batch_stage(const StagePtr& input, Index size, data::Remainder remainder) {
  return joining_stage("batch", input, size, remainder, stacked_batch);
}

StagePtr padded_batch_stage(const StagePtr& input, Index size, std::vector<data::Padding> paddings,
                            data::Remainder remainder) {
  for (data::Padding& padding : paddings) {
    require(std::ranges::all_of(padding.shape.dims(), [](Index dim) { return dim >= 0 || dim == unknown_dim; }),
            "cannot pad to the shape {}", padding.shape.dims());
    if (!padding.value) continue;
    require(padding.value.shape().rank() == 0, "the value to pad with must be a scalar, not {}", padding.value.shape());
    padding.value = owned(padding.value.to_host());
  }
  return joining_stage("padded_batch", input, size, remainder,
                       [paddings = std::move(paddings)](std::span<const Components> rows, const MemoryBudget& budget) {
                         return padded_batch_of(rows, paddings, budget);
                       });
}

StagePtr unbatch_stage(const StagePtr& input, Index rows) {
  std::optional<Index> count = input->cardinality;
  if (count && *count != endless) count = rows > 0 ? std::optional(count_product(*count, rows)) : std::nullopt;
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("unbatch", UnbatchCursor{input->open(start)});
  };
  return make_stage(input, {count, false, make_cursor, true});
}

}  // namespace runnel::detail
