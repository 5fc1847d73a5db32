#include "session_objects.hpp"

#include <runnel/detail/ops/lookup_table.hpp>
#include "../ir/lowering.hpp"
#include "../session/model_source.hpp"
#include "../session/unavailable_resources.hpp"

#include <runnel/core/status.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

namespace runnel::detail {
namespace {

/// Null unless the node stands for a variable or a mutable table.
Handle changing_object_of(const Node& node, const SessionState& session, const Graph& graph) {
  Handle handle = find_resource(node, graph, session.kernels(), *session.resources().states);
  if (!handle) return nullptr;
  const bool is_table = handle->what() == LookupTable::kind;
  const bool changes = is_table ? object_as<LookupTable>(handle).is_mutable() : handle->what() == Variable::kind;
  return changes ? handle : nullptr;
}

bool is_available_to_runs(const Handle& handle, const Node& node, const KernelStates& states) {
  return !states.check_available || status_of([&] { states.check_available(*handle, node.name); }).ok();
}

std::string object_name_of(const Node& node) {
  const std::string shared = shared_name_in(node.attributes);
  return shared.empty() ? node.name : shared;
}

/// The names in a checkpoint of the tensors of a variable or a mutable table; none for any other node. It goes by the
/// op's name, since the session may lack the op.
std::vector<std::string> keys_of_node(const Node& node) {
  if (node.op == "VarHandleOp" || node.op == "VariableV2" || node.op == "Variable") return {object_name_of(node)};
  if (!node.op.starts_with("MutableHashTable") && !node.op.starts_with("MutableDenseHashTable")) return {};
  return {object_name_of(node) + "-keys", object_name_of(node) + "-values"};
}

/// The assignments of the model's saver. Without a saver, each object takes the tensors of its own name.
std::vector<SaverAssignment> restored_objects_of(const ModelParts& parts) {
  if (parts.restore) return assignments_of(parts.graph, parts.restore->targets.front());
  if (parts.source && !parts.source->restore_node.empty())
    return assignments_of(parts.graph, parts.source->restore_node);
  std::vector<SaverAssignment> assignments;
  for (const Node& node : parts.graph.nodes()) {
    const std::vector<std::string> keys = keys_of_node(node);
    if (keys.empty() || !parts.checkpoint->contains(keys.front())) continue;
    SaverAssignment& assignment = assignments.emplace_back(SaverAssignment{"", &node, {}});
    for (const std::string& key : keys) assignment.sources.push_back({key});
  }
  return assignments;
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
  if (!is_variable()) {
    const LookupTable& table = object_as<LookupTable>(handle);
    return table.is_incomplete() ? std::vector<Tensor>() : table.entries();
  }
  Variable& variable = object_as<Variable>(handle);
  const std::scoped_lock lock(variable);
  if (!variable.is_initialized()) return {};
  const Tensor& value = variable.value();
  return {is_frozen(value) ? value.to_host() : copied_to(nullptr, value)};
}

void SessionObject::check(const std::vector<Tensor>& values) const {
  if (!is_variable()) {
    try {
      return object_as<LookupTable>(handle).require_exported_form(values[0], values[1]);
    } catch (...) {
      rethrow_in("the entries of the table " + quote(name));
    }
  }
  const Variable& variable = object_as<Variable>(handle);
  require(same_storage(values[0].dtype(), variable.dtype()) && fits(values[0].shape(), variable.declared_shape()),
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
    const std::string name = object_name_of(node);
    SessionObject& object = by_name.try_emplace(name, SessionObject{name, handle}).first->second;
    object.nodes.push_back(&node);
    object.is_available = is_available_to_runs(handle, node, *session.resources().states);
    require(object.handle == handle, "the nodes {} and {} hold different things under the one name {}",
            quote(object.nodes[0]->name), quote(node.name), quote(name));
  };
  const std::set<std::string_view> holders = holders_of_asset_paths(parts_of(model));
  for (const Node& node : model.graph().nodes()) {
    if (!holders.contains(node.name)) add(node);
  }
  for (const auto& [name, function] : model.graph().functions()) {
    for (const Node& node : function->body.nodes()) {
      if (!shared_name_in(node.attributes).empty()) add(node);  // one with no shared name lasts only for a call
    }
  }
  std::vector<SessionObject> objects;
  objects.reserve(by_name.size());
  for (auto& [name, object] : by_name) objects.push_back(std::move(object));
  return objects;
}

std::vector<UnrestoredObject> unrestored_objects_of(const Model& model,
                                                    FunctionRef<bool(const std::string&)> has_value) {
  const ModelParts& parts = parts_of(model);
  if (!parts.checkpoint) return {};
  const std::set<std::string_view> holders = holders_of_asset_paths(parts);
  std::set<std::string> seen;
  std::vector<UnrestoredObject> objects;
  for (const SaverAssignment& assignment : restored_objects_of(parts)) {
    UnrestoredObject object{assignment.object, object_name_of(*assignment.object)};
    const std::vector<std::string> keys = keys_of_node(*object.node);
    if (keys.empty() || holders.contains(object.node->name) || has_value(object.name)) continue;
    if (!seen.insert(object.name).second) continue;
    for (std::size_t i = 0; i < std::min(keys.size(), assignment.sources.size()); ++i) {
      const SavedTensor& place = assignment.sources[i];
      const SavedTensor by_name = place.slice.empty() ? SavedTensor{keys[i]} : place;
      object.parts.push_back({place, by_name, read_if_possible(*parts.checkpoint, parts.restore ? place : by_name)});
    }
    objects.push_back(std::move(object));
  }
  return objects;
}

Tensor read_if_possible(const Checkpoint& checkpoint, const SavedTensor& place) try {
  if (!checkpoint.contains(place.key)) return {};
  if (place.slice.empty()) return checkpoint.read(place.key).to_host();
  return checkpoint.read(place.key, SliceSpec(place.slice).slice).to_host();
} catch (const Error& error) {
  if (error.code() != Code::unimplemented) throw;
  return {};
}

}  // namespace runnel::detail
