#pragma once

// Runs one pass of the planner by itself, on the IR of a small graph.

#include "../../detail/ir/dead_code.hpp"
#include "../../detail/ir/lowering.hpp"
#include "../../detail/ir/printer.hpp"
#include "../../detail/ir/refinement.hpp"
#include "../../detail/passes/pipeline.hpp"
#include "../../detail/runtime/weight_cache.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

namespace runnel::test {

/// Feeds all the graph's placeholders, and fetches "y".
inline Request request_for_y(const Graph& graph) {
  Request request{.fetches = {"y"}};
  for (const Node& node : graph.nodes()) {
    if (node.op == "Placeholder") request.feeds.push_back(node.name);
  }
  return request;
}

/// With its types inferred, and otherwise as it is written.
inline detail::Program typed_program(const Graph& graph) {
  detail::KernelStates states{detail::MemoryBudget()};
  detail::Program program = detail::lower(graph, request_for_y(graph), detail::table_of<StandardKernels>(), states);
  eliminate_dead_code(program);
  detail::Refinement refinement(program, program.values);
  for (detail::StepId id = 0; id < std::ssize(program.steps); ++id) refinement.infer(id);
  return program;
}

/// It starts with a line break, so that the expected text can be a raw string that starts on a line of its own.
inline std::string printed(const detail::Program& program) { return '\n' + print_program(program); }

template <class Pass>
std::string after(const Graph& graph) {
  detail::Program program = typed_program(graph);
  detail::WeightCache cache(std::make_shared<detail::SharedWeights>(),
                            std::make_shared<detail::KernelStates>(detail::MemoryBudget()));
  run_pass(program, detail::pass_data<Pass>(), {&program.passes, {.cache = &cache, .optimizes = true}});
  return printed(program);
}

template <class Pass>
bool changes(const Graph& graph) {
  return after<Pass>(graph) != printed(typed_program(graph));
}

/// Checks that "y" is the same with the optimiser as without it.
inline void check_optimized(const Graph& graph, const std::vector<Feed>& feeds, Tolerance tolerance = {1e-5, 1e-5}) {
  const Model model(graph);
  const Tensor expected = Session(model, Options{.optimize = false}).run(feeds, {"y"})[0];
  CHECK(difference(Session(model).run(feeds, {"y"})[0], expected, tolerance) == "");
}

inline Node integers(std::string name, const Shape& shape, std::initializer_list<std::int32_t> values) {
  return constant(std::move(name), Tensor::of<std::int32_t>(shape, values));
}

}  // namespace runnel::test
