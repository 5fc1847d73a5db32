#include "session_objects.hpp"

#include "../kernels/lookup_table.hpp"
#include "../plan/lowering.hpp"
#include "../session/model_parts.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

namespace runnel::detail {
namespace {

/// Null unless the node stands for a variable or a mutable table.
Handle changing_object_of(const Node& node, const SessionState& session, const Graph& graph) {
  const KernelEntry* kernel = session.kernels().find(node.op);
  if (kernel == nullptr || kernel->op.role != Role::resource) return nullptr;
  if (is_anonymous_variable(node.op, node.attributes)) return nullptr;
  Attributes attributes = kernel->op.default_attributes();
  for (const auto& [name, value] : node.attributes) {
    if (!name.starts_with('_')) attributes.set(name, value);
  }
  try {
    Handle handle = resource_of(kernel->op, node.name, attributes, graph, *session.resources().states);
    const bool is_table = handle->what() == LookupTable::kind;
    const bool changes = is_table ? object_as<LookupTable>(handle).is_mutable() : handle->what() == Variable::kind;
    return changes ? handle : nullptr;
  } catch (const Error& error) {
    if (error.code() == Code::unimplemented) return nullptr;  // no run can have used it
    rethrow_in(describe_node(node.name, node.op));
  }
}

std::set<std::string_view> holders_of_asset_paths(const ModelParts& parts) {
  std::set<std::string_view> holders;
  for (const Node& node : parts.graph.nodes()) {
    const bool assigns = (node.op == "AssignVariableOp" || node.op == "Assign") && node.inputs.size() >= 2;
    if (assigns && parts.assets.contains(std::string(TensorName::parse(node.inputs[1]).node))) {
      holders.insert(TensorName::parse(node.inputs[0]).node);
    }
  }
  return holders;
}

}  // namespace

std::vector<std::string> SessionObject::keys() const {
  if (is_variable()) return {name};
  return {name + "-keys", name + "-values"};
}

std::vector<Tensor> SessionObject::snapshot() const {
  if (!is_variable()) return object_as<LookupTable>(handle).entries();
  Variable& variable = object_as<Variable>(handle);
  const std::scoped_lock lock(variable);
  if (!variable.is_initialized()) return {};
  const Tensor& value = variable.value();
  return {is_frozen(value) ? value.to_host() : copied_to(nullptr, value)};
}

void SessionObject::check(const std::vector<Tensor>& values) const {
  if (!is_variable()) {
    try {
      return object_as<LookupTable>(handle).require_entries(values[0], values[1]);
    } catch (...) {
      rethrow_in("the entries of the table " + quote(name));
    }
  }
  const Variable& variable = object_as<Variable>(handle);
  require(values[0].dtype() == variable.dtype() && fits(values[0].shape(), variable.declared_shape()),
          "the variable {} is {} {}, but the checkpoint holds {} {}", quote(name), variable.dtype(),
          variable.declared_shape(), values[0].dtype(), values[0].shape());
}

void SessionObject::assign(const std::vector<Tensor>& values) const {
  if (!is_variable()) return object_as<LookupTable>(handle).replace_entries(values[0], values[1]);
  Variable& variable = object_as<Variable>(handle);
  const std::scoped_lock lock(variable);
  variable.assign(values[0]);
}

std::vector<SessionObject> objects_of(const SessionState& session, const Model& model) {
  std::map<std::string, SessionObject> by_name;
  const auto add = [&](const Node& node) {
    const Handle handle = changing_object_of(node, session, model.graph());
    if (!handle) return;
    const std::string name = shared_name_in(node.attributes).empty() ? node.name : shared_name_in(node.attributes);
    SessionObject& object = by_name.try_emplace(name, SessionObject{name, handle}).first->second;
    object.nodes.push_back(&node);
    require(object.handle == handle, "the nodes {} and {} hold different things under the one name {}",
            quote(object.nodes[0]->name), quote(node.name), quote(name));
  };
  const std::set<std::string_view> holders = holders_of_asset_paths(parts_of(model));
  for (const Node& node : model.graph().nodes()) {
    if (!holders.contains(node.name)) add(node);
  }
  for (const auto& [name, function] : model.graph().functions()) {
    for (const Node& node : function->body.nodes()) {
      if (!shared_name_in(node.attributes).empty()) add(node);  // any other belongs to one call
    }
  }
  std::vector<SessionObject> objects;
  objects.reserve(by_name.size());
  for (auto& [name, object] : by_name) objects.push_back(std::move(object));
  return objects;
}

}  // namespace runnel::detail
