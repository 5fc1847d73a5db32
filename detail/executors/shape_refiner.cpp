#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/executors/shape_refiner.hpp>

#include "../ir/lowering.hpp"
#include "../ir/refinement.hpp"

#include <algorithm>
#include <optional>

namespace runnel::detail {

class RefinerState {
 public:
  RefinerState(const Graph& graph, KernelTable kernels, std::vector<AssumedShape> assumed)
      : graph_(&graph), kernels_(std::move(kernels)), assumed_(std::move(assumed)) {
    start();
  }

  /// Infers all that the tensors and the nodes need, and returns what is known of the first tensor.
  Fact refine(std::span<const std::string> tensors, std::span<const std::string> nodes, bool evaluate) {
    Progress& progress = progress_ ? *progress_ : start();
    try {
      const std::vector<ValueId> values = progress.lowering.request(tensors, nodes);
      while (std::cmp_less(progress.inferred, progress.program.steps.size())) {
        progress.refinement.infer(progress.inferred++);
      }
      if (values.empty()) return {};
      if (evaluate) progress.refinement.evaluate(values[0]);
      return progress.program.values[values[0]];
    } catch (...) {
      // The lowering stopped halfway. The next query starts afresh, since it may not need the broken node.
      progress_.reset();
      throw;
    }
  }

 private:
  struct Progress {
    Program program;
    /// The limit on tensors is as high as it can be, since inferring a shape allocates no tensor of that shape.
    KernelStates states{MemoryBudget({.tensor_bytes = max_buffer_bytes})};
    LoweringContext context;
    ProgramBuilder builder{program};
    Lowering lowering{context, builder};
    Refinement refinement{program, program.values};
    StepId inferred = 0;

    Progress(const Graph& graph, const KernelTable& kernels)
        : context{&graph, &kernels, &states, LoweringContext::Purpose::inspecting, &program} {}
  };

  Progress& start() {
    Progress& progress = progress_.emplace(*graph_, kernels_);
    for (const auto& [name, shape] : assumed_) {
      const ValueId value = progress.lowering.feed(name);
      progress.program.values[value].shape = plain(shape);
    }
    return progress;
  }

  const Graph* graph_;
  KernelTable kernels_;
  std::vector<AssumedShape> assumed_;
  std::optional<Progress> progress_;
};

std::shared_ptr<RefinerState> make_refiner(const Graph& graph, KernelTable kernels, std::vector<AssumedShape> assumed) {
  return std::make_shared<RefinerState>(graph, std::move(kernels), std::move(assumed));
}

Fact refine(RefinerState& state, std::string_view tensor, bool evaluate) {
  const std::string name(tensor);
  Fact fact = state.refine({&name, 1}, {}, evaluate);
  fact.shape = plain(fact.shape);
  return fact;
}

void check_node(RefinerState& state, std::string_view node) {
  const std::string name(node);
  state.refine({}, {&name, 1}, false);
}

}  // namespace runnel::detail
