#include "source_folder.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <tuple>

namespace runnel::detail {
namespace {

/// Whether a file of this name belongs to some checkpoint or some SavedModel.
bool is_file_of_a_save(const std::filesystem::path& path) {
  const std::string ending = path.extension().string();
  if (ending == ".index") {
    std::error_code absent;
    return std::filesystem::exists(shard_path(std::filesystem::path(path).replace_extension().string(), 0, 1), absent);
  }
  return path.filename() == "checkpoint" || path.filename() == graph_file_name ||
         path.filename() == text_graph_file_name || is_ending_of_shard(ending);
}

/// Whether the name is one that people give to the files that they publish with a model.
bool is_usual_companion(std::string name) {
  constexpr std::array starts{"readme", "license", "licence", "notice", "label", "vocab"};
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

/// Lists the folder of a model on the disk.
class SourceFolder {
 public:
  SourceFolder(ModelSource& source, const ModelFolder& folder) : source_(source), folder_(folder) {}

  void list_shards() {
    visit_folder(folder_.path / "variables", [&](const std::filesystem::path& path) {
      if (is_checkpoint_file(name_of(path))) add_file(entry_at(path));
      return true;
    });
  }

  /// Lists the parts of the format, and the other files that were probably published with the model. Those of the user
  /// who keeps it there, such as data sets and other saves, are left out.
  void list_other_files() {
    constexpr std::size_t most_entries = 1000;
    Entries top;
    visit_folder(folder_.path, [&](const std::filesystem::path& path) {
      if (top.size() <= most_entries || is_part_of_format(name_of(path)) || is_usual_companion(name_of(path))) {
        top.push_back(entry_at(path));
      }
      return true;
    });
    const bool owns_folder = folder_.is_named_by_host && top.size() <= most_entries;
    for (const std::filesystem::directory_entry& entry : top) {
      const std::string name = name_of(entry);
      if (is_part_of_format(name)) {
        add(with_contents(entry, std::numeric_limits<std::size_t>::max()));
      } else if (owns_folder || is_usual_companion(name)) {
        add_unless_data_or_save(entry);
      }
    }
  }

  void snapshot_listed(FileSnapshotter& snapshotter) {
    for (const auto& [is_extra, size, name] : listed_) {
      if (!source_.files.contains(name)) source_.files[name] = snapshotter.take(folder_.path / name);
    }
  }

 private:
  using Entries = std::vector<std::filesystem::directory_entry>;

  static std::filesystem::directory_entry entry_at(const std::filesystem::path& path) {
    std::error_code gone;
    return {path, gone};
  }

  /// A link to a folder counts only at the top, where Nix makes them. Further down, such links could form a circle.
  bool is_folder(const std::filesystem::directory_entry& entry) const {
    std::error_code gone;
    if (!entry.is_directory(gone)) return false;
    return !entry.is_symlink(gone) || (entry.path().parent_path() == folder_.path && folder_.own_target(entry.path()));
  }

  /// The entry and all below it, or none if they are more than `most`. A hidden folder, such as .git, belongs to some
  /// tool and not to the model.
  Entries with_contents(const std::filesystem::directory_entry& top, std::size_t most) const {
    Entries entries;
    const auto take = [&](const std::filesystem::directory_entry& entry) {
      if (!is_folder(entry) || !entry.path().filename().string().starts_with('.')) entries.push_back(entry);
    };
    take(top);
    for (std::size_t next = 0; next < entries.size(); ++next) {
      if (!is_folder(entries[next])) continue;
      visit_folder(std::filesystem::path(entries[next]), [&](const std::filesystem::path& path) {
        take(entry_at(path));
        return entries.size() <= most;
      });
      if (entries.size() > most) return {};
    }
    return entries;
  }

  /// A folder is added whole or not at all. A large one is probably a data set, and is left out.
  void add_unless_data_or_save(const std::filesystem::directory_entry& top) {
    constexpr std::size_t most_entries = 100;
    constexpr std::uintmax_t most_bytes = std::uintmax_t{16} << 20U;
    const Entries entries = with_contents(top, most_entries);
    std::uintmax_t bytes = 0;
    for (const std::filesystem::directory_entry& entry : entries) {
      if (is_file_of_a_save(entry)) return;
      if (std::error_code gone; entry.is_regular_file(gone)) bytes += entry.file_size(gone);
    }
    if (!is_folder(top) || bytes <= most_bytes) add(entries);
  }

  void add(const Entries& entries) {
    for (const std::filesystem::directory_entry& entry : entries) {
      const std::string name = name_of(entry);
      std::error_code gone;
      if (entry.is_symlink(gone) && !is_followed(entry)) {
        source_.links[name] = std::filesystem::read_symlink(entry, gone).string();
      } else if (entry.is_directory(gone)) {
        source_.subfolders.push_back(name);
      } else if (entry.is_regular_file(gone) && name != graph_file_name && !is_checkpoint_file(name)) {
        add_file(entry);
      }
    }
  }

  std::string name_of(const std::filesystem::path& path) const {
    return path.lexically_relative(folder_.path).string();
  }

  bool is_followed(const std::filesystem::directory_entry& link) const {
    std::error_code gone;
    return (link.is_regular_file(gone) || is_folder(link)) && folder_.own_target(link.path()).has_value();
  }

  void add_file(const std::filesystem::directory_entry& entry) {
    std::error_code gone;
    listed_.emplace(!is_part_of_format(name_of(entry)), entry.file_size(gone), name_of(entry));
  }

  ModelSource& source_;
  const ModelFolder& folder_;
  /// Sorted so that the parts of the format come first, and smaller files before larger ones. The first files get the
  /// little memory and the few descriptors that snapshots may use.
  std::set<std::tuple<bool, std::uintmax_t, std::string>> listed_;
};

}  // namespace

void snapshot_folder(const ModelFolder& folder, bool with_shards, FileSnapshotter& snapshotter, ModelSource& source) {
  SourceFolder listing(source, folder);
  if (with_shards) listing.list_shards();
  if (folder.is_made_for_model) listing.list_other_files();
  listing.snapshot_listed(snapshotter);
}

}  // namespace runnel::detail
