#include "model_source.hpp"

#include "../io/tensor_proto.hpp"

#include <runnel/graph/function.hpp>

#include <algorithm>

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

/// Lists the folder of a model on the disk.
class SourceFolder {
 public:
  SourceFolder(ModelSource& source, const LoadedSavedModel& model) : source_(source), home_(model.parts.files->home) {
    std::error_code unknown;
    const std::filesystem::path real = std::filesystem::canonical(model.file, unknown).parent_path();
    if (real.filename() == "blobs") blobs_ = real;
  }

  void list_shards() {
    std::error_code absent;
    for (std::filesystem::directory_iterator entry(home_ / "variables", absent), end; entry != end;
         entry.increment(absent)) {
      if (is_checkpoint_file(name_of(*entry))) add_file(*entry);
    }
  }

  /// A hidden folder, such as .git, belongs to some tool and not to the model.
  void list_other_files() {
    constexpr int most_entries = 10'000;
    int count = 0;
    std::error_code error;
    constexpr auto options = std::filesystem::directory_options::skip_permission_denied;
    for (std::filesystem::recursive_directory_iterator entry(home_, options, error), end;
         entry != end && count < most_entries; entry.increment(error), ++count) {
      const std::string name = name_of(*entry);
      std::error_code gone;
      if (entry->is_symlink(gone) && !is_in_cache(*entry)) {
        source_.links[name] = std::filesystem::read_symlink(*entry, gone).string();
      } else if (!entry->is_directory(gone)) {
        if (entry->is_regular_file(gone) && name != graph_file_name && !is_checkpoint_file(name)) add_file(*entry);
      } else if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else {
        source_.subfolders.push_back(name);
      }
    }
    source_.is_complete = count < most_entries;
  }

  void keep_listed(FileKeeper& keeper) {
    for (const auto& [size, name] : listed_) {
      if (!source_.files.contains(name)) source_.files[name] = keeper.keep(home_ / name);
    }
  }

 private:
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
    listed_.emplace(entry.file_size(gone), name_of(entry));
  }

  ModelSource& source_;
  std::filesystem::path home_;
  std::filesystem::path blobs_;
  std::set<std::pair<std::uintmax_t, std::string>> listed_;  // the smallest first
};

}  // namespace

bool ModelSource::in_memory(std::string_view tensor, const BundleEntry& entry) const {
  return checkpoint && checkpoint->contains(tensor) && dtypes::all.contains(dtype_from_number(entry.dtype_number));
}

std::shared_ptr<const ModelSource> keep_source_on_disk(const LoadedSavedModel& model, std::string_view bytes) {
  const Files& files = *model.parts.files;
  if (files.home.empty()) return nullptr;  // it came through a pipe
  const std::shared_ptr<ModelSource> source = source_of_graph(model, bytes);
  for (const auto& [path, asset] : files.held) {
    const std::string name = path.lexically_relative(files.home).string();
    source->files[name] = KeptFile::in_memory(asset);
    source->assets.insert(name);
  }
  FileKeeper keeper;
  const std::string index = index_path(variables_prefix);
  if (std::error_code absent; source->checkpoint || std::filesystem::exists(files.home / index, absent)) {
    source->files[index] = keeper.keep(files.home / index);
  }
  if (source->graph_file.empty()) source->files[std::string(text_graph_file_name)] = keeper.keep(model.file);
  SourceFolder folder(*source, model);
  if (needs_shards(*source)) folder.list_shards();
  if (model.file.stem() == "saved_model") {
    source->folder = files.home.string();
    folder.list_other_files();
  }
  folder.keep_listed(keeper);
  return source;
}

std::shared_ptr<const ModelSource> keep_source_in_memory(const LoadedSavedModel& model, const MemoryFiles& files) {
  const auto copy_of = [](std::string_view bytes) { return KeptFile::in_memory(std::make_shared<std::string>(bytes)); };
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
  for (const auto& [path, bytes] : model.parts.files->held) {
    if (is_inside(path.string())) source->files[path.string().substr(folder.size())] = KeptFile::in_memory(bytes);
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
