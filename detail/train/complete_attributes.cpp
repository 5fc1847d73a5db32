#include "complete_attributes.hpp"

#include "../graph/instantiate.hpp"
#include "../graph/name_scope.hpp"
#include "../graph/post_order.hpp"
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
      : root_(root), graph_(function != nullptr ? function->body : root), names_(graph_, function), kernels_(kernels) {}

  Graph complete() {
    std::vector<Node> nodes(graph_.nodes().begin(), graph_.nodes().end());
    const auto sources = [this](std::size_t position) { return sources_of(graph_.nodes()[position]); };
    const auto finish = [&](std::size_t position) {
      const Node& original = graph_.nodes()[position];
      try {
        nodes[position] = completed(original);
      } catch (const Error&) {
        outputs_.erase(&original);  // as with an unknown op, the nodes that read it may still say their own dtypes
      }
    };
    PostOrder order;
    // A cycle fails only the runs that need it, so it must not fail a save.
    for (std::size_t i = 0; i < nodes.size(); ++i) order.walk(i, sources, finish, [](std::size_t /*position*/) {});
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

  /// The positions of the nodes that give it data, without the edges that close TensorFlow 1's loops.
  std::vector<std::size_t> sources_of(const Node& node) const {
    std::vector<std::size_t> positions;
    for (const std::string& input : node.inputs) {
      const InputSource source = names_.find(input);
      if (source.node == nullptr || source.is_control() || source.node->op.ends_with("NextIteration")) continue;
      positions.push_back(names_.position_of(*source.node));
    }
    return positions;
  }

  /// In a function, one input can be a whole list.
  std::vector<DType> dtypes_of_input(std::string_view input) const {
    const InputSource source = names_.find(input);
    if (source.argument) return {names_.function()->arguments[*source.argument].dtype};
    const auto known = outputs_.find(source.node);
    if (known == outputs_.end()) return {DType::invalid};
    const std::span dtypes = known->second.names.select(std::span(known->second.dtypes), source.output);
    if (source.port == InputSource::whole_list) return {dtypes.begin(), dtypes.end()};
    return {std::cmp_less(source.port, dtypes.size()) ? dtypes[source.port] : DType::invalid};
  }

  static Outputs results_of(const Function& function) {
    Outputs outputs;
    for (const Function::Result& result : function.results) {
      outputs.dtypes.push_back(result.argument.dtype);
      outputs.names.add(result.argument.name, 1);
    }
    return outputs;
  }

  /// The function that a call runs, or any one branch of a conditional. Null if the attributes name none.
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
    Attributes attributes = over_defaults(defaults, node.attributes);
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
      // Defaults are not written. TensorFlow knows its own, and would refuse an attribute that only Runnel's op has.
      if (defaults.find(name) == nullptr && !has_unknown_dtype(value)) node.attributes.set(name, value);
    }
    return node;
  }

  const Graph& root_;
  const Graph& graph_;
  NameScope names_;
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
