#pragma once

#include "builder_graph.hpp"

namespace runnel::detail {

/// The slots that lie on a way from one of the `xs` to one of the `ys`, along which a gradient could pass.
std::set<SlotId> active_slots(BuilderGraph& graph, const Slots& ys, const Slots& xs);

/// Takes gradients back through the ops of one block. The ops that it makes go to the present block.
class Backpropagation {
 public:
  Backpropagation(BuilderGraph& graph, const std::set<SlotId>& active) : graph_(&graph), active_(&active) {}

  BuilderGraph& graph() const { return *graph_; }
  bool is_active(SlotId slot) const { return active_->contains(slot); }

  /// Adds to a slot's gradient, if that is wanted.
  void add(SlotId slot, const Value& gradient);
  /// Propagates from the slots that have a gradient so far, through the ops of `block`; with `none`, through those of
  /// any.
  void run(BlockId block);

  std::vector<Value> parts(SlotId slot) const;
  /// No value if the slot has no gradient.
  Value total(SlotId slot);
  Value total_or_zeros(SlotId slot);

 private:
  std::vector<OpId> backward_order(BlockId block) const;
  void through(OpId op);
  void through_switch(const BuiltOp& op);
  void through_merge(const BuiltOp& op);
  void through_conditional(const BuiltOp& op);
  void through_loop(OpId loop);
  /// The slots that have a gradient and lie outside the block.
  Slots slots_outside(BlockId block) const;

  BuilderGraph* graph_;
  const std::set<SlotId>* active_;
  std::map<SlotId, std::vector<Value>> parts_;
  std::map<SlotId, Value> totals_;
};

}  // namespace runnel::detail
