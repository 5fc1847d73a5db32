#pragma once

#include "../../detail/runtime/pass_set.hpp"
#include "support/kernels.hpp"

namespace runnel::fuzz {

/// A build without `StandardKernels` can still fuzz the formats and the planner.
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
    static const detail::PassSet passes(all);
    detail::KernelTable table;
    for (const detail::Pass* pass : passes.passes) table.add(std::span(pass, 1));
    for (const detail::KernelEntry* made : passes.kernels) table.add(*made);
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
