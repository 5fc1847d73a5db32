#pragma once

// A pipeline is a tree of stages, which never change. Walking through it makes a tree of cursors.

#include "iterator_context.hpp"
#include "pipeline_scheduler.hpp"

#include <runnel/core/function_ref.hpp>
#include <runnel/detail/data/stages.hpp>
#include <runnel/detail/kernels/shuffle_stream.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

/// An element, or the error that takes its place in the sequence.
struct DataItem {
  Components components{};
  std::exception_ptr error{};
};

/// It is empty at the end of a sequence.
using NextItem = std::optional<DataItem>;

/// What `make` gives, or its error as an item. It throws only if the context has been stopped.
NextItem attempt(const IteratorContext& context, FunctionRef<NextItem()> make);
/// The same for a call of a function, which may end the input.
NextItem call_on_item(const ElementFunction& function, const DataItem& item, const IteratorContext& context);

/// Whether a cursor can move on without looking at its input's elements, when its own is to be discarded.
enum class Discards : std::uint8_t { no, yes };

/// A position in a stage's sequence, for one thread at a time. The stage must outlive it.
class Cursor {
 public:
  /// A cursor that is at its end.
  Cursor() = default;

  /// `advance` does the work of `next`, and is not called again once it has given nothing.
  template <std::invocable<const IteratorContext&> Advance>
  Cursor(std::string_view name, Advance advance, Discards discards = Discards::no)
      : name_(name),
        discards_(discards),
        state_(new Advance(std::move(advance)), [](void* erased) { delete static_cast<Advance*>(erased); }),
        advance_([](void* erased, const IteratorContext& context) -> NextItem {
          return (*static_cast<Advance*>(erased))(context);
        }) {}

  /// If the context stops it, it throws and loses nothing: a later call takes up where it was. It also throws for lack
  /// of memory, and then loses the element in hand.
  NextItem next(const IteratorContext& context);

 private:
  std::string_view name_;
  Discards discards_ = Discards::no;
  std::unique_ptr<void, void (*)(void*)> state_{nullptr, nullptr};
  NextItem (*advance_)(void*, const IteratorContext&) = nullptr;
};

/// Where a cursor starts, and the iterator that it belongs to.
struct CursorStart {
  PipelineScheduler* scheduler = nullptr;
  /// The nearest stage after this one that works ahead.
  const PipelineScheduler::AsyncStage* downstream = nullptr;
  /// Numbers the passes of the repeats downstream, so that a shuffle can give each pass an order of its own.
  std::uint64_t pass = 0;
  Index position = 0;
  /// The number of stages in the whole pipeline, with those that flat maps have made on the way here.
  Index stage_count = 0;

  CursorStart at(Index other) const { return {scheduler, downstream, pass, other, stage_count}; }
};

/// A count or a position that is never reached. Sums and products stop there.
inline constexpr Index endless = std::numeric_limits<Index>::max();
constexpr Index count_sum(Index a, Index b) { return a > endless - b ? endless : a + b; }
constexpr Index count_product(Index a, Index b) { return b != 0 && a > endless / b ? endless : a * b; }

struct Stage {
  /// It bounds the depth of the stack, and the number of cursors, which doubles where one stage is used twice.
  static constexpr Index max_stages = 1000;

  /// The number of elements, if it is known beforehand. As in TensorFlow, an endless repeat of an unknown number is
  /// taken to be endless.
  std::optional<Index> cardinality{};
  /// Whether `make_cursor` can start at any position, and not only at 0.
  bool seeks = false;
  /// It must not compute any element yet.
  std::function<Cursor(const CursorStart&)> make_cursor;
  /// Whether elements cannot be passed over without being made, here or in a stage before.
  bool must_be_read = false;
  /// Set if any element can be had by its position.
  std::function<Components(Index)> element_at{};
  Index stage_count = 1;
  /// Those of the pipeline up to here. With the number of elements that an iterator has given, they are its position.
  std::vector<std::shared_ptr<ShuffleStream>> streams{};

  /// The number of elements, if they can be counted and passed over without being made.
  std::optional<Index> size() const { return must_be_read && cardinality != 0 ? std::nullopt : cardinality; }
  /// Roughly the memory of the pipeline up to here, without any element. Its cursors take as much again.
  std::size_t bytes() const { return stage_count * 1024 + streams.size() * sizeof(streams[0]); }
  Cursor open(const CursorStart& start) const;
  static void check_count(Index stage_count);
};

StagePtr make_stage(std::span<const StagePtr> inputs, Stage stage);
inline StagePtr make_stage(const StagePtr& input, Stage stage) { return make_stage({&input, 1}, std::move(stage)); }

/// Skips the `count` next elements, and counts them down. Stops at an error, and returns it.
NextItem skip_elements(Cursor& cursor, Index& count, const IteratorContext& context);

}  // namespace runnel::detail
