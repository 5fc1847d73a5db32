// The stages that choose among their inputs' elements, and join them into one sequence.

#include "rows.hpp"
#include "stage.hpp"

#include <algorithm>
#include <array>
#include <iterator>

namespace runnel::detail {
namespace {

Index count_or_endless(Index count) { return count < 0 ? endless : count; }

class RepeatCursor {
 public:
  RepeatCursor(const Stage& input, Index count, const CursorStart& start)
      : input_(&input), count_(count), start_(start) {
    const Index size = input.size().value_or(endless);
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

/// The second dataset is opened only when it is reached.
struct ConcatenateCursor {
  Cursor cursor;
  const Stage* second;
  CursorStart start_of_second;

  NextItem operator()(const IteratorContext& context) {
    if (NextItem item = cursor.next(context); item || second == nullptr) return item;
    cursor = second->open(start_of_second);
    second = nullptr;
    return cursor.next(context);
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
  if (input->cardinality || count == 0 || count == endless) size = count_product(input->cardinality.value_or(1), count);
  return make_stage(input, {size, input->size().has_value(), [=](const CursorStart& start) {
                              return Cursor("repeat", RepeatCursor(*input, count, start), Discards::yes);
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
            },
            Discards::yes};
  };
  return make_stage(input, {std::min(input->cardinality, std::optional(count)), true, make_cursor});
}

StagePtr skip_stage(const StagePtr& input, Index count) {
  if (count < 0) return take_stage(input, 0);
  std::optional<Index> size = input->cardinality;
  if (size && *size != endless) size = std::max<Index>(*size - count, 0);
  return make_stage(input, {size, true, [=](const CursorStart& start) {
                              return input->open(start.at(count_sum(start.position, count)));
                            }});
}

StagePtr shard_stage(const StagePtr& input, Index shards, Index index) {
  require(index >= 0 && index < shards, "there is no shard {} among {}", index, shards);
  std::optional<Index> size = input->cardinality;
  if (size && *size != endless) size = ceil_div(std::max<Index>(*size - index, 0), shards);
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("shard", ShardCursor{input->open(start.at(count_product(start.position, shards))), shards, index},
                  Discards::yes);
  };
  return make_stage(input, {size, true, make_cursor});
}

StagePtr concatenate_stage(const StagePtr& first, const StagePtr& second) {
  std::optional<Index> count;
  if (first->cardinality && second->cardinality) count = count_sum(*first->cardinality, *second->cardinality);
  if (first->cardinality == endless || second->cardinality == endless) count = endless;
  const auto make_cursor = [=](const CursorStart& start) {
    const Index in_second = std::max<Index>(start.position - first->size().value_or(0), 0);
    return Cursor("concatenate", ConcatenateCursor{first->open(start), second.get(), start.at(in_second)},
                  Discards::yes);
  };
  return make_stage(std::array{first, second}, {count, first->size().has_value(), make_cursor});
}

StagePtr zip_stage(const std::vector<StagePtr>& inputs) {
  require(!inputs.empty(), "there is no dataset to zip");
  std::optional<Index> size = endless;
  for (const StagePtr& input : inputs)
    size = std::min(size, input->cardinality);  // an unknown size compares as the least
  return make_stage(inputs, {size, true, [=](const CursorStart& start) {
                               return Cursor("zip", ZipCursor(inputs, start), Discards::yes);
                             }});
}

}  // namespace runnel::detail
