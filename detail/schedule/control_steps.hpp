#pragma once

// How the steps that have no kernel run. They work on the frame itself, so it does not matter to them whether a value's
// shape was known when they were bound.

#include "../ir/control_facts.hpp"
#include "schedule.hpp"

namespace runnel::detail {

/// Binds a branch, a merge or a recursive call.
Launch bind_control_step(const Step& step, const BindEnvironment& environment);

/// The result of binding a loop, in which exactly one of the two members is set.
struct BoundLoop {
  /// Is set if the body cannot be bound until a run. It then binds and runs the loop each time.
  Launch launch{};
  std::shared_ptr<const Schedule> body{};
};

/// Returns the launch of a loop whose body is bound. The step's scratch holds the body's frame.
Launch loop_launch(const Step& step, std::shared_ptr<const Schedule> body);

/// Binds a loop's body now, unless a run will know shapes that it needs. `facts` is null if analysing the loop failed,
/// which a run will then report.
BoundLoop bind_loop(const Step& step, std::vector<Fact> inputs, const LoopFacts* facts,
                    const BindEnvironment& environment, StopCheck stop);

}  // namespace runnel::detail
