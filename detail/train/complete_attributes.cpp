#include "complete_attributes.hpp"

#include "../ops/signature.hpp"

#include <runnel/graph/function.hpp>

#include <algorithm>
#include <map>

namespace runnel::detail {
namespace {

/// Follows dtypes through the graph, or through the body of one of its functions.
class AttributeCompleter {
 public:
  AttributeCompleter(const Graph& root, const Function* function, const KernelTable& kernels)
      : root_(root), function_(function), graph_(function != nullptr ? function->body : root), kernels_(kernels) {}

  Graph complete() {
    std::vector<Node> nodes(graph_.nodes().begin(), graph_.nodes().end());
    for (const Node* original : in_order_of_data()) {
      try {
        nodes[original - graph_.nodes().data()] = completed(*original);
      } catch (const Error&) {
        outputs_.erase(original);  // as with an unknown op, the nodes that read it may still say their own dtypes
      }
    }
    Graph result;
    result.set_producer_version(graph_.producer_version());
    for (Node& node : nodes) result.add(std::move(node));
    return result;
  }

 private:
  struct Outputs {
    std::vector<DType> dtypes;
    OutputNames names;
  };

  const Function::Argument* argument_named(std::string_view name) const {
    if (function_ == nullptr) return nullptr;
    const auto found = std::ranges::find(function_->arguments, name, &Function::Argument::name);
    return found != function_->arguments.end() ? &*found : nullptr;
  }

  /// Null for a control input or an argument.
  const Node* source_of(std::string_view input) const {
    if (input.starts_with('^') || argument_named(TensorName::parse(input).node) != nullptr) return nullptr;
    return graph_.find(input.substr(0, input.find(':')));
  }

  /// Each node comes after the sources of its inputs, but for the edges that close TensorFlow 1's loops.
  std::vector<const Node*> in_order_of_data() const {
    std::map<const Node*, std::vector<const Node*>> readers;
    std::map<const Node*, int> awaited;
    std::vector<const Node*> order;
    for (const Node& node : graph_.nodes()) {
      for (const std::string& input : node.inputs) {
        const Node* source = source_of(input);
        if (source == nullptr || source->op.ends_with("NextIteration")) continue;
        readers[source].push_back(&node);
        ++awaited[&node];
      }
      if (awaited[&node] == 0) order.push_back(&node);
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
      for (const Node* reader : readers[order[next]]) {
        if (--awaited[reader] == 0) order.push_back(reader);
      }
    }
    return order;
  }

  /// In a function, one input can be a whole list.
  std::vector<DType> dtypes_of_input(std::string_view input) const {
    const TensorName name = TensorName::parse(input);
    if (const Function::Argument* argument = argument_named(name.node)) return {argument->dtype};
    const auto source = outputs_.find(source_of(input));
    if (source == outputs_.end()) return {DType::invalid};
    std::span<const DType> dtypes = source->second.dtypes;
    if (function_ != nullptr) {
      dtypes = source->second.names.select(dtypes, name.node.substr(name.node.find(':') + 1));
      if (name.node.size() == input.size()) return {dtypes.begin(), dtypes.end()};
    }
    return {std::cmp_less(name.port, dtypes.size()) ? dtypes[name.port] : DType::invalid};
  }

  static Outputs results_of(const Function& function) {
    Outputs outputs;
    for (const Function::Result& result : function.results) {
      outputs.dtypes.push_back(result.argument.dtype);
      outputs.names.add(result.argument.name, 1);
    }
    return outputs;
  }

  /// That of a call, or a branch of a conditional.
  const Function* callee_of(const Attributes& attributes) const {
    for (const auto& [name, value] : attributes) {
      const auto* list = std::get_if<std::vector<FunctionName>>(&value);
      const FunctionName* callee = list != nullptr && !list->empty() ? list->data() : std::get_if<FunctionName>(&value);
      if (callee != nullptr) return root_.find_function(callee->name);
    }
    return nullptr;
  }

  static bool has_unknown_dtype(const Attribute& attribute) {
    const auto* dtypes = std::get_if<std::vector<DType>>(&attribute);
    return dtypes != nullptr && std::ranges::count(*dtypes, DType::invalid) > 0;
  }

  Node completed(const Node& original) {
    Node node = original;
    const KernelEntry* kernel = kernels_.find(node.op);
    if (kernel == nullptr) {
      if (const Function* callee = root_.find_function(node.op)) outputs_[&original] = results_of(*callee);
      return node;
    }
    const Attributes defaults = kernel->op.default_attributes();
    Attributes attributes = defaults;
    for (const auto& [name, value] : node.attributes) attributes.set(name, value);
    const Role role = kernel->op.role;
    if (role == Role::constant && attributes.find("dtype") == nullptr) {
      attributes.set("dtype", attributes.get<Tensor>("value").dtype());
    }
    if ((role == Role::call || role == Role::conditional) && attributes.find("Tout") == nullptr) {
      if (const Function* callee = callee_of(attributes)) attributes.set("Tout", results_of(*callee).dtypes);
    }

    std::vector<DType> inputs;
    for (const std::string& input : node.inputs) {
      if (!input.starts_with('^')) std::ranges::copy(dtypes_of_input(input), std::back_inserter(inputs));
    }
    const Signature signature(kernel->op);
    signature.match_inputs(attributes, inputs);
    outputs_[&original] = {signature.output_dtypes(attributes), signature.output_names(attributes)};
    for (const auto& [name, value] : attributes) {
      // TensorFlow knows the defaults of its own attributes, and some ops have more here than there.
      if (defaults.find(name) == nullptr && !has_unknown_dtype(value)) node.attributes.set(name, value);
    }
    return node;
  }

  const Graph& root_;
  const Function* function_;
  const Graph& graph_;
  const KernelTable& kernels_;
  std::map<const Node*, Outputs> outputs_;
};

}  // namespace

Graph with_complete_attributes(const Graph& graph, const KernelTable& kernels) {
  Graph result = AttributeCompleter(graph, nullptr, kernels).complete();
  for (const auto& [name, original] : graph.functions()) {
    Function function = *original;
    function.body = AttributeCompleter(graph, original.get(), kernels).complete();
    result.add_function(std::move(function));
  }
  return result;
}

}  // namespace runnel::detail
