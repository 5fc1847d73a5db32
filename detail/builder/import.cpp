#include "import.hpp"

#include "../graph/instantiate.hpp"
#include "../graph/post_order.hpp"
#include "../ir/lowering.hpp"
#include "../ops/composition.hpp"
#include "importer.hpp"

#include <runnel/graph/endpoints.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// The model's own nodes take no name, device or control edge from the scopes in which they are first asked for.
BuildScope plain_scope(BuilderGraph& graph) {
  BuildScope scope = graph.open_scope();
  graph.context() = {.caller = graph.context().caller};
  return scope;
}

}  // namespace

Importer::Importer(ImportJob& job, Imported& imported)
    : job_(&job), imported_(&imported), names_(library(), nullptr), prefix_(graph().context().prefix) {}

void Importer::feed(std::string_view tensor, SlotId slot) {
  const Node& node = node_named(library(), tensor);
  if (is_input(node)) {
    const Fact declared{node.attributes.get<DType>("dtype"), declared_shape(node.attributes, library())};
    const Fact& given = graph().fact(slot);
    require(same_storage(given.dtype, declared.dtype) && compatible(given.shape, declared.shape),
            "the model's input {} is {} {}, but the value is {} {}", quote(node.name), declared.dtype, declared.shape,
            given.dtype, given.shape);
  }
  feeds_[{&node, TensorName::parse(tensor).port}] = slot;
}

const LoadedNode& Importer::import(const Node& wanted) {
  if (const auto known = imported_->find(&wanted); known != imported_->end()) return known->second;
  const std::span<const Node> nodes = names_.graph().nodes();
  const auto missing_sources = [&](std::size_t position) {
    std::vector<std::size_t> sources;
    for (const std::string& input : inputs_of(nodes[position])) {
      const Node* source = needed_for(input);
      if (source != nullptr && !imported_->contains(source)) sources.push_back(names_.position_of(*source));
    }
    // The order of the ops decides the names of copies, and the order in which gradients are summed.
    std::ranges::reverse(sources);
    return sources;
  };
  const auto add = [&](std::size_t position) {
    const Node& node = nodes[position];
    const bool is_fed = depends_on_feed(node);
    LoadedNode loaded = is_shared(node, is_fed) ? shared_node(node) : build(node);
    loaded.depends_on_feed = is_fed;
    imported_->emplace(&node, std::move(loaded));
  };
  PostOrder().walk(names_.position_of(wanted), missing_sources, add, [&](std::size_t position) {
    fail(Code::invalid_argument, "the graph has a cycle through {}",
         describe_node(nodes[position].name, nodes[position].op));
  });
  return imported_->at(&wanted);
}

Slots Importer::slots_of(std::string_view input) {
  const InputSource source = source_of(input);
  if (const auto fed = feeds_.find({source.node, source.port}); fed != feeds_.end()) return {fed->second};
  std::span<const SlotId> all;
  if (source.argument) {
    all = arguments_[*source.argument];
  } else {
    const LoadedNode& node = import(*source.node);
    all = node.output_names.select(std::span(node.outputs), source.output);
  }
  if (source.port == InputSource::whole_list) return {all.begin(), all.end()};
  require(source.port >= 0 && std::cmp_less(source.port, all.size()), "there is no tensor {}", quote(input));
  return {all[source.port]};
}

Role Importer::role_of(const Node& node) const {
  if (const KernelEntry* kernel = graph().kernels.find(node.op)) return kernel->op.role;
  return library().find_function(node.op) != nullptr ? Role::call : Role::computed;
}

/// It fails if the input names nothing.
InputSource Importer::source_of(std::string_view input) const {
  const InputSource source = names_.find(input);
  if (source.node == nullptr && !source.argument) refuse_unknown_node(names_.graph(), input);
  return source;
}

/// The node that computes an input. Null if the input is an argument or is fed.
const Node* Importer::needed_for(std::string_view input) const {
  const InputSource source = source_of(input);
  if (source.argument) return nullptr;
  // Feeding a placeholder also satisfies the control edges from it.
  const int port = source.is_control() && is_input(*source.node) ? 0 : source.port;
  return feeds_.contains({source.node, port}) ? nullptr : source.node;
}

/// A loop of TensorFlow 1 counts as one node, its Exit, whose inputs are all that enters it.
std::vector<std::string> Importer::inputs_of(const Node& node) const {
  if (role_of(node) != Role::exit) return node.inputs;
  std::vector<std::string> entering;
  std::set<const Node*> seen{&node};
  for (std::vector<std::pair<const Node*, int>> pending{{&node, 1}}; !pending.empty();) {
    const auto [inner, depth] = pending.back();
    pending.pop_back();
    const int source_depth = role_of(*inner) == Role::enter ? depth - 1 : depth;
    for (const std::string& input : inner->inputs) {
      const Node* source = source_of(input).node;
      if (source_depth == 0 || source == nullptr) {
        entering.push_back(input);
      } else if (seen.insert(source).second) {
        pending.emplace_back(source, source_depth + (role_of(*source) == Role::exit ? 1 : 0));
      }
    }
  }
  return entering;
}

bool Importer::depends_on_feed(const Node& node) const {
  return !feeds_.empty() && std::ranges::any_of(inputs_of(node), [this](const std::string& input) {
    const Node* source = needed_for(input);
    return source == nullptr || imported_->at(source).depends_on_feed;
  });
}

/// Whether all copies of the graph use the model's own node: a variable, a constant, or an input that is not fed.
bool Importer::is_shared(const Node& node, bool depends_on_feed) const {
  const bool is_source = node.inputs.empty() && role_of(node) != Role::call;
  return function() == nullptr && !keeps_nodes() && (is_source || (is_input(node) && !depends_on_feed));
}

LoadedNode Importer::shared_node(const Node& node) const {
  const BuildScope scope = plain_scope(graph());
  return Importer(*job_, graph().loaded_nodes).import(node);
}

LoadedNode Importer::build(const Node& node) {
  const Role role = role_of(node);
  BuiltOp op{.type = node.op, .attributes = instantiate_node({}, node, call_attributes_), .device = node.device};
  op.name = keeps_nodes() ? node.name : prefix_ + node.name;
  op.is_loaded = keeps_nodes();
  for (const std::string& input : inputs_of(node)) {
    const Node* source = needed_for(input);
    if (source != nullptr && !imported_->at(source).is_unchanged) op.is_loaded = false;
    if (!input.starts_with('^')) {
      std::ranges::copy(slots_of(input), std::back_inserter(op.inputs));
    } else if (source != nullptr) {
      std::ranges::copy(imported_->at(source).ops, std::back_inserter(op.controls));
    }
  }
  if (role == Role::composed || role == Role::call || role == Role::conditional || role == Role::loop) {
    return with_gradient_of(node, op, build_functional(role, op));
  }
  if (role == Role::exit) return build_v1_loop(std::move(op));
  // An Identity of a handle adds no op, since a variable's gradient is looked up by the variable's own slot.
  if (role == Role::identity && !op.is_loaded && op.inputs.size() == 1 && op.controls.empty() &&
      graph().fact(op.inputs[0]).dtype == DType::resource) {
    return {op.inputs};
  }
  const OpId id = graph().add(std::move(op), true);
  if (const std::string type = gradient_type_of(node); !type.empty()) set_custom_gradient(id, node, type);
  return loaded_as(id);
}

/// The loop stays the model's own. The op has inputs only so that a gradient which would lead through it is refused.
LoadedNode Importer::build_v1_loop(BuiltOp op) const {
  if (!keeps_nodes()) {
    fail(Code::unimplemented, "{} ends a loop of TensorFlow 1, which cannot be copied",
         describe_node(op.name, op.type));
  }
  const auto* dtype = std::get_if<DType>(op.attributes.find("T"));
  const Fact fact = unknown_fact(dtype != nullptr ? *dtype : DType::invalid);
  op.is_loaded = true;
  op.kernel = &graph().kernel_of(op.type);
  const OpId id = graph().append(std::move(op));
  graph().add_output(id, fact);
  return loaded_as(id);
}

LoadedNode Importer::loaded_as(OpId id) const {
  const BuiltOp& op = graph().ops[id];
  return {op.outputs, graph().signature_of(*op.kernel).output_names(with_defaults(op)), {id}, op.is_loaded};
}

Value import_value(BuilderGraph& graph, std::string_view name) {
  const BuildScope scope = plain_scope(graph);
  ImportJob job{&graph};
  Importer importer(job, graph.loaded_nodes);
  const LoadedNode& node = importer.import(node_named(graph.base.graph(), name));
  if (!node.outputs.empty() || name.find(':') != std::string_view::npos) {
    return graph.value(importer.slots_of(name).at(0));
  }
  return graph.value_of_op(node.ops.size() == 1 ? node.ops[0] : graph.add({.type = "NoOp", .controls = node.ops}));
}

Slots import_between(BuilderGraph& graph, const std::map<std::string, SlotId>& feeds,
                     const std::vector<std::string>& fetches) {
  ImportJob job{&graph};
  Importer::Imported imported;
  Importer importer(job, imported);
  for (const auto& [tensor, slot] : feeds) importer.feed(tensor, slot);
  Slots results;
  results.reserve(fetches.size());
  for (const std::string& fetch : fetches) results.push_back(importer.slots_of(fetch).at(0));
  return results;
}

Slots import_call(BuilderGraph& graph, const FunctionName& callee, const Slots& arguments, const std::string& name) {
  ImportJob job{&graph};
  Importer::Imported imported;
  return Importer(job, imported).inline_call(callee, arguments, name).outputs;
}

FunctionName parts_of_composed(BuilderGraph& graph, const BuiltOp& op) {
  const KernelEntry& kernel = graph.kernel_of(op.type);
  const Signature& signature = graph.signature_of(kernel);
  Attributes attributes = over_defaults(kernel.op.default_attributes(), op.attributes);
  std::vector<DType> dtypes;
  dtypes.reserve(op.inputs.size());
  const Limits limits;
  CompositionSurroundings surroundings{graph.base.graph(), limits, {}};
  for (const SlotId input : op.inputs) {
    dtypes.push_back(graph.fact(input).dtype);
    surroundings.constants.push_back(graph.fact(input).value);
  }
  signature.match_inputs(attributes, dtypes);
  return kernel.op.as_function(kernel.op, signature, attributes, surroundings);
}

}  // namespace runnel::detail
