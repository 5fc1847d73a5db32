#pragma once

#include <runnel/core/function_ref.hpp>

#include <cstddef>
#include <unordered_map>
#include <vector>

namespace runnel::detail {

/// A depth-first walk that finishes each vertex once, after all those that must come before it. It keeps its own
/// stack, since a graph can be deeper than a thread's stack allows.
class PostOrder {
 public:
  using Vertex = std::size_t;

  /// Walks from `start`, and passes over what earlier calls have finished. `before` lists the vertices that one waits
  /// for, in the order in which to visit them. `on_cycle` is told of a vertex that waits for itself; if it returns,
  /// the edge that closes the cycle is ignored.
  void walk(Vertex start, FunctionRef<std::vector<Vertex>(Vertex)> before, FunctionRef<void(Vertex)> finish,
            FunctionRef<void(Vertex)> on_cycle);

 private:
  std::unordered_map<Vertex, bool> is_finished_;  // of each vertex that has been reached
};

}  // namespace runnel::detail
