#include "checkpoint_files.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

constexpr Index no_shards = 0;

constexpr auto open_on_disk = [](const std::string& path) { return InputFile(path); };

/// How many shards the index of this name refers to. A damaged one refers to none.
Index shards_in_use(const LockedFolder& folder, const std::string& name) {
  if (!folder.has(index_path(name))) return no_shards;
  try {
    return read_bundle_index((folder.path() / name).string(), open_on_disk).shard_count;
  } catch (const Error& error) {
    if (error.code() != Code::data_loss) throw;
    return no_shards;
  }
}

bool is_shard_of(std::string_view file, const std::string& name) {
  return file.starts_with(name) && is_ending_of_shard(file.substr(name.size()));
}

/// The new data cannot take the old data's name while the old index refers to that. So it is first published as shard 0
/// of 2, and then given its usual name too. On a file system without hard links it stays so, which is as valid.
void replace_single_shard(const LockedFolder& folder, const std::string& name, const BundleWriter& bundle) {
  const std::filesystem::path interim = folder.path() / shard_path(name, 0, 2);
  write_synced_file(interim, bundle.data());
  copy_permissions(folder.path() / shard_path(name, 0, 1), interim);
  folder.replace_file(index_path(name), bundle.index(2));
  folder.remove_file(shard_path(name, 0, 1));
  std::error_code cannot_link;
  std::filesystem::create_hard_link(interim, folder.path() / shard_path(name, 0, 1), cannot_link);
  if (cannot_link) return;
  folder.sync();
  folder.replace_file(index_path(name), bundle.index(1));
}

}  // namespace

void write_checkpoint(const LockedFolder& folder, const std::string& name, const BundleWriter& bundle) {
  remove_leftovers(folder, name);
  try {
    if (shards_in_use(folder, name) == 1) {
      replace_single_shard(folder, name, bundle);
    } else {
      write_synced_file(folder.path() / shard_path(name, 0, 1), bundle.data());
      folder.replace_file(index_path(name), bundle.index(1));
    }
  } catch (...) {
    remove_leftovers(folder, name);
    throw;
  }
  remove_leftovers(folder, name);
}

void remove_leftovers(const LockedFolder& folder, const std::string& name) {
  folder.sync();  // a killed save may not have synced the index's name
  folder.remove_staged(index_path(name));
  const std::string first_shard = shard_path(name, 0, shards_in_use(folder, name));
  const std::string ending_in_use = first_shard.substr(first_shard.rfind('-'));
  for (const std::string& file : names_in(folder.path())) {
    if (is_shard_of(file, name) && !file.ends_with(ending_in_use)) folder.remove_file(file);
  }
}

Checkpoint read_checkpoint(const LockedFolder& folder, const std::string& name) {
  return {(folder.path() / name).string(), open_on_disk, [](std::string_view /*name*/) { return true; }};
}

}  // namespace runnel::detail
