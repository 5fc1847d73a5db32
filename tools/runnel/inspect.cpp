// `runnel inspect`.

#include "commands.hpp"
#include "endpoints.hpp"

#include <runnel/runnel.hpp>

#include <algorithm>
#include <iostream>
#include <map>

namespace runnel::cli {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

void print_section(std::string_view title, const Rows& rows) {
  constexpr std::size_t widest_aligned = 60;
  std::cout << '\n' << title << ':' << (rows.empty() ? " none\n" : "\n");
  std::size_t width = 0;
  for (const auto& row : rows) width = std::max(width, std::min(row.first.size(), widest_aligned));
  for (const auto& [name, text] : rows) {
    std::cout << "  " << name << std::string(width - std::min(width, name.size()) + 2, ' ') << text << '\n';
  }
}

std::string describe(ShapeRefiner<>& refiner, const std::string& tensor) {
  try {
    return detail::format("{} {}", refiner.dtype(tensor), refiner.shape(tensor));
  } catch (const Error& error) {
    return detail::format("cannot be computed: {}", error.message());  // the rest of the model may still be of use
  }
}

}  // namespace

void inspect(const std::string& model_path) {
  const Model model = load_model(model_path);
  const Graph& graph = model.graph();
  ShapeRefiner refiner(graph);

  Rows inputs;
  std::map<std::string, int> op_counts;
  Index constants = 0;
  std::size_t constant_bytes = 0;
  for (const Node& node : graph.nodes()) {
    ++op_counts[node.op];
    if (is_input(node)) {
      inputs.emplace_back(printable(node.name), describe(refiner, node.name) + (must_be_fed(node) ? "" : ", optional"));
    }
    if (const auto* value = std::get_if<Tensor>(node.attributes.find("value"))) {
      constants += value->size();
      constant_bytes += value->byte_size();
    }
  }
  Rows outputs;
  for (const std::string& name : output_names(graph)) outputs.emplace_back(printable(name), describe(refiner, name));
  Rows supported;
  Rows unsupported;
  const std::vector<std::string_view> known = supported_ops();
  for (const auto& [op, count] : op_counts) {
    (std::ranges::binary_search(known, op) ? supported : unsupported)
        .emplace_back(printable(op), std::to_string(count));
  }

  std::cout << detail::format("GraphDef of version {}: {} nodes, with {} constant values in {} bytes\n",
                              graph.producer_version(), graph.nodes().size(), constants, constant_bytes);
  print_section("Inputs", inputs);
  print_section("Outputs", outputs);
  print_section("Ops", supported);
  print_section("Unsupported ops", unsupported);
  if (!unsupported.empty()) {
    std::cout << "They fail only a run that needs them. Feeding a tensor cuts off all that leads to it.\n";
  }
}

}  // namespace runnel::cli
