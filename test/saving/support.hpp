#pragma once

#include "network.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/train/checkpoint.hpp>
#include <runnel/train/events.hpp>
#include <runnel/train/saved_model.hpp>

#include <set>

namespace runnel::test {

using FileNames = std::set<std::string>;

inline FileNames files_in(const std::filesystem::path& folder) {
  FileNames names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.insert(entry.path().filename().string());
  return names;
}

inline void train_network(const AnySession& session, int steps) {
  for (int step = 0; step < steps; ++step) session.run({}, {}, {"train"});
}

inline SmallSession trained_network(int steps, const Graph& graph = network_to_save()) {
  SmallSession session{Model(graph)};
  session.run({}, {}, {"init"});
  train_network(session, steps);
  return session;
}

/// All that training changes, with the floats' exact bits.
inline std::string network_state(const AnySession& session) {
  const std::vector<Tensor> results =
      session.run({{"word", Tensor::scalar<std::string>("steps")}}, {"read_w", "b", "read_steps", "count"});
  return detail::format("{} {} {} {}", elements<float>(results[0]), elements<float>(results[1]), results[2],
                        results[3]);
}

/// The graph with another node in place of the one of that name.
inline Graph with_node(const Graph& graph, const Node& changed) {
  Graph result;
  for (const Node& node : graph.nodes()) result.add(node.name == changed.name ? changed : node);
  for (const auto& [name, function] : graph.functions()) result.add_function(*function);
  return result;
}

}  // namespace runnel::test
