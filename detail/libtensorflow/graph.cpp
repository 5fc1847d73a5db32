#include "graph.hpp"

#include "protos.hpp"

#include <runnel/io/graph_def.hpp>

#include <algorithm>

using namespace runnel;
using namespace runnel::libtensorflow;

TF_Operation* TF_Graph::find(std::string_view name) {
  const std::optional<std::size_t> position = core.position(name);
  return position ? &operations[*position] : nullptr;
}

const OpSchema* TF_Graph::schema_of(std::string_view op) const {
  const auto function = functions.find(op);
  return function != functions.end() ? &function->second.schema : registered_schema(op);
}

namespace runnel::libtensorflow {
namespace {

[[noreturn]] void rethrow_from(const std::string& node, std::string_view op) {
  detail::rethrow_in(detail::format("node {} ({})", quote(node), quote_if_needed(op)));
}

/// Unlike `push_back`, it can be followed by one that cannot fail.
template <class T>
void make_room(std::vector<T>& list, std::size_t more) {
  if (list.capacity() < list.size() + more) list.reserve(2 * (list.size() + more));
}

}  // namespace

const TF_Operation& checked(const TF_Graph& graph, const TF_Operation* operation) {
  if (given(operation, "an operation").graph != &graph)
    fail(Code::invalid_argument, "the node {} is in another graph", quote(operation->name));
  return *operation;
}

TF_Operation::Output& checked(const TF_Graph& graph, TF_Output output) {
  const TF_Operation& operation = checked(graph, output.oper);
  if (output.index < 0 || output.index >= std::ssize(operation.outputs)) {
    fail(Code::out_of_range, "the node {} has no output {}: it has {}", quote(operation.name), output.index,
         operation.outputs.size());
  }
  return output.oper->outputs[output.index];
}

std::string tensor_name(TF_Output output) { return output.oper->name + ':' + std::to_string(output.index); }

GraphEdit::GraphEdit(TF_Graph* graph)
    : graph_(&given(graph, "the graph")),
      lock_(graph->mutex),
      first_node_(graph->operations.size()),
      first_function_(graph->function_names.size()) {}

GraphEdit::~GraphEdit() {
  if (is_committed_) return;
  if (graph_->core.nodes().size() > first_node_ || graph_->function_names.size() > first_function_)
    graph_->refiner.reset();
  graph_->core.truncate(first_node_);
  while (graph_->operations.size() > first_node_) graph_->operations.pop_back();
  for (; graph_->function_names.size() > first_function_; graph_->function_names.pop_back()) {
    graph_->core.remove_function(graph_->function_names.back());
    graph_->functions.erase(graph_->function_names.back());
  }
}

TF_Operation& GraphEdit::add(Node node, Origin origin) {
  const OpSchema* schema = graph_->schema_of(node.op);
  if (schema == nullptr) refuse_unknown_op(node.op, Code::not_found);
  require(!node.name.starts_with('^') && node.name.find(':') == std::string::npos, "a node cannot be named {}",
          quote(node.name));
  TF_Operation operation{graph_, graph_->operations.size(), node.name, node.device, schema, origin};
  try {
    std::vector<DType> dtypes;
    for (const std::string& input : node.inputs) {
      const InputName name = InputName::parse(input);
      if (name.port == InputName::control) continue;
      const TF_Operation* source = graph_->find(name.node);
      const bool is_known = source != nullptr && name.port < std::ssize(source->outputs);
      dtypes.push_back(is_known ? value_dtype(source->outputs[name.port].type) : DType::invalid);
    }
    Ports ports = complete_attributes(*schema, dtypes, node.attributes);
    operation.input_types = std::move(ports.inputs);
    for (const TF_DataType type : ports.outputs) operation.outputs.push_back({type});
  } catch (...) {
    rethrow_from(node.name, node.op);
  }
  graph_->core.add(std::move(node));
  return graph_->operations.emplace_back(std::move(operation));
}

void GraphEdit::add(const TF_Function& function) {
  const std::string& name = function.function->name;
  if (const auto known = graph_->functions.find(name); known != graph_->functions.end()) {
    const std::shared_ptr<const Function>& old = known->second.function.function;
    const bool has_that_gradient = function.function->gradient.empty() || function.function->gradient == old->gradient;
    require(old == function.function || (has_that_gradient && function_proto(old) == function_proto(function.function)),
            "the graph has another function of the name {}, or has it with another gradient", quote(name));
    return;
  }
  OpSchema schema = schema_of(*function.function);
  graph_->function_names.push_back(name);
  graph_->functions.emplace(name, TF_Graph::LibraryEntry{function, std::move(schema)});
  graph_->core.share_function(function.function);
}

void GraphEdit::connect(TF_Operation& operation) {
  for (const std::string& input : graph_->node_of(operation).inputs) {
    const InputName name = InputName::parse(input);
    TF_Operation* source = graph_->find(name.node);
    require(source != nullptr && name.port < std::ssize(source->outputs), "the graph has no {}, which is its input",
            quote(input));
    if (name.port == InputName::control) {
      if (std::ranges::count(operation.control_inputs, source) == 0) operation.control_inputs.push_back(source);
      continue;
    }
    const TF_DataType wanted = operation.input_types[operation.inputs.size()];
    const TF_DataType type = source->outputs[name.port].type;
    require(type == wanted || type == wanted + reference_offset, "its input {} must be {}{}", quote(input),
            wanted > reference_offset ? "a reference variable of " : "", value_dtype(wanted));
    operation.inputs.push_back({source, name.port});
  }
}

void GraphEdit::commit() {
  const auto added =
      std::ranges::subrange(graph_->operations.begin() + static_cast<Index>(first_node_), graph_->operations.end());
  // All that can fail comes before the older nodes learn of their new consumers.
  std::map<const void*, std::size_t> gained;
  for (TF_Operation& operation : added) {
    try {
      connect(operation);
    } catch (...) {
      rethrow_from(operation.name, operation.schema->name);
    }
    for (const auto [source, index] : operation.inputs) {
      std::vector<TF_Input>& consumers = source->outputs[index].consumers;
      make_room(consumers, ++gained[&consumers]);
    }
    for (TF_Operation* source : operation.control_inputs) make_room(source->control_outputs, ++gained[source]);
  }
  for (TF_Operation& operation : added) {
    for (int i = 0; const auto [source, index] : operation.inputs)
      source->outputs[index].consumers.push_back({&operation, i++});
    for (TF_Operation* source : operation.control_inputs) source->control_outputs.push_back(&operation);
  }
  is_committed_ = true;
  ++graph_->revision;
}

bool GraphEdit::is_taken(std::string_view name) {
  if (!scopes_) {
    scopes_.emplace();
    for (const Node& node : graph_->core.nodes().first(first_node_)) {
      for (std::size_t end = node.name.find('/'); end != std::string::npos; end = node.name.find('/', end + 1))
        scopes_->insert(node.name.substr(0, end));
    }
  }
  return graph_->find(name) != nullptr || scopes_->contains(name);
}

std::string GraphEdit::free_name(const std::string& name, const std::function<bool(const std::string&)>& is_reserved) {
  if (!is_taken(name)) return name;
  for (int number = 1;; ++number) {
    std::string numbered = name + '_' + std::to_string(number);
    if (!is_taken(numbered) && !(is_reserved && is_reserved(numbered))) return numbered;
  }
}

}  // namespace runnel::libtensorflow

TF_Graph* TF_NewGraph() {
  return guarded(nullptr, [] { return new TF_Graph; });
}

void TF_DeleteGraph(TF_Graph* graph) {
  if (graph != nullptr && --graph->owners == 0) delete graph;
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* oper_name) {
  const std::scoped_lock lock(graph->mutex);
  return graph->find(given_text(oper_name));
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* pos) {
  const std::scoped_lock lock(graph->mutex);
  return *pos < graph->operations.size() ? &graph->operations[(*pos)++] : nullptr;
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* output_graph_def, TF_Status* status) {
  guarded(status, [&] {
    const std::scoped_lock lock(given(graph, "the graph").mutex);
    fill_buffer(output_graph_def, serialize_graph_def(graph->core));
  });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* output_version_def, TF_Status* status) {
  guarded(status, [&] {
    const std::scoped_lock lock(given(graph, "the graph").mutex);
    fill_buffer(output_version_def, versions_proto(graph->core));
  });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* op_name, TF_Buffer* output_op_def, TF_Status* status) {
  guarded(status, [&] {
    if (const RegisteredOp* op = find_tensorflow_op(given_text(op_name))) return fill_buffer(output_op_def, op->op_def);
    const std::scoped_lock lock(given(graph, "the graph").mutex);
    const auto entry = graph->functions.find(given_text(op_name));
    if (entry == graph->functions.end()) refuse_unknown_op(given_text(op_name), Code::not_found);
    constexpr std::uint32_t signature = detail::FieldsOf{detail::Proto::function}("signature");
    fill_buffer(output_op_def, detail::bytes_field(definition_of(entry->second.function), signature));
  });
}
