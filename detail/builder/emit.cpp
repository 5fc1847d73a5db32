#include "emit.hpp"

#include "../session/model_parts.hpp"
#include "control_flow.hpp"

#include <runnel/graph/function.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

class Emitter {
 public:
  Emitter(BuilderGraph& graph, Graph& output) : graph_(&graph), output_(&output) {}

  void emit_root() {
    for (const OpId op : graph_->blocks[root_block].ops) {
      if (!graph_->ops[op].is_loaded) output_->add(node_of(op, {}));
    }
  }

 private:
  using Arguments = std::map<SlotId, std::string>;

  std::string input_name(SlotId slot, const Arguments& arguments) const {
    if (const auto argument = arguments.find(slot); argument != arguments.end()) return argument->second;
    const BuiltOp& op = graph_->ops[graph_->slots[slot].op];
    const std::size_t port = graph_->port_of(slot);
    if (op.block == root_block) return port == 0 ? op.name : graph_->tensor_name(slot);
    if (!op.blocks.empty()) return detail::format("{}:output:{}", op.name, port);
    return op.name + ':' + graph_->signature_of(*op.kernel).output_path(with_defaults(op), port);
  }

  /// The ops of the same block that this op, or any op in its blocks, waits for. A control edge from further out goes
  /// to the op that owns that block.
  std::set<OpId> controls_of(const BuiltOp& op) const {
    std::set<OpId> controls(op.controls.begin(), op.controls.end());
    for (const BlockId block : op.blocks) {
      for (const OpId inner : graph_->ops_within(block)) {
        controls.insert(graph_->ops[inner].controls.begin(), graph_->ops[inner].controls.end());
      }
    }
    std::erase_if(controls, [&](OpId control) { return graph_->ops[control].block != op.block; });
    return controls;
  }

  Node node_of(OpId id, const Arguments& arguments, OpId last_effect = none) {
    const BuiltOp& op = graph_->ops[id];
    Node node{op.name, op.type, {}, op.attributes, op.device};
    const Slots operands = graph_->operands(id);
    for (const SlotId input : operands) node.inputs.push_back(input_name(input, arguments));
    std::set<OpId> controls = controls_of(op);
    if (last_effect != none) controls.insert(last_effect);
    for (const OpId control : controls) node.inputs.push_back('^' + graph_->ops[control].name);
    if (op.custom_gradient) node.attributes.set(gradient_type_attribute, op.custom_gradient->type);
    if (op.blocks.empty()) return node;

    if (!has_effects(*graph_, id)) node.op = "Stateless" + node.op;
    const Slots captured(operands.begin() + std::ssize(op.inputs), operands.end());
    if (op.role() == Role::loop) {
      node.attributes = {{"T", dtypes_in(operands)},
                         {"cond", emit_function(op.blocks[0], captured, {})},
                         {"body", emit_function(op.blocks[1], captured, captured)}};
      return node;
    }
    std::vector<FunctionName> branches;
    for (const BlockId branch : op.blocks) branches.push_back(emit_function(branch, captured, {}));
    node.attributes = {{"Tin", dtypes_in(captured)}, {"Tout", dtypes_in(op.outputs)}};
    if (op.type == "Case") {
      node.attributes.set("branches", branches);
    } else {
      node.attributes.set("Tcond", graph_->fact(op.inputs[0]).dtype);
      node.attributes.set("else_branch", branches[0]);
      node.attributes.set("then_branch", branches[1]);
    }
    return node;
  }

  std::vector<DType> dtypes_in(const Slots& slots) const {
    std::vector<DType> dtypes;
    dtypes.reserve(slots.size());
    for (const SlotId slot : slots) dtypes.push_back(graph_->fact(slot).dtype);
    return dtypes;
  }

  /// Writes a block as a function. Control edges keep its effects in the order in which they were built.
  FunctionName emit_function(BlockId id, const Slots& captured, const Slots& invariants) {
    const Block& block = graph_->blocks[id];
    Function function;
    Arguments arguments;
    for (const SlotId slot : join_slots(block.parameters, captured)) {
      function.arguments.push_back({detail::format("argument_{}", arguments.size()), graph_->fact(slot).dtype});
      arguments[slot] = function.arguments.back().name;
    }
    OpId last_effect = none;
    for (const OpId op : block.ops) {
      const bool is_effect = has_effects(*graph_, op);
      function.body.add(node_of(op, arguments, is_effect ? last_effect : none));
      if (is_effect) last_effect = op;
    }
    if (last_effect != none) function.targets.push_back(graph_->ops[last_effect].name);
    for (const SlotId slot : join_slots(block.results, invariants)) {
      function.results.push_back({{detail::format("result_{}", function.results.size()), graph_->fact(slot).dtype},
                                  input_name(slot, arguments)});
    }
    do {
      function.name = detail::format("block_{}", ++function_count_);
    } while (output_->find_function(function.name) != nullptr);
    FunctionName name{function.name};
    output_->add_function(std::move(function));
    return name;
  }

  static Slots join_slots(Slots front, const Slots& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
  }

  BuilderGraph* graph_;
  Graph* output_;
  int function_count_ = 0;
};

}  // namespace

Model emit_model(BuilderGraph& graph) {
  auto parts = std::make_shared<ModelParts>(parts_of(graph.base));
  Emitter(graph, parts->graph).emit_root();
  for (const OpId op : graph.initializers) parts->initializers.push_back(graph.ops[op].name);
  for (const OpId op : graph.trainable) parts->trainable.push_back(graph.ops[op].name);
  for (const SignatureDef& signature : graph.signatures) {
    std::erase_if(parts->signatures, [&](const SignatureDef& old) { return old.key == signature.key; });
    parts->signatures.push_back(signature);
  }
  std::ranges::sort(parts->signatures, {}, &SignatureDef::key);
  return model_of(std::move(parts));
}

}  // namespace runnel::detail
