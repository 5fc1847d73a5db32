#pragma once

#include "graph.hpp"

#include <map>
#include <string>
#include <utility>
#include <vector>

struct TF_ImportGraphDefOptions {
  /// A node's name and the number of an output, or `InputName::control`.
  using Source = std::pair<std::string, int>;

  std::string prefix{};
  std::string default_device{};
  bool uniquifies_names = false;
  bool uniquifies_prefix = false;
  std::map<Source, TF_Output> input_map{};
  std::vector<const TF_Operation*> control_dependencies{};
  std::vector<Source> return_outputs{};
  std::vector<std::string> return_operations{};
  /// It says so if memory ran out while they were being set.
  TF_Status mistake{};
};

struct TF_ImportGraphDefResults {
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> operations;
  /// The keys of the input map that name nothing. `missing_names` point into these.
  std::vector<std::string> missing_texts;
  std::vector<const char*> missing_names;
  std::vector<int> missing_indices;
};

namespace runnel::libtensorflow {

/// Adds the nodes and the functions of `source`, each after its inputs.
TF_ImportGraphDefResults import_graph(GraphEdit& edit, const Graph& source, const TF_ImportGraphDefOptions& options);

}  // namespace runnel::libtensorflow
