#include "capture.hpp"

#include "control_flow.hpp"
#include "inputs.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// A shape as the input `element_shape` of the list ops, for which -1 is an unknown rank.
Input element_shape_input(const PartialShape& shape) {
  return shape.has_rank() ? Input(plain(shape).dims()) : Input(-1);
}

SlotId empty_list(BuilderGraph& graph, DType dtype) {
  return graph.slot_of(add_op(graph, "EmptyTensorList", {-1, -1}, {{"element_dtype", dtype}}));
}

/// Makes the slots of a forward block available in its gradient block.
class Capturer {
 public:
  Capturer(BuilderGraph& graph, BlockId backward)
      : graph_(&graph),
        backward_(&graph.blocks[backward]),
        forward_id_(backward_->forward),
        forward_(&graph.blocks[forward_id_]),
        scope_(graph.enter(backward)) {}

  SlotId capture(SlotId wanted) {
    for (Slots pending{wanted}; !pending.empty();) {
      const SlotId slot = pending.back();
      const std::size_t waiting = pending.size();
      if (!backward_->captures.contains(slot)) {
        const bool recomputes = is_worth_recomputing(slot);
        for (const SlotId input : recomputes ? op_of(slot).inputs : Slots()) {
          if (is_inside(input) && !backward_->captures.contains(input)) pending.push_back(input);
        }
        if (pending.size() > waiting) continue;
        recomputes ? recompute(op_of(slot)) : load_intermediate(slot);
      }
      pending.pop_back();
    }
    return backward_->captures.at(wanted);
  }

 private:
  bool is_loop() const { return backward_->trip != none; }
  bool is_inside(SlotId slot) const { return graph_->block_of(slot) == forward_id_; }
  const BuiltOp& op_of(SlotId slot) const { return graph_->ops[graph_->slots[slot].op]; }
  bool is_pure(OpId op) const { return op != none && graph_->ops[op].blocks.empty() && !has_effects(*graph_, op); }

  /// The gradient of a branch computes again all that it can, since a value that only one branch has would leave the
  /// planner without its shape. That of a loop uses stored values, except for those that the planner must see to be
  /// constant, such as shapes.
  bool is_worth_recomputing(SlotId slot) {
    if (!is_pure(graph_->slots[slot].op)) return false;
    const BuiltOp& op = op_of(slot);
    if (op.custom_gradient) return false;  // a second gradient must come back through the original
    const auto is_list = [this](SlotId input) { return graph_->fact(input).dtype == DType::variant; };
    const Fact& fact = graph_->fact(slot);
    const bool is_index_math = could_be_shape(fact.dtype, fact.shape) && std::ranges::none_of(op.inputs, is_list);
    return !is_loop() || op.role() == Role::identity || is_index_math || is_invariant(slot);
  }

  bool is_invariant(SlotId slot) {
    if (!backward_->invariant) {
      backward_->invariant.emplace();
      for (const OpId op : forward_->ops) {
        const auto stays = [this](SlotId input) { return !is_inside(input) || is_invariant(input); };
        if (is_pure(op) && std::ranges::all_of(graph_->ops[op].inputs, stays)) backward_->invariant->insert(op);
      }
    }
    return backward_->invariant->contains(graph_->slots[slot].op);
  }

  void recompute(const BuiltOp& original) {
    BuiltOp copy{.type = original.type, .attributes = original.attributes, .device = original.device};
    for (const SlotId input : original.inputs) {
      copy.inputs.push_back(is_inside(input) ? backward_->captures.at(input) : capture_slot(*graph_, input));
    }
    const Slots& outputs = graph_->ops[graph_->add(std::move(copy), true)].outputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) record_capture(original.outputs[i], outputs[i]);
  }

  void load_intermediate(SlotId slot) {
    const Fact fact = graph_->fact(slot);
    if (fact.dtype == DType::resource) {
      fail(Code::unimplemented, "the gradient needs the resource {}, which is chosen inside a branch or a loop",
           quote(graph_->tensor_name(slot)));
    }
    if (!forward_->intermediates.contains(slot))
      forward_->intermediates[slot] = is_loop() ? accumulate(slot, fact) : output_intermediate(slot, fact);
    const Value stored = graph_->value(forward_->intermediates.at(slot));
    const Value own = is_loop() ? add_op(*graph_, "TensorListGetItem",
                                         {stored, graph_->value(backward_->trip), element_shape_input(fact.shape)},
                                         {{"element_dtype", fact.dtype}})
                                : stored;
    record_capture(slot, capture_slot(*graph_, graph_->slot_of(own)));
  }

  void record_capture(SlotId original, SlotId captured) {
    if (!graph_->fact(captured).shape.is_complete()) graph_->fact(captured).shape = graph_->fact(original).shape;
    backward_->captures[original] = captured;
  }

  /// Makes the loop push the slot's value on a list in each trip, and returns that list.
  SlotId accumulate(SlotId slot, const Fact& fact) const {
    const BuildScope outside = graph_->enter(forward_->parent);
    const SlotId empty = empty_list(*graph_, fact.dtype);
    return add_loop_value(*graph_, forward_->owner, empty, unknown_fact(DType::variant), [&](SlotId list) {
      return graph_->ops[graph_->add({"TensorListPushBack", {list, slot}})].outputs[0];
    });
  }

  /// Makes the slot one more output of its conditional. For that output the other branches give a dummy, which is never
  /// read.
  SlotId output_intermediate(SlotId slot, const Fact& fact) const {
    const std::vector<BlockId>& branches = graph_->ops[forward_->owner].blocks;
    Slots results;
    for (const BlockId branch : branches) {
      const BuildScope scope = graph_->enter(branch);
      const Attributes like{{"dtype", fact.dtype}, {"shape", plain(fact.shape)}};
      results.push_back(branch == forward_id_          ? slot
                        : fact.dtype == DType::variant ? empty_list(*graph_, DType::float32)
                                                       : graph_->slot_of(add_op(*graph_, "FakeParam", {}, like)));
    }
    for (std::size_t i = 0; i < branches.size(); ++i) graph_->blocks[branches[i]].results.push_back(results[i]);
    return graph_->add_output(forward_->owner, {fact.dtype, fact.shape});
  }

  BuilderGraph* graph_;
  Block* backward_;
  BlockId forward_id_;
  Block* forward_;
  BuildScope scope_;
};

}  // namespace

SlotId capture_slot(BuilderGraph& graph, SlotId slot) {
  const BlockId home = graph.block_of(slot);
  for (BlockId block = graph.context().block; block != none; block = graph.blocks[block].parent) {
    if (block == home) return slot;
    if (graph.blocks[block].forward == home) return Capturer(graph, block).capture(slot);
  }
  fail(Code::invalid_argument, "{} was made inside a branch or a loop, and can leave it only as a result",
       quote(graph.tensor_name(slot)));
}

SlotId count_trips(BuilderGraph& graph, OpId loop) {
  Block& body = graph.blocks[graph.ops[loop].blocks[1]];
  if (body.trip_count == none) {
    const BuildScope outside = graph.enter(body.parent);
    body.trip_count = add_loop_value(graph, loop, tensor_slot(graph, 0), {DType::int32, {}},
                                     [&](SlotId count) { return graph.slot_of(graph.value(count) + 1); });
  }
  return body.trip_count;
}

}  // namespace runnel::detail
