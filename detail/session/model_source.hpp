#pragma once

// What a loaded SavedModel keeps of its files, so that `save_model` can write them again whatever has become of them.
// Nothing large is held twice: the graph's constants and the checkpoint's tensors are the model's own.

#include "../files/file_snapshot.hpp"
#include "../formats/parsed_model.hpp"
#include "../formats/tensorflow/saved_model_layout.hpp"
#include "model_folder.hpp"
#include "model_parts.hpp"

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// All its names of files are relative to the model's folder.
struct ModelSource {
  /// Some bytes of saved_model.pb, and then the elements of a large constant, if there is one.
  struct Piece {
    std::string bytes;
    Tensor constant{};
  };

  /// The pieces of saved_model.pb. There are none if the graph was read from text, which is then among `files`.
  std::vector<Piece> graph_file{};
  /// The position in that file of the MetaGraph that was loaded.
  std::size_t meta_graph = 0;
  /// How many nodes the file had. Those that a builder or a session adds come after them.
  std::size_t node_count = 0;
  Graph::Functions functions{};
  std::vector<SignatureDef> signatures{};
  std::string restore_node{};
  std::string init_node{};
  bool has_objects = false;

  /// Null if the model was given another checkpoint than its own.
  std::shared_ptr<const Checkpoint> checkpoint{};
  /// Of the checkpoint, it has the index, and the shards only if some tensor is not `in_memory`.
  std::map<std::string, FileSnapshot> files{};
  /// Those of `files` that are the model's assets. They are saved as they were loaded, since the weights depend on
  /// them.
  std::set<std::string> assets{};

  /// Absolute. Empty if the model came from memory, or shares its folder with other things.
  std::string folder{};
  std::vector<std::string> subfolders{};
  /// Each symbolic link, with its text.
  std::map<std::string, std::string> links{};

  bool in_memory(std::string_view tensor, const BundleEntry& entry) const;
};

/// A SavedModel that has been loaded, but for its source.
struct LoadedSavedModel {
  const std::filesystem::path& file;
  /// Its graph, its signatures and its lists of assets and of trainable variables have moved into `parts`.
  const ParsedModel& parsed;
  const ModelParts& parts;
  bool has_own_checkpoint;
};

/// `bytes` are those of the model's file.
std::shared_ptr<const ModelSource> keep_source_on_disk(const LoadedSavedModel& model, const ModelFolder& folder,
                                                       std::string_view bytes);
std::shared_ptr<const ModelSource> keep_source_in_memory(const LoadedSavedModel& model, const MemoryFiles& files);

}  // namespace runnel::detail
