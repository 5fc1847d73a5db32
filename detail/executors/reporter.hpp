#pragma once

#include "../runtime/run_control.hpp"
#include "../schedule/schedule.hpp"

#include <memory>

namespace runnel::detail {

/// Fills in the `RunMetadata` that the caller of a run has asked for.
struct Reporter {
  /// Clears the run's metadata, and gives the run a trace if the step statistics need one. Destroying the returned
  /// object writes those statistics.
  std::shared_ptr<void> (*begin)(RunControl&);
  /// Adds the partition graphs and the placement, if they were asked for. It is called after a run has succeeded.
  void (*describe)(const Schedule&, const DeviceSet&, const RunOptions&);
};

}  // namespace runnel::detail
