// The stages that choose among their inputs' elements, and join them into one sequence.

#include "rows.hpp"
#include "stage.hpp"

#include <algorithm>
#include <iterator>

namespace runnel::detail {
namespace {

Index count_or_endless(Index count) { return count < 0 ? endless : count; }

class RepeatCursor {
 public:
  RepeatCursor(const Stage& input, Index count, const CursorStart& start)
      : input_(&input), count_(count), start_(start) {
    const Index size = input.size.value_or(endless);
    open(start.position / size, start.position % size);
  }

  NextItem operator()(const IteratorContext& context) {
    for (;;) {
      if (NextItem item = cursor_.next(context)) {
        is_empty_ = false;
        return item;
      }
      if (pass_ + 1 == count_ || (is_empty_ && count_ == endless)) return std::nullopt;
      open(pass_ + 1, 0);
    }
  }

 private:
  /// Passes are numbered by where they are, and not by counting, so that neither skipping nor working ahead changes the
  /// order of a shuffle.
  void open(Index pass, Index position) {
    constexpr std::uint64_t endless_passes = (std::uint64_t{1} << 32U) + 1;
    CursorStart start = start_.at(position);
    start.pass = start_.pass * (count_ == endless ? endless_passes : count_) + pass;
    cursor_ = input_->open(start);
    pass_ = pass;
    is_empty_ = true;
  }

  const Stage* input_;
  Index count_;
  CursorStart start_;
  Cursor cursor_;
  Index pass_ = 0;
  bool is_empty_ = true;
};

struct ShardCursor {
  Cursor input;
  Index shards;
  Index others;  // how many elements of other shards come before this shard's next

  NextItem operator()(const IteratorContext& context) {
    if (NextItem error = skip_elements(input, others, context)) return error;
    NextItem item = input.next(context);
    others = shards - 1;
    return item;
  }
};

struct FlattenCursor {
  Cursor input;
  StagePtr (*stage_of)(const Components&);
  CursorStart start;
  StagePtr stage{};
  Cursor cursor{};

  NextItem operator()(const IteratorContext& context) {
    for (;;) {
      if (NextItem item = cursor.next(context)) return item;
      NextItem dataset = input.next(context);
      if (!dataset || dataset->error) return dataset;
      try {
        stage = stage_of(dataset->components);
        CursorStart inner = start;
        Stage::check_count(inner.stage_count += stage->stage_count);
        cursor = stage->open(inner);
      } catch (...) {
        return DataItem{.error = std::current_exception()};
      }
    }
  }
};

/// It takes from every input even after an error, so that they stay in step.
class ZipCursor {
 public:
  ZipCursor(std::span<const StagePtr> inputs, const CursorStart& start) : reservation_(start.scheduler->budget) {
    for (const StagePtr& input : inputs) cursors_.push_back(input->open(start));
  }

  NextItem operator()(const IteratorContext& context) {
    for (; taken_ < cursors_.size(); ++taken_) {
      NextItem part = cursors_[taken_].next(context);
      if (!part) return std::nullopt;
      reservation_.add(bytes_of_element(part->components));
      if (!whole_.error) whole_.error = part->error;
      std::ranges::move(part->components, std::back_inserter(whole_.components));
    }
    reservation_.give_back(reservation_.bytes());
    taken_ = 0;
    return std::exchange(whole_, {});
  }

 private:
  std::vector<Cursor> cursors_;
  std::size_t taken_ = 0;
  DataItem whole_;
  Reservation reservation_;
};

}  // namespace

StagePtr repeat_stage(const StagePtr& input, Index count) {
  count = count_or_endless(count);
  std::optional<Index> size;
  if (input->size || count == 0) size = count_product(input->size.value_or(0), count);
  return make_stage(input, {size, size.has_value(), [=](const CursorStart& start) {
                              return Cursor("repeat", RepeatCursor(*input, count, start));
                            }});
}

StagePtr take_stage(const StagePtr& input, Index count) {
  if (count < 0) return input;
  const auto make_cursor = [=](const CursorStart& start) -> Cursor {
    if (start.position >= count) return {};
    return {"take",
            [cursor = input->open(start), left = count - start.position](const IteratorContext& context) mutable {
              NextItem item = cursor.next(context);
              if (item && --left == 0) cursor = {};  // which ends the work ahead
              return item;
            }};
  };
  return make_stage(input, {input->size ? std::min(*input->size, count) : input->size, true, make_cursor});
}

StagePtr skip_stage(const StagePtr& input, Index count) {
  if (count < 0) return take_stage(input, 0);
  std::optional<Index> size = input->size;
  if (size && *size != endless) size = std::max<Index>(*size - count, 0);
  return make_stage(input, {size, true, [=](const CursorStart& start) {
                              return input->open(start.at(count_sum(start.position, count)));
                            }});
}

StagePtr shard_stage(const StagePtr& input, Index shards, Index index) {
  require(index >= 0 && index < shards, "there is no shard {} among {}", index, shards);
  std::optional<Index> size = input->size;
  if (size && *size != endless) size = ceil_div(std::max<Index>(*size - index, 0), shards);
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("shard", ShardCursor{input->open(start.at(count_product(start.position, shards))), shards, index});
  };
  return make_stage(input, {size, true, make_cursor});
}

StagePtr flatten_stage(const StagePtr& input, StagePtr (*stage_of)(const Components&)) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("flat_map", FlattenCursor{input->open(start), stage_of, start});
  };
  return make_stage(input, {.make_cursor = make_cursor});
}

StagePtr zip_stage(const std::vector<StagePtr>& inputs) {
  require(!inputs.empty(), "there is no dataset to zip");
  std::optional<Index> size = endless;
  for (const StagePtr& input : inputs) size = std::min(size, input->size);  // an unknown size compares as the least
  return make_stage(inputs,
                    {size, true, [=](const CursorStart& start) { return Cursor("zip", ZipCursor(inputs, start)); }});
}

}  // namespace runnel::detail
