#include "storage.hpp"

#include "../core/quote_each.hpp"
#include "../formats/tensorflow/bundle.hpp"
#include "../formats/tensorflow/checkpoint_list.hpp"
#include "../formats/tensorflow/saved_model_layout.hpp"

#include <algorithm>
#include <charconv>

namespace runnel::detail {

Storage::Storage(const MemoryFiles& files) : is_memory_(true) {
  for (const auto& [name, bytes] : files) memory_.emplace(Path(name).lexically_normal(), bytes);
}

bool Storage::has_file(const Path& path) const {
  std::error_code absent;
  return is_memory_ ? memory_.contains(path.lexically_normal()) : std::filesystem::is_regular_file(path, absent);
}

bool Storage::has_checkpoint_file(const Path& prefix) const {
  if (has_file(index_path(prefix.string()))) return true;
  const std::string start = prefix.lexically_normal().string() + ".data-";
  const auto is_shard = [&](const Path& path) { return path.lexically_normal().string().starts_with(start); };
  if (is_memory_) return std::ranges::any_of(memory_, [&](const auto& file) { return is_shard(file.first); });
  bool has_shard = false;
  visit_folder(prefix.parent_path() / ".", [&](const Path& entry) { return !(has_shard = is_shard(entry)); });
  return has_shard;
}

InputFile Storage::open(const Path& path) const {
  return is_memory_ ? InputFile::in_memory(bytes_in_memory(path)) : InputFile(path);
}

std::string_view Storage::bytes_in_memory(const Path& path) const {
  if (!has_file(path)) fail(Code::not_found, "{} is not among the model's files", quote(path.string()));
  return memory_.at(path.lexically_normal());
}

/// The saved_model.pb or saved_model.pbtxt in a folder. Empty if there is neither.
Storage::Path Storage::saved_model_in(const Path& folder) const {
  for (const std::string_view name : {graph_file_name, text_graph_file_name}) {
    if (has_file(folder / name)) return folder / name;
  }
  return {};
}

Storage::Path Storage::graph_file_in_memory() const {
  std::vector<std::string> graphs;
  for (const auto& [name, bytes] : memory_) {
    const Path ending = name.extension();
    if (ending == ".pb" || ending == ".pbtxt" || ending == ".meta" || ending == ".tflite")
      graphs.push_back(name.string());
  }
  if (graphs.size() != 1) {
    fail(Code::not_found,
         "the files must include saved_model.pb, or else just one .pb, .pbtxt, .meta or .tflite file, but have {}",
         graphs.empty() ? "none" : quote_each(graphs));
  }
  return graphs.front();
}

/// Empty if the folder has no numbered version with a model.
Storage::Path Storage::latest_version_in(const Path& folder) const {
  std::map<std::uint64_t, Path> versions;
  visit_folder(folder, [&](const Path& entry) {
    const std::string name = entry.filename().string();
    std::uint64_t number = 0;
    const auto [stop, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    const Path file = saved_model_in(entry);
    if (error == std::errc() && stop == name.data() + name.size() && !file.empty()) versions[number] = file;
    return true;
  });
  return versions.empty() ? Path() : versions.rbegin()->second;
}

/// An archive often unpacks to a folder that holds the model's.
Storage::Path Storage::only_model_below(const Path& folder) const {
  std::vector<std::string> files;
  visit_folder(folder, [&](const Path& entry) {
    const Path file = saved_model_in(entry);
    if (!file.empty() && !entry.filename().string().starts_with('.')) files.push_back(file.string());
    return true;
  });
  if (files.empty()) {
    fail(Code::not_found,
         "the folder {} has no saved_model.pb or saved_model.pbtxt, nor a folder with one; for a GraphDef or a .meta "
         "file, name the file itself",
         quote(folder.string()));
  }
  std::ranges::sort(files);
  require(files.size() == 1, "the folder {} has several models, so name one of {}", quote(folder.string()),
          quote_each(files));
  return files.front();
}

Storage::Path Storage::graph_file(const Path& given) const {
  if (std::error_code absent; !is_memory_ && !std::filesystem::is_directory(given, absent)) return given;
  if (Path file = saved_model_in(given); !file.empty()) return file;
  if (is_memory_) return graph_file_in_memory();
  if (Path file = latest_version_in(given); !file.empty()) return file;
  return only_model_below(given);
}

std::string Storage::checkpoint_prefix(const Path& given) const {
  Path prefix = given;
  if (const Path state = given.filename() == "checkpoint" && has_file(given) ? given : given / "checkpoint";
      !has_file(index_path(given.string())) && has_file(state)) {
    try {
      const auto is_stored = [this](const Path& path) { return has_file(path); };
      const std::string latest = parse_checkpoint_list(open(state).read_all(), state.parent_path(), is_stored).back();
      require_within_folder(latest);
      prefix = state.parent_path() / latest;
    } catch (...) {
      rethrow_in(quote(state.string()));
    }
  }
  if (has_file(index_path(prefix.string()))) return prefix.string();
  if (has_file(prefix)) {
    std::string stem = Path(prefix).replace_extension().string();
    if (has_file(index_path(stem))) return stem;
    const InputFile file = open(prefix);
    std::string ending(std::min<std::size_t>(file.size(), sorted_table_magic.size()), '\0');
    file.read(file.size() - ending.size(), ending);
    if (ending == sorted_table_magic) {
      fail(Code::unimplemented, "{} is a checkpoint of the V1 format; restore it in TensorFlow, and save it again",
           quote(prefix.string()));
    }
  }
  fail(Code::not_found, "there is no checkpoint at {}: that takes the file {}, or a folder with a file \"checkpoint\"",
       quote(prefix.string()), quote(index_path(prefix.string())));
}

}  // namespace runnel::detail
