// The stage that reads a dataset for each element of its input. A flat map is one with a cycle of a single dataset.

#include "stage.hpp"

#include <deque>

namespace runnel::detail {
namespace {

/// Each place in the cycle has a dataset or is free. One whose dataset ends loses its turn, and takes the next dataset
/// when its turn comes again.
class InterleaveCursor {
 public:
  InterleaveCursor(const Stage& input, const DatasetFunction& function, const Interleaving& how,
                   const CursorStart& start)
      : input_(input.open(start)),
        function_(&function),
        how_(&how),
        start_(start),
        unused_places_(how.cycle_length - 1) {
    if (!how.stream) return;
    const RandomOrigin pass = how.stream->passes.take(1);
    seeds_.emplace(origin_of_seed(pass.key, pass.low));
  }

  NextItem operator()(const IteratorContext& context) {
    for (;;) {
      if (current_) {
        NextItem item = current_->cursor.next(context);
        if (!item) current_.reset();
        if (!item || ++taken_ == how_->block_length) pass_turn();
        if (item) return item;
      } else if (!has_read_all_) {
        if (NextItem error = open_next(context.keeping())) return error;
      } else if (waiting_.empty()) {
        return std::nullopt;
      } else {
        pass_turn();
      }
    }
  }

 private:
  /// The cursor must be destroyed before its stage.
  struct OpenDataset {
    StagePtr stage;
    Reservation reservation;
    Cursor cursor;
  };

  /// A cycle can be far longer than the input, so a place is made only when it is first needed.
  void pass_turn() {
    taken_ = 0;
    if (how_->cycle_length == 1) return;
    if (current_ || !has_read_all_) waiting_.push_back(std::move(current_));
    if (unused_places_ > 0 && !has_read_all_) {
      --unused_places_;
    } else if (!waiting_.empty()) {
      current_ = std::move(waiting_.front());
      waiting_.pop_front();
    }
  }

  /// Returns the error, if there is one.
  NextItem open_next(const IteratorContext& context) {
    if (!argument_) argument_ = input_.next(context);
    has_read_all_ = !argument_;
    if (!argument_ || argument_->error) return std::exchange(argument_, std::nullopt);
    NextItem error = attempt(context, [&] {
      open((*function_)(argument_->components, context));
      return NextItem();
    });
    argument_.reset();
    return error;
  }

  void open(const StagePtr& dataset) {
    StagePtr stage = prefetch_stage(dataset, how_->ahead);
    CursorStart inner = start_;
    Stage::check_count(inner.stage_count += stage->stage_count);
    for (const std::shared_ptr<ShuffleStream>& stream : stage->streams) {
      if (seeds_ && stream->awaits_seeds.exchange(false))
        stream->passes.move_to({seeds_->next<std::uint64_t>(), 0, seeds_->next<std::uint64_t>()});
    }
    Reservation reservation = start_.scheduler->budget.reserve(stage->bytes());
    Cursor cursor = stage->open(inner);
    current_ = std::make_unique<OpenDataset>(OpenDataset{std::move(stage), std::move(reservation), std::move(cursor)});
  }

  Cursor input_;
  const DatasetFunction* function_;
  const Interleaving* how_;
  CursorStart start_;
  std::optional<RandomBits> seeds_;
  NextItem argument_;  // kept while a call is interrupted
  bool has_read_all_ = false;

  std::unique_ptr<OpenDataset> current_;              // null if the place whose turn it is is free
  Index taken_ = 0;                                   // in this turn
  Index unused_places_;                               // these come next
  std::deque<std::unique_ptr<OpenDataset>> waiting_;  // and then these
};

}  // namespace

StagePtr interleave_stage(const StagePtr& input, const DatasetFunction& function, const Interleaving& how) {
  // TensorFlow goes by the number of cores, which would give each machine another order.
  constexpr Index usual_cycle_length = 8;
  Interleaving chosen = how;
  if (how.cycle_length == data::automatic) chosen.cycle_length = usual_cycle_length;
  require(chosen.cycle_length > 0, "an interleave's cycle_length cannot be {}", how.cycle_length);
  require(how.block_length > 0, "an interleave's block_length cannot be {}", how.block_length);
  if (how.ahead == data::automatic) chosen.ahead = count_product(how.block_length, 2);

  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor(chosen.cycle_length == 1 ? "flat_map" : "interleave",
                  InterleaveCursor(*input, function, chosen, start), Discards::yes);
  };
  Stage stage{.make_cursor = make_cursor};
  if (how.stream) stage.streams = {how.stream};
  for (const StagePtr& captured : how.captured) {
    stage.streams.insert(stage.streams.end(), captured->streams.begin(), captured->streams.end());
    Stage::check_count(std::ssize(stage.streams));
  }
  return make_stage(input, std::move(stage));
}

}  // namespace runnel::detail
