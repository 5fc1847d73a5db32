#include "export.hpp"

#include <map>

namespace runnel::detail {

Graph step_graph(const Program& program) {
  Graph graph;
  std::map<ValueId, std::string> names;
  const auto add = [&](Node node) {
    // A node may have become several steps.
    const std::string wanted = node.name;
    while (graph.find(node.name) != nullptr)
      node.name = detail::format("{}/_{}", wanted, graph.nodes().size() + node.name.size());
    node.device = cpu_device_name;
    graph.add(std::move(node));
    return graph.nodes().back().name;
  };
  const auto name_of = [&](ValueId value) {
    if (!names.contains(value)) {
      const Fact& fact = program.values[value];
      Node node{detail::format("_constant_{}", value), "Const", {}, {{"dtype", fact.dtype}}};
      if (fact.value && !dtypes::handles.contains(fact.dtype)) node.attributes.set("value", frozen(fact.value));
      names[value] = add(std::move(node));
    }
    return names[value];
  };

  for (Index i = 0; i < std::ssize(program.feeds); ++i) {
    const ValueId value = program.feeds[i].value;
    names[value] = add({detail::format("_feed_{}", i), "_Arg", {}, {{"T", program.values[value].dtype}, {"index", i}}});
  }
  for (const Step& step : program.steps) {
    Node node{step.operation.name, std::string(step.operation.definition().name), {}, step.operation.attributes};
    for (const ValueId input : step.inputs) node.inputs.push_back(name_of(input));
    if (step.guard != none) node.attributes.set("_guard", name_of(step.guard));
    std::vector<std::string> fused;
    for (const TraceLabel::Node& absorbed : step.absorbed) fused.push_back(absorbed.name);
    if (!fused.empty()) node.attributes.set("_fused", fused);
    const std::string name = add(std::move(node));
    for (int i = 0; i < step.output_count(); ++i)
      names[step.first_output + i] = i == 0 ? name : detail::format("{}:{}", name, i);
  }
  for (Index i = 0; i < std::ssize(program.fetches); ++i) {
    add({detail::format("_fetch_{}", i), "_Retval", {name_of(program.fetches[i])}, {{"index", i}}});
  }
  return graph;
}

}  // namespace runnel::detail
