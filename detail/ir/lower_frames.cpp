// How `Lowering` turns a TensorFlow 1 frame into the same loop step that a While node becomes.

#include "lowering.hpp"

#include <runnel/kernels/kernel_set.hpp>

namespace runnel::detail {

/// If the node is the Merge of a loop variable, returns the Enter and the NextIteration that it merges.
std::optional<std::pair<NodeId, NodeId>> Lowering::as_loop_merge(NodeId id) const {
  if (role(id) != Role::merge) return std::nullopt;
  std::map<Role, NodeId> sources;
  std::size_t count = 0;
  for (const std::string& name : node(id).inputs) {
    const Edge edge = resolve_input(id, name);
    count += edge.is_control() ? 0 : 1;
    if (!edge.is_control() && edge.node < graph_->nodes().size() && !is_cut(edge)) sources[role(edge.node)] = edge.node;
  }
  if (!sources.contains(Role::next_iteration)) return std::nullopt;
  require(count == 2 && sources.contains(Role::enter), "the node {} must merge one Enter with one NextIteration",
          quote(prefix_ + node(id).name));
  return {{sources[Role::enter], sources[Role::next_iteration]}};
}

void Lowering::build_items(const NodeOrder& order, std::size_t frame, const Scope& scope) {
  for (const auto& [is_frame, id] : order.frames[frame].items) {
    if (is_frame) {
      build_frame(order, id, scope);
    } else if (const auto sources = as_loop_merge(id)) {
      nodes_[id] = nodes_[sources->first];
    } else {
      build(id, scope);
    }
  }
}

void Lowering::build_frame(const NodeOrder& order, std::size_t frame_id, const Scope& outer) {
  const NodeOrder::Frame& frame = order.frames[frame_id];
  const std::string name = prefix_ + frame.name;
  std::map<NodeId, NodeId> next_of_enter;
  std::vector<NodeId> exits;
  std::vector<NodeId> conditions;
  for (const auto& [is_frame, id] : frame.items) {
    if (is_frame) continue;
    if (const auto sources = as_loop_merge(id)) {
      require(next_of_enter.insert(*sources).second, "the node {} starts two variables of its loop",
              quote(node(sources->first).name));
    }
    if (role(id) == Role::exit) exits.push_back(id);
    if (role(id) == Role::loop_condition) conditions.push_back(id);
  }
  require(conditions.size() == 1, "the loop {} must have one LoopCond, but has {}", quote(name), conditions.size());

  if (function_ == nullptr) outer.builder->set_origin(conditions[0]);

  // Inside the loop, each Enter is an argument.
  const auto only_output = [this](NodeId id) {
    return nodes_[id].failure ? *nodes_[id].failure : nodes_[id].outputs.at(0);
  };
  ProgramBuilder::Loop loop{std::make_shared<Program>()};
  ProgramBuilder body(*loop.body);
  ValueId guard = outer.guard;
  for (const NodeId enter : frame.enters) {
    Operand initial = only_output(enter);
    if (next_of_enter.contains(enter)) initial = outer.builder->read(name, initial, outer.guard);
    guard = outer.builder->both(guard, initial.guard);
    loop.initial.push_back(initial);
    loop.next.push_back(body.argument(initial, outer.builder->dtype(initial)));
    nodes_[enter] = {.is_done = true, .outputs = {loop.next.back()}};
  }
  build_items(order, frame_id, loop_scope(outer, body, name));

  const Operand condition = only_output(conditions[0]);
  const std::string what = "a value of the loop " + quote(name);
  body.require_live(condition, none, what);
  loop.flags = body.branch(name, condition, none, Selector::boolean, 2);
  for (std::size_t i = 0; i < frame.enters.size(); ++i) {
    const auto next = next_of_enter.find(frame.enters[i]);
    if (next != next_of_enter.end()) body.require_live(loop.next[i] = only_output(next->second), loop.flags[1], what);
  }
  for (const NodeId exit : exits) body.require_live(loop.exits.emplace_back(only_output(exit)), loop.flags[0], what);
  const std::vector<Operand> outputs = outer.builder->loop({&kernel_entry<ops::While, Cpu>, name, {}, {}}, loop, guard);

  // A later request may need more of the loop's nodes, so they are forgotten, and it will lower a loop of its own.
  forget(order, frame_id);
  for (std::size_t i = 0; i < exits.size(); ++i) {
    nodes_[exits[i]] = {.is_done = true, .guard = guard, .outputs = {outputs[i]}};
  }
}

void Lowering::forget(const NodeOrder& order, std::size_t frame) {
  for (const auto& [is_frame, id] : order.frames[frame].items) is_frame ? forget(order, id) : void(nodes_[id] = {});
  for (const NodeId enter : order.frames[frame].enters) nodes_[enter] = {};
}

}  // namespace runnel::detail
