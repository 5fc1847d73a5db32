#include "lowering.hpp"

#include <runnel/ops/dimensions.hpp>

namespace runnel::detail {
namespace {

/// The node's attributes over the op's defaults. Those that start with "_" are TensorFlow's own notes.
Attributes complete_attributes(const Node& node, const OpDefinition& op) {
  Attributes attributes = op.defaults != nullptr ? op.defaults() : Attributes();
  for (const auto& [name, value] : node.attributes) {
    if (!name.starts_with('_')) attributes.set(name, value);
  }
  return attributes;
}

bool is_placeholder(const KernelEntry* kernel) {
  return kernel != nullptr && (kernel->op.role == Role::input || kernel->op.role == Role::input_with_default);
}

PartialShape placeholder_shape(const Node& node, const Graph& graph) {
  constexpr int last_version_without_unknown_rank = 21;
  if (node.attributes.find("shape") == nullptr) return PartialShape::unknown();
  auto shape = node.attributes.get<PartialShape>("shape");
  const bool ambiguous = shape.rank() == 0 && graph.producer_version() <= last_version_without_unknown_rank;
  return ambiguous ? PartialShape::unknown() : plain(shape);
}

void check_port(int port, std::size_t output_count) {
  require(std::cmp_less(port, output_count), "it has no output {}: the number of its outputs is {}", port,
          output_count);
}

/// For a node that leaves its dtype to its inputs. What a feed cuts off may be broken, and then tells nothing.
DType dtype_from_upstream(const Graph& graph, const KernelTable& kernels, const std::string& tensor) {
  try {
    Program program;
    const ValueId value = Lowering(graph, kernels, Lowering::Purpose::inspecting, program).request({&tensor, 1}, {})[0];
    return program.values[value].dtype;
  } catch (const Error&) {
    return DType::invalid;
  }
}

}  // namespace

Program lower(const Graph& graph, const Request& request, const KernelTable& kernels) {
  require(!request.fetches.empty() || !request.targets.empty(), "a run needs at least one fetch or target");
  Program program;
  Lowering lowering(graph, kernels, Lowering::Purpose::running, program);
  for (const std::string& name : request.feeds) {
    const ValueId value = lowering.feed(name);
    Fact& fact = program.values[value];
    if (fact.dtype == DType::invalid) fact.dtype = dtype_from_upstream(graph, kernels, name);
    program.feeds.push_back({name, value, fact.shape});
  }
  program.fetches = lowering.request(request.fetches, request.targets);
  return program;
}

Lowering::Lowering(const Graph& graph, const KernelTable& kernels, Purpose purpose, Program& program)
    : graph_(&graph), kernels_(&kernels), purpose_(purpose), program_(&program), nodes_(graph.nodes().size()) {}

ValueId Lowering::feed(std::string_view name) {
  const Edge edge = resolve_tensor(name, "feed");
  if (cuts_.contains(edge)) fail(Code::invalid_argument, "the tensor {} is fed twice", quote(name));
  return cuts_[edge] = program_->add_value(declared_fact(edge));
}

std::vector<ValueId> Lowering::request(std::span<const std::string> fetches, std::span<const std::string> targets) {
  std::vector<Edge> roots;
  for (const std::string& name : fetches) roots.push_back(resolve_tensor(name, "fetch"));
  for (const std::string& name : targets) {
    roots.emplace_back(resolve(name, "target", Code::not_found).first, TensorName::control);
  }
  std::vector<NodeId> order;
  Obstacles obstacles;
  for (const Edge& root : roots) collect(root, order, obstacles);
  report(obstacles);

  program_->steps.reserve(program_->steps.empty() ? order.size() : 0);
  for (const NodeId id : order) {
    try {
      build(id);
    } catch (...) {
      rethrow_in(describe_node(node(id).name, node(id).op));
    }
  }
  std::vector<ValueId> values;
  for (const Edge& root : roots) {
    if (root.second == TensorName::control) {
      pin(root.first);
    } else {
      values.push_back(value_of(root));
    }
  }
  return values;
}

Lowering::Edge Lowering::resolve(std::string_view name, std::string_view what, Code code) const {
  const TensorName parts = TensorName::parse(name);
  const Node* found = graph_->find(parts.node);
  if (found == nullptr) {
    fail(code, "the {} {} names no node of the graph{}", what, quote(name), suggest_names(*graph_, parts.node));
  }
  return {found - graph_->nodes().data(), parts.port};
}

Lowering::Edge Lowering::resolve_tensor(std::string_view name, std::string_view what) const {
  if (name.starts_with('^')) {
    fail(Code::invalid_argument, "the {} {} is a control edge, not a tensor", what, quote(name));
  }
  return resolve(name, what);
}

Lowering::Edge Lowering::resolve_input(const Node& consumer, std::string_view name) const {
  try {
    return resolve(name, "input");
  } catch (...) {
    rethrow_in(describe_node(consumer.name, consumer.op));
  }
}

/// Whether the edge's value comes from outside, so that its node is not needed for it.
bool Lowering::is_cut(Edge edge) {
  const KernelEntry* kernel = kernels_->find(node(edge.first).op);
  if (edge.second == TensorName::control) {
    // Feeding a placeholder also satisfies its control edges. Feeding any other node does not.
    return purpose_ == Purpose::inspecting || (is_placeholder(kernel) && cuts_.contains({edge.first, 0}));
  }
  if (cuts_.contains(edge)) return true;
  if (purpose_ == Purpose::running || (kernel != nullptr && !is_placeholder(kernel))) return false;
  cuts_[edge] = program_->add_value(declared_fact(edge));
  return true;
}

/// What a node says of an output by itself, without a look at its inputs.
Fact Lowering::declared_fact(Edge edge) {
  const Node& source = node(edge.first);
  const KernelEntry* kernel = kernels_->find(source.op);
  if (kernel == nullptr) return {};
  try {
    const std::vector<DType> dtypes = signature(*kernel).output_dtypes(complete_attributes(source, kernel->op));
    check_port(edge.second, dtypes.size());
    return {dtypes[edge.second], is_placeholder(kernel) ? placeholder_shape(source, *graph_) : PartialShape::unknown()};
  } catch (...) {
    rethrow_in(describe_node(source.name, source.op));
  }
}

/// Appends the nodes that `root` needs, each after its inputs. The stack is explicit, since graphs can be very deep.
void Lowering::collect(Edge root, std::vector<NodeId>& order, Obstacles& obstacles) {
  std::vector<std::pair<NodeId, std::size_t>> path;  // with the next input of each
  const auto enter = [&](Edge edge) {
    const NodeId id = edge.first;
    if (nodes_[id].visit == Visit::done || is_cut(edge)) return;
    if (nodes_[id].visit == Visit::in_progress) {
      obstacles.on_cycle = &node(id);
      return;
    }
    nodes_[id].visit = Visit::in_progress;
    path.emplace_back(id, 0);
    const KernelEntry* kernel = kernels_->find(node(id).op);
    if (kernel == nullptr) {
      obstacles.unknown_ops[node(id).op].push_back(id);
    } else if (kernel->op.role == Role::input) {
      obstacles.unfed.push_back(id);
    }
  };
  enter(root);
  while (!path.empty()) {
    const NodeId id = path.back().first;
    if (const std::size_t input = path.back().second++; input < node(id).inputs.size()) {
      enter(resolve_input(node(id), node(id).inputs[input]));
    } else {
      nodes_[id].visit = Visit::done;
      order.push_back(id);
      path.pop_back();
    }
  }
}

void Lowering::report(const Obstacles& obstacles) const {
  std::vector<std::string> items;
  for (const auto& [op, users] : obstacles.unknown_ops) {
    const std::string others = users.size() > 1 ? detail::format(" and {} more", users.size() - 1) : "";
    items.push_back(detail::format("{} (node {}{})", quote(op), quote(node(users[0]).name), others));
  }
  if (!items.empty()) {
    fail(Code::not_found, "this run needs ops that {}: {}",
         kernels_->has_standard_kernels ? "Runnel does not implement" : "are not in the KernelSet", join(items));
  }
  if (obstacles.on_cycle != nullptr) {
    fail(Code::invalid_argument, "the graph has a cycle through the node {}", quote(obstacles.on_cycle->name));
  }
  for (const NodeId id : obstacles.unfed) {
    const auto* dtype = std::get_if<DType>(node(id).attributes.find("dtype"));
    items.push_back(detail::format("{} ({} {})", quote(node(id).name), dtype != nullptr ? *dtype : DType::invalid,
                                   placeholder_shape(node(id), *graph_)));
  }
  require(items.empty(), "this run needs a feed for {}", join(items));
}

void Lowering::build(NodeId id) {
  const Node& source = node(id);
  const KernelEntry& kernel = *kernels_->find(source.op);
  Step step{{&kernel, source.name, complete_attributes(source, kernel.op), {}}, {}};
  std::vector<DType> input_dtypes;
  Edge last_input;
  for (const std::string& name : source.inputs) {
    const Edge edge = resolve(name, "input");
    if (edge.second == TensorName::control) {
      pin(edge.first);
      continue;
    }
    last_input = edge;
    step.inputs.push_back(value_of(edge));
    input_dtypes.push_back(program_->values[step.inputs.back()].dtype);
  }
  signature(kernel).match_inputs(step.operation.attributes, input_dtypes);
  for (std::size_t i = 0; i < input_dtypes.size(); ++i) program_->values[step.inputs[i]].dtype = input_dtypes[i];
  step.operation.output_dtypes = signature(kernel).output_dtypes(step.operation.attributes);

  LoweredNode& lowered = nodes_[id];
  if (kernel.op.role == Role::constant) {
    const auto value = step.operation.attributes.get<Tensor>("value");
    const DType declared = step.operation.output_dtypes[0];
    require(declared == DType::invalid || declared == value.dtype(), "its dtype is {}, but its value is {}", declared,
            value.dtype());
    lowered.outputs = {program_->add_value(Fact::of(value, true))};
  } else if (kernel.op.role != Role::computed) {
    lowered.outputs = step.inputs;
    if (!step.inputs.empty() && !cuts_.contains(last_input)) lowered.step = nodes_[last_input.first].step;
  } else {
    step.first_output = static_cast<ValueId>(program_->values.size());
    step.pinned = kernel.op.stateful;
    for (const DType dtype : step.operation.output_dtypes) {
      require(dtype != DType::invalid || purpose_ == Purpose::inspecting,
              "an attribute that gives the dtype of an output is missing; the op is {}", kernel.op.signature);
      lowered.outputs.push_back(program_->add_value({dtype}));
    }
    lowered.step = static_cast<StepId>(program_->steps.size());
    program_->steps.push_back(std::move(step));
  }
}

ValueId Lowering::value_of(Edge edge) const {
  if (const auto cut = cuts_.find(edge); cut != cuts_.end()) return cut->second;
  const std::vector<ValueId>& outputs = nodes_[edge.first].outputs;
  try {
    check_port(edge.second, outputs.size());
  } catch (...) {
    rethrow_in(describe_node(node(edge.first).name, node(edge.first).op));
  }
  return outputs[edge.second];
}

void Lowering::pin(NodeId id) {
  if (nodes_[id].step != none) program_->steps[nodes_[id].step].pinned = true;
}

const Signature& Lowering::signature(const KernelEntry& kernel) {
  return signatures_.try_emplace(&kernel, kernel.op).first->second;
}

}  // namespace runnel::detail
