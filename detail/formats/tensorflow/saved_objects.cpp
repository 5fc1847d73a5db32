#include "saved_objects.hpp"

#include "../../graph/custom_gradient.hpp"
#include "../protobuf/message.hpp"

#include <runnel/graph/endpoints.hpp>

#include <algorithm>
#include <set>

namespace runnel::detail {
namespace {

/// The numbers of the objects that a SavedConcreteFunction captures.
Dims bound_inputs_of(std::string_view function) {
  Dims objects;
  for (Message message(function); message.next();) {
    if (message.field() == FieldsOf{Proto::concrete_function}("bound_inputs")) {
      message.append_numbers(objects);
    } else {
      message.skip();
    }
  }
  return objects;
}

/// The items of a StructuredValue that is a list or a tuple. Any other is its own one item.
std::vector<std::string_view> structure_items(std::string_view value) {
  constexpr FieldsOf field{Proto::structured_value};
  for (const std::uint32_t kind : {field("list_value"), field("tuple_value")}) {
    const std::vector<std::string_view> list = repeated_field(value, kind);
    if (!list.empty()) return repeated_field(list.back(), FieldsOf{Proto::list_value}("values"));
  }
  return {value};
}

/// How many tensors a gradient is made of, from the StructuredValue that describes it.
Index tensors_in_gradient(std::string_view value) {
  constexpr FieldsOf field{Proto::structured_value};
  const auto is_none = [&](std::string_view item) { return !repeated_field(item, field("none_value")).empty(); };
  const std::string_view slices = bytes_field(value, field("type_spec_value"));
  if (slices.empty()) return is_none(value) ? 0 : 1;
  // An IndexedSlices has rows and indices, and a dense shape if its description gives a dtype for one.
  constexpr std::size_t dense_shape_dtype = 3;
  const auto state = structure_items(bytes_field(slices, FieldsOf{Proto::type_spec}("type_state")));
  return state.size() > dense_shape_dtype && !is_none(state[dense_shape_dtype]) ? 3 : 2;
}

/// "w" for "w_2", which is how TensorFlow names the node of a third variable "w". Empty for a name of another form.
std::string_view name_before_number(std::string_view name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && last + 1 < name.size() && name[last] == '_' ? name.substr(0, last) : "";
}

}  // namespace

SavedObjects::SavedObjects(std::string_view meta_graph, std::string_view collection) {
  const std::string_view list = bytes_field(collection, FieldsOf{Proto::collection}("bytes_list"));
  for (const std::string_view variable : repeated_field(list, FieldsOf{Proto::bytes_list}("value"))) {
    collection_.push_back(bytes_field(variable, FieldsOf{Proto::variable_def}("variable_name")));
  }
  constexpr FieldsOf field{Proto::meta_graph};
  const std::string_view object_graph = bytes_field(meta_graph, field("object_graph_def"));
  const std::vector<std::string_view> objects = repeated_field(object_graph, FieldsOf{Proto::object_graph}("nodes"));
  if (objects.empty()) return;
  for (const std::string_view object : objects) objects_.push_back(parse_object(object));
  read_trainable_list(objects);
  read_functions(object_graph, bytes_field(meta_graph, field("graph_def")));
}

SavedObjects::Object SavedObjects::parse_object(std::string_view bytes) {
  constexpr FieldsOf field{Proto::saved_object};
  if (const std::string_view variable = bytes_field(bytes, field("variable")); !variable.empty()) {
    constexpr FieldsOf part{Proto::saved_variable};
    return {Object::Kind::variable, bytes_field(variable, part("name")), "",
            number_field(variable, part("trainable")) != 0};
  }
  if (const std::string_view constant = bytes_field(bytes, field("constant")); !constant.empty()) {
    return {Object::Kind::constant, bytes_field(constant, FieldsOf{Proto::saved_constant}("operation"))};
  }
  if (const std::string_view tensor = bytes_field(bytes, field("captured_tensor")); !tensor.empty()) {
    constexpr FieldsOf part{Proto::captured_tensor};
    return {Object::Kind::captured_tensor, bytes_field(tensor, part("name")),
            bytes_field(tensor, part("concrete_function"))};
  }
  return {};
}

/// The list may hold further lists, or variables that are made of shards.
void SavedObjects::read_trainable_list(const std::vector<std::string_view>& objects) {
  constexpr FieldsOf field{Proto::object_reference};
  const auto children_of = [&](Index object) {
    return repeated_field(objects[object], FieldsOf{Proto::saved_object}("children"));
  };
  Dims pending;
  for (const std::string_view child : children_of(0)) {
    if (bytes_field(child, field("local_name")) != "trainable_variables") continue;
    pending = {number_field(child, field("node_id"))};
    trainable_list_.emplace();
  }
  for (std::vector<bool> seen(objects.size()); trainable_list_ && !pending.empty();) {
    const Index object = pending.back();
    pending.pop_back();
    if (!is_object(object) || seen[object]) continue;
    seen[object] = true;
    if (objects_[object].kind == Object::Kind::variable) {
      trainable_list_->push_back(object);
      continue;
    }
    const std::vector<std::string_view> children = children_of(object);
    for (std::size_t i = children.size(); i-- > 0;) pending.push_back(number_field(children[i], field("node_id")));
  }
}

void SavedObjects::read_functions(std::string_view object_graph, std::string_view graph_def) {
  for (const std::string_view library : repeated_field(graph_def, FieldsOf{Proto::graph}("library"))) {
    for (const std::string_view entry : repeated_field(library, FieldsOf{Proto::library}("registered_gradients"))) {
      constexpr FieldsOf field{Proto::registered_gradient};
      gradients_[bytes_field(entry, field("gradient_func"))] = {bytes_field(entry, field("registered_op_type"))};
    }
  }
  for (const std::string_view encoded :
       repeated_field(object_graph, FieldsOf{Proto::object_graph}("concrete_functions"))) {
    const MapEntry function(encoded);
    captured_objects_[function.key] = bound_inputs_of(function.value);
    const auto gradient = gradients_.find(function.key);
    if (gradient == gradients_.end()) continue;
    const std::string_view results =
        bytes_field(function.value, FieldsOf{Proto::concrete_function}("output_signature"));
    for (const std::string_view item : structure_items(results)) {
      gradient->second.result_counts.push_back(tensors_in_gradient(item));
    }
  }
}

/// Several variables may have one name, so only a call that is passed an object tells for sure which node it is.
std::vector<SavedObjects::Match> SavedObjects::matches_by_calls(const Graph& graph) const {
  std::vector<Match> found;
  for (const Node& call : graph.nodes()) {
    const Function* function = called_function(graph, call);
    const auto captured = function != nullptr ? captured_objects_.find(function->name) : captured_objects_.end();
    if (captured == captured_objects_.end()) continue;
    const Dims& objects = captured->second;
    const Index count = std::ranges::count_if(call.inputs, [](const auto& input) { return !input.starts_with('^'); });
    const Index first = count - std::ssize(objects);
    for (Index i = 0; first >= 0 && i < std::ssize(objects); ++i) {
      const Node* node = producer_of(graph, call.inputs[first + i]);
      if (node != nullptr && is_object(objects[i])) found.push_back({objects[i], node});
    }
  }
  return found;
}

/// A variable that no call is passed is matched by its name, if just one of the remaining nodes could be it.
std::vector<SavedObjects::Match> SavedObjects::matches(const Graph& graph) const {
  std::vector<Match> found = matches_by_calls(graph);
  std::vector<bool> is_matched(objects_.size());
  std::set<const Node*> taken;
  for (const Match& match : found) {
    is_matched[match.object] = true;
    taken.insert(match.node);
  }
  std::map<std::string_view, int> namesakes;  // among the remaining variables
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    if (objects_[i].kind == Object::Kind::variable && !is_matched[i]) ++namesakes[objects_[i].name];
  }
  std::map<std::string_view, const Node*> only_candidate;  // null if there are several
  for (const Node& node : graph.nodes()) {
    if (node.op != "VarHandleOp" || taken.contains(&node)) continue;
    const std::string_view name =
        namesakes.contains(node.name) ? std::string_view(node.name) : name_before_number(node.name);
    if (!only_candidate.emplace(name, &node).second) only_candidate[name] = nullptr;
  }
  for (Index i = 0; i < std::ssize(objects_); ++i) {
    const Object& object = objects_[i];
    if (is_matched[i] || object.name.empty()) continue;
    const Node* node = nullptr;
    if (object.kind == Object::Kind::constant) node = graph.find(object.name);
    if (object.kind == Object::Kind::variable && namesakes[object.name] == 1) node = only_candidate[object.name];
    if (node != nullptr) found.push_back({i, node});
  }
  return found;
}

std::vector<std::string> SavedObjects::trainable_nodes(const Graph& graph) const {
  std::vector<std::string> names;
  std::set<const Node*> seen;
  const auto add = [&](const Node* node) {
    if (node != nullptr && seen.insert(node).second) names.push_back(node->name);
  };
  if (trainable_list_) {
    std::vector<const Node*> nodes(objects_.size());
    for (const Match& match : matches(graph)) nodes[match.object] = match.node;
    for (const Index object : *trainable_list_) add(nodes[object]);
    return names;
  }
  for (const std::string_view tensor : collection_) add(producer_of(graph, tensor));
  if (objects_.empty()) return names;
  for (const Match& match : matches(graph)) {
    if (objects_[match.object].is_trainable) add(match.node);
  }
  return names;
}

void SavedObjects::add_gradients(Graph& graph) const {
  if (gradients_.empty()) return;
  std::vector<SavedGradient::Capture> captures(objects_.size());
  for (const Match& match : matches(graph)) captures[match.object].tensor = match.node->name + ":0";
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    if (objects_[i].kind != Object::Kind::captured_tensor) continue;
    captures[i] = {std::string(objects_[i].function), std::string(objects_[i].name)};
  }
  for (const auto& [function, gradient] : gradients_) {
    const auto captured = captured_objects_.find(function);
    if (captured == captured_objects_.end() || graph.find_function(function) == nullptr) continue;
    SavedGradient saved{std::string(function), {}, gradient.result_counts};
    for (const Index object : captured->second) {
      constexpr std::size_t longest_names = 2048;  // since a file can ask for a copy of them in one byte
      const bool is_usable =
          is_object(object) && captures[object].function.size() + captures[object].tensor.size() <= longest_names;
      saved.captures.push_back(is_usable ? captures[object] : SavedGradient::Capture());
    }
    add_saved_gradient(graph, gradient.type, saved);
  }
}

}  // namespace runnel::detail
