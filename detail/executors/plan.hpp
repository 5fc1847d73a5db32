#pragma once

#include "../devices/device_set.hpp"
#include "../ir/lowering.hpp"
#include "../passes/pipeline.hpp"
#include "../runtime/recently_used.hpp"
#include "../runtime/run_control.hpp"
#include "../runtime/scratchpad.hpp"
#include "../runtime/weight_cache.hpp"
#include "../schedule/schedule.hpp"

#include <runnel/detail/executors/engine.hpp>
#include <runnel/executors/request.hpp>
#include <runnel/graph/graph.hpp>

#include <memory>
#include <optional>

namespace runnel::detail {

/// What the plans of one session have in common.
struct PlanResources {
  static PlanResources of(Engine engine, const Options& options, std::shared_ptr<KernelStates> states);

  BindEnvironment environment(WeightCache& cache, bool optimizes) const;
  /// Whether steps may run side by side. Accelerators overlap by their streams, and one thread gives them all their
  /// work.
  bool overlaps_steps() const { return engine.overlaps_steps() && engine.devices().accelerators().empty(); }

  Engine engine;
  std::shared_ptr<KernelStates> states;
  std::shared_ptr<SharedWeights> weights = std::make_shared<SharedWeights>();
  std::shared_ptr<ScratchpadPool> scratchpads = std::make_shared<ScratchpadPool>();
  std::shared_ptr<const Files> files{};
  std::shared_ptr<RunLimits> limits = std::make_shared<RunLimits>();
  Precision precision = Precision::float32;
  bool passes_handles = false;  // true for eager ops, whose resources and variants live on between runs
};

/// Changes a pruned program before it is checked.
using ProgramEdit = std::optional<FunctionRef<void(Program&)>>;

/// Lowers and prunes the graph for a request, checks that the result can run, and assigns its steps to devices.
Program runnable_program(const Graph& graph, const Request& request, const KernelTable& kernels,
                         const PlanResources& resources, ProgramEdit edit = {});

/// Holds all that is decided once for a request, and caches the schedules for the most recent shapes of its feeds.
class Plan {
 public:
  static constexpr std::size_t max_schedules = 32;

  /// Runs the optimising passes on a placed program. `stop` can cancel the folding of constants.
  Plan(Program program, bool optimizes, PlanResources resources, StopCheck stop = {});

  const Program& program() const { return program_; }
  const PlanResources& resources() const { return resources_; }
  const Engine& engine() const { return resources_.engine; }
  const DeviceSet& devices() const { return engine().devices(); }
  std::span<Variable* const> written_variables() const { return written_; }
  /// Whether it may write a resource that is not a variable, such as a table, or an iterator whose functions may write
  /// variables in turn.
  bool writes_other_objects() const { return writes_other_objects_; }
  /// Whether it saves or restores, and so must see no other run write meanwhile.
  bool runs_alone() const { return runs_alone_; }
  /// Whether the plan is still valid. It is not once a variable has changed whose value or shape it took to be fixed.
  bool is_current() const;

  /// Returns a cached schedule that fits the feeds, or else makes one and caches it.
  std::shared_ptr<const Schedule> schedule_for(FeedAt feeds, const RunControl& control);
  Schedule new_schedule(std::span<const Fact> feeds, DeviceMemory* results_memory = nullptr, StopCheck stop = {});

 private:
  Program program_;
  PlanResources resources_;
  /// The revision that each of the program's variables had when the plan was made.
  std::vector<std::uint64_t> revisions_;
  std::vector<Variable*> written_;
  bool writes_other_objects_ = false;
  bool runs_alone_ = false;
  WeightCache cache_;
  bool optimizes_;
  RecentlyUsed<const Schedule> schedules_{max_schedules};
};

}  // namespace runnel::detail
