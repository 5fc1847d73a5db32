// How `Importer` gives an op the custom gradient of its node, and finds the tensors which that gradient captures.

#include "../graph/instantiate.hpp"
#include "custom_gradients.hpp"
#include "importer.hpp"

#include <algorithm>

namespace runnel::detail {

void Importer::set_custom_gradient(OpId id, const Node& node, const std::string& type) {
  const CustomGradient& gradient = graph().ops[id].custom_gradient.emplace(custom_gradient_named(graph(), type));
  const auto is_of_graph = [](const CustomGradient::Capture& capture) { return capture.source.function.empty(); };
  if (std::ranges::any_of(gradient.captures, is_of_graph)) job_->reading_gradients.push_back(id);
  if (take_captures_from_inputs(graph(), id)) return;
  for (std::size_t i = 0; i < gradient.captures.size(); ++i) {
    if (Importer* call = call_of(gradient.captures[i].source.function, node))
      call->pending_captures_.push_back({id, i});
  }
}

/// A gradient names a captured tensor by the function that owns it. This finds the call of that function which lies
/// around the node. Null if there is none.
Importer* Importer::call_of(const std::string& owner, const Node& node) {
  for (Importer* call = this; call != nullptr && call->function() != nullptr; call = call->caller_) {
    if (call->function()->name == owner) return call;
  }
  // TensorFlow copies a function that it differentiates, and names only one of the copies.
  const Function* named = library().find_function(owner);
  const Node* twin = named != nullptr && function() != nullptr ? named->body.find(node.name) : nullptr;
  return twin != nullptr && gradient_type_of(*twin) == gradient_type_of(node) ? this : nullptr;
}

/// The name of a captured tensor in this call. In a copy of a function the nodes keep their names, but the arguments
/// keep only their order.
std::string Importer::own_name_of(const SavedGradient::Capture& capture) const {
  const Function& original = function_named(library(), capture.function);
  const std::optional<std::size_t> position = NameScope(original.body, &original).find(capture.tensor).argument;
  return position && *position < function()->arguments.size() ? function()->arguments[*position].name : capture.tensor;
}

/// This runs after the rest of the call is imported, since a gradient may use a tensor that comes after its own node.
void Importer::import_captures() {
  while (!pending_captures_.empty()) {
    const auto [op, position] = pending_captures_.back();
    pending_captures_.pop_back();
    CustomGradient::Capture& capture = graph().ops[op].custom_gradient.value().captures[position];
    try {
      capture.slot = slots_of(own_name_of(capture.source)).at(0);
    } catch (const Error& error) {
      capture.failure = std::make_shared<const Error>(error);
    }
    pass_captures_as_inputs(graph(), op);
  }
}

/// An inlined node leaves no op that could carry a gradient of its own. So an IdentityN of its results and its inputs
/// carries it, as with `tf.custom_gradient`.
LoadedNode Importer::with_gradient_of(const Node& node, const BuiltOp& op, LoadedNode inlined) const {
  const Function* callee = called_function(library(), node);
  const std::string type = gradient_type_of(node);
  if (inlined.outputs.empty() || (type.empty() && (callee == nullptr || callee->gradient.empty()))) return inlined;
  BuiltOp identity{.type = "IdentityN", .inputs = inlined.outputs, .name = op.name + "/results"};
  std::ranges::copy(op.inputs, std::back_inserter(identity.inputs));
  if (type.empty()) {
    const auto attributes = callee->name == op.type ? std::make_shared<const Attributes>(op.attributes)
                                                    : op.attributes.get<FunctionName>("f").attributes;
    identity.custom_gradient = gradient_of_call({callee->gradient, attributes}, inlined.outputs.size(), op.inputs);
  } else {
    identity.custom_gradient = {detail::format("{} of {}", type, node.op)};  // no rule fits the IdentityN
  }
  const Slots& outputs = graph().ops[graph().add(std::move(identity))].outputs;
  for (std::size_t i = 0; i < inlined.outputs.size(); ++i) {
    if (graph().fact(outputs[i]).dtype != DType::resource) inlined.outputs[i] = outputs[i];
  }
  return inlined;
}

/// Makes the custom gradients of some ops read variables only after these effects.
void Importer::read_after(std::vector<OpId> effects, std::span<const OpId> readers) const {
  std::erase_if(effects, [this](OpId effect) { return graph().ops[effect].kernel->op.only_reads; });
  for (const OpId reader : readers) graph().ops[reader].custom_gradient.value().forward_writes = effects;
}

}  // namespace runnel::detail
