#pragma once

#include "program.hpp"

#include <runnel/executors/execution.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace runnel::detail {

/// Where a value is during a run.
struct Place {
  enum class Kind : std::uint8_t {
    unused,
    constant,
    /// The caller's memory, or the enclosing frame's.
    feed,
    arena,
    /// A tensor made when the run starts: a fetch, or strings.
    heap,
    /// A tensor made by its step, since only then is its shape known.
    late,
    /// The memory of `owner`.
    view,
  };

  Kind kind = Kind::unused;
  ValueId owner = none;  // itself, unless it is a view
  DType dtype = DType::invalid;
  Shape shape{};
  std::size_t offset = 0;  // in the arena; for a feed, its position
  Tensor constant{};
  bool is_weight = false;  // a constant of the whole plan, not just of these shapes

  std::size_t bytes() const { return shape.size() * size_of(dtype); }
};

/// A program bound to the shapes of its feeds: every kernel chosen, every value given a place.
struct Schedule {
  struct Fetch {
    ValueId value;
    bool copy;  // its memory is not the run's to give away
  };

  std::vector<ReadyStep> steps;
  std::vector<const Step*> sources;  // of each step
  std::vector<ValueId> operands;     // of all steps; never views
  std::vector<Place> places;
  std::size_t arena_bytes = 0;
  bool binds_late = false;  // some step, here or in a loop

  std::vector<ValueId> feeds;
  std::vector<Fetch> fetches;
  std::vector<ValueId> held;                 // the heap values and late values
  std::vector<ValueId> handles;              // the arena values that must be constructed and destroyed
  std::vector<std::size_t> moving_operands;  // positions in `operands` whose address differs from run to run
  /// For each carried value of a loop, where its next value waits if that is another carried value; else none.
  std::vector<ValueId> staging;

  /// A frame's memory holds the addresses of the feeds and of the operands, then the arena.
  std::size_t arena_start() const {
    return round_up((feeds.size() + operands.size()) * sizeof(void*), Buffer::alignment);
  }
  std::size_t frame_bytes() const { return arena_start() + arena_bytes; }

  bool fits(FeedAt feed_at) const {
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      const Tensor& feed = feed_at(i);
      if (!feed || feed.dtype() != places[feeds[i]].dtype || feed.shape() != places[feeds[i]].shape) return false;
    }
    return true;
  }
};

/// Checks the feeds, and binds the program to their shapes. The schedule refers to the program and the environment.
Schedule make_schedule(const Program& program, FeedAt feeds, const BindEnvironment& environment);

/// The same for a loop's body or a callee, whose fetches stay in its frame. The facts may be incomplete.
Schedule make_nested_schedule(const Program& program, std::span<const Fact> arguments,
                              const BindEnvironment& environment);

}  // namespace runnel::detail
