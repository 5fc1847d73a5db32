#include "emit.hpp"

#include "../session/model_parts.hpp"
#include "control_flow.hpp"

#include <runnel/graph/function.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

class Emitter {
 public:
  Emitter(Blueprint& blueprint, Graph& graph) : blueprint_(&blueprint), graph_(&graph) {}

  void emit_root() {
    for (const OpId op : blueprint_->blocks[root_block].ops) {
      if (!blueprint_->ops[op].is_loaded) graph_->add(node_of(op, {}));
    }
  }

 private:
  using Arguments = std::map<SlotId, std::string>;

  std::string input_name(SlotId slot, const Arguments& arguments) const {
    if (const auto argument = arguments.find(slot); argument != arguments.end()) return argument->second;
    const BuiltOp& op = blueprint_->ops[blueprint_->slots[slot].op];
    const std::size_t port = blueprint_->port_of(slot);
    if (op.block == root_block) return port == 0 ? op.name : blueprint_->tensor_name(slot);
    if (!op.blocks.empty()) return detail::format("{}:output:{}", op.name, port);
    return op.name + ':' + blueprint_->signature_of(*op.kernel).output_path(with_defaults(op), port);
  }

  /// What the op, or any op in its blocks, waits for beside it. What lies further out is its own owner's concern.
  std::set<OpId> controls_of(const BuiltOp& op) const {
    std::set<OpId> controls(op.controls.begin(), op.controls.end());
    for (const BlockId block : op.blocks) {
      for (const OpId inner : blueprint_->ops_within(block)) {
        controls.insert(blueprint_->ops[inner].controls.begin(), blueprint_->ops[inner].controls.end());
      }
    }
    std::erase_if(controls, [&](OpId control) { return blueprint_->ops[control].block != op.block; });
    return controls;
  }

  Node node_of(OpId id, const Arguments& arguments, OpId last_effect = none) {
    const BuiltOp& op = blueprint_->ops[id];
    Node node{op.name, op.type, {}, op.attributes, op.device};
    const Slots operands = blueprint_->operands(id);
    for (const SlotId input : operands) node.inputs.push_back(input_name(input, arguments));
    std::set<OpId> controls = controls_of(op);
    if (last_effect != none) controls.insert(last_effect);
    for (const OpId control : controls) node.inputs.push_back('^' + blueprint_->ops[control].name);
    if (op.custom_gradient) node.attributes.set(gradient_type_attribute, op.custom_gradient->type);
    if (op.blocks.empty()) return node;

    if (!has_effects(*blueprint_, id)) node.op = "Stateless" + node.op;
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
      node.attributes.set("Tcond", blueprint_->fact(op.inputs[0]).dtype);
      node.attributes.set("else_branch", branches[0]);
      node.attributes.set("then_branch", branches[1]);
    }
    return node;
  }

  std::vector<DType> dtypes_in(const Slots& slots) const {
    std::vector<DType> dtypes;
    dtypes.reserve(slots.size());
    for (const SlotId slot : slots) dtypes.push_back(blueprint_->fact(slot).dtype);
    return dtypes;
  }

  /// Its effects happen in the order in which they were written.
  FunctionName emit_function(BlockId id, const Slots& captured, const Slots& handed_on) {
    const Block& block = blueprint_->blocks[id];
    Function function;
    Arguments arguments;
    for (const SlotId slot : join_slots(block.parameters, captured)) {
      function.arguments.push_back({detail::format("argument_{}", arguments.size()), blueprint_->fact(slot).dtype});
      arguments[slot] = function.arguments.back().name;
    }
    OpId last_effect = none;
    for (const OpId op : block.ops) {
      const bool is_effect = has_effects(*blueprint_, op);
      function.body.add(node_of(op, arguments, is_effect ? last_effect : none));
      if (is_effect) last_effect = op;
    }
    if (last_effect != none) function.targets.push_back(blueprint_->ops[last_effect].name);
    for (const SlotId slot : join_slots(block.results, handed_on)) {
      function.results.push_back({{detail::format("result_{}", function.results.size()), blueprint_->fact(slot).dtype},
                                  input_name(slot, arguments)});
    }
    do {
      function.name = detail::format("block_{}", ++function_count_);
    } while (graph_->find_function(function.name) != nullptr);
    FunctionName name{function.name};
    graph_->add_function(std::move(function));
    return name;
  }

  static Slots join_slots(Slots front, const Slots& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
  }

  Blueprint* blueprint_;
  Graph* graph_;
  int function_count_ = 0;
};

}  // namespace

Model emit_model(Blueprint& blueprint) {
  auto parts = std::make_shared<ModelParts>(parts_of(blueprint.base));
  Emitter(blueprint, parts->graph).emit_root();
  for (const OpId op : blueprint.initializers) parts->initializers.push_back(blueprint.ops[op].name);
  for (const OpId op : blueprint.trainable) parts->trainable.push_back(blueprint.ops[op].name);
  for (const SignatureDef& signature : blueprint.signatures) {
    std::erase_if(parts->signatures, [&](const SignatureDef& old) { return old.key == signature.key; });
    parts->signatures.push_back(signature);
  }
  std::ranges::sort(parts->signatures, {}, &SignatureDef::key);
  return model_of(std::move(parts));
}

}  // namespace runnel::detail
