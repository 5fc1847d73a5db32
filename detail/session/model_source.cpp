#include "model_source.hpp"

#include "../formats/tensorflow/tensor_proto.hpp"

#include <runnel/graph/function.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <tuple>

namespace runnel::detail {
namespace {

/// The large constants of a model, each by where its elements start in the model's file.
using ConstantsInFile = std::map<const char*, Tensor>;

void find_large_constants(const std::vector<std::string_view>& nodes, const Graph& parsed, ConstantsInFile& found) {
  constexpr std::size_t large = 4096;
  constexpr FieldsOf field{Proto::node};
  for (const std::string_view encoded : nodes) {
    const Node* node = encoded.size() < large ? nullptr : parsed.find(bytes_field(encoded, field("name")));
    const Tensor* value = node != nullptr ? std::get_if<Tensor>(node->attributes.find("value")) : nullptr;
    if (value == nullptr || !dtypes::numbers.contains(value->dtype())) continue;
    std::string_view tensor;
    for (const std::string_view attribute : repeated_field(encoded, field("attr"))) {
      const MapEntry entry(attribute);
      if (entry.key == "value") tensor = bytes_field(entry.value, FieldsOf{Proto::attr_value}("tensor"));
    }
    const std::string_view content = bytes_field(tensor, FieldsOf{Proto::tensor}("tensor_content"));
    if (!content.empty() && content.size() == value->byte_size()) found[content.data()] = *value;
  }
}

std::vector<ModelSource::Piece> without_large_constants(std::string_view file, std::string_view graph,
                                                        const Graph& parsed) {
  constexpr FieldsOf field{Proto::graph};
  constexpr FieldsOf part{Proto::function};
  ConstantsInFile constants;
  find_large_constants(repeated_field(graph, field("node")), parsed, constants);
  for (const std::string_view function :
       repeated_field(bytes_field(graph, field("library")), FieldsOf{Proto::library}("function"))) {
    const std::string_view name =
        bytes_field(bytes_field(function, part("signature")), FieldsOf{Proto::op_def}("name"));
    if (const Function* known = parsed.find_function(name)) {
      find_large_constants(repeated_field(function, part("node_def")), known->body, constants);
    }
  }
  std::vector<ModelSource::Piece> pieces;
  for (const auto& [start, constant] : constants) {
    const auto before = static_cast<std::size_t>(start - file.data());
    pieces.push_back({std::string(file.substr(0, before)), constant});
    file.remove_prefix(before + constant.byte_size());
  }
  pieces.push_back({std::string(file)});
  return pieces;
}

/// All but the files. The file is text unless the message lies in its `bytes`.
std::shared_ptr<ModelSource> source_of_graph(const LoadedSavedModel& model, std::string_view bytes) {
  auto source = std::make_shared<ModelSource>();
  const Graph& graph = model.parts.graph;
  if (model.message.wire().data() == bytes.data()) {
    source->graph_file = without_large_constants(bytes, model.meta.graph, graph);
    for (const std::string_view meta_graph : repeated_field(bytes, FieldsOf{Proto::saved_model}("meta_graphs"))) {
      if (meta_graph.data() + meta_graph.size() <= model.meta.graph.data()) ++source->meta_graph;
    }
  }
  source->node_count = graph.nodes().size();
  source->functions = graph.functions();
  source->signatures = model.parts.signatures;
  source->restore_node = model.meta.restore_node;
  source->init_node = model.meta.init_node;
  source->has_objects = model.meta.has_objects;
  if (model.has_own_checkpoint) source->checkpoint = model.parts.checkpoint;
  return source;
}

/// The index must be among the source's files, if the model has one.
bool needs_shards(const ModelSource& source) {
  if (!source.checkpoint) return true;
  const std::shared_ptr<const std::string> index = source.files.at(index_path(variables_prefix)).bytes;
  return !index || std::ranges::any_of(BundleIndex::parse(*index).entries, [&](const auto& entry) {
    return !is_slice_key(entry.first) && !source.in_memory(entry.first, entry.second);
  });
}

/// Whether the text is like ".data-00000-of-00001".
bool is_ending_of_shard(std::string_view text) {
  std::string form(text);
  std::ranges::replace_if(form, [](char c) { return c >= '0' && c <= '9'; }, '0');
  return form == shard_path("", 0, 0);
}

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
  SourceFolder(ModelSource& source, const LoadedSavedModel& model) : source_(source), home_(model.parts.files->home) {
    std::error_code unknown;
    const std::filesystem::path real = std::filesystem::canonical(model.file, unknown).parent_path();
    if (real.filename() == "blobs") blobs_ = real;
  }

  void list_shards() {
    visit_folder(home_ / "variables", [&](const std::filesystem::path& path) {
      if (is_checkpoint_file(name_of(path))) add_file(entry_at(path));
      return true;
    });
  }

  /// The parts of the format, and what else is likely to be the model's and not the work of whoever keeps it there.
  void list_other_files(bool is_named_by_folder) {
    constexpr std::size_t most_entries = 1000;
    Entries top;
    visit_folder(home_, [&](const std::filesystem::path& path) {
      if (top.size() <= most_entries || is_part_of_format(name_of(path)) || is_usual_companion(name_of(path))) {
        top.push_back(entry_at(path));
      }
      return true;
    });
    const bool owns_folder = is_named_by_folder && top.size() <= most_entries;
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
      if (!source_.files.contains(name)) source_.files[name] = snapshotter.take(home_ / name);
    }
  }

 private:
  using Entries = std::vector<std::filesystem::directory_entry>;

  static std::filesystem::directory_entry entry_at(const std::filesystem::path& path) {
    std::error_code gone;
    return {path, gone};
  }

  static bool is_folder(const std::filesystem::directory_entry& entry) {
    std::error_code gone;
    return !entry.is_symlink(gone) && entry.is_directory(gone);
  }

  /// The entry and all below it, or none if they are more than `most`. A hidden folder, such as .git, belongs to some
  /// tool and not to the model.
  static Entries with_contents(const std::filesystem::directory_entry& top, std::size_t most) {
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

  /// A folder is taken whole or not at all. A large one is taken for a data set.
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
      if (entry.is_symlink(gone) && !is_in_cache(entry)) {
        source_.links[name] = std::filesystem::read_symlink(entry, gone).string();
      } else if (entry.is_directory(gone)) {
        source_.subfolders.push_back(name);
      } else if (entry.is_regular_file(gone) && name != graph_file_name && !is_checkpoint_file(name)) {
        add_file(entry);
      }
    }
  }

  std::string name_of(const std::filesystem::path& path) const { return path.lexically_relative(home_).string(); }

  /// In a Hugging Face cache, each file of a model is a link into one folder. Any other link is not followed, since a
  /// model from a stranger could so have the host's files copied into what is saved.
  bool is_in_cache(const std::filesystem::path& link) const {
    std::error_code dangles;
    const std::filesystem::path real = std::filesystem::canonical(link, dangles);
    return !blobs_.empty() && real.parent_path() == blobs_ && std::filesystem::is_regular_file(real, dangles);
  }

  void add_file(const std::filesystem::directory_entry& entry) {
    std::error_code gone;
    listed_.emplace(!is_part_of_format(name_of(entry)), entry.file_size(gone), name_of(entry));
  }

  ModelSource& source_;
  std::filesystem::path home_;
  std::filesystem::path blobs_;
  /// The parts of the format first, and the smallest first among those and among the rest.
  std::set<std::tuple<bool, std::uintmax_t, std::string>> listed_;
};

}  // namespace

bool is_checkpoint_file(std::string_view name) {
  if (!name.starts_with(variables_prefix)) return false;
  name.remove_prefix(variables_prefix.size());
  return name == index_path("") || is_ending_of_shard(name);
}

bool is_part_of_format(std::string_view name) {
  constexpr std::array<std::string_view, 8> parts{graph_file_name,     text_graph_file_name, "fingerprint.pb",
                                                  "keras_metadata.pb", "tfhub_module.pb",    "assets",
                                                  "assets.extra",      "variables"};
  return std::ranges::count(parts, name.substr(0, name.find('/'))) > 0;
}

bool ModelSource::in_memory(std::string_view tensor, const BundleEntry& entry) const {
  return checkpoint && checkpoint->contains(tensor) && dtypes::all.contains(dtype_from_number(entry.dtype_number));
}

std::shared_ptr<const ModelSource> keep_source_on_disk(const LoadedSavedModel& model, std::string_view bytes) {
  const Files& files = *model.parts.files;
  if (files.home.empty()) return nullptr;  // it came through a pipe
  const std::shared_ptr<ModelSource> source = source_of_graph(model, bytes);
  for (const auto& [path, asset] : files.preloaded) {
    const std::string name = path.lexically_relative(files.home).string();
    source->files[name] = FileSnapshot::in_memory(asset);
    source->assets.insert(name);
  }
  FileSnapshotter snapshotter;
  const std::string index = index_path(variables_prefix);
  if (std::error_code absent; source->checkpoint || std::filesystem::exists(files.home / index, absent)) {
    source->files[index] = snapshotter.take(files.home / index);
  }
  if (source->graph_file.empty()) source->files[std::string(text_graph_file_name)] = snapshotter.take(model.file);
  SourceFolder folder(*source, model);
  if (needs_shards(*source)) folder.list_shards();
  if (model.file.stem() == "saved_model") {
    source->folder = files.home.string();
    folder.list_other_files(model.is_named_by_folder);
  }
  folder.snapshot_listed(snapshotter);
  return source;
}

std::shared_ptr<const ModelSource> keep_source_in_memory(const LoadedSavedModel& model, const MemoryFiles& files) {
  const auto copy_of = [](std::string_view bytes) {
    return FileSnapshot::in_memory(std::make_shared<std::string>(bytes));
  };
  std::map<std::string, std::string_view> given;
  for (const auto& [name, bytes] : files) given.emplace(std::filesystem::path(name).lexically_normal().string(), bytes);
  const std::string_view graph_file = given.at(model.file.string());
  const std::shared_ptr<ModelSource> source = source_of_graph(model, graph_file);
  if (source->graph_file.empty()) source->files[std::string(text_graph_file_name)] = copy_of(graph_file);

  // The names may all start with that of a folder. What lies outside that is no part of the model.
  const std::string folder = model.file.string().substr(0, model.file.string().rfind('/') + 1);
  const auto is_inside = [&](std::string_view name) {
    return name.starts_with(folder) && !name.substr(folder.size()).starts_with('/') &&
           !name.substr(folder.size()).starts_with("..");
  };
  for (const auto& [path, bytes] : model.parts.files->preloaded) {
    if (is_inside(path.string())) source->files[path.string().substr(folder.size())] = FileSnapshot::in_memory(bytes);
  }
  for (const auto& [node, asset] : model.parts.assets) {
    source->assets.insert((std::filesystem::path("assets") / asset).lexically_normal().string());
  }
  if (!source->checkpoint) return source;
  const std::string index = index_path(variables_prefix);
  source->files[index] = copy_of(given.at(folder + index));
  if (!needs_shards(*source)) return source;
  for (const auto& [name, bytes] : given) {
    if (is_inside(name) && is_checkpoint_file(name.substr(folder.size()))) {
      source->files[name.substr(folder.size())] = copy_of(bytes);
    }
  }
  return source;
}

}  // namespace runnel::detail
