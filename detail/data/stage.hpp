#pragma once

// A pipeline is a tree of stages, which never change. Walking through it makes a tree of cursors.

#include "crew.hpp"
#include "watch.hpp"

#include <runnel/core/function_ref.hpp>
#include <runnel/data/stages.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace runnel::detail {

/// An element, or the error that takes its place in the sequence.
struct DataItem {
  Components components{};
  std::exception_ptr error{};
};

/// Nothing at the end.
using NextItem = std::optional<DataItem>;

/// What `make` gives, or its error as an item. It throws only if the watch does.
NextItem attempt(const Watch& watch, FunctionRef<NextItem()> make);
/// The same for a call of a function, which may end the input.
NextItem call_on_item(const ElementFunction& function, const DataItem& item, const Watch& watch);

/// A position in a stage's sequence, for one thread at a time. The stage must outlive it.
class Cursor {
 public:
  /// One that is at its end.
  Cursor() = default;

  /// `advance` is `next`, and is not called again once it has given nothing.
  template <std::invocable<const Watch&> Advance>
  Cursor(std::string_view name, Advance advance)
      : name_(name),
        state_(new Advance(std::move(advance)), [](void* erased) { delete static_cast<Advance*>(erased); }),
        advance_([](void* erased, const Watch& watch) -> NextItem { return (*static_cast<Advance*>(erased))(watch); }) {
  }

  /// If the watch stops it, it throws and loses nothing: a later call takes up where it was. It also throws for lack of
  /// memory, and then loses the element in hand.
  NextItem next(const Watch& watch);

 private:
  std::string_view name_;
  std::unique_ptr<void, void (*)(void*)> state_{nullptr, nullptr};
  NextItem (*advance_)(void*, const Watch&) = nullptr;
};

/// Where a cursor starts, and for whom it works.
struct CursorStart {
  Crew* crew = nullptr;
  /// The nearest stage after this one that works ahead.
  const Crew::Job* downstream = nullptr;
  /// Tells the passes of the repeats around it apart.
  std::uint64_t pass = 0;
  Index position = 0;
  /// Of the whole pipeline, with those that flat maps have made on the way here.
  Index stage_count = 0;

  CursorStart at(Index other) const { return {crew, downstream, pass, other, stage_count}; }
};

/// A count or a position that is never reached. Sums and products stop there.
inline constexpr Index endless = std::numeric_limits<Index>::max();
constexpr Index count_sum(Index a, Index b) { return a > endless - b ? endless : a + b; }
constexpr Index count_product(Index a, Index b) { return b != 0 && a > endless / b ? endless : a * b; }

struct Stage {
  /// It bounds the stack, and the cursors of a stage that is used twice.
  static constexpr Index max_stages = 1000;

  /// The number of elements, if they can be counted and passed over without being made.
  std::optional<Index> size{};
  /// Whether `make_cursor` can start at any position, and not only at 0.
  bool seeks = false;
  /// It does no work yet.
  std::function<Cursor(const CursorStart&)> make_cursor;
  /// Set if any element can be had by its position.
  std::function<Components(Index)> element_at{};
  Index stage_count = 1;

  /// Roughly what the pipeline up to here takes, and again what its cursors take, without any element.
  std::size_t bytes() const { return stage_count * 1024; }
  Cursor open(const CursorStart& start) const;
  static void check_count(Index stage_count);
};

StagePtr make_stage(std::span<const StagePtr> inputs, Stage stage);
inline StagePtr make_stage(const StagePtr& input, Stage stage) { return make_stage({&input, 1}, std::move(stage)); }

/// Passes over the `count` next elements, and counts them down. Stops at an error, and returns it.
NextItem pass_over(Cursor& cursor, Index& count, const Watch& watch);

}  // namespace runnel::detail
