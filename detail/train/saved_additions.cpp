#include "saved_additions.hpp"

#include "../formats/protobuf/message_editor.hpp"
#include "../formats/tensorflow/object_graph_writer.hpp"
#include "saved_function.hpp"
#include "saver_nodes.hpp"

#include <runnel/graph/endpoints.hpp>

#include <algorithm>
#include <deque>
#include <set>

namespace runnel::detail {
namespace {

std::string node_named_by(std::string_view tensor) { return std::string(TensorName::parse(tensor).node); }

class SourceExtender {
 public:
  SourceExtender(std::string_view meta_graph, const ModelChanges& changes, SavedPlaces& places,
                 SavedVariables& variables)
      : meta_graph_(meta_graph),
        changes_(changes),
        parts_(parts_of(changes.model)),
        source_(*parts_.source),
        serving_(changes.serving.model.graph),
        places_(places),
        variables_(variables) {
    for (const Node& node : parts_.graph.nodes().first(source_.node_count)) graph().add(node);
    for (const auto& [name, function] : serving_.functions()) {
      if (!source_.functions.contains(name)) graph().add_function(*function);
    }
  }

  std::optional<std::string> extend() {
    MessageEditor meta(meta_graph_);
    if (source_.has_objects) {
      ObjectGraphEditor objects(bytes_field(meta_graph_, field("object_graph_def")), trackable_objects());
      if (!add_as_objects(objects)) return std::nullopt;
      meta.set(field("object_graph_def"), objects.saved_objects());
      variables_.set({std::string(object_graph_key)}, Tensor::scalar(objects.trackable_objects()));
    } else {
      add_as_nodes();
    }
    extend_saver(added_, source_saver());
    // TensorFlow 2 lists variables as objects, and not in collections.
    if (source_.has_objects) added_.model.variables.clear();
    for (const std::string& key : changes_.removed) meta.remove_entry(field("signature_def"), key);
    return added_.model.add_to(meta.finish(), source_.node_count);
  }

 private:
  static constexpr FieldsOf field{Proto::meta_graph};

  Graph& graph() { return added_.model.graph; }

  bool is_source_node(std::string_view name) const {
    const Node* node = parts_.graph.find(name);
    return node != nullptr && std::cmp_less(node - parts_.graph.nodes().data(), source_.node_count);
  }

  bool is_new(const SessionObject& object) const {
    const Node* first = object.nodes.front();
    if (parts_.graph.find(first->name) == first) return !is_source_node(first->name);
    return std::ranges::none_of(source_.functions,
                                [&](const auto& function) { return function.second->body.find(first->name) == first; });
  }

  std::optional<SavedModelDef::Saver> source_saver() const {
    constexpr FieldsOf part{Proto::saver};
    if (source_.restore_node.empty()) return std::nullopt;
    const std::string_view saver = bytes_field(meta_graph_, field("saver_def"));
    return SavedModelDef::Saver{node_named_by(bytes_field(saver, part("filename_tensor_name"))),
                                node_named_by(bytes_field(saver, part("save_tensor_name"))), source_.restore_node};
  }

  std::string trackable_objects() const {
    if (const auto own = variables_.source_string(std::string(object_graph_key))) return *own;
    const bool is_given = parts_.checkpoint && parts_.checkpoint->contains(object_graph_key);
    return is_given ? parts_.checkpoint->read(object_graph_key).item<std::string>() : "";
  }

  /// Has the new saver keep the object under this name.
  void add_object(const ServingGraph::Object& object, const std::string& name) {
    SessionObject& renamed = renamed_.emplace_back(*object.state);
    const auto is_taken = [&](const std::string& key) { return variables_.contains(key) || new_keys_.contains(key); };
    for (renamed.name = name; std::ranges::any_of(renamed.keys(), is_taken);) renamed.name += '_';
    added_.objects.emplace_back(object).state = &renamed;
    std::vector<SavedTensor> tensors;
    for (const std::string& key : renamed.keys()) tensors.push_back({*new_keys_.insert(key).first});
    places_.emplace(object.state, std::move(tensors));
  }

  /// Adds the signatures in TensorFlow 1's form, in which a signature names any tensors of the graph.
  void add_as_nodes() {
    // Where a signature cuts the source's graph, it feeds the source's own tensor.
    const auto original_of = [&](const std::string& tensor) {
      const auto cut = changes_.serving.cuts.find(node_named_by(tensor));
      const bool is_of_source = cut != changes_.serving.cuts.end() && is_source_node(node_named_by(cut->second));
      return is_of_source && !tensor.starts_with('^') ? cut->second : tensor;
    };
    for (Node node : serving_.nodes()) {
      if (is_source_node(node_named_by(original_of(node.name)))) continue;
      if (node.name == changes_.serving.model.init_node) continue;
      std::ranges::transform(node.inputs, node.inputs.begin(), original_of);
      graph().add(std::move(node));
    }
    for (SignatureDef signature : changes_.serving.model.signatures) {
      for (TensorInfo& input : signature.inputs) input.tensor = original_of(input.tensor);
      for (TensorInfo& output : signature.outputs) output.tensor = original_of(output.tensor);
      added_.model.signatures.push_back(std::move(signature));
    }
    for (const ServingGraph::Object& object : changes_.serving.objects) {
      if (is_new(*object.state)) add_object(object, object.state->name);
    }
  }

  /// Adds the signatures in TensorFlow 2's form, in which each is one call of a function whose last arguments come from
  /// objects. Returns false if one cannot be put so.
  bool add_as_objects(ObjectGraphEditor& objects) {
    capture_by_calls(objects);
    capture_variables(objects);
    for (const ServingGraph::Object& object : changes_.serving.objects) {
      if (!is_new(*object.state)) continue;
      const Node& node = *serving_.find(object.node);
      if (node.op != "VarHandleOp" || !object.has_one_node) return false;
      const Variable& variable = object_as<Variable>(object.state->handle);
      const auto [id, key] =
          objects.add_variable(node.name, variable.dtype(), variable.declared_shape(), object.is_trainable);
      graph().add({node.name, node.op, {}, node.attributes});
      captures_[node.name] = {id, DType::resource, node.name};
      add_object(object, key);
    }
    capture_assets(objects);
    for (const std::string& key : changes_.removed) objects.remove_signature(key);
    for (const SignatureDef& signature : changes_.serving.model.signatures) {
      std::optional<SignatureFunction> made = function_of_signature(serving_, signature, captures_, changes_.kernels);
      if (!made) return false;
      add_call(signature.key, *made, objects);
    }
    return true;
  }

  /// The source's own calls show which node stands for which table, constant or variable.
  void capture_by_calls(const ObjectGraphEditor& objects) {
    for (const Node& call : parts_.graph.nodes().first(source_.node_count)) {
      const auto* function = std::get_if<FunctionName>(call.attributes.find("f"));
      if (function == nullptr) continue;
      const Dims ids = objects.captures_of(function->name);
      const Index count = std::ranges::count_if(call.inputs, [](const auto& input) { return !input.starts_with('^'); });
      const Index first = count - std::ssize(ids);
      for (Index i = 0; first >= 0 && i < std::ssize(ids); ++i) capture_node(call.inputs[first + i], ids[i]);
    }
  }

  void capture_node(const std::string& tensor, Index object) {
    const Node* node = producer_of(serving_, tensor);
    const KernelEntry* kernel = node != nullptr ? changes_.kernels.find(node->op) : nullptr;
    if (kernel == nullptr || parts_.assets.contains(node->name)) return;
    if (kernel->op.role == Role::resource) captures_[node->name] = {object, DType::resource, node->name};
    if (kernel->op.role == Role::constant) {
      captures_[node->name] = {object, node->attributes.get<DType>("dtype"), node->name};
    }
  }

  /// Matches variables with their objects by their keys in the checkpoint, for the variables that no signature of the
  /// source uses.
  void capture_variables(const ObjectGraphEditor& objects) {
    const std::map<std::string, Index> by_key = objects.variables();
    for (const auto& [object, tensors] : places_) {
      const auto variable = by_key.find(tensors.front().key);
      if (variable == by_key.end()) continue;
      for (const Node* node : object->nodes)
        captures_.try_emplace(node->name, variable->second, DType::resource, node->name);
    }
  }

  /// The init op puts the path of each asset into a variable, and a function captures what is read from that.
  void capture_assets(const ObjectGraphEditor& objects) {
    std::map<std::string, Index> by_path_node;
    Index position = 0;
    for (const std::string_view asset : repeated_field(meta_graph_, field("asset_file_def"))) {
      const std::string_view info = bytes_field(asset, FieldsOf{Proto::asset_file}("tensor_info"));
      if (const std::optional<Index> object = objects.find_asset(position++)) {
        by_path_node[node_named_by(bytes_field(info, FieldsOf{Proto::tensor_info}("name")))] = *object;
      }
    }
    std::map<std::string, Index> by_variable;
    for (const Node& node : parts_.graph.nodes().first(source_.node_count)) {
      if (node.op != "AssignVariableOp" || node.inputs.size() < 2) continue;
      const auto asset = by_path_node.find(node_named_by(node.inputs[1]));
      if (asset != by_path_node.end()) by_variable[node_named_by(node.inputs[0])] = asset->second;
    }
    for (const Node& read : serving_.nodes()) {
      if (read.op != "ReadVariableOp" || read.inputs.empty()) continue;
      const auto asset = by_variable.find(node_named_by(read.inputs[0]));
      if (asset == by_variable.end()) continue;
      const std::string name = unused_name(graph(), asset->first + "/path");
      graph().add({name, read.op, {asset->first}, {{"dtype", DType::string}}});
      captures_[read.name] = {asset->second, DType::string, name};
    }
  }

  void add_call(const std::string& key, SignatureFunction& made, ObjectGraphEditor& objects) {
    Function& function = made.function;
    for (int number = 1; function.name.empty() || parts_.graph.find_function(function.name) != nullptr ||
                         graph().find_function(function.name) != nullptr;
         ++number) {
      function.name = detail::format("signature_{}", number);
    }
    Node call{"", "StatefulPartitionedCall"};
    for (TensorInfo& input : made.inputs) {
      const std::string name = unused_name(graph(), node_named_by(input.tensor));
      graph().add({name, "Placeholder", {}, {{"dtype", input.dtype}, {"shape", input.shape}}});
      call.inputs.push_back(input.tensor = name + ":0");
    }
    Dims captured;
    for (const Capture& capture : made.captures) {
      call.inputs.push_back(capture.tensor);
      captured.push_back(capture.object);
    }
    std::vector<DType> takes;
    std::vector<DType> gives;
    takes.reserve(function.arguments.size());
    for (const Function::Argument& argument : function.arguments) takes.push_back(argument.dtype);
    call.name = unused_name(graph(), function.name + "/call");
    for (TensorInfo& output : made.outputs) {
      output.tensor = detail::format("{}:{}", call.name, gives.size());
      gives.push_back(output.dtype);
    }
    call.attributes = {{"Tin", takes}, {"Tout", gives}, {"f", FunctionName{function.name}}};
    graph().add(std::move(call));
    added_.model.signatures.push_back({key, made.inputs, made.outputs});
    objects.add_signature(added_.model.signatures.back(), function.name, captured);
    graph().add_function(std::move(function));
  }

  std::string_view meta_graph_;
  const ModelChanges& changes_;
  const ModelParts& parts_;
  const ModelSource& source_;
  const Graph& serving_;
  SavedPlaces& places_;
  SavedVariables& variables_;

  /// Its graph starts with the source's nodes, so that no new one takes the name of one of those.
  ServingGraph added_{};
  std::deque<SessionObject> renamed_;  // those of `added_`, each with its key in the checkpoint for a name
  std::set<std::string> new_keys_;
  std::map<std::string, Capture> captures_;  // by the nodes of `serving_`
};

}  // namespace

std::optional<std::string> with_changes(std::string_view graph_file, const ModelChanges& changes, SavedPlaces& places,
                                        SavedVariables& variables) try {
  constexpr std::uint32_t field = FieldsOf{Proto::saved_model}("meta_graphs");
  std::vector<std::string_view> meta_graphs = repeated_field(graph_file, field);
  std::string_view& loaded = meta_graphs.at(parts_of(changes.model).source->meta_graph);
  const std::optional<std::string> extended = SourceExtender(loaded, changes, places, variables).extend();
  if (!extended) return std::nullopt;
  loaded = *extended;
  return MessageEditor(graph_file).remove(field).add_all(field, meta_graphs).finish();
} catch (const protozero::exception&) {
  rethrow_as_damage("a SavedModel");
}

}  // namespace runnel::detail
