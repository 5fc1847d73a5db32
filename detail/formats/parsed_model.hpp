#pragma once

// What the reader of any format gives the loader, which knows nothing of how a file is encoded.

#include "load_budget.hpp"

#include <runnel/graph/graph.hpp>
#include <runnel/graph/signature_def.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

enum class ModelFormat : std::uint8_t { graph_def, meta_graph, saved_model, tflite };

/// A format whose weights lie in its one file needs only the first four members.
struct ParsedModel {
  ModelFormat format;
  Graph graph{};
  /// Sorted by key, as are the inputs and the outputs of each.
  std::vector<SignatureDef> signatures{};
  /// If the format names tensors and not nodes: those, sorted by their names, which are their keys.
  std::vector<TensorInfo> tensors{};

  /// The file name in assets/ of each constant that holds the path of one.
  std::map<std::string, std::string> assets{};
  /// The variable nodes that are meant to be trained.
  std::vector<std::string> trainable{};
  /// The saver restores the variables when `restore_node` runs with `checkpoint_tensor` fed the checkpoint's prefix.
  std::string checkpoint_tensor{};
  std::string restore_node{};
  std::string init_node{};
  /// Without an init node, the initialisers of TensorFlow 1's tables and local variables.
  std::vector<std::string> local_initializers{};
  /// Whether TensorFlow 2 wrote it. Its saver then knows a variable by its place among objects, and not by its name.
  bool has_objects = false;

  /// Whether the file is in protobuf's text format.
  bool is_text = false;
  /// Where the GraphDef lies in the bytes of a binary file, so that saving can write the same file again.
  std::string_view encoded_graph{};
};

struct ReadOptions {
  /// Which graph to take from a file that holds several.
  const std::vector<std::string>& tags;
  /// A reader counts each node and each tensor here before it allocates them.
  LoadBudget& budget;
  /// The folder of the file. Empty if that came from memory or through a pipe.
  const std::filesystem::path& folder;
};

/// Tells the format from the bytes, whatever the file is called, and hands them to its reader.
ParsedModel read_model(std::string_view bytes, const ReadOptions& options);

}  // namespace runnel::detail
