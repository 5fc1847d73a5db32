#include "dataflow.hpp"

#include <algorithm>
#include <array>

namespace runnel::detail {
namespace {

bool reads_only_shapes(std::string_view op) {
  constexpr std::array<std::string_view, 7> ops{"Shape",         "ShapeN",    "Size",    "Rank",
                                                "VariableShape", "ZerosLike", "OnesLike"};
  return std::ranges::find(ops, op) != ops.end();
}

}  // namespace

Dataflow::Dataflow(const Program& program) : ends_(add_program(program, {}, nullptr)) {}

Dataflow::Vertex Dataflow::add_vertex() {
  users_.emplace_back();
  operands_.emplace_back();
  return static_cast<Vertex>(users_.size()) - 1;
}

Dataflow::Vertex Dataflow::vertex_of(const Fact& fact) {
  const Handle handle = fact.dtype == DType::resource && fact.value ? handle_of(fact.value) : nullptr;
  if (!handle || handle->what() != Variable::kind) return add_vertex();
  const auto [entry, is_new] = vertex_of_variable_.try_emplace(handle.get());
  if (is_new) variables_[entry->second = add_vertex()] = std::static_pointer_cast<Variable>(handle);
  return entry->second;
}

/// By way of one more vertex, so that a step with many inputs and outputs needs few edges.
void Dataflow::connect(const Vertices& from, const Vertices& to) {
  const Vertex middle = add_vertex();
  operands_[middle] = from;
  users_[middle] = to;
  for (const Vertex vertex : from) users_[vertex].push_back(middle);
  for (const Vertex vertex : to) operands_[vertex].push_back(middle);
}

const Dataflow::Ends& Dataflow::add_program(const Program& program, const Vertices& invariants, const Step* outermost) {
  const auto [entry, is_new] = ends_of_part_.try_emplace(&program);
  Ends& ends = entry->second;
  if (!is_new) return ends;  // a function that calls itself

  Vertices vertices;
  vertices.reserve(program.values.size());
  for (const Fact& fact : program.values) vertices.push_back(vertex_of(fact));
  for (std::size_t i = 0; i < invariants.size(); ++i) {
    vertices[program.feeds[program.carried + i].value] = invariants[i];
  }
  for (const Program::Input& feed : program.feeds) ends.feeds.push_back(vertices[feed.value]);
  for (const ValueId fetch : program.fetches) ends.fetches.push_back(vertices[fetch]);

  for (const Step& step : program.steps) {
    Site site{&step,
              outermost != nullptr ? outermost : &step,
              {},
              {vertices.begin() + step.first_output, vertices.begin() + step.end_output()}};
    for (const ValueId input : step.inputs) site.inputs.push_back(vertices[input]);
    add_step(std::move(site));
  }
  return ends;
}

void Dataflow::add_step(Site site) {
  const Step& step = *site.step;
  const Program* const inner = step.is<Step::Loop>() ? step.body() : step.callee();
  if (inner == nullptr) {
    if (!reads_only_shapes(site.op())) connect(site.inputs, site.outputs);
    if (step.is<Step::Compute>()) sites_.push_back(std::move(site));
    return;
  }
  const std::size_t passed = step.is<Step::Loop>() ? inner->carried : site.inputs.size();
  const Vertices invariants(site.inputs.begin() + static_cast<std::ptrdiff_t>(passed), site.inputs.end());
  const Ends& ends = add_program(*inner, invariants, site.outermost);
  for (std::size_t i = 0; i < passed; ++i) {
    connect({site.inputs[i]}, {ends.feeds[i]});
    if (step.is<Step::Loop>()) connect({ends.fetches[2 + i]}, {ends.feeds[i]});  // the next values come after two flags
  }
  const std::size_t first_exit = ends.fetches.size() - site.outputs.size();
  for (std::size_t i = 0; i < site.outputs.size(); ++i) connect({ends.fetches[first_exit + i]}, {site.outputs[i]});
}

Dataflow::Marks Dataflow::marked(const Vertices& vertices) const {
  Marks marks(users_.size());
  for (const Vertex vertex : vertices) marks[vertex] = true;
  return marks;
}

Dataflow::Marks Dataflow::reach(const std::vector<Vertices>& edges, const Vertices& starts,
                                const Marks& barriers) const {
  Marks reached = marked(starts);
  for (Vertices pending = starts; !pending.empty();) {
    const Vertex vertex = pending.back();
    pending.pop_back();
    for (const Vertex next : edges[vertex]) {
      if (reached[next] || barriers[next]) continue;
      reached[next] = true;
      pending.push_back(next);
    }
  }
  return reached;
}

}  // namespace runnel::detail
