#pragma once

#include "program.hpp"

#include <runnel/executors/execution.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace runnel::detail {

/// Where a value is during a run.
struct Place {
  enum class Kind : std::uint8_t {
    unused,
    constant,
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
  std::size_t offset = 0;
  Tensor constant{};

  std::size_t bytes() const { return shape.size() * size_of(dtype); }
};

/// A program bound to the shapes of its feeds: every kernel chosen, every value given a place.
struct Schedule {
  /// The one operand of a step that binds while running is the frame itself.
  static constexpr ValueId frame_operand = none;

  struct Fetch {
    ValueId value;
    bool copy;  // its memory is not the run's to give away
  };

  std::vector<ReadyStep> steps;
  std::vector<const Step*> sources;  // of each step
  std::vector<ValueId> operands;     // of all steps; never views
  std::vector<Place> places;
  std::size_t arena_bytes = 0;
  std::vector<ValueId> feeds;
  std::vector<Fetch> fetches;
  std::vector<ValueId> held;                 // the feeds, heap values and late values
  std::vector<std::size_t> moving_operands;  // positions in `operands` whose address differs from run to run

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

}  // namespace runnel::detail
