#include "custom_gradients.hpp"

#include "capture.hpp"
#include "control_flow.hpp"
#include "import.hpp"
#include "inputs.hpp"

#include <runnel/builder/array.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// `gradient_override_map` can name the gradient of another op, as {"Round": "Identity"} does.
bool names_identity(std::string_view type) { return type == "Identity" || type == "IdentityN"; }

bool is_inside_function(const CustomGradient::Capture& capture) { return !capture.source.function.empty(); }

/// Whether the op can take these slots as inputs without making a cycle. That is certain if they follow from older ops
/// through ops that have no effects, blocks or custom gradients.
bool can_wait_for(BuilderGraph& graph, OpId waiting, const Slots& slots) {
  std::vector<OpId> pending;
  for (const SlotId slot : slots) pending.push_back(graph.slots[slot].op);
  for (std::set<OpId> seen; !pending.empty();) {
    const OpId id = pending.back();
    pending.pop_back();
    if (id < waiting || !seen.insert(id).second) continue;
    const BuiltOp& op = graph.ops[id];
    const bool has_place_in_order = op.block != root_block && has_effects(graph, id);
    if (op.custom_gradient || !op.blocks.empty() || has_place_in_order) return false;
    for (const SlotId input : op.inputs) pending.push_back(graph.slots[input].op);
    pending.insert(pending.end(), op.controls.begin(), op.controls.end());
  }
  return true;
}

SlotId captured_slot(BuilderGraph& graph, const CustomGradient::Capture& capture) {
  if (capture.slot != none) return capture_slot(graph, capture.slot);
  if (capture.failure) throw Error(*capture.failure);
  const auto& [function, tensor] = capture.source;
  if (!function.empty()) {
    fail(Code::not_found, "it uses the tensor {} of the function {}, which no call around the node computes",
         quote(tensor), quote(function));
  }
  if (tensor.empty()) fail(Code::not_found, "it uses a variable or a table that no signature of the model uses");
  return graph.slot_of(import_value(graph, tensor));
}

/// The gradient of an output, as a gradient function takes it.
SlotId incoming_gradient(Backpropagation& pass, SlotId output) {
  BuilderGraph& graph = pass.graph();
  const DType dtype = graph.fact(output).dtype;
  if (dtype == DType::string || dtype == DType::resource) return capture_slot(graph, output);  // they have no zeros
  return tensor_slot(graph, pass.total_or_zeros(output));
}

Slots call_gradient_function(Backpropagation& pass, const BuiltOp& op, const CustomGradient& gradient) {
  BuilderGraph& graph = pass.graph();
  require(gradient.dy_count <= op.outputs.size(), "its function takes the gradients of {} outputs, but there are {}",
          gradient.dy_count, op.outputs.size());
  const BuildScope scope = graph.open_scope();
  std::ranges::copy(gradient.forward_writes, std::back_inserter(graph.context().controls));
  Slots arguments;
  for (const SlotId input : gradient.forward_inputs) arguments.push_back(capture_slot(graph, input));
  for (std::size_t i = 0; i < gradient.dy_count; ++i) arguments.push_back(incoming_gradient(pass, op.outputs[i]));
  for (const CustomGradient::Capture& capture : gradient.captures) {
    arguments.push_back(captured_slot(graph, capture));
  }
  return import_call(graph, gradient.function, arguments, graph.context().prefix + op.name + "_grad");
}

void through_gradient_function(Backpropagation& pass, const BuiltOp& op, const CustomGradient& gradient) {
  BuilderGraph& graph = pass.graph();
  const Slots results = call_gradient_function(pass, op, gradient);
  require(gradient.result_counts.size() <= op.inputs.size(), "its function gives {} gradients for {} inputs",
          gradient.result_counts.size(), op.inputs.size());
  std::span<const SlotId> rest = results;
  for (std::size_t i = 0; i < gradient.result_counts.size(); ++i) {
    const Index count = gradient.result_counts[i];
    require(count >= 0 && count <= std::ssize(rest), "its function gives too few results");
    const std::span<const SlotId> parts = rest.first(count);
    rest = rest.subspan(count);
    if (parts.empty() || !pass.is_active(op.inputs[i])) continue;
    Value dx = graph.value(parts[0]);
    if (parts.size() > 1) {  // the rows and the indices of an IndexedSlices
      const Value row_count = gather(shape_of(graph.value(op.inputs[i])), 0);
      dx = apply_op("UnsortedSegmentSum", {dx, graph.value(parts[1]), row_count});
    }
    pass.add(op.inputs[i], dx);
  }
  require(rest.empty(), "its function gives too many results");
}

}  // namespace

CustomGradient custom_gradient_named(const BuilderGraph& graph, const std::string& type) {
  CustomGradient gradient{type};
  if (names_identity(type) || graph.gradient_rules.contains(type)) return gradient;
  const std::optional<SavedGradient> saved = find_saved_gradient(graph.base.graph(), type);
  const Function* function = saved ? graph.base.graph().find_function(saved->function) : nullptr;
  if (!saved || function == nullptr || function->arguments.size() < saved->captures.size()) return gradient;
  gradient.function = {saved->function};
  gradient.dy_count = function->arguments.size() - saved->captures.size();
  for (const SavedGradient::Capture& source : saved->captures) gradient.captures.push_back({source});
  gradient.result_counts = saved->result_counts;
  return gradient;
}

CustomGradient gradient_of_call(FunctionName gradient, std::size_t result_count, const Slots& arguments) {
  Dims counts(result_count, 0);
  counts.resize(result_count + arguments.size(), 1);
  std::string type = gradient.name;
  return {.type = std::move(type),
          .function = std::move(gradient),
          .forward_inputs = arguments,
          .dy_count = result_count,
          .result_counts = std::move(counts)};
}

void pass_captures_as_inputs(BuilderGraph& graph, OpId id) {
  BuiltOp& op = graph.ops[id];
  if (!op.custom_gradient || op.type != "IdentityN" || op.inputs.size() != op.custom_gradient->dy_count) return;
  Slots captured;
  for (const CustomGradient::Capture& capture : op.custom_gradient->captures) {
    if (is_inside_function(capture)) captured.push_back(capture.slot);
  }
  if (std::ranges::count(captured, none) > 0 || !can_wait_for(graph, id, captured)) return;
  auto dtypes = op.attributes.get<std::vector<DType>>("T");
  for (const SlotId slot : captured) {
    op.inputs.push_back(slot);
    dtypes.push_back(graph.fact(slot).dtype);
    graph.add_output(id, graph.fact(slot));
  }
  op.attributes.set("T", std::move(dtypes));
}

bool take_captures_from_inputs(BuilderGraph& graph, OpId id) {
  BuiltOp& op = graph.ops[id];
  if (!op.custom_gradient || op.type != "IdentityN") return false;
  CustomGradient& gradient = *op.custom_gradient;
  const std::size_t count = std::ranges::count_if(gradient.captures, is_inside_function);
  if (op.inputs.size() != gradient.dy_count + count) return false;
  std::size_t input = gradient.dy_count;
  for (CustomGradient::Capture& capture : gradient.captures) {
    if (is_inside_function(capture)) capture.slot = op.inputs[input++];
  }
  return true;
}

Slots custom_gradient_targets(const BuilderGraph& graph, const BuiltOp& op) {
  const CustomGradient& gradient = op.custom_gradient.value();
  if (!gradient.has_function()) {
    const auto rule = graph.gradient_rules.find(gradient.type);
    return rule != graph.gradient_rules.end() && rule->second == nullptr ? Slots() : op.inputs;
  }
  Slots targets;
  for (std::size_t i = 0; i < std::min(op.inputs.size(), gradient.result_counts.size()); ++i) {
    if (gradient.result_counts[i] != 0) targets.push_back(op.inputs[i]);
  }
  return targets;
}

void through_custom_gradient(Backpropagation& pass, OpId id) {
  const BuilderGraph& graph = pass.graph();
  const BuiltOp& op = graph.ops[id];
  const CustomGradient& gradient = op.custom_gradient.value();
  const auto is_wanted = [&](SlotId input) { return pass.is_active(input); };
  if (std::ranges::none_of(custom_gradient_targets(graph, op), is_wanted)) return;
  const auto rule = graph.gradient_rules.find(gradient.type);
  if (!gradient.has_function() && !names_identity(gradient.type) && rule == graph.gradient_rules.end()) {
    fail(Code::not_found,
         "it has the custom gradient {}, which the model does not hold; save the model with TensorFlow 2.6 or later "
         "and experimental_custom_gradients=True, and do not freeze it, or train only what comes after this node",
         quote(gradient.type));
  }
  try {
    if (gradient.has_function()) {
      through_gradient_function(pass, op, gradient);
    } else if (names_identity(gradient.type)) {
      require(op.inputs.size() == op.outputs.size(), "it does not fit {} inputs and {} outputs", op.inputs.size(),
              op.outputs.size());
      for (std::size_t i = 0; i < op.inputs.size(); ++i) {
        for (const Value& part : pass.parts(op.outputs[i])) pass.add(op.inputs[i], part);
      }
    } else {
      Backward backward = BuilderAccess::backward(pass, id);
      rule->second(backward);
    }
  } catch (...) {
    rethrow_in("its custom gradient " + quote(gradient.type));
  }
}

}  // namespace runnel::detail
