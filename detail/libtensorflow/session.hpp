#pragma once

#include "file_policy.hpp"
#include "graph.hpp"
#include "runtime.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

struct TF_SessionOptions {
  std::string target;
  runnel::libtensorflow::Config config;
};

struct TF_Session {
  /// `model` has the nodes and the functions that the graph has now, or else none.
  TF_Session(TF_Graph& its_graph, runnel::Model model, const TF_SessionOptions* options);

  /// Hands the session what has been added to the graph since it last looked.
  void catch_up();
  /// Also lets the graph use the paths that are fed.
  std::vector<runnel::Feed> feeds_of(const TF_Output* inputs, TF_Tensor* const* values, int count);

  struct OpenRun {
    std::mutex mutex;
    runnel::PartialRun run;
  };

  runnel::libtensorflow::GraphOwner graph;
  runnel::libtensorflow::FilePolicy files;

  std::mutex mutex;  // guards the members down to `runtime`, and is taken before the graph's
  std::atomic<std::size_t> revision;
  std::size_t node_count;
  std::size_t function_count;
  /// For each node that has been fed strings, whether those can reach an op that takes a path.
  std::map<const TF_Operation*, bool> feeds_paths;
  std::map<std::string, std::shared_ptr<OpenRun>, std::less<>> partial_runs;
  std::size_t partial_run_count = 0;

  runnel::libtensorflow::Runtime runtime;

  TF_Session(const TF_Session&) = delete;
  TF_Session& operator=(const TF_Session&) = delete;
  /// The partial runs go first, since they use the runtime's threads.
  ~TF_Session() { partial_runs.clear(); }
};

namespace runnel::libtensorflow {

/// From a RunOptions message, which may be null.
RunOptions parse_run_options(const TF_Buffer* buffer);

}  // namespace runnel::libtensorflow
