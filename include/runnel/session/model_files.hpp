#pragma once

// For a tool that copies, embeds or sends a model. Both functions take a model of `load_model`, and fail with
// FailedPrecondition for any other. What a builder has added to it since is in no file.

#include <runnel/session/model.hpp>

#include <filesystem>
#include <map>
#include <string>

namespace runnel {

/// Where the model's graph, checkpoint and assets were read. Each path is under the name that it would have in a
/// SavedModel's folder, so the graph is "saved_model.pb" whatever its format.
std::map<std::string, std::filesystem::path> model_paths(const Model& model);

/// All that `load_model_from_memory` needs to load a model again, but for the tags that it was loaded with.
///
///     const ModelBytes bytes = read_model_bytes(model);
///     const Model again = load_model_from_memory(bytes.views(), {.checkpoint = bytes.checkpoint});
struct ModelBytes {
  /// By the names of `model_paths`. A graph in text format is converted to binary.
  std::map<std::string, std::string> files{};
  /// The prefix of the checkpoint among the files. Empty if there is none.
  std::string checkpoint{};
  /// Whether the graph is a plain GraphDef, which `parse_binary_graph_def` can read too.
  bool is_graph_def = false;

  /// They point into `files`.
  MemoryFiles views() const { return {files.begin(), files.end()}; }
};

/// Reads those files as they are now.
ModelBytes read_model_bytes(const Model& model);

}  // namespace runnel
