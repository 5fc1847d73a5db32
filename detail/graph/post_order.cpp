#include "post_order.hpp"

namespace runnel::detail {

void PostOrder::walk(Vertex start, FunctionRef<std::vector<Vertex>(Vertex)> before, FunctionRef<void(Vertex)> finish,
                     FunctionRef<void(Vertex)> on_cycle) {
  struct Pending {
    Vertex vertex;
    std::vector<Vertex> before;
    std::size_t next = 0;
  };
  std::vector<Pending> path;
  const auto enter = [&](Vertex vertex) {
    const auto [finished, is_new] = is_finished_.try_emplace(vertex, false);
    if (!is_new && !finished->second) on_cycle(vertex);
    if (is_new) path.push_back({vertex, before(vertex)});
  };
  for (enter(start); !path.empty();) {
    if (Pending& top = path.back(); top.next < top.before.size()) {
      enter(top.before[top.next++]);
    } else {
      is_finished_[top.vertex] = true;
      finish(top.vertex);
      path.pop_back();
    }
  }
}

}  // namespace runnel::detail
