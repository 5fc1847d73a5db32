// `runnel inspect`.

#include "commands.hpp"
#include "formatting.hpp"
#include "open_model.hpp"

#include <runnel/graph/endpoints.hpp>
#include <runnel/io/output_file.hpp>
#include <runnel/runnel.hpp>
#include <runnel/session/requirements.hpp>

#include <algorithm>
#include <iostream>
#include <map>
#include <numeric>
#include <set>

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
    return fmt::format("{} {}", refiner.dtype(tensor), refiner.shape(tensor));
  } catch (const Error& error) {
    return fmt::format("cannot be computed: {}", error.message());  // the rest of the model may still be of use
  }
}

bool is_variable(const Node& node) {
  return node.op == "VarHandleOp" || node.op == "VariableV2" || node.op == "Variable";
}

/// The number of elements of a variable. It is a double, since a file can declare more than an integer holds.
double parameters_in(const Node& node) {
  const auto* shape = std::get_if<PartialShape>(node.attributes.find("shape"));
  if (!is_variable(node) || shape == nullptr || !shape->is_complete()) return 0;
  return std::accumulate(shape->dims().begin(), shape->dims().end(), 1.0, std::multiplies());
}

/// Counts only the variables that the signature reaches. A file often has more: an optimiser's, or copies.
double parameters_of(const SignatureDef& signature, const Graph& graph) {
  std::vector<std::string> pending;
  for (const TensorInfo& output : signature.outputs) pending.push_back(output.tensor);
  std::set<const Node*> seen{nullptr};
  double parameters = 0;
  while (!pending.empty()) {
    const Node* node = producer_of(graph, pending.back());
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    parameters += parameters_in(*node);
    pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
  }
  return parameters;
}

void print_signatures(const Model& model) {
  for (const SignatureDef& signature : model.signatures()) {
    Rows rows;
    for (const auto& [side, infos] : {std::pair("in  ", &signature.inputs), {"out ", &signature.outputs}}) {
      for (const TensorInfo& info : *infos)
        rows.emplace_back(side + quote_if_needed(info.key),
                          fmt::format("{} {}{}", info.dtype, info.shape,
                                      info.quantization ? ", " + to_string(info.quantization) : ""));
    }
    rows.emplace_back("parameters", fmt::format("{:.0f}", parameters_of(signature, model.graph())));
    try {
      auto [ops, missing, status, missing_dtypes] = requirements_of(model, default_request(signature), signature.key);
      std::ranges::transform(missing, missing.begin(), quote_if_needed);
      if (!missing.empty() || (status.ok() && missing_dtypes.empty()))
        rows.emplace_back("missing ops", missing.empty() ? "none" : fmt::to_string(fmt::join(missing, ", ")));
      if (!missing_dtypes.empty()) rows.emplace_back("missing dtypes", fmt::to_string(fmt::join(missing_dtypes, ", ")));
      if (missing.empty() && !status.ok()) rows.emplace_back("cannot run", status.error()->message());
    } catch (const Error& error) {
      rows.emplace_back("cannot run", error.message());
    }
    print_section("Signature " + quote_if_needed(signature.key), rows);
  }
}

/// Prints the graph's inputs and outputs, for a model without signatures.
void print_ends(const Graph& graph) {
  ShapeRefiner refiner(graph);
  Rows inputs;
  for (const Node& node : graph.nodes()) {
    if (!is_input(node)) continue;
    inputs.emplace_back(quote_if_needed(node.name),
                        describe(refiner, node.name) + (must_be_fed(node) ? "" : ", optional"));
  }
  Rows outputs;
  for (const std::string& name : output_names(graph))
    outputs.emplace_back(quote_if_needed(name), describe(refiner, name));
  print_section("Inputs", inputs);
  print_section("Outputs", outputs);
}

/// Counts over the graph and its functions.
struct Census {
  std::size_t nodes = 0;
  std::map<std::string, int> ops;
  /// For each dtype that no tensor can have, the number of attributes that name it.
  std::map<DType, int> missing_dtypes;
  Index variables = 0;
  double parameters = 0;
  Index constants = 0;

  explicit Census(const Graph& graph) {
    count(graph, graph);
    for (const auto& entry : graph.functions()) count(entry.second->body, graph);
  }

  void count(const Graph& part, const Graph& whole) {
    nodes += part.nodes().size();
    for (const Node& node : part.nodes()) {
      if (whole.find_function(node.op) == nullptr) ++ops[node.op];
      if (const auto* value = std::get_if<Tensor>(node.attributes.find("value"))) constants += value->size();
      variables += is_variable(node) ? 1 : 0;
      parameters += parameters_in(node);
      for (const auto& entry : node.attributes) count(std::get_if<DType>(&entry.second));
    }
  }

  void count(const DType* dtype) {
    if (dtype != nullptr && *dtype != DType::invalid && !(dtypes::all | dtypes::handles).contains(*dtype))
      ++missing_dtypes[*dtype];
  }
};

/// What a module holds is known only once it has been translated for a run.
void print_modules(const Model& model) {
  std::vector<Requirements> runs;
  try {
    for (const SignatureDef& signature : model.signatures())
      runs.push_back(requirements_of(model, default_request(signature), signature.key));
    if (runs.empty()) runs.push_back(requirements_of(model, default_request(model)));
  } catch (const Error& error) {
    print_section("With each XlaCallModule translated", {{"cannot be read", std::string(error.message())}});
    return;
  }
  std::set<std::string> ops;
  Rows rows;
  for (const Requirements& run : runs) {
    for (const auto& entry : run.ops) ops.insert(entry.first);
    if (!run.status.ok()) rows.emplace_back("cannot run", run.status.error()->message());
  }
  rows.emplace_back("runs as", fmt::to_string(fmt::join(ops, ", ")));
  print_section("With each XlaCallModule translated", rows);
}

void print_report(const Model& model) {
  const Graph& graph = model.graph();
  const Census census(graph);
  std::cout << fmt::format("Graph of version {}: {} nodes, {} functions\n", graph.producer_version(), census.nodes,
                           graph.functions().size())
            << fmt::format("Parameters: {:.0f} in {} variables, {} in constants\n", census.parameters, census.variables,
                           census.constants);
  model.signatures().empty() ? print_ends(graph) : print_signatures(model);

  Rows supported;
  Rows unsupported;
  const std::vector<std::string_view> known = supported_ops();
  for (const auto& [op, count] : census.ops) {
    (std::ranges::binary_search(known, op) ? supported : unsupported)
        .emplace_back(quote_if_needed(op), std::to_string(count));
  }
  print_section("Ops", supported);
  if (census.ops.contains("XlaCallModule")) print_modules(model);
  print_section("Unsupported ops", unsupported);
  Rows missing_dtypes;
  for (const auto& [dtype, count] : census.missing_dtypes)
    missing_dtypes.emplace_back(to_string(dtype), std::to_string(count));
  if (!missing_dtypes.empty()) print_section("Unsupported dtypes", missing_dtypes);
  if (!unsupported.empty() || !missing_dtypes.empty()) {
    std::cout << "They fail only a run that needs them. Feeding a tensor cuts off all that leads to it.\n";
  }
}

}  // namespace

void inspect(const RunFlags& flags, const InspectFlags& outputs) {
  const Model model = open_model(flags.model, flags.load);
  if (outputs.dot.empty() && outputs.graph.empty() && !outputs.prints_ir) {
    print_report(model);
    return;
  }
  Request request{flags.feeds, flags.fetches};
  if (request.feeds.empty() || request.fetches.empty()) {
    const Request whole =
        flags.signature.empty() ? default_request(model) : default_request(model.signature(flags.signature));
    if (request.feeds.empty()) request.feeds = whole.feeds;
    if (request.fetches.empty()) request.fetches = whole.fetches;
  }
  const Session session(model, Options{.optimize = !flags.no_optimize, .precision = flags.precision});
  if (outputs.prints_ir) {
    std::cout << session.to_ir(request,
                               {outputs.last_pass, {outputs.shapes.begin(), outputs.shapes.end()}, flags.signature});
  }
  if (!outputs.graph.empty()) write_graph_def(outputs.graph, session.optimized_graph(request, flags.signature));
  if (!outputs.dot.empty()) write_file_atomically(outputs.dot, session.to_dot(request, flags.signature));
}

}  // namespace runnel::cli
