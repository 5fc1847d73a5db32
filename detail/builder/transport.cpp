#include "transport.hpp"

#include "control_flow.hpp"
#include "inputs.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// As the list ops take it.
Input spelled_item(const PartialShape& shape) { return shape.has_rank() ? Input(plain(shape).dims()) : Input(-1); }

SlotId empty_list(Blueprint& blueprint, DType dtype) {
  return blueprint.slot_of(add_op(blueprint, "EmptyTensorList", {-1, -1}, {{"element_dtype", dtype}}));
}

/// Brings the slots of one block into the block that mirrors it.
class Transport {
 public:
  Transport(Blueprint& blueprint, BlockId backward)
      : blueprint_(&blueprint),
        backward_(&blueprint.blocks[backward]),
        forward_id_(backward_->mirrors),
        forward_(&blueprint.blocks[forward_id_]),
        scope_(blueprint.enter(backward)) {}

  SlotId bring(SlotId wanted) {
    for (Slots pending{wanted}; !pending.empty();) {
      const SlotId slot = pending.back();
      const std::size_t waiting = pending.size();
      if (!backward_->brought.contains(slot)) {
        const bool recomputes = is_worth_recomputing(slot);
        for (const SlotId input : recomputes ? op_of(slot).inputs : Slots()) {
          if (is_inside(input) && !backward_->brought.contains(input)) pending.push_back(input);
        }
        if (pending.size() > waiting) continue;
        recomputes ? recompute(op_of(slot)) : fetch(slot);
      }
      pending.pop_back();
    }
    return backward_->brought.at(wanted);
  }

 private:
  bool is_loop() const { return backward_->trip != none; }
  bool is_inside(SlotId slot) const { return blueprint_->block_of(slot) == forward_id_; }
  const BuiltOp& op_of(SlotId slot) const { return blueprint_->ops[blueprint_->slots[slot].op]; }
  bool is_pure(OpId op) const {
    return op != none && blueprint_->ops[op].blocks.empty() && !has_effects(*blueprint_, op);
  }

  /// A branch computes again all that it can, since a value that only one branch has would leave the planner without
  /// its shape. A loop keeps its values, but for those that the planner should see to be constant.
  bool is_worth_recomputing(SlotId slot) {
    if (!is_pure(blueprint_->slots[slot].op)) return false;
    const BuiltOp& op = op_of(slot);
    if (op.custom_gradient) return false;  // a second gradient must come back through the original
    const auto is_list = [this](SlotId input) { return blueprint_->fact(input).dtype == DType::variant; };
    const Fact& fact = blueprint_->fact(slot);
    const bool is_index_math = could_be_shape(fact.dtype, fact.shape) && std::ranges::none_of(op.inputs, is_list);
    return !is_loop() || op.role() == Role::identity || is_index_math || is_invariant(slot);
  }

  bool is_invariant(SlotId slot) {
    if (!backward_->invariant) {
      backward_->invariant.emplace();
      for (const OpId op : forward_->ops) {
        const auto stays = [this](SlotId input) { return !is_inside(input) || is_invariant(input); };
        if (is_pure(op) && std::ranges::all_of(blueprint_->ops[op].inputs, stays)) backward_->invariant->insert(op);
      }
    }
    return backward_->invariant->contains(blueprint_->slots[slot].op);
  }

  void recompute(const BuiltOp& original) {
    BuiltOp copy{.type = original.type, .attributes = original.attributes, .device = original.device};
    for (const SlotId input : original.inputs) {
      copy.inputs.push_back(is_inside(input) ? backward_->brought.at(input) : reach(*blueprint_, input));
    }
    const Slots& outputs = blueprint_->ops[blueprint_->add(std::move(copy), true)].outputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) adopt(original.outputs[i], outputs[i]);
  }

  void fetch(SlotId slot) {
    const Fact fact = blueprint_->fact(slot);
    if (fact.dtype == DType::resource) {
      fail(Code::unimplemented, "the gradient needs the resource {}, which is chosen inside a branch or a loop",
           quote(blueprint_->tensor_name(slot)));
    }
    if (!forward_->kept.contains(slot)) forward_->kept[slot] = is_loop() ? stash(slot, fact) : expose(slot, fact);
    const Value kept = blueprint_->value(forward_->kept.at(slot));
    const Value own = is_loop() ? add_op(*blueprint_, "TensorListGetItem",
                                         {kept, blueprint_->value(backward_->trip), spelled_item(fact.shape)},
                                         {{"element_dtype", fact.dtype}})
                                : kept;
    adopt(slot, reach(*blueprint_, blueprint_->slot_of(own)));
  }

  void adopt(SlotId original, SlotId brought) {
    if (!blueprint_->fact(brought).shape.is_complete()) {
      blueprint_->fact(brought).shape = blueprint_->fact(original).shape;
    }
    backward_->brought[original] = brought;
  }

  /// A list with the slot's value in each trip.
  SlotId stash(SlotId slot, const Fact& fact) const {
    const BuildScope outside = blueprint_->enter(forward_->parent);
    const SlotId empty = empty_list(*blueprint_, fact.dtype);
    return add_loop_value(*blueprint_, forward_->owner, empty, unknown_fact(DType::variant), [&](SlotId list) {
      return blueprint_->ops[blueprint_->add({"TensorListPushBack", {list, slot}})].outputs[0];
    });
  }

  /// One more output of the conditional. The other branches give something that is never read.
  SlotId expose(SlotId slot, const Fact& fact) const {
    const std::vector<BlockId>& branches = blueprint_->ops[forward_->owner].blocks;
    Slots results;
    for (const BlockId branch : branches) {
      const BuildScope scope = blueprint_->enter(branch);
      const Attributes like{{"dtype", fact.dtype}, {"shape", plain(fact.shape)}};
      results.push_back(branch == forward_id_ ? slot
                        : fact.dtype == DType::variant
                            ? empty_list(*blueprint_, DType::float32)
                            : blueprint_->slot_of(add_op(*blueprint_, "FakeParam", {}, like)));
    }
    for (std::size_t i = 0; i < branches.size(); ++i) blueprint_->blocks[branches[i]].results.push_back(results[i]);
    return blueprint_->add_output(forward_->owner, {fact.dtype, fact.shape});
  }

  Blueprint* blueprint_;
  Block* backward_;
  BlockId forward_id_;
  Block* forward_;
  BuildScope scope_;
};

}  // namespace

SlotId reach(Blueprint& blueprint, SlotId slot) {
  const BlockId home = blueprint.block_of(slot);
  for (BlockId block = blueprint.context().block; block != none; block = blueprint.blocks[block].parent) {
    if (block == home) return slot;
    if (blueprint.blocks[block].mirrors == home) return Transport(blueprint, block).bring(slot);
  }
  fail(Code::invalid_argument, "{} was made inside a branch or a loop, and can leave it only as a result",
       quote(blueprint.tensor_name(slot)));
}

SlotId count_trips(Blueprint& blueprint, OpId loop) {
  Block& body = blueprint.blocks[blueprint.ops[loop].blocks[1]];
  if (body.trip_count == none) {
    const BuildScope outside = blueprint.enter(body.parent);
    body.trip_count = add_loop_value(blueprint, loop, tensor_slot(blueprint, 0), {DType::int32, {}},
                                     [&](SlotId count) { return blueprint.slot_of(blueprint.value(count) + 1); });
  }
  return body.trip_count;
}

}  // namespace runnel::detail
