#include "serving_graph.hpp"

#include "../graph/custom_gradient.hpp"
#include "../graph/name_scope.hpp"
#include "../session/model_parts.hpp"

#include <runnel/graph/endpoints.hpp>
#include <runnel/graph/function.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace runnel::detail {
namespace {

using NodeSet = std::set<const Node*>;
using TensorOfGraph = std::pair<const Node*, int>;

/// TensorFlow takes letters, digits and ".", and after the first character also "_", "-", ">" and "/".
std::string portable_name(std::string name) {
  const auto may_start = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.';
  };
  std::ranges::replace_if(name, [&](char c) { return !may_start(c) && c != '/' && c != '-' && c != '>'; }, '_');
  return !name.empty() && may_start(name[0]) ? name : "node" + name;
}

std::string in_lower_case(std::string name) {
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return name;
}

void add_functions_named_in(const Attributes& attributes, std::vector<std::string>& names) {
  for (const auto& [key, value] : attributes) {
    std::span<const FunctionName> functions;
    if (const auto* one = std::get_if<FunctionName>(&value)) functions = {one, 1};
    if (const auto* list = std::get_if<std::vector<FunctionName>>(&value)) functions = *list;
    for (const FunctionName& function : functions) {
      names.push_back(function.name);
      if (function.attributes) add_functions_named_in(*function.attributes, names);
    }
  }
}

class ServingPruner {
 public:
  ServingPruner(const Model& model, const KernelTable& kernels, std::span<const SessionObject> objects)
      : parts_(parts_of(model)), graph_(model.graph()), kernels_(kernels), objects_(objects) {
    for (const SessionObject& object : objects) {
      for (const Node* node : object.nodes) objects_by_node_[node] = &object;
    }
  }

  ServingGraph prune(std::vector<SignatureDef> signatures) {
    for (const SignatureDef& signature : signatures) keep_signature(signature);
    const std::vector<const Node*> init_steps = steps_of_init_op();
    keep_ancestors(init_steps, {}, "the model's init op");
    keep_functions();
    for (const Node* node : kept_) names_[node] = claim_name(node->name);

    ServingGraph serving;
    Graph& graph = serving.model.graph;
    graph.set_producer_version(graph_.producer_version());
    for (const SignatureDef& signature : signatures) add_placeholders(signature, serving);
    add_nodes(serving);
    add_objects(serving);
    if (parts_.has_default_init) {
      // As an init op, one of these that fails would keep the new model from starting at all.
      for (const Node* step : init_steps) serving.model.table_initializers.push_back(names_.at(step));
    } else if (!init_steps.empty()) {
      Node init{serving.model.init_node = unused_name(graph, "init"), "NoOp"};
      for (const Node* step : init_steps) init.inputs.push_back('^' + names_.at(step));
      graph.add(std::move(init));
    }
    for (SignatureDef& signature : signatures) {
      for (TensorInfo& input : signature.inputs) input.tensor = new_tensor_name(input.tensor);
      for (TensorInfo& output : signature.outputs) output.tensor = new_tensor_name(output.tensor);
    }
    serving.model.signatures = std::move(signatures);
    serving.originals = kept_;
    serving.originals.insert(kept_in_functions_.begin(), kept_in_functions_.end());
    return serving;
  }

 private:
  TensorOfGraph find(std::string_view tensor) const {
    return {&node_named(graph_, tensor), TensorName::parse(tensor).port};
  }

  void keep_signature(const SignatureDef& signature) {
    std::set<TensorOfGraph> fed;
    std::vector<const Node*> roots;
    for (const TensorInfo& input : signature.inputs) {
      const TensorOfGraph tensor = find(input.tensor);
      require(fed.insert(tensor).second, "the signature {} feeds {} twice", quote(signature.key), quote(input.tensor));
      if (is_input(*tensor.first)) roots.push_back(tensor.first);
    }
    for (const TensorInfo& output : signature.outputs) {
      if (!fed.contains(find(output.tensor))) roots.push_back(find(output.tensor).first);
    }
    keep_ancestors(std::move(roots), fed, "the signature " + quote(signature.key));
  }

  void keep_ancestors(std::vector<const Node*> pending, const std::set<TensorOfGraph>& fed, std::string_view user) {
    for (NodeSet seen; !pending.empty();) {
      const Node* node = pending.back();
      pending.pop_back();
      if (!seen.insert(node).second) continue;
      kept_.insert(node);
      const bool is_fed = fed.contains({node, 0});
      require(is_fed || !must_be_fed(*node), "{} needs the placeholder {}, which is not among its inputs", user,
              quote(node->name));
      for (const std::string& input : node->inputs) {
        const TensorOfGraph source = find(input);
        // A constant default costs little, and lets a caller leave the input out.
        const bool is_unused_default = is_fed && is_input(*node) && source.first->op != "Const";
        if (!fed.contains(source) && !is_unused_default) pending.push_back(source.first);
      }
    }
  }

  /// What the init op groups together, less the steps that would overwrite what is saved.
  std::vector<const Node*> steps_of_init_op() const {
    std::vector<std::string> pending = parts_.init ? parts_.init->targets : std::vector<std::string>();
    std::vector<const Node*> steps;
    NodeSet seen;
    for (std::size_t next = 0; next < pending.size(); ++next) {
      const Node* node = find(pending[next]).first;
      if (!seen.insert(node).second) continue;
      if (node->op == "NoOp") {
        pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
      } else if (!writes_saved_object(*node)) {
        steps.push_back(node);
      }
    }
    return steps;
  }

  bool writes_saved_object(const Node& node) const {
    const bool writes = node.op.starts_with("Assign") || node.op.starts_with("LookupTableImport") ||
                        node.op.starts_with("LookupTableInsert");
    return writes && !node.inputs.empty() && objects_by_node_.contains(find(node.inputs[0]).first);
  }

  /// Keeps a node's custom gradient, so that the saved model can be tuned again. The gradient may read a variable that
  /// nothing else does.
  void keep_custom_gradient(const Node& node, std::vector<std::string>& functions) {
    const std::string type = gradient_type_of(node);
    const std::optional<SavedGradient> gradient = type.empty() ? std::nullopt : find_saved_gradient(graph_, type);
    if (!gradient) return;
    functions.push_back(gradient_record_name(type));
    for (const auto& [function, tensor] : gradient->captures) {
      const Node* source = function.empty() ? producer_of(graph_, tensor) : nullptr;
      if (source != nullptr && source->inputs.empty()) kept_.insert(source);
    }
  }

  void keep_functions() {
    std::vector<std::string> pending;
    const auto visit = [&](const Node& node) {
      pending.push_back(node.op);
      add_functions_named_in(node.attributes, pending);
      keep_custom_gradient(node, pending);
      const KernelEntry* kernel = kernels_.find(node.op);
      keeps_devices_ = keeps_devices_ || (kernel != nullptr && kernel->op.role == Role::collective);
    };
    for (const Node* node : NodeSet(kept_)) visit(*node);
    while (!pending.empty()) {
      const Function* function = graph_.find_function(pending.back());
      pending.pop_back();
      if (function == nullptr || !functions_.insert(function).second) continue;
      add_functions_named_in(function->defaults, pending);
      pending.push_back(function->gradient);
      for (const Node& node : function->body.nodes()) {
        kept_in_functions_.insert(&node);
        visit(node);
      }
    }
  }

  /// Reserves a name for a node that TensorFlow accepts and that no other node has. TensorFlow's Python treats names
  /// that differ only in case as the same.
  std::string claim_name(const std::string& own) {
    const std::string wanted = portable_name(own);
    std::string name = wanted;
    for (int number = 1; (name != own && graph_.find(name) != nullptr) || !claimed_.insert(in_lower_case(name)).second;
         ++number) {
      name = detail::format("{}_{}", wanted, number);
    }
    return name;
  }

  /// Adds a placeholder for each input that lies in the middle of the graph, unless another signature needs the node
  /// that computes it.
  void add_placeholders(const SignatureDef& signature, ServingGraph& serving) {
    for (const TensorInfo& input : signature.inputs) {
      const TensorOfGraph tensor = find(input.tensor);
      if (kept_.contains(tensor.first) || placeholders_.contains(tensor)) continue;
      const std::string& name = placeholders_[tensor] = claim_name(tensor.first->name);
      serving.cuts[name] = detail::format("{}:{}", tensor.first->name, tensor.second);
      serving.model.graph.add({name, "Placeholder", {}, {{"dtype", input.dtype}, {"shape", input.shape}}});
    }
  }

  std::string new_tensor_name(const std::string& name) const {
    const TensorOfGraph tensor = find(name);
    if (const auto cut = placeholders_.find(tensor); cut != placeholders_.end()) return cut->second + ":0";
    const std::string& node = names_.at(tensor.first);
    return tensor.second == TensorName::control ? '^' + node : detail::format("{}:{}", node, tensor.second);
  }

  /// A copy of the node without its device and its colocation, since the model is to run on other machines. Devices
  /// stay if there is a collective, whose ranks they define.
  Node unplaced(const Node& original) const {
    Node node{original.name, original.op, original.inputs, {}, keeps_devices_ ? original.device : ""};
    for (const auto& [name, value] : original.attributes) {
      if (name != "_class") node.attributes.set(name, value);
    }
    return node;
  }

  /// Whether it is a PlaceholderWithDefault whose default has been pruned.
  bool lacks_its_default(const Node& node) const {
    return is_input(node) && std::ranges::any_of(node.inputs, [&](const std::string& input) {
             return !kept_.contains(find(input).first);
           });
  }

  void add_nodes(ServingGraph& serving) const {
    for (const Node* original : kept_) {
      Node node = unplaced(*original);
      node.name = names_.at(original);
      if (lacks_its_default(*original)) node = {node.name, "Placeholder", {}, node.attributes};
      for (std::string& input : node.inputs) input = new_tensor_name(input);
      if (const auto asset = parts_.assets.find(original->name); asset != parts_.assets.end()) {
        serving.asset_paths[asset->second] = node.attributes.get<Tensor>("value").item<std::string>();
        serving.model.assets[node.name] = asset->second;
        node.attributes.set("value", Tensor::scalar(asset->second));
      }
      if (const auto object = objects_by_node_.find(original); object != objects_by_node_.end()) {
        name_object(node, *object->second);
      }
      serving.model.graph.add(std::move(node));
    }
    for (const Function* original : functions_) {
      Function function = *original;
      function.body = {};
      for (const Node& node : original->body.nodes()) function.body.add(unplaced(node));
      serving.model.graph.add_function(std::move(function));
    }
  }

  /// Gives the node of a variable or a table the attributes that TensorFlow requires and Runnel does not.
  static void name_object(Node& node, const SessionObject& object) {
    node.attributes.set("shared_name", object.name);
    if (object.is_variable() && node.attributes.find("shape") == nullptr) {
      node.attributes.set("shape", PartialShape::unknown());
    }
  }

  void add_objects(ServingGraph& serving) {
    const std::set<std::string_view> trainable(parts_.trainable.begin(), parts_.trainable.end());
    for (const SessionObject& object : objects_) {
      std::vector<const Node*> nodes = object.nodes;
      std::erase_if(nodes,
                    [&](const Node* node) { return !kept_.contains(node) && !kept_in_functions_.contains(node); });
      if (nodes.empty()) continue;
      if (!kept_.contains(nodes[0])) {  // the saver needs a node outside the functions
        Node node = unplaced(*nodes[0]);
        node.name = names_[nodes[0]] = claim_name("shared/" + object.name);
        node.inputs.clear();
        name_object(node, object);
        serving.model.graph.add(std::move(node));
      }
      serving.objects.push_back({&object, names_.at(nodes[0]), nodes.size() == 1 && kept_.contains(nodes[0]),
                                 trainable.contains(nodes[0]->name)});
    }
  }

  const ModelParts& parts_;
  const Graph& graph_;
  const KernelTable& kernels_;
  std::span<const SessionObject> objects_;
  std::map<const Node*, const SessionObject*> objects_by_node_;

  NodeSet kept_;  // sorted by address, which is the graph's order
  NodeSet kept_in_functions_;
  std::set<const Function*> functions_;
  bool keeps_devices_ = false;

  std::set<std::string> claimed_;
  std::map<const Node*, std::string> names_;
  std::map<TensorOfGraph, std::string> placeholders_;
};

}  // namespace

ServingGraph prune_for_serving(const Model& model, const KernelTable& kernels, std::vector<SignatureDef> signatures,
                               std::span<const SessionObject> objects) {
  return ServingPruner(model, kernels, objects).prune(std::move(signatures));
}

}  // namespace runnel::detail
