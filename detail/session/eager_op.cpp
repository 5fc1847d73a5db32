#include <runnel/session/eager_op.hpp>

#include "session_state.hpp"

#include <runnel/executors/graph_executor.hpp>

namespace runnel {
namespace detail {

struct EagerPlan {
  EagerPlan(std::shared_ptr<SessionState> its_session, Program program, bool optimizes, const PlanResources& resources)
      : session(std::move(its_session)), plan(std::move(program), optimizes, resources) {}

  std::shared_ptr<SessionState> session;
  Plan plan;
};

}  // namespace detail

EagerOp AnySession::eager_op(const Node& node, std::span<const DType> inputs, std::size_t output_count) const {
  detail::SessionState& session = *state();
  Graph graph;
  const Model model = session.extended_model();
  for (const auto& entry : model.graph().functions()) graph.share_function(entry.second);
  Node only{
      detail::format("eager_{}_{}", node.op, session.new_eager_number()), node.op, {}, node.attributes, node.device};
  for (const DType dtype : inputs)
    graph.add({only.inputs.emplace_back(detail::format("input_{}", only.inputs.size())),
               "Placeholder",
               {},
               {{"dtype", dtype}}});
  Request request{.feeds = only.inputs, .targets = {only.name}};
  for (std::size_t i = 0; i < output_count; ++i) request.fetches.push_back(detail::format("{}:{}", only.name, i));
  graph.add(std::move(only));

  detail::PlanResources resources = session.resources();
  resources.passes_handles = true;
  detail::Program program = detail::runnable_program(graph, request, session.kernels(), resources);
  // Optimising would fold a variable that the op names, and nothing would plan again when that changes.
  const bool optimizes = session.optimizes() && program.variables.empty();
  return EagerOp(std::make_shared<detail::EagerPlan>(state(), std::move(program), optimizes, resources));
}

std::vector<Tensor> EagerOp::run(std::span<const Tensor> inputs, const RunOptions& options) const {
  return detail::run_plan(plan_->plan, inputs, options);
}

}  // namespace runnel
