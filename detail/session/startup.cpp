#include "startup.hpp"

#include <runnel/detail/ops/lookup_table.hpp>
#include "../ir/dead_code.hpp"
#include "../ir/runnable.hpp"
#include "model_source.hpp"
#include "session_state.hpp"

#include <runnel/detail/ops/variable_object.hpp>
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

bool is_variable_with_value(const Object& resource) {
  if (resource.what() != Variable::kind) return false;
  const auto& variable = static_cast<const Variable&>(resource);
  const std::scoped_lock lock(variable);
  return variable.is_initialized();
}

/// Takes the value from a variable or a table that a restore or an initialiser has left half done, so that it is
/// neither read nor saved until it gets a new one.
void withdraw_value(const Handle& resource, const std::shared_ptr<const Error>& cause) {
  if (resource->what() == LookupTable::kind) object_as<LookupTable>(resource).mark_incomplete(cause);
  if (resource->what() != Variable::kind) return;
  Variable& variable = object_as<Variable>(resource);
  const std::scoped_lock lock(variable);
  variable.destroy();
}

/// The session's resources for which `wanted` is true.
std::vector<Handle> resources_among(const SessionState& session, FunctionRef<bool(const Object*)> wanted) {
  std::vector<Handle> resources;
  for (const auto& [key, resource] : session.resources().states->resources.all()) {
    Handle handle = std::static_pointer_cast<Object>(resource);
    if (wanted(handle.get())) resources.push_back(std::move(handle));
  }
  return resources;
}

/// TensorFlow 2's saver refuses a checkpoint that lacks a table. Restoring by name must not take that for an empty one.
void withdraw_tables_not_restored_by_name(const SessionState& session) {
  const ModelParts& parts = parts_of(session.model());
  if (!parts.checkpoint || !parts.source || parts.source->restore_node.empty()) return;
  const auto cause = std::make_shared<const Error>(
      Code::failed_precondition, detail::format("the checkpoint {} lacks it", quote(parts.checkpoint->prefix())));
  for (const Node& node : parts.graph.nodes()) {
    if (!node.op.starts_with("MutableHashTable") && !node.op.starts_with("MutableDenseHashTable")) continue;
    const std::string shared = shared_name_in(node.attributes);
    if (parts.checkpoint->contains((shared.empty() ? node.name : shared) + "-keys")) continue;
    if (const Handle table = find_resource(node, parts.graph, session.kernels(), *session.resources().states)) {
      withdraw_value(table, cause);
    }
  }
}

/// Runs initialisers that the model never asked to have run, so that one which fails spoils no other. A plan for each
/// would be slow for thousands, so they run together, and a group that fails is run again in halves.
class DefaultInit {
 public:
  DefaultInit(const SessionState& session, UnavailableResources& unavailable)
      : session_(session), parts_(parts_of(session.model())), unavailable_(unavailable) {}

  void run() {
    for (std::vector pending{std::span(parts_.init->targets)}; !pending.empty();) {
      const std::span<const std::string> targets = pending.back();
      pending.pop_back();
      if (succeeds(targets) || targets.size() == 1) continue;
      pending.push_back(targets.subspan(targets.size() / 2));
      pending.push_back(targets.first(targets.size() / 2));
    }
    // Only now, since another initialiser's entries would make a table count as complete again.
    for (const auto& [table, cause] : spoilt_tables_) withdraw_value(table, cause);
  }

 private:
  bool succeeds(std::span<const std::string> targets) {
    // A variable that has a value already has it from the checkpoint, or from an initialiser that succeeded.
    std::set<const Object*> to_fill;
    const auto trim = [&](Program& program) {
      unavailable_.skip_blocked_steps(program);
      to_fill = UnavailableResources::written_by(program);
      std::erase_if(to_fill, [](const Object* resource) { return is_variable_with_value(*resource); });
    };
    try {
      session_.run_once({{}, {}, {targets.begin(), targets.end()}}, Tensor(), parts_.files,
                        "initialising the tables and local variables", trim);
      return true;
    } catch (const Error& error) {
      rethrow_unless_from_default_init(error, parts_);
      const auto cause = std::make_shared<const Error>(error);
      for (Handle& resource : resources_among(session_, [&](const Object* own) { return to_fill.contains(own); })) {
        if (resource->what() == Variable::kind) {
          withdraw_value(resource, cause);
        } else if (targets.size() == 1) {
          spoilt_tables_.emplace(std::move(resource), cause);
        }
      }
      return false;
    }
  }

  const SessionState& session_;
  const ModelParts& parts_;
  UnavailableResources& unavailable_;
  std::map<Handle, std::shared_ptr<const Error>> spoilt_tables_;
};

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
  const auto trim = [&](Program& program) { unavailable.skip_blocked_steps(program); };
  if (parts.restore) {
    // Only here does the loaded checkpoint stand in for its files, so that a later restore sees what a save wrote.
    auto files = std::make_shared<Files>(*parts.files);
    files->checkpoint = parts.checkpoint;
    session.run_once(*parts.restore, Tensor::scalar(parts.checkpoint->prefix()), files,
                     "restoring the model's variables", trim);
  } else {
    withdraw_tables_not_restored_by_name(session);
  }
  if (parts.has_default_init) {
    DefaultInit(session, unavailable).run();
  } else if (parts.init) {
    session.run_once(*parts.init, Tensor(), parts.files, "running the model's init op", trim);
  }
  const auto is_unavailable = [&](const Object* resource) { return unavailable.error_of(resource) != nullptr; };
  for (const Handle& resource : resources_among(session, is_unavailable)) {
    withdraw_value(resource, unavailable.error_of(resource.get()));
  }
}

DryRun::DryRun(const Model& model, const KernelTable& kernels, const LoweringObservers& observers)
    : graph_(&model.graph()),
      kernels_(&kernels),
      observers_(observers),
      states_(MemoryBudget(parts_of(model).limits)),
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
  eliminate_dead_code(program);
  return program;
}

std::vector<std::string> DryRun::missing_ops(const Request& request) {
  std::set<std::string> ops = unavailable_.missing_ops_with(pruned_program(request));
  ops.insert(missing_at_start_.begin(), missing_at_start_.end());
  return {ops.begin(), ops.end()};
}

std::vector<std::string> DryRun::missing_dtypes(const Request& request) {
  return missing_dtypes_of(pruned_program(request));
}

void DryRun::require_runnable(const Request& request) { check_runnable(pruned_program(request), *kernels_); }

}  // namespace runnel::detail
