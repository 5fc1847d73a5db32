// A `GraphBuilder` takes the gradient on a copy of the graph, and the nodes that it has made are then imported.

#include "import.hpp"

#include <runnel/builder/gradients.hpp>
#include <runnel/builder/graph_builder.hpp>

#include <algorithm>

using namespace runnel;
using namespace runnel::libtensorflow;

namespace {

/// Has the options map each input of the new nodes that is an old node to that one.
Graph new_part_of(const Graph& whole, TF_Graph& old, TF_ImportGraphDefOptions& options) {
  Graph part;
  for (const Node& node : whole.nodes()) {
    if (old.find(node.name) != nullptr) continue;
    part.add(node);
    for (const std::string& text : node.inputs) {
      const InputName input = InputName::parse(text);
      if (TF_Operation* source = old.find(input.node))
        options.input_map[{source->name, input.port}] = {source, input.port};
    }
  }
  for (const auto& [name, function] : whole.functions()) {
    if (!old.functions.contains(name)) part.share_function(function);
  }
  return part;
}

std::vector<TF_Output> add_gradients(GraphEdit& edit, const std::string& prefix, std::span<const TF_Output> ys,
                                     std::span<const TF_Output> xs, std::span<const TF_Output> weights) {
  GraphBuilder builder{Model(edit.graph().core)};
  const auto values_of = [&](std::span<const TF_Output> tensors) {
    std::vector<Value> values;
    for (const TF_Output tensor : tensors) {
      checked(edit.graph(), tensor);
      values.push_back(builder.tensor(tensor_name(tensor)));
    }
    return values;
  };
  const std::vector<Value> results = values_of(ys);
  std::vector<Value> dys = values_of(weights);
  for (std::size_t i = dys.size(); i < results.size(); ++i) dys.push_back(apply_op("OnesLike", {results[i]}));

  TF_ImportGraphDefOptions options{.prefix = prefix};
  for (std::size_t i = 0; const Value& gradient : gradients(results, dys, values_of(xs))) {
    require(gradient.has_value(), "no gradient reaches {}", quote(tensor_name(xs[i++])));
    // The gradient may be an old node, such as one of the weights, and yet is to be under the prefix.
    options.return_outputs.emplace_back(apply_op("Identity", {gradient}).name(), 0);
  }
  const Graph part = new_part_of(builder.model().graph(), edit.graph(), options);
  return import_graph(edit, part, options).outputs;
}

}  // namespace

void TF_AddGradientsWithPrefix(TF_Graph* g, const char* prefix, TF_Output* y, int ny, TF_Output* x, int nx,
                               TF_Output* dx, TF_Status* status, TF_Output* dy) {
  guarded(status, [&] {
    const std::span results = given(dy, nx);
    GraphEdit edit(g);
    require(prefix == nullptr || !edit.is_taken(prefix), "the prefix {} is in use", quote(given_text(prefix)));
    const std::vector<TF_Output> made = add_gradients(edit, prefix != nullptr ? prefix : edit.free_name("gradients"),
                                                      given(y, ny), given(x, nx), given(dx, dx != nullptr ? ny : 0));
    edit.commit();
    std::ranges::copy(made, results.begin());
  });
}

void TF_AddGradients(TF_Graph* g, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                     TF_Output* dy) {
  TF_AddGradientsWithPrefix(g, nullptr, y, ny, x, nx, dx, status, dy);
}
