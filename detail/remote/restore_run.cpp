#include "restore_run.hpp"

#include "../ir/lowering.hpp"
#include "../session/model_parts.hpp"

#include <runnel/graph/function.hpp>

#include <algorithm>
#include <set>

namespace runnel::detail::rpc {
namespace {

class RestoreRunBuilder {
 public:
  explicit RestoreRunBuilder(const Model& model) : model_(&parts_of(model)), made_{model.graph()} {}

  RestoreRun build() && {
    if (model_->restore) {
      use_saver(model_->restore->feeds.at(0), model_->restore->targets.at(0));
    } else if (model_->checkpoint) {
      for (const Node& node : model_->graph.nodes()) assign_by_name(node);
    }
    return std::move(made_);
  }

 private:
  std::string new_name() {
    std::string name;
    do {
      name = detail::format("restoring_{}", names_made_++);
    } while (made_.graph.find(name) != nullptr || made_.graph.find_function(name) != nullptr);
    return name;
  }

  std::string placeholder_for(const Tensor& value) {
    const std::string name = new_name();
    made_.graph.add({name, "Placeholder", {}, {{"dtype", value.dtype()}}});
    return made_.feeds.emplace_back(name, value).name;
  }

  void add_target(Node node) {
    node.name = made_.targets.emplace_back(new_name());
    made_.graph.add(std::move(node));
  }

  void assign_by_name(const Node& node) {
    const bool is_resource = node.op == "VarHandleOp";
    const std::string shared = shared_name_in(node.attributes);
    const auto saved = [&](const char* ending) {
      return saved_value(model_->graph, *model_->checkpoint, (shared.empty() ? node.name : shared) + ending);
    };
    if ((node.op.starts_with("MutableHashTable") && node.op.ends_with("V2")) || node.op == "MutableDenseHashTableV2") {
      const Tensor keys = saved("-keys");
      const Tensor values = saved("-values");
      if (!keys || !values) return;
      return add_target({.name = "",
                         .op = "LookupTableImportV2",
                         .inputs = {node.name, placeholder_for(keys), placeholder_for(values)},
                         .attributes = {{"Tin", keys.dtype()}, {"Tout", values.dtype()}}});
    }
    if (!is_resource && node.op != "VariableV2" && node.op != "Variable") return;
    const Tensor value = saved("");
    if (!value) return;
    add_target({.name = "",
                .op = is_resource ? "AssignVariableOp" : "Assign",
                .inputs = {node.name, placeholder_for(value)},
                .attributes = {{is_resource ? "dtype" : "T", value.dtype()}}});
  }

  /// What the node would read, if it is a RestoreV2 with constant names. Else nothing, and the server reads the files.
  std::vector<Tensor> restored_by(const Node& node, const Graph& graph) const {
    if (node.op != "RestoreV2" || node.inputs.size() < 3) return {};
    const auto constant = [&](const std::string& input) {
      const Node* source = graph.find(input.substr(0, input.find(':')));
      return source != nullptr && source->op == "Const" ? source->attributes.get<Tensor>("value") : Tensor();
    };
    const Tensor names = constant(node.inputs[1]);
    const Tensor slices = constant(node.inputs[2]);
    if (!names || !slices || names.size() != slices.size()) return {};
    Files files;
    files.checkpoint = model_->checkpoint;
    return restore_tensors(&files, files.checkpoint->prefix(), names.values<std::string>(),
                           slices.values<std::string>());
  }

  void use_saver(const std::string& prefix_tensor, const std::string& target) {
    made_.feeds.push_back({prefix_tensor, Tensor::scalar(model_->checkpoint->prefix())});
    const Node* node = model_->graph.find(TensorName::parse(target).node);
    const auto* callee = node != nullptr ? std::get_if<FunctionName>(node->attributes.find("f")) : nullptr;
    if (const Function* function = callee != nullptr ? model_->graph.find_function(callee->name) : nullptr) {
      return call_with_values(*node, *function);
    }
    made_.targets.push_back(target);
    feed_in_place_of_reads(target);
  }

  /// TensorFlow 1's saver is made of plain nodes, whose outputs can be fed.
  void feed_in_place_of_reads(const std::string& target) {
    std::set<const Node*> seen;
    for (std::vector<std::string_view> pending{target}; !pending.empty();) {
      const Node* node = model_->graph.find(TensorName::parse(pending.back()).node);
      pending.pop_back();
      if (node == nullptr || !seen.insert(node).second) continue;
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
      const std::vector<Tensor> values = restored_by(*node, model_->graph);
      for (std::size_t i = 0; i < values.size(); ++i) {
        made_.feeds.push_back({detail::format("{}:{}", node->name, i), values[i]});
      }
    }
  }

  /// TensorFlow 2's saver is a function. A copy of it takes the values as further arguments.
  void call_with_values(Node call, const Function& original) {
    Function function = original;
    function.name = new_name();
    function.body = Graph();
    auto dtypes = call.attributes.get<std::vector<DType>>("Tin");
    std::erase_if(call.inputs, [](const std::string& input) { return input.starts_with('^'); });
    std::map<std::string, std::string> argument_for;
    std::set<std::string> replaced;
    for (const Node& node : original.body.nodes()) {
      const std::vector<Tensor> values = restored_by(node, original.body);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const std::string& name = call.inputs.emplace_back(placeholder_for(values[i]));
        function.arguments.push_back({name, dtypes.emplace_back(values[i].dtype())});
        argument_for[detail::format("{}:tensors:{}", node.name, i)] = name;
        replaced.insert(node.name);
      }
    }
    for (Node node : original.body.nodes()) {
      if (replaced.contains(node.name)) node = {node.name, "NoOp"};
      for (std::string& input : node.inputs) {
        if (const auto found = argument_for.find(input); found != argument_for.end()) input = found->second;
      }
      function.body.add(std::move(node));
    }
    call.attributes.set("Tin", std::move(dtypes));
    call.attributes.set("f", FunctionName{function.name});
    made_.graph.add_function(std::move(function));
    add_target(std::move(call));
  }

  const ModelParts* model_;
  RestoreRun made_;
  int names_made_ = 0;
};

}  // namespace

RestoreRun restore_run_of(const Model& model) { return RestoreRunBuilder(model).build(); }

}  // namespace runnel::detail::rpc
