#include "reporter.hpp"

#include "../schedule/step_graph.hpp"
#include "../trace/recorder.hpp"

#include <optional>
#include <vector>

namespace runnel::detail {
namespace {

class StepStatistics {
 public:
  explicit StepStatistics(RunControl& control) : control_(&control) {
    control.trace = control.options.trace != nullptr ? control.options.trace : &own_trace_.emplace();
    beginning_ = recorder_of(*control.trace).mark();
  }
  StepStatistics(const StepStatistics&) = delete;
  StepStatistics(StepStatistics&&) = delete;
  StepStatistics& operator=(const StepStatistics&) = delete;
  StepStatistics& operator=(StepStatistics&&) = delete;

  ~StepStatistics() {
    try {
      std::vector<TraceEvent> events = recorder_of(*control_->trace).events(beginning_, control_->caller);
      std::erase_if(events, [](const TraceEvent& event) { return event.label->nodes.empty(); });
      control_->options.metadata->step_stats = std::move(events);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the run's own outcome matters more
    }
  }

 private:
  const RunControl* control_;
  std::optional<Trace> own_trace_;  // used only if the caller has given no trace
  Recorder::Mark beginning_{};
};

std::shared_ptr<void> begin_report(RunControl& control) {
  *control.options.metadata = {};
  return control.options.trace_level != TraceLevel::none ? std::make_shared<StepStatistics>(control) : nullptr;
}

void describe_run(const Schedule& schedule, const DeviceSet& devices, const RunOptions& options) {
  if (options.output_partition_graphs) options.metadata->partition_graphs = partition_graphs(schedule, devices);
  if (options.output_placement) list_placement(schedule, devices, options.metadata->placement);
}

}  // namespace

const Reporter reporter{&begin_report, &describe_run};

}  // namespace runnel::detail
