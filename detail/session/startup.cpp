#include "startup.hpp"

#include "../plan/obstacles.hpp"
#include "../plan/passes.hpp"
#include "session_state.hpp"

#include <runnel/graph/endpoints.hpp>

#include <map>

namespace runnel::detail {
namespace {

/// The placeholders that must be fed, and all the nodes that they lead to.
std::set<std::string_view> nodes_that_need_a_feed(const Graph& graph) {
  std::map<std::string_view, std::vector<std::string_view>> consumers;
  std::vector<std::string_view> pending;
  for (const Node& node : graph.nodes()) {
    if (must_be_fed(node)) pending.emplace_back(node.name);
    for (const std::string& input : node.inputs) consumers[TensorName::parse(input).node].emplace_back(node.name);
  }
  std::set<std::string_view> nodes;
  while (!pending.empty()) {
    const std::string_view node = pending.back();
    pending.pop_back();
    if (nodes.insert(node).second) pending.insert(pending.end(), consumers[node].begin(), consumers[node].end());
  }
  return nodes;
}

/// Rethrows the error being handled, unless it comes from initialisers that the model never asked to have run. Their
/// failure, such as a vocabulary that stayed on the machine which trained the model, concerns only the runs that need
/// them.
void rethrow_unless_from_default_init(const Error& error, const ModelParts& parts) {
  if (!parts.has_default_init || is_fault_of_the_host(error.code())) throw;
}

}  // namespace

void add_default_init(const std::vector<std::string>& initializers, ModelParts& parts) {
  if (initializers.empty()) return;
  const std::set<std::string_view> need_a_feed = nodes_that_need_a_feed(parts.graph);
  Request init;
  for (const std::string& node : initializers) {
    // A graph that was pruned may have kept its collections whole.
    if (parts.graph.find(node) != nullptr && !need_a_feed.contains(node)) init.targets.push_back(node);
  }
  if (init.targets.empty()) return;
  parts.init = std::move(init);
  parts.has_default_init = true;
}

void restore_and_initialize(const SessionState& session) {
  const ModelParts& parts = parts_of(session.model());
  UnavailableResources unavailable(*session.resources().states, session.kernels());
  if (parts.restore) {
    // Only here does the loaded checkpoint stand in for its files, so that a later restore sees what a save wrote.
    auto files = std::make_shared<Files>(*parts.files);
    files->checkpoint = parts.checkpoint;
    const auto trim = [&](Program& program) { unavailable.skip_blocked_steps(program); };
    session.run_once(*parts.restore, Tensor::scalar(parts.checkpoint->prefix()), files,
                     "restoring the model's variables", trim);
  }
  if (!parts.init) return;
  std::set<const Object*> written;
  const auto trim = [&](Program& program) {
    unavailable.skip_blocked_steps(program);
    written = UnavailableResources::written_by(program);
  };
  try {
    session.run_once(
        *parts.init, Tensor(), parts.files,
        parts.has_default_init ? "initialising the tables and local variables" : "running the model's init op", trim);
  } catch (const Error& error) {
    rethrow_unless_from_default_init(error, parts);
    unavailable.add(written, {.error = std::make_shared<const Error>(error)});
  }
}

DryRun::DryRun(const Model& model, const KernelTable& kernels, const LoweringObservers& observers)
    : graph_(&model.graph()),
      kernels_(&kernels),
      observers_(observers),
      states_(Allowance(parts_of(model).limits)),
      unavailable_(states_, kernels) {
  const ModelParts& parts = parts_of(model);
  const auto start_with = [&](const Request& request) {
    Program program = pruned_program(request);
    unavailable_.skip_blocked_steps(program);
    missing_at_start_.merge(unavailable_.missing_ops_with(program));
  };
  if (parts.restore) start_with(*parts.restore);
  try {
    if (parts.init) start_with(*parts.init);
  } catch (const Error& error) {
    rethrow_unless_from_default_init(error, parts);
  }
  if (parts.initializers.empty()) return;
  missing_at_start_.merge(unavailable_.missing_ops_with(pruned_program({{}, {}, parts.initializers})));
}

Program DryRun::pruned_program(const Request& request) {
  Program program = lower(*graph_, request, *kernels_, states_, observers_);
  prune(program);
  return program;
}

std::vector<std::string> DryRun::missing_ops(const Request& request) {
  std::set<std::string> ops = unavailable_.missing_ops_with(pruned_program(request));
  ops.insert(missing_at_start_.begin(), missing_at_start_.end());
  return {ops.begin(), ops.end()};
}

void DryRun::require_runnable(const Request& request) { refuse_obstacles(pruned_program(request), *kernels_); }

}  // namespace runnel::detail
