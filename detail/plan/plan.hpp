#pragma once

#include "../kernels/stores.hpp"
#include "frame.hpp"
#include "program.hpp"
#include "recently_used.hpp"
#include "schedule.hpp"

#include <runnel/executors/request.hpp>
#include <runnel/graph/graph.hpp>

#include <memory>

namespace runnel::detail {

/// What the plans of one session have in common: weights, state and scratch.
struct PlanResources {
  std::shared_ptr<SharedWeights> weights = std::make_shared<SharedWeights>();
  std::shared_ptr<KernelStates> states = std::make_shared<KernelStates>();
  std::shared_ptr<WorkspacePool> workspaces = std::make_shared<WorkspacePool>();
  std::shared_ptr<const Files> files{};
};

/// All that is decided once for a request, and the schedules for the shapes that it has met lately.
class Plan {
 public:
  static constexpr std::size_t max_schedules = 32;

  Plan(const Graph& graph, Request request, const KernelTable& kernels, Options options, InstructionSet instructions,
       const PlanResources& resources);

  const Request& request() const { return request_; }
  WorkspacePool& workspaces() const { return *workspaces_; }
  /// False once a variable that it took for a constant, or for one of a fixed shape, has changed.
  bool is_current() const;

  std::shared_ptr<const Schedule> schedule_for(FeedAt feeds);

 private:
  Request request_;
  Program program_;
  std::vector<std::uint64_t> revisions_;  // of the program's variables
  InstructionSet instructions_;
  Stores stores_;
  std::shared_ptr<WorkspacePool> workspaces_;
  std::shared_ptr<const Files> files_;
  RecentlyUsed<const Schedule> schedules_{max_schedules};
};

}  // namespace runnel::detail
