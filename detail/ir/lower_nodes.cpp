// How `Lowering` turns one node into steps.

#include "../graph/fingerprint.hpp"
#include "../ops/composition.hpp"
#include "lowering.hpp"

#include <algorithm>
#include <variant>

namespace runnel::detail {
namespace {

/// Whether a node of this role may take inputs that cannot be computed, and still give outputs that can.
bool passes_failures_on(Role role) {
  return role == Role::call || role == Role::conditional || role == Role::loop || role == Role::merge ||
         role == Role::enter || role == Role::switch_on || role == Role::loop_condition;
}

std::string text_attribute(const Attributes& attributes, std::string_view name) {
  return attributes.find(name) != nullptr ? attributes.get<std::string>(name) : "";
}

/// Returns how many extra nodes one counts as against the limit, since a plan holds a copy of its name and attributes.
std::size_t bulk_of(const std::string& name, const Attributes& attributes) {
  constexpr std::size_t bytes_of_an_entry = 64;
  std::size_t bytes = name.size();
  for (const auto& [key, attribute] : attributes) {
    bytes += bytes_of_an_entry + key.size() + bytes_held_by(attribute);
  }
  return bytes / LoweringContext::bytes_of_a_node;
}

/// The name of a dtype among the attributes that no tensor can have. It is empty if there is none.
std::string missing_dtype_in(const Attributes& attributes) {
  for (const auto& entry : attributes) {
    const auto* dtype = std::get_if<DType>(&entry.second);
    if (dtype != nullptr && *dtype != DType::invalid && !(dtypes::all | dtypes::handles).contains(*dtype))
      return to_string(*dtype);
  }
  return "";
}

}  // namespace

void Lowering::Site::read_references() {
  for (Operand& input : inputs) input = builder().read(name, input, scope.guard);
}

void Lowering::build(NodeId id, const Scope& scope) {
  if (function_ == nullptr) scope.builder->set_origin(id);
  Site site = gather_inputs(id, scope);
  LoweredNode& lowered = nodes_[id] = {.is_done = true, .guard = site.scope.guard};
  context_->count_nodes(bulk_of(site.name, site.attributes));
  const auto is_resource = [&](const Operand& input) {
    return input.variable != nullptr || (!input.failed && site.builder().dtype(input) == DType::resource);
  };
  const auto& check_device = context_->observers.check_device;
  if (check_device && std::ranges::none_of(site.inputs, is_resource)) (*check_device)(node(id));
  if (build_if_it_cannot_run(site)) return;
  const auto finish = [&](std::vector<Operand> outputs) {
    lowered.outputs = std::move(outputs);
    if (const auto after_node = context_->observers.after_node) {
      after_node({*context_->graph, node(id), site.name, site.builder(), site.inputs, lowered.outputs});
    }
  };
  const Role kind = role(id);
  if (kind == Role::call || kind == Role::conditional || kind == Role::loop) {
    finish(build_functional(site));
    return;
  }
  const std::string missing_dtype = missing_dtype_in(site.attributes);
  try {
    try {
      match_signature(site);
      if (!missing_dtype.empty() && (kind == Role::computed || kind == Role::composed) && !inspects())
        fail(Code::unimplemented, "tensors of {} are not implemented", missing_dtype);
      lowered.output_names = context_->signature(*site.kernel).output_names(site.attributes);
      finish(build_plain(site));
    } catch (...) {
      rethrow_from(id);
    }
  } catch (const Error& error) {
    // The graph is valid, and Runnel only lacks a feature. So this becomes an error only if a run needs the node.
    if (error.code() != Code::unimplemented || inspects()) throw;
    fail_node(site, {Failure::Cause::other, missing_dtype, std::make_shared<const Error>(error)});
  }
}

Lowering::Site Lowering::gather_inputs(NodeId id, const Scope& scope) {
  Site site{id, scope, prefix_ + node(id).name, kernel_of(id), attributes_of(id)};
  const Role kind = role(id);
  if (inspects() && kind == Role::input_with_default) return site;
  const auto depend_on = [&](ValueId guard) {
    const bool runs_anyway = kind == Role::merge || kind == Role::control_trigger;
    if (!runs_anyway) site.scope.guard = site.builder().both(site.scope.guard, guard);
  };
  context_->count_ports(node(id).inputs.size());
  for (const std::string& name : node(id).inputs) {
    const Edge edge = resolve_input(id, name);
    if (site.kernel == nullptr && is_pending(edge)) continue;  // its NextIteration has no kernel
    try {
      if (!edge.is_control()) {
        for (const Operand& input : operands_of(edge, scope)) depend_on(site.inputs.emplace_back(input).guard);
      } else if (!is_cut(edge) && edge.node < graph_->nodes().size()) {
        pin(edge, site.builder());
        depend_on(nodes_[edge.node].guard);
      }
    } catch (...) {
      rethrow_from(id);
    }
  }
  return site;
}

bool Lowering::build_if_it_cannot_run(Site& site) {
  const Role kind = role(site.id);
  if (site.kernel == nullptr && kind != Role::call) {
    nodes_[site.id].is_opaque = inspects();
    if (!inspects()) fail_node(site, {Failure::Cause::missing_op, node(site.id).op});
  } else if (inspects() && (kind == Role::input || kind == Role::input_with_default)) {
    nodes_[site.id].outputs = {site.builder().given(declared_fact({site.id}))};
  } else if (kind == Role::input) {
    const Fact fact = declared_fact({site.id});
    fail_node(site,
              {Failure::Cause::missing_feed, detail::format("{} ({} {})", quote(site.name), fact.dtype, fact.shape)});
  } else if (std::ranges::any_of(site.inputs, &Operand::failed) && !passes_failures_on(kind)) {
    note_kernel(*site.kernel, DType::invalid);
    fail_node(site, {});
  } else {
    return false;
  }
  return true;
}

void Lowering::fail_node(const Site& site, Failure failure) {
  const Operand failed = site.builder().fail(site.name, std::move(failure), site.inputs, site.scope.guard);
  if (site.kernel != nullptr && site.kernel->op.stateful) site.builder().pin(failed);
  nodes_[site.id].failure = failed;
}

/// Tells the observer of a kernel, and of the ops that its passes may add, so that a KernelSet written for the model is
/// as fast as the whole one.
void Lowering::note_kernel(const KernelEntry& kernel, DType type) const {
  const auto& note = context_->observers.note_kernel;
  if (!note) return;
  (*note)(kernel, type);
  for (const Pass& pass : kernel.passes) {
    for (const std::string_view op : pass.makes) {
      if (const KernelEntry* made = context_->kernels->find(op)) (*note)(*made, type);
    }
  }
}

void Lowering::match_signature(Site& site) {
  std::vector<DType> dtypes;
  dtypes.reserve(site.inputs.size());
  for (const Operand& input : site.inputs) dtypes.push_back(site.builder().dtype(input));
  context_->signature(*site.kernel).match_inputs(site.attributes, dtypes);
  const auto* type = std::get_if<DType>(site.attributes.find("T"));
  note_kernel(*site.kernel, type != nullptr ? *type : DType::invalid);
  if (type != nullptr && !site.kernel->kept_types.contains(*type)) {
    fail(Code::unimplemented, "the KernelSet has {} only for {}; add {} to its Only<ops::{}, ...>",
         site.kernel->op.name, site.kernel->kept_types, *type, site.kernel->op.name);
  }
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    // Control flow needs known dtypes: a loop's body would infer one for its argument, but not for the value outside.
    require(dtypes[i] != DType::invalid || !steers(site.kernel->op.role) || inspects() || site.inputs[i].failed,
            "input {} has no known dtype", i);
    site.builder().learn_dtype(site.inputs[i], dtypes[i]);
  }
}

std::vector<Operand> Lowering::build_plain(Site& site) {
  ProgramBuilder& builder = site.builder();
  const ValueId guard = site.scope.guard;
  switch (site.kernel->op.role) {
    case Role::computed: return build_kernel(site);
    case Role::composed: return build_composed(site);
    case Role::collective: return build_collective(site);
    case Role::resource: return {build_resource(site)};
    case Role::constant: {
      const auto value = site.attributes.get<Tensor>("value");
      const DType declared = context_->signature(*site.kernel).output_dtypes(site.attributes)[0];
      require(declared == DType::invalid || declared == value.dtype(), "its dtype is {}, but its value is {}", declared,
              value.dtype());
      if (value.dtype() == DType::variant) return {build_constant_list(site)};
      context_->states->budget.check_tensor(value.dtype(), value.shape());
      return {builder.given(Fact::of(value, true), guard)};
    }
    case Role::switch_on:
    case Role::merge: return build_control(site);
    case Role::control:
    case Role::control_trigger: return {};
    case Role::enter:
    case Role::reference: break;
    default:
      if (site.inputs.size() == 1 && reads_broadcast(site.id)) return {placed_identity(site, site.inputs[0], site.id)};
      // TensorFlow 1 gives each variable one plain Identity, through which all its readers see later writes.
      if (node(site.id).inputs.size() != 1 || site.kernel->op.role != Role::identity || !is_variable_read(site.id)) {
        site.read_references();
      }
  }
  for (Operand& input : site.inputs) input.guard = guard;
  return site.inputs;
}

bool Lowering::is_variable_read(NodeId id) const {
  const NodeId source = resolve_input(id, node(id).inputs[0]).node;
  return source < graph_->nodes().size() && role(source) == Role::resource;
}

std::vector<Operand> Lowering::build_kernel(Site& site) {
  const OpDefinition& op = site.kernel->op;
  const Signature& signature = context_->signature(*site.kernel);
  Operation operation{site.kernel, site.name, {}, signature.output_dtypes(site.attributes)};
  context_->count_ports(operation.output_dtypes.size());
  operation.budget = context_->states->budget;
  if (function_ != nullptr) operation.function_name = function_->name;

  const std::vector<Signature::Input> inputs = signature.inputs(site.attributes);
  std::optional<Operand> reference;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    Operand& input = site.inputs[i];
    if (input.resource_request != none && (inputs[i].is_reference || input.variable == nullptr)) {
      context_->observers.colocation->follow(device_request(site.id), input.resource_request);
    }
    if (!inputs[i].is_reference) {
      input = site.builder().read(site.name, input, site.scope.guard);
    } else if (input.variable != nullptr) {
      if (!reference) reference = input.under(site.scope.guard);
      const auto* validates = std::get_if<bool>(site.attributes.find("validate_shape"));
      if (validates != nullptr && !*validates) input.variable->allow_any_shape();
    } else if (inspects()) {
      nodes_[site.id].is_opaque = true;
      return {};
    } else {
      fail(Code::invalid_argument, "input {} must be a variable, not a value", i);
    }
    if (!inputs[i].shows_value) continue;
    // For a resource variable that has never been assigned, TensorFlow reports NotFound, except from an op that only
    // reads it. That op, and those on references, report FailedPrecondition.
    const bool only_returns_it = op.only_reads && inputs.size() == 1;
    operation.variables.push_back(
        {i, inputs[i].dtype, inputs[i].is_reference || only_returns_it ? Code::failed_precondition : Code::not_found});
  }

  if (signature.returns_reference()) operation.output_dtypes.clear();
  for (const DType dtype : operation.output_dtypes) {
    require(dtype != DType::invalid || inspects(),
            "an attribute that gives the dtype of an output is missing; the op is {}", op.signature);
  }
  const std::vector<DType>& results = operation.output_dtypes;
  const bool makes_object = !results.empty() && dtypes::handles.contains(results[0]);
  const bool reads_dataset = op.signature.starts_with("input_dataset:");
  if ((makes_object || reads_dataset) && !inspects()) operation.function = detach_function(site);
  operation.attributes = std::move(site.attributes);
  Step step{.operation = std::move(operation),
            .pinned = op.stateful && !op.only_reads,
            .requested_device = device_request(site.id)};
  std::vector<Operand> outputs = site.builder().add(std::move(step), site.inputs, site.scope.guard);
  if (signature.returns_reference() && reference) return {*reference};
  return outputs;
}

std::vector<Operand> Lowering::build_composed(Site& site) {
  site.read_references();
  const auto compose = [&] {
    const Signature& signature = context_->signature(*site.kernel);
    CompositionSurroundings surroundings{*context_->graph, context_->limits(), {}};
    for (const Operand& input : site.inputs) surroundings.constants.push_back(site.builder().constant(input));
    return std::make_shared<FunctionName>(
        site.kernel->op.as_function(site.kernel->op, signature, site.attributes, surroundings));
  };
  if (bulk_of(site.name, site.attributes) == 0) return call(site, *compose(), site.inputs, site.scope, site.name);
  // A large attribute may hold weights, which all the plans of a session should share.
  const std::size_t hash = std::hash<std::string>()(Fingerprint().add(site.attributes).take());
  const std::shared_ptr<void> parts = context_->states->of_nodes.get(
      detail::format("composed {} {}", hash, site.name), [&]() -> std::shared_ptr<void> { return compose(); });
  return call(site, *std::static_pointer_cast<FunctionName>(parts), site.inputs, site.scope, site.name);
}

/// The devices of the nodes around a collective are its ranks, so those nodes must have steps, even if constants.
std::vector<Operand> Lowering::build_collective(Site& site) {
  site.read_references();
  if (first_request_ != none && site.kernel->op.ranks->kind == Ranks::Kind::reduce) {
    require(site.inputs.size() <= node(site.id).inputs.size(), "its inputs must be named one by one");
    for (std::size_t i = 0; i < site.inputs.size(); ++i) {
      const NodeId source = resolve_input(site.id, node(site.id).inputs[i]).node;
      site.inputs[i] = placed_identity(site, site.inputs[i], source < graph_->nodes().size() ? source : site.id);
    }
  }
  site.attributes.set("_call", prefix_);
  return build_kernel(site);
}

bool Lowering::reads_broadcast(NodeId id) const {
  if (first_request_ == none) return false;
  const NodeId source = resolve_input(id, node(id).inputs[0]).node;
  const KernelEntry* kernel = source < graph_->nodes().size() ? context_->kernels->find(node(source).op) : nullptr;
  return kernel != nullptr && kernel->op.ranks != nullptr && kernel->op.ranks->kind == Ranks::Kind::broadcast;
}

Operand Lowering::placed_identity(const Site& site, const Operand& input, NodeId like) const {
  const Operation identity{&own_kernel<PlacedIdentity>, prefix_ + node(like).name, {}, {site.builder().dtype(input)}};
  return site.builder().add({.operation = identity, .requested_device = device_request(like)}, {&input, 1},
                            site.scope.guard)[0];
}

std::string shared_name_in(const Attributes& attributes) {
  constexpr std::string_view anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";  // as TensorFlow spells it
  const auto* name = std::get_if<std::string>(attributes.find("shared_name"));
  return name == nullptr || *name == anonymous ? "" : *name;
}

bool is_anonymous_variable(std::string_view op, const Attributes& attributes) {
  return op == "VarHandleOp" && shared_name_in(attributes) != text_attribute(attributes, "shared_name");
}

Attributes with_constant_inputs(Attributes attributes, const Node& node, const Graph& graph) {
  std::vector<Tensor> values;
  for (const std::string_view input : node.inputs) {
    if (input.starts_with('^')) continue;
    const Node* source = graph.find(input.substr(0, input.find(':')));
    if (source == nullptr || source->op != "Const")
      fail(Code::unimplemented, "its input {} must be a Const", quote(input));
    values.push_back(source->attributes.get<Tensor>("value"));
  }
  if (!values.empty()) attributes.set("_inputs", std::move(values));
  return attributes;
}

Handle resource_of(const OpDefinition& op, const std::string& node, Attributes attributes, const Graph& graph,
                   KernelStates& states) {
  std::string name = shared_name_in(attributes);
  const bool is_anonymous = name != text_attribute(attributes, "shared_name");
  if (name.empty()) name = node;
  attributes.set("shape", declared_shape(attributes, graph));
  const std::string container = text_attribute(attributes, "container");
  const std::string key = detail::format("{} {} {}", op.name, quote(container), name);
  const auto make = [&]() -> std::shared_ptr<void> {
    // A table is saved as two tensors.
    if (const Tensor keys = states.initial_value(name + "-keys")) {
      attributes.set("_saved_entries", std::vector{keys, states.initial_value(name + "-values")});
    }
    const Handle made = op.make_resource(name, attributes, states.initial_value(name));
    made->count_against(states.budget);
    return states.share && !is_anonymous ? states.share(container, made) : made;
  };
  return std::static_pointer_cast<Object>(states.resources.get(key, make));
}

Operand Lowering::build_resource(const Site& site) {
  const KernelEntry& kernel = *site.kernel;
  if (is_anonymous_variable(kernel.op.name, site.attributes)) return build_anonymous_variable(site);
  const Handle handle = resource_of(kernel.op, site.name, with_constant_inputs(site.attributes, node(site.id), *graph_),
                                    *context_->graph, *context_->states);
  if (context_->states->check_available) context_->states->check_available(*handle, site.name);
  const DType dtype = context_->signature(kernel).output_dtypes(site.attributes).at(0);
  Operand operand = site.builder().given(Fact::of(handle_tensor(DType::resource, handle), true), site.scope.guard);
  operand.resource_request = device_request(site.id);
  if (kernel.reader != nullptr) {
    operand.variable = &object_as<Variable>(handle);
    operand.reader = kernel.reader;
    require(operand.variable->dtype() == dtype, "it is {}, but shares its name with a variable of {}", dtype,
            operand.variable->dtype());
  }
  if (handle->what() == Variable::kind)
    context_->program->variables.push_back(std::static_pointer_cast<Variable>(handle));
  return operand;
}

}  // namespace runnel::detail
