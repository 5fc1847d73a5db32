#pragma once

// All that a kernel can do with files. A model is data, so each call fails with PermissionDenied unless the model's
// `Files` allow the path. Null allows none.

#include <runnel/core/tensor.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

class Files;

/// A file that the memory budget has no room for is refused before it is read.
std::string read_model_file(const Files* files, std::string_view path, const MemoryBudget& budget = {});

/// Makes the folders that lead to the file, too.
void write_model_file(const Files* files, std::string_view path, std::string_view bytes);

/// Frozen tensors from a checkpoint. There is a slice for each name: empty, or like "4 6 0,2:-".
std::vector<Tensor> restore_tensors(const Files* files, const std::string& prefix, std::span<const std::string> names,
                                    std::span<const std::string> slices, const MemoryBudget& budget = {});

/// Writes a checkpoint of one shard.
void save_tensors(const Files* files, const std::string& prefix, std::span<const std::string> names,
                  std::span<const std::string> slices, std::span<const Tensor> tensors);

struct MergeOptions {
  bool allow_missing = false;
  bool remove_folders = true;
};

/// Moves the shards of several checkpoints into one.
void merge_checkpoints(const Files* files, std::span<const std::string> prefixes, const std::string& destination,
                       MergeOptions options);

/// "base-00001-of-00002".
std::string sharded_name(std::string_view base, Index shard, Index count);

}  // namespace runnel::detail
