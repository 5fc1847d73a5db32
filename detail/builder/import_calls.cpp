// How `Importer` inlines calls, and turns the functions of conditionals and loops into blocks.

#include "../graph/instantiate.hpp"
#include "../session/model_parts.hpp"
#include "control_flow.hpp"
#include "import.hpp"
#include "importer.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// Whether a loop's body returns an argument as it got it, through nothing but plain Identity nodes.
bool is_loop_invariant(const NameScope& body, std::size_t position) {
  if (position >= body.function()->results.size()) return false;
  InputSource source = body.find(body.function()->results[position].source);
  for (std::size_t hops = 0; source.node != nullptr && hops < body.graph().nodes().size(); ++hops) {
    const Node& node = *source.node;
    if (node.op != "Identity" || node.inputs.empty() || !gradient_type_of(node).empty()) return false;
    source = body.find(node.inputs[0]);
  }
  return source.argument == position && source.port == InputSource::whole_list;
}

}  // namespace

Importer::Importer(Importer& caller, Imported& imported, const Function& function, Attributes attributes,
                   std::string prefix)
    : job_(caller.job_),
      imported_(&imported),
      names_(function.body, &function),
      prefix_(std::move(prefix)),
      caller_(&caller),
      call_attributes_(std::move(attributes)) {}

LoadedNode Importer::build_functional(Role role, const BuiltOp& op) {
  const BuildScope scope = graph().open_scope();
  BuildContext& context = graph().context();
  std::ranges::copy(op.controls, std::back_inserter(context.controls));
  if (!op.device.empty()) context.device = op.device;
  try {
    if (role == Role::conditional) return build_conditional(op);
    if (role == Role::loop) return build_loop(op);
    if (role == Role::composed) return inline_call(parts_of_composed(graph(), op), op.inputs, op.name);
    if (graph().kernels.find(op.type) == nullptr) {
      return inline_call({op.type, std::make_shared<const Attributes>(op.attributes)}, op.inputs, op.name);
    }
    LoadedNode call = inline_call(op.attributes.get<FunctionName>("f"), op.inputs, op.name);
    call.output_names = {};  // a PartitionedCall has one list of outputs, whatever its function calls them
    return call;
  } catch (...) {
    rethrow_in(describe_node(op.name, op.type));
  }
}

LoadedNode Importer::build_conditional(const BuiltOp& op) {
  const bool by_index = op.attributes.find("branches") != nullptr;
  const auto functions = by_index ? op.attributes.get<std::vector<FunctionName>>("branches")
                                  : std::vector{op.attributes.get<FunctionName>("else_branch"),
                                                op.attributes.get<FunctionName>("then_branch")};
  require(!functions.empty() && !op.inputs.empty(), "it needs a branch and an input");
  std::vector<BlockId> branches;
  for (const FunctionName& function : functions) {
    const BuildScope scope = graph().enter(branches.emplace_back(open_block(graph())));
    graph().blocks[branches.back()].results =
        inline_call(function, {op.inputs.begin() + 1, op.inputs.end()}, op.name).outputs;
  }
  const Slots outputs = close_conditional(graph(), by_index ? "Case" : "If", op.inputs[0], branches);
  return {outputs, {}, {graph().blocks[branches[0]].owner}};
}

/// What the body returns unchanged, such as weights and handles, is used from outside instead of being carried.
LoadedNode Importer::build_loop(const BuiltOp& op) {
  const auto body = op.attributes.get<FunctionName>("body");
  const Function& body_function = function_of(library(), body);
  const NameScope body_names(body_function.body, &body_function);
  std::vector<std::size_t> carried;
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (!is_loop_invariant(body_names, i)) carried.push_back(i);
  }
  const auto picked = [&](const Slots& all) {
    require(all.size() == op.inputs.size(), "its body gives {} results for {} inputs", all.size(), op.inputs.size());
    Slots some;
    for (const std::size_t i : carried) some.push_back(all[i]);
    return some;
  };
  const auto completed = [&](const Slots& some) {
    Slots all = op.inputs;
    for (std::size_t i = 0; i < carried.size(); ++i) all[carried[i]] = some[i];
    return all;
  };
  const Slots outputs = trace_loop(
      graph(), picked(op.inputs),
      [&](const Slots& values) {
        return inline_call(op.attributes.get<FunctionName>("cond"), completed(values), op.name + "/cond").outputs;
      },
      [&](const Slots& values) { return picked(inline_call(body, completed(values), op.name + "/body").outputs); });
  return {completed(outputs), {}, {graph().blocks[graph().context().block].ops.back()}};
}

LoadedNode Importer::inline_call(const FunctionName& callee, const Slots& arguments, const std::string& name) {
  const Function& function = function_of(library(), callee);
  if (std::ranges::find(job_->inlining, &function) != job_->inlining.end()) {
    fail(Code::unimplemented, "the function {} calls itself, so it cannot be built upon", quote(callee.name));
  }
  job_->inlined_nodes += function.body.nodes().size() + 1;
  const Limits& limits = parts_of(graph().base).limits;
  if (job_->inlined_nodes > limits.nodes) refuse_past("nodes", limits.nodes, "the size of the inlined graph");
  if (std::ssize(job_->inlining) == limits.nested_calls) {
    refuse_past("nested_calls", limits.nested_calls, "the depth of the call of " + quote(callee.name));
  }
  Imported imported;
  Importer inner(*this, imported, function, instantiate_call(function, callee, call_attributes_), name + '/');
  inner.take_arguments(arguments);
  job_->inlining.push_back(&function);
  LoadedNode call = inner.import_body();
  job_->inlining.pop_back();
  return call;
}

void Importer::take_arguments(std::span<const SlotId> given) {
  for (const Function::Argument& argument : function()->arguments) {
    const std::size_t count = dtypes_of(argument, call_attributes_).size();
    require(count <= given.size(), "the function {} gets too few arguments", quote(function()->name));
    arguments_.emplace_back(given.begin(), given.begin() + static_cast<Index>(count));
    given = given.subspan(count);
  }
  require(given.empty(), "the function {} gets {} arguments too many", quote(function()->name), given.size());
}

/// As in TensorFlow, whatever has an effect runs with the call, needed or not.
LoadedNode Importer::import_body() {
  const std::size_t earlier_gradients = job_->reading_gradients.size();
  LoadedNode call;
  for (const Node& node : names_.graph().nodes()) {
    const KernelEntry* kernel = graph().kernels.find(node.op);
    const Role role = role_of(node);
    const bool is_target = std::ranges::find(function()->targets, node.name) != function()->targets.end();
    const bool may_act = role == Role::call || role == Role::conditional || role == Role::loop ||
                         (kernel != nullptr && kernel->op.stateful);
    for (const OpId op : is_target || may_act ? import(node).ops : std::vector<OpId>()) {
      if (is_target || role == Role::call || has_effects(graph(), op)) call.ops.push_back(op);
    }
  }
  for (const Function::Result& result : function()->results) {
    const Slots sources = slots_of(result.source);
    call.output_names.add(result.argument.name, sources.size());
    for (const SlotId source : sources) call.outputs.push_back(after(call.ops, source, result.argument.name));
  }
  import_captures();
  if (graph().context().block == root_block) {
    read_after(call.ops, std::span(job_->reading_gradients).subspan(earlier_gradients));
  }
  return call;
}

/// A result of the call that waits for the call's effects. Inside a block no edge is needed, since all its effects run.
SlotId Importer::after(const std::vector<OpId>& effects, SlotId slot, const std::string& name) const {
  if (graph().context().block != root_block || graph().fact(slot).dtype == DType::resource) return slot;
  const OpId identity = graph().add({"Identity", {slot}, {}, prefix_ + name, effects});
  return graph().ops[identity].outputs[0];
}

}  // namespace runnel::detail
