// A loop becomes one While node, with a function for its condition and one for its body.

#include "graph.hpp"

#include <algorithm>

namespace runnel::libtensorflow {

/// Its inputs are placeholders, one for each value of the loop.
struct LoopPart {
  GraphOwner graph{new TF_Graph};
  std::vector<TF_Output> inputs{};

  LoopPart(std::span<const TF_Output> values, std::string_view name) {
    GraphEdit edit(graph.get());
    for (const TF_Output value : values) {
      const Attributes attributes{{"dtype", value_dtype(TF_OperationOutputType(value))}};
      inputs.push_back(
          {&edit.add({detail::format("{}{}", name, inputs.size()), "Placeholder", {}, attributes}, Origin::built), 0});
    }
    edit.commit();
  }
};

/// All that a `TF_WhileParams` points to. That has no member for it, so its condition's graph keeps the address.
struct OpenLoop {
  TF_Graph* parent;
  std::vector<TF_Output> initial;
  LoopPart condition;
  LoopPart body;
  std::vector<TF_Output> next;
};

}  // namespace runnel::libtensorflow

using namespace runnel;
using namespace runnel::libtensorflow;

namespace {

void add_library(GraphEdit& edit, const TF_Graph& graph) {
  for (const auto& entry : graph.functions) edit.add(entry.second.function);
}

TF_Operation& close_loop(const OpenLoop& loop, TF_Output goes_on, const char* given_name) {
  require(goes_on.oper != nullptr, "the loop's cond_output is not set");
  require(checked(*loop.condition.graph, goes_on).type == TF_BOOL, "the loop's condition must be a bool");
  given(given_name, "the loop's name");
  for (std::size_t i = 0; i < loop.next.size(); ++i) {
    require(loop.next[i].oper != nullptr, "the loop's body_outputs[{}] is not set", i);
    const DType before = value_dtype(TF_OperationOutputType(loop.initial[i]));
    const DType after = value_dtype(checked(*loop.body.graph, loop.next[i]).type);
    require(before == after, "the loop's value {} is {}, but its body gives {}", i, before, after);
  }

  GraphEdit edit(loop.parent);
  Node node{edit.free_name(given_name), "While"};
  // A loop within another's body is named in a graph of its own, so its functions' names tell what they hold too.
  const auto add_function = [&](const char* role, const LoopPart& part, std::span<const TF_Output> results) {
    FunctionRecipe recipe{detail::format("{}_{}", node.name, role), std::nullopt, part.inputs, results};
    std::ranges::replace(recipe.name, '/', '_');
    recipe.name += '_' + std::to_string(std::hash<std::string>()(definition_of(make_function(*part.graph, recipe))));
    add_library(edit, *part.graph);
    edit.add(make_function(*part.graph, recipe));
    node.attributes.set(role, FunctionName{recipe.name});
  };
  add_function("cond", loop.condition, {&goes_on, 1});
  add_function("body", loop.body, loop.next);
  std::ranges::transform(loop.initial, std::back_inserter(node.inputs), tensor_name);
  TF_Operation& operation = edit.add(std::move(node), Origin::built);
  edit.commit();
  return operation;
}

OpenLoop* loop_of(const TF_WhileParams* params) {
  return params != nullptr && params->cond_graph != nullptr ? params->cond_graph->open_loop : nullptr;
}

}  // namespace

TF_WhileParams TF_NewWhile(TF_Graph* g, TF_Output* inputs, int ninputs, TF_Status* status) {
  return guarded(status, [&] {
    const std::span values = given(inputs, ninputs);
    require(!values.empty(), "a loop needs at least one input");
    for (const TF_Output value : values) checked(given(g, "the graph"), value);
    auto* loop = new OpenLoop{g,
                              {values.begin(), values.end()},
                              {values, "cond_input"},
                              {values, "body_input"},
                              std::vector(values.size(), TF_Output{nullptr, -1})};
    loop->condition.graph->open_loop = loop;
    return TF_WhileParams{ninputs,
                          loop->condition.graph.get(),
                          loop->condition.inputs.data(),
                          {nullptr, -1},
                          loop->body.graph.get(),
                          loop->body.inputs.data(),
                          loop->next.data(),
                          nullptr};
  });
}

void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs) {
  const std::unique_ptr<OpenLoop> loop(loop_of(params));
  guarded(status, [&] {
    require(loop != nullptr, "these are not the parameters of a loop from TF_NewWhile");
    const std::span results = given(outputs, loop->next.size());
    TF_Operation& operation = close_loop(*loop, params->cond_output, params->name);
    for (int i = 0; TF_Output & result : results) result = {&operation, i++};
  });
}

void TF_AbortWhile(const TF_WhileParams* params) { delete loop_of(params); }
