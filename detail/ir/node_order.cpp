#include "node_order.hpp"

#include "../graph/post_order.hpp"
#include "../runtime/operation.hpp"

#include <map>
#include <unordered_map>
#include <utility>

namespace runnel::detail {
namespace {

class NodeSorter {
 public:
  explicit NodeSorter(const NodeLinks& links) : links_(links) { order_.frames.emplace_back(); }

  NodeOrder run(std::span<const NodeId> roots, std::span<const NodeId> extra_roots) {
    std::vector<NodeId> starts(extra_roots.begin(), extra_roots.end());
    starts.insert(starts.end(), roots.begin(), roots.end());
    find_frames(starts);
    for (const NodeId root : roots) {
      if (const std::size_t frame = frame_of_outputs(root); frame != 0) {
        fail(Code::invalid_argument, "the node {} lies inside the loop {}; only what leaves a loop can be asked for",
             quote(links_.nodes[root].name), quote(order_.frames[frame].name));
      }
    }
    const auto before = [this](Vertex vertex) { return within_frame(vertex); };
    const auto append = [this](Vertex vertex) {
      const bool is_frame = vertex >= links_.nodes.size();
      const std::size_t id = is_frame ? vertex - links_.nodes.size() : vertex;
      order_.frames[is_frame ? order_.frames[id].parent : needed_.at(id).frame].items.push_back({is_frame, id});
    };
    visits_ = {};
    for (const NodeId start : starts) depth_first(seen_from_outside(start), before, append);
    for (const NodeId end : ends_of_trips_) depth_first(end, before, append);
    return std::move(order_);
  }

 private:
  using Vertex = std::size_t;  // a node's id, or the number of nodes plus a frame's position

  struct Needed {
    std::vector<NodeId> inputs;  // without the back edges from NextIteration nodes
    std::size_t frame = 0;
    std::size_t entered = 0;  // if the node is an Enter, the frame that it enters
  };

  void depth_first(Vertex start, FunctionRef<std::vector<Vertex>(Vertex)> before, FunctionRef<void(Vertex)> finish) {
    visits_.walk(start, before, finish, [this](Vertex vertex) { refuse_cycle(vertex); });
  }

  [[noreturn]] void refuse_cycle(Vertex vertex) const {
    const std::size_t count = links_.nodes.size();
    fail(Code::invalid_argument, "the graph has a cycle through the {} {}", vertex < count ? "node" : "loop",
         quote(vertex < count ? links_.nodes[vertex].name : order_.frames[vertex - count].name));
  }

  void find_frames(std::vector<NodeId> starts) {
    const auto inputs = [&](NodeId id) {
      Needed& needed = needed_[id];
      for (const NodeId input : links_.inputs(id)) {
        const bool comes_back = links_.role(id) == Role::merge && links_.role(input) == Role::next_iteration;
        (comes_back ? starts : needed.inputs).push_back(input);
        if (comes_back) back_edges_.emplace_back(input, id);
      }
      return needed.inputs;
    };
    for (std::size_t i = 0; i < starts.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
      depth_first(starts[i], inputs, [this](NodeId id) { assign_frame(id); });
    }
    for (const auto& [from, to] : back_edges_) check_same_frame(to, from);
  }

  void assign_frame(NodeId id) {
    Needed& needed = needed_.at(id);
    const Node& node = links_.nodes[id];
    if (!needed.inputs.empty()) needed.frame = frame_of_outputs(needed.inputs[0]);
    for (const NodeId input : needed.inputs) check_same_frame(id, input);
    try {
      const Role role = links_.role(id);
      if (role == Role::enter) {
        const auto name = node.attributes.get<std::string>("frame_name");
        const auto [entry, is_new] = frames_by_name_.try_emplace({needed.frame, name}, order_.frames.size());
        if (is_new) order_.frames.push_back({name, needed.frame});
        needed.entered = entry->second;
        order_.frames[needed.entered].enters.push_back(id);
      } else if (role == Role::exit || role == Role::next_iteration) {
        require(needed.frame != 0, "it lies in no loop, or a tensor inside its loop is fed");
        ends_of_trips_.push_back(id);
      }
    } catch (...) {
      rethrow_in(describe_node(node.name, node.op));
    }
  }

  void check_same_frame(NodeId id, NodeId input) const {
    if (frame_of_outputs(input) == needed_.at(id).frame) return;
    fail(Code::invalid_argument,
         "the node {} and its input {} lie in different loops: an Enter is missing, or a tensor inside a loop is fed",
         quote(links_.nodes[id].name), quote(links_.nodes[input].name));
  }

  std::size_t frame_of_outputs(NodeId id) const {
    const Needed& needed = needed_.at(id);
    switch (links_.role(id)) {
      case Role::enter: return needed.entered;
      case Role::exit: return order_.frames[needed.frame].parent;
      default: return needed.frame;
    }
  }

  /// To wait for an Exit is to wait for its whole loop.
  Vertex seen_from_outside(NodeId id) const {
    return links_.role(id) == Role::exit ? links_.nodes.size() + needed_.at(id).frame : id;
  }

  std::vector<Vertex> within_frame(Vertex vertex) const {
    if (vertex >= links_.nodes.size()) return order_.frames[vertex - links_.nodes.size()].enters;
    std::vector<Vertex> before;
    for (const NodeId input : needed_.at(vertex).inputs) {
      if (links_.role(input) != Role::enter) before.push_back(seen_from_outside(input));
    }
    return before;
  }

  NodeLinks links_;
  NodeOrder order_;
  std::unordered_map<NodeId, Needed> needed_;
  PostOrder visits_;
  std::map<std::pair<std::size_t, std::string>, std::size_t> frames_by_name_;
  std::vector<std::pair<NodeId, NodeId>> back_edges_;
  std::vector<NodeId> ends_of_trips_;
};

}  // namespace

NodeOrder order_nodes(const NodeLinks& links, std::span<const NodeId> roots, std::span<const NodeId> extra_roots) {
  return NodeSorter(links).run(roots, extra_roots);
}

}  // namespace runnel::detail
