#pragma once

// What a loaded SavedModel keeps of its files, so that `save_model` can write them again whatever has become of them.
// Nothing large is held twice: the graph's constants and the checkpoint's tensors are the model's own.

#include "../files/file_snapshot.hpp"
#include "../formats/tensorflow/meta_graph.hpp"
#include "model_parts.hpp"

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

inline constexpr std::string_view graph_file_name = "saved_model.pb";
inline constexpr std::string_view text_graph_file_name = "saved_model.pbtxt";
inline constexpr std::string_view variables_prefix = "variables/variables";

/// Whether it is the index or a shard of a SavedModel's checkpoint.
bool is_checkpoint_file(std::string_view name);
/// Whether the file, the folder or the link is one that the SavedModel format defines, or lies in such a folder.
bool is_part_of_format(std::string_view name);

/// All its names of files are relative to the model's folder.
struct ModelSource {
  /// Some bytes of saved_model.pb, and then the elements of a large constant, if there is one.
  struct Piece {
    std::string bytes;
    Tensor constant{};
  };

  /// None if the file is text, which is then among `files`.
  std::vector<Piece> graph_file{};
  /// The position in that file of the MetaGraph that was loaded.
  std::size_t meta_graph = 0;
  /// The nodes that a builder or a session adds come after these.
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
  /// The files that the model's ops were given. The weights go with these as they were then.
  std::set<std::string> assets{};

  /// Absolute. Empty if the model came from memory, or shares its folder with other things.
  std::string folder{};
  std::vector<std::string> subfolders{};
  /// Each symbolic link, with its text.
  std::map<std::string, std::string> links{};

  bool in_memory(std::string_view tensor, const BundleEntry& entry) const;
};

/// A SavedModel whose loader is all but done.
struct LoadedSavedModel {
  const std::filesystem::path& file;
  const ModelMessage& message;
  const MetaGraph& meta;
  const ModelParts& parts;
  bool has_own_checkpoint;
  /// False if the host named the graph's file, which may lie among anything.
  bool is_named_by_folder;
};

/// `bytes` are those of the model's file.
std::shared_ptr<const ModelSource> keep_source_on_disk(const LoadedSavedModel& model, std::string_view bytes);
std::shared_ptr<const ModelSource> keep_source_in_memory(const LoadedSavedModel& model, const MemoryFiles& files);

}  // namespace runnel::detail
