#pragma once

#include "../files/file.hpp"

#include <runnel/session/model.hpp>

#include <filesystem>
#include <string>

namespace runnel::detail {

/// Where the host keeps a model: on the disk, or in memory. Only the loader reads through it; the model's ops cannot.
class Storage {
 public:
  using Path = std::filesystem::path;

  /// Storage on the disk.
  Storage() = default;
  /// Storage in memory. The bytes must outlive it.
  explicit Storage(const MemoryFiles& files);

  bool has_file(const Path& path) const;
  /// Whether there is an index or a shard with this prefix.
  bool has_checkpoint_file(const Path& prefix) const;
  InputFile open(const Path& path) const;
  std::string_view bytes_in_memory(const Path& path) const;

  /// The file that has the graph, given the file or the folder that the host named as a model.
  Path graph_file(const Path& given) const;
  /// The prefix of a checkpoint, given the prefix, the file or the folder that the host named.
  std::string checkpoint_prefix(const Path& given) const;

 private:
  Path saved_model_in(const Path& folder) const;
  Path graph_file_in_memory() const;
  Path latest_version_in(const Path& folder) const;
  Path only_model_below(const Path& folder) const;

  bool is_memory_ = false;
  std::map<Path, std::string_view> memory_;
};

}  // namespace runnel::detail
