#pragma once

// How the steps that have no kernel run. They work on the frame itself, so it does not matter to them whether a value's
// shape was known when they were bound.

#include "../ir/control_facts.hpp"
#include "schedule.hpp"

namespace runnel::detail {

/// For a branch, a merge or a call.
Launch bind_control_step(const Step& step, const BindEnvironment& environment);

/// It has one of the two.
struct BoundLoop {
  /// Binds the loop in each run.
  Launch launch{};
  std::shared_ptr<const Schedule> body{};
};

/// The body's frame is its scratch.
Launch loop_launch(const Step& step, std::shared_ptr<const Schedule> body);

/// `facts` is null if analysing the loop failed, which a run will then report.
BoundLoop bind_loop(const Step& step, std::vector<Fact> inputs, const LoopFacts* facts,
                    const BindEnvironment& environment, StopCheck stop);

}  // namespace runnel::detail
