#include "saver_trace.hpp"

#include "../graph/name_scope.hpp"

#include <runnel/graph/endpoints.hpp>
#include <runnel/graph/function.hpp>

#include <algorithm>
#include <optional>
#include <set>

namespace runnel::detail {
namespace {

/// The graph, or the body of a function in one call.
struct CallScope {
  NameScope names;
  const Node* call = nullptr;
  const CallScope* caller = nullptr;

  bool is_within(const Function* callee) const {
    return names.function() == callee || (caller != nullptr && caller->is_within(callee));
  }
};

struct TensorOrigin {
  const CallScope* scope;
  const Node* node;  // null if the graph is not sound
  int port;
};

/// What makes a tensor, looking through arguments and through ops that keep its elements.
TensorOrigin origin_of(const CallScope* scope, std::string_view tensor) {
  for (std::set<const Node*> seen;;) {
    const InputSource source = scope->names.find(tensor);
    if (source.argument && *source.argument < scope->call->inputs.size()) {
      tensor = scope->call->inputs[*source.argument];
      scope = scope->caller;
      continue;
    }
    const Node* node = source.node;
    const int port = source.port == InputSource::whole_list ? 0 : source.port;
    const bool passes_on = node != nullptr && (node->op == "Identity" || node->op == "Reshape");
    if (!passes_on || node->inputs.empty() || !seen.insert(node).second) return {scope, node, port};
    tensor = node->inputs[0];
  }
}

std::optional<std::string> constant_string(const CallScope* scope, std::string_view tensor, int position) {
  const Node* node = origin_of(scope, tensor).node;
  const Tensor* value = node != nullptr ? std::get_if<Tensor>(node->attributes.find("value")) : nullptr;
  if (value == nullptr || value->dtype() != DType::string || position < 0 || position >= value->size()) return {};
  return value->values<std::string>()[position];
}

std::optional<SavedTensor> restored_as(const CallScope* user, std::string_view tensor) {
  const auto [scope, node, port] = origin_of(user, tensor);
  if (node == nullptr || node->op != "RestoreV2" || node->inputs.size() < 3) return std::nullopt;
  const std::optional<std::string> key = constant_string(scope, node->inputs[1], port);
  const std::optional<std::string> slice = constant_string(scope, node->inputs[2], port);
  return key && slice ? std::optional(SavedTensor{*key, *slice}) : std::nullopt;
}

/// How many tensors the op assigns to its first input.
std::size_t tensors_assigned_by(const std::string& op) {
  if (op == "Assign" || op == "AssignVariableOp") return 1;
  return op.starts_with("LookupTableImport") ? 2 : 0;
}

void collect_assignments(const Graph& root, const CallScope& scope, const Node& node,
                         std::vector<SaverAssignment>& assignments) {
  const auto* named = std::get_if<FunctionName>(node.attributes.find("f"));
  const Function* callee = root.find_function(named != nullptr ? named->name : node.op);
  if (callee != nullptr && !scope.is_within(callee)) {
    const CallScope inner{{callee->body, callee}, &node, &scope};
    for (const Node& step : callee->body.nodes()) collect_assignments(root, inner, step, assignments);
  }
  const std::size_t count = tensors_assigned_by(node.op);
  if (count == 0 || node.inputs.size() <= count) return;
  SaverAssignment assignment{node.op, origin_of(&scope, node.inputs[0]).node, {}};
  for (std::size_t i = 1; i <= count; ++i) {
    if (const std::optional<SavedTensor> saved = restored_as(&scope, node.inputs[i])) {
      assignment.sources.push_back(*saved);
    }
  }
  if (assignment.sources.size() != count) assignment.sources.clear();
  if (assignment.object != nullptr) assignments.push_back(std::move(assignment));
}

}  // namespace

std::vector<SaverAssignment> assignments_of(const Graph& graph, const std::string& target) {
  std::vector<SaverAssignment> assignments;
  const CallScope scope{{graph, nullptr}};
  std::set<const Node*> seen;
  for (std::vector<const Node*> pending{graph.find(target)}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    collect_assignments(graph, scope, *node, assignments);
    for (const std::string& input : node->inputs) pending.push_back(producer_of(graph, input));
  }
  return assignments;
}

}  // namespace runnel::detail
