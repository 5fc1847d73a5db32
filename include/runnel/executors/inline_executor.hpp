#pragma once

#include <runnel/executors/execution.hpp>

#include <cstddef>

namespace runnel {

/// Runs the steps one after another, on the calling thread.
struct InlineExecutor {
  static void execute(Execution& execution) {
    for (std::size_t step = 0; step < execution.step_count(); ++step) execution.run_step(step);
  }
};

}  // namespace runnel
