#include "saved_function.hpp"

#include "../formats/tensorflow/object_graph_writer.hpp"
#include "../graph/instantiate.hpp"
#include "../ops/signature.hpp"
#include "serving_graph.hpp"

#include <runnel/graph/endpoints.hpp>

#include <algorithm>
#include <set>

namespace runnel::detail {
namespace {

class SignatureOutliner {
 public:
  SignatureOutliner(const Graph& graph, const std::map<std::string, Capture>& captures, const KernelTable& kernels)
      : graph_(graph), captures_(captures), kernels_(kernels) {}

  std::optional<SignatureFunction> outline(const SignatureDef& signature) {
    result_.inputs = signature.inputs;
    result_.outputs = signature.outputs;
    std::ranges::sort(result_.inputs, {}, [](const TensorInfo& input) { return python_name(input.key); });
    std::ranges::sort(result_.outputs, {}, &TensorInfo::key);
    for (const TensorInfo& input : result_.inputs) add_argument(TensorName::parse(input.tensor), input.dtype);
    if (!find_body()) return std::nullopt;

    Function& function = result_.function;
    for (const Node* original : body_) function.body.add(within_function(*original));
    for (const TensorInfo& output : result_.outputs) {
      const std::string name = unused_name(graph_, detail::format("output_{}", function.results.size()));
      function.body.add({name, "Identity", {name_within(output.tensor)}, {{"T", output.dtype}}});
      function.results.push_back({{name, output.dtype}, name + ":output:0"});
    }
    return std::move(result_);
  }

 private:
  void add_argument(const TensorName& tensor, DType dtype) {
    std::vector<Function::Argument>& arguments = result_.function.arguments;
    arguments.push_back({unused_name(graph_, detail::format("argument_{}", arguments.size())), dtype});
    arguments_[{tensor.node, tensor.port}] = arguments.back().name;
  }

  /// Null unless an argument stands for the tensor or, for a control input, for its node.
  const std::string* argument_for(std::string_view tensor) const {
    const TensorName name = TensorName::parse(tensor);
    const auto found = arguments_.find({name.node, std::max(name.port, 0)});
    return found != arguments_.end() ? &found->second : nullptr;
  }

  bool find_body() {
    std::vector<std::string_view> pending;
    pending.reserve(result_.outputs.size());
    for (const TensorInfo& output : result_.outputs) pending.emplace_back(output.tensor);
    while (!pending.empty()) {
      const std::string_view tensor = pending.back();
      pending.pop_back();
      const Node* node = producer_of(graph_, tensor);
      if (argument_for(tensor) != nullptr || body_.contains(node)) continue;
      if (const auto capture = captures_.find(node->name); capture != captures_.end()) {
        add_argument({node->name}, capture->second.dtype);
        result_.captures.push_back(capture->second);
        continue;
      }
      const KernelEntry* kernel = kernels_.find(node->op);
      if (kernel == nullptr || kernel->op.role == Role::resource || kernel->op.role > Role::loop) return false;
      body_.insert(node);
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    }
    return true;
  }

  std::string name_within(const std::string& tensor) const {
    if (const std::string* argument = argument_for(tensor)) return *argument;
    const TensorName name = TensorName::parse(tensor);
    const Node& source = *graph_.find(name.node);
    const OpDefinition& op = kernels_.find(source.op)->op;
    const Attributes attributes = over_defaults(op.default_attributes(), source.attributes);
    return source.name + ':' + Signature(op).output_path(attributes, name.port);
  }

  Node within_function(const Node& original) const {
    Node node = original;
    node.inputs.clear();
    for (const std::string& input : original.inputs) {
      if (!input.starts_with('^')) {
        node.inputs.push_back(name_within(input));
      } else if (argument_for(input) == nullptr) {
        node.inputs.push_back(input);
      }
    }
    return node;
  }

  const Graph& graph_;
  const std::map<std::string, Capture>& captures_;
  const KernelTable& kernels_;
  SignatureFunction result_{};
  std::map<std::pair<std::string_view, int>, std::string> arguments_;
  std::set<const Node*> body_;  // sorted by address, which is the graph's order
};

}  // namespace

std::optional<SignatureFunction> function_of_signature(const Graph& graph, const SignatureDef& signature,
                                                       const std::map<std::string, Capture>& captures,
                                                       const KernelTable& kernels) {
  return SignatureOutliner(graph, captures, kernels).outline(signature);
}

}  // namespace runnel::detail
