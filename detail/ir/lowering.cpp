#include "lowering.hpp"

#include "../graph/instantiate.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <variant>

namespace runnel::detail {
namespace {

bool is_placeholder(Role role) { return role == Role::input || role == Role::input_with_default; }

void check_port(int port, std::size_t output_count) {
  require(std::cmp_less(port, output_count), "it has no output {}: the number of its outputs is {}", port,
          output_count);
}

/// Infers the dtype of a fed tensor whose node takes its dtype from its inputs. The part of the graph that the feed
/// cuts off may be broken, and then the dtype stays unknown.
DType dtype_from_upstream(const Graph& graph, const KernelTable& kernels, const std::string& tensor,
                          const MemoryBudget& budget) {
  try {
    Program program;
    KernelStates states(budget);
    ProgramBuilder builder(program);
    LoweringContext context{&graph, &kernels, &states, LoweringContext::Purpose::inspecting, &program};
    const ValueId value = Lowering(context, builder).request({&tensor, 1}, {})[0];
    return program.values[value].dtype;
  } catch (const Error&) {
    return DType::invalid;
  }
}

void refuse_handle(DType dtype, std::string_view what, const std::string& name) {
  if (!dtypes::handles.contains(dtype)) return;
  fail(Code::unimplemented, "the {} {} is a {} handle, which cannot pass in or out of a run; name a node that reads it",
       what, quote(name), dtype);
}

}  // namespace

PartialShape declared_shape(const Attributes& attributes, const Graph& graph) {
  constexpr int last_version_without_unknown_rank = 21;
  if (attributes.find("shape") == nullptr) return PartialShape::unknown();
  const auto shape = attributes.get<PartialShape>("shape");
  const bool ambiguous = shape.rank() == 0 && graph.producer_version() <= last_version_without_unknown_rank;
  return ambiguous ? PartialShape::unknown() : plain(shape);
}

Program lower(const Graph& graph, const Request& request, const KernelTable& kernels, KernelStates& states,
              const LoweringObservers& observers) {
  require(!request.fetches.empty() || !request.targets.empty(), "a run needs at least one fetch or target");
  Program program{.passes = PassSet(kernels)};
  ProgramBuilder builder(program);
  LoweringContext context{&graph, &kernels, &states, LoweringContext::Purpose::running, &program, observers};
  Lowering lowering(context, builder);
  for (const std::string& name : request.feeds) {
    const ValueId value = lowering.feed(name);
    Fact& fact = program.values[value];
    if (fact.dtype == DType::invalid) fact.dtype = dtype_from_upstream(graph, kernels, name, states.budget);
    program.feeds.push_back({name, value, fact.shape});
  }
  program.fetches = lowering.request(request.fetches, request.targets);
  if (observers.passes_handles) return program;
  for (const Program::Input& feed : program.feeds) refuse_handle(program.values[feed.value].dtype, "feed", feed.name);
  for (std::size_t i = 0; i < program.fetches.size(); ++i) {
    refuse_handle(program.values[program.fetches[i]].dtype, "fetch", request.fetches[i]);
  }
  return program;
}

Lowering::Lowering(LoweringContext& context, ProgramBuilder& builder)
    : context_(&context), graph_(context.graph), scope_{&builder}, nodes_(graph_->nodes().size()) {
  context.count_nodes(nodes_.size());
  if (context.observers.colocation != nullptr)
    first_request_ = context.observers.colocation->add_nodes(*graph_, "", none);
}

ValueId Lowering::feed(std::string_view name) {
  const Edge edge = resolve_tensor(name, "feed");
  if (is_cut(edge)) fail(Code::invalid_argument, "the tensor {} is fed twice", quote(name));
  return (feeds_[{edge.node, edge.port}] = scope_.builder->given(declared_fact(edge))).value;
}

std::vector<ValueId> Lowering::request(std::span<const std::string> fetches, std::span<const std::string> targets) {
  nodes_.resize(graph_->nodes().size());  // the graph of a ShapeRefiner may have grown
  std::vector<Edge> roots;
  for (const std::string& name : fetches) roots.push_back(resolve_tensor(name, "fetch"));
  for (const std::string& name : targets) {
    roots.push_back({resolve(name, "target", Code::not_found).node, TensorName::control});
  }
  lower_edges(roots);

  std::vector<ValueId> values;
  ProgramBuilder& builder = *scope_.builder;
  for (const Edge& root : roots) {
    if (root.is_control()) {
      pin(root, builder);
      continue;
    }
    builder.set_origin(root.node);
    const Operand fetch = builder.read(node(root.node).name, operands_of(root, scope_)[0], none);
    builder.require_live(fetch, none, "the fetch " + quote(fetches[values.size()]));
    values.push_back(fetch.value);
  }
  return values;
}

void Lowering::lower_edges(std::span<const Edge> roots, std::span<const NodeId> extra_roots) {
  const auto role_of = [this](NodeId id) { return role(id); };
  const auto pending_inputs = [this](NodeId id) {
    std::vector<NodeId> inputs;
    if (inspects() && is_placeholder(role(id))) return inputs;
    // The search stops here, so that a KernelSet without TensorFlow 1's loop ops reports them as missing, and not a
    // cycle.
    if (kernel_of(id) == nullptr && node(id).op.ends_with("NextIteration")) return inputs;
    for (const std::string& name : node(id).inputs) {
      if (const Edge edge = resolve_input(id, name); is_pending(edge)) inputs.push_back(edge.node);
    }
    return inputs;
  };
  std::vector<NodeId> pending;
  for (const Edge& root : roots) {
    if (is_pending(root)) pending.push_back(root.node);
  }
  build_items(order_nodes({graph_->nodes(), role_of, pending_inputs}, pending, extra_roots), 0, scope_);
}

const KernelEntry* Lowering::kernel_of(NodeId id) const {
  if (id >= found_kernels_.size()) found_kernels_.resize(graph_->nodes().size());
  if (found_kernels_[id] == nullptr) found_kernels_[id] = context_->kernels->find(node(id).op);
  return found_kernels_[id];
}

Role Lowering::role(NodeId id) const {
  if (const KernelEntry* kernel = kernel_of(id)) return kernel->op.role;
  return context_->graph->find_function(node(id).op) != nullptr ? Role::call : Role::computed;
}

Lowering::Edge Lowering::resolve(std::string_view name, std::string_view what, Code code) const {
  return {names_.position_of(node_named(*graph_, name, what, code)), TensorName::parse(name).port};
}

Lowering::Edge Lowering::resolve_tensor(std::string_view name, std::string_view what) const {
  if (name.starts_with('^')) {
    fail(Code::invalid_argument, "the {} {} is a control edge, not a tensor", what, quote(name));
  }
  return resolve(name, what);
}

Lowering::Edge Lowering::resolve_in_function(std::string_view name) const {
  const InputSource source = names_.find_strictly(name);
  const NodeId id = source.argument ? graph_->nodes().size() + *source.argument : names_.position_of(*source.node);
  return {id, source.port, source.output};
}

Lowering::Edge Lowering::resolve_input(NodeId consumer, std::string_view name) const {
  try {
    return function_ != nullptr ? resolve_in_function(name) : resolve(name, "input");
  } catch (...) {
    rethrow_from(consumer);
  }
}

/// Whether the edge is fed, so that its node need not run for it.
bool Lowering::is_cut(const Edge& edge) const {
  if (!edge.is_control()) return feeds_.contains({edge.node, edge.port});
  // Feeding a placeholder also satisfies its control edges. Feeding any other node does not.
  return feeds_.contains({edge.node, 0}) && is_placeholder(role(edge.node));
}

/// Returns what a node declares about one of its outputs, without a look at its inputs.
Fact Lowering::declared_fact(const Edge& edge) const {
  const KernelEntry* kernel = kernel_of(edge.node);
  if (kernel == nullptr) return {};
  try {
    const Attributes attributes = attributes_of(edge.node);
    const std::vector<DType> dtypes = context_->signature(*kernel).output_dtypes(attributes);
    check_port(edge.port, dtypes.size());
    return {dtypes[edge.port],
            is_placeholder(kernel->op.role) ? declared_shape(attributes, *graph_) : PartialShape::unknown()};
  } catch (...) {
    rethrow_from(edge.node);
  }
}

Attributes Lowering::attributes_of(NodeId id) const {
  const KernelEntry* kernel = kernel_of(id);
  return instantiate_node(kernel != nullptr ? kernel->op.default_attributes() : Attributes(), node(id),
                          call_attributes_);
}

std::vector<Operand> Lowering::operands_of(const Edge& edge, const Scope& scope) const {
  if (const auto fed = feeds_.find({edge.node, edge.port}); fed != feeds_.end()) {
    require(scope.loop_depth == 0, "the tensor {} is fed, but is used inside a loop", quote(node(edge.node).name));
    return {fed->second};
  }
  const LoweredNode& source = nodes_[edge.node];
  require(source.is_done, "only a Merge can read what a NextIteration gives");
  require(edge.node < graph_->nodes().size() || scope.builder == scope_.builder,
          "an argument cannot be used in a loop");
  if (source.failure) return {*source.failure};
  if (source.is_opaque) return {scope.builder->given({}, source.guard)};
  try {
    const std::span<const Operand> outputs = source.output_names.select(std::span(source.outputs), edge.output);
    context_->count_ports(edge.port == Edge::whole_list ? outputs.size() : 0);
    if (edge.port == Edge::whole_list) return {outputs.begin(), outputs.end()};
    check_port(edge.port, outputs.size());
    return {outputs[edge.port]};
  } catch (...) {
    if (edge.node >= graph_->nodes().size()) throw;
    rethrow_from(edge.node);
  }
}

void Lowering::pin(const Edge& edge, ProgramBuilder& builder) const {
  const LoweredNode& source = nodes_[edge.node];
  if (source.failure) builder.pin(*source.failure);
  // The effects of a call are pinned already. Its results are not, since they may be unused.
  if (edge.node >= graph_->nodes().size() || role(edge.node) == Role::call) return;
  for (const Operand& output : source.outputs) builder.pin(output);
}

void Lowering::rethrow_from(NodeId id) const { rethrow_in(describe_node(prefix_ + node(id).name, node(id).op)); }

}  // namespace runnel::detail
