#pragma once

#include <runnel/executors/execution.hpp>

namespace runnel {

/// Runs the steps one after another, on the calling thread.
struct InlineExecutor {
  static void execute(Execution& execution) { execution.run_in_order(); }
};

}  // namespace runnel
