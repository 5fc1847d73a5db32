#pragma once

#include "../runtime/run_control.hpp"
#include "../schedule/schedule.hpp"

#include <memory>

namespace runnel::detail {

struct Reporter {
  /// Empties the run's metadata, and gives the run a trace if it needs one for that. The result fills in the
  /// statistics of the steps when it ends.
  std::shared_ptr<void> (*begin)(RunControl&);
  /// After a success.
  void (*describe)(const Schedule&, const DeviceSet&, const RunOptions&);
};

extern const Reporter reporter;

}  // namespace runnel::detail
