#pragma once

// How the steps that have no kernel run. They work on the frame itself, so it does not matter to them whether a value's
// shape was known when they were bound.

#include "../ir/control_facts.hpp"
#include "schedule.hpp"

namespace runnel::detail {

/// Binds a branch, a merge or a recursive call.
Launch bind_control_step(const Step& step, const BindEnvironment& environment);

/// The result of binding a loop.
struct BoundLoop {
  /// Is set if the body cannot be bound until a run. It then binds and runs the loop each time.
  Launch launch{};
  /// Is set otherwise.
  std::shared_ptr<const Schedule> body{};
  /// If there are several, the body is bound to one part of the batch, and they run side by side.
  Index parts = 1;

  /// The step's scratch holds a frame of the body for each part.
  std::size_t scratch_bytes() const { return checked_bytes(round_up(body->frame_bytes(), Buffer::alignment), parts); }
};

/// Returns the launch of a loop whose body is bound.
Launch loop_launch(const Step& step, const BoundLoop& loop);

/// Binds a loop's body now, unless a run will know shapes that it needs. `facts` is null if analysing the loop failed,
/// which a run will then report.
BoundLoop bind_loop(const Step& step, std::vector<Fact> inputs, const LoopFacts* facts,
                    const BindEnvironment& environment, StopCheck stop);

}  // namespace runnel::detail
