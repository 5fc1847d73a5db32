#pragma once

#include "support/kernels.hpp"

namespace runnel::fuzz {

/// CI's sanitizer build has only a few kernels.
using Kernels = std::conditional_t<RUNNEL_FUZZ_STANDARD_KERNELS != 0, StandardKernels, test::FewKernels>;

/// Has just the ops of its graph, since making the table of them all would take longer than most runs.
class FuzzedSession : public AnySession {
 public:
  explicit FuzzedSession(const Model& model, const Options& options = {}, const SingleThreadedCpu& cpu = {})
      : AnySession(model, table_for(model.graph()), detail::Engine::of<Kernels>(cpu, InlineExecutor(), options),
                   options) {}

 private:
  static detail::KernelTable table_for(const Graph& graph) {
    static const detail::KernelTable all = detail::table_of<Kernels>();
    detail::KernelTable table;
    table.clusters = all.clusters;
    const auto add_ops_of = [&](const Graph& part) {
      for (const Node& node : part.nodes()) {
        if (const detail::KernelEntry* kernel = all.find(node.op)) table.add(*kernel);
      }
    };
    add_ops_of(graph);
    for (const auto& function : graph.functions()) add_ops_of(function.second->body);
    return table;
  }
};

/// A graph may loop for ever.
inline constexpr std::chrono::milliseconds timeout{20};

}  // namespace runnel::fuzz
