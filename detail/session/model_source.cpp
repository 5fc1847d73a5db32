#include "model_source.hpp"

#include "../formats/tensorflow/tensor_proto.hpp"
#include "source_folder.hpp"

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

/// Fills in all of a source but its files. `bytes` are those of the graph's file.
std::shared_ptr<ModelSource> source_of_graph(const LoadedSavedModel& model, std::string_view bytes) {
  auto source = std::make_shared<ModelSource>();
  const Graph& graph = model.parts.graph;
  if (!model.parsed.is_text) {
    source->graph_file = without_large_constants(bytes, model.parsed.encoded_graph, graph);
    for (const std::string_view meta_graph : repeated_field(bytes, FieldsOf{Proto::saved_model}("meta_graphs"))) {
      if (meta_graph.data() + meta_graph.size() <= model.parsed.encoded_graph.data()) ++source->meta_graph;
    }
  }
  source->node_count = graph.nodes().size();
  source->functions = graph.functions();
  source->signatures = model.parts.signatures;
  source->restore_node = model.parsed.restore_node;
  source->init_node = model.parsed.init_node;
  source->has_objects = model.parsed.has_objects;
  if (model.has_own_checkpoint) source->checkpoint = model.parts.checkpoint;
  return source;
}

/// Whether saving would need the checkpoint's shards, for a tensor that the model does not hold in memory. If the model
/// has a checkpoint, its index must be among the source's files already.
bool needs_shards(const ModelSource& source) {
  if (!source.checkpoint) return true;
  const std::shared_ptr<const std::string> index = source.files.at(index_path(variables_prefix)).bytes;
  return !index || std::ranges::any_of(BundleIndex::parse(*index).entries, [&](const auto& entry) {
    return !is_slice_key(entry.first) && !source.in_memory(entry.first, entry.second);
  });
}

}  // namespace

bool ModelSource::in_memory(std::string_view tensor, const BundleEntry& entry) const {
  return checkpoint && checkpoint->contains(tensor) && dtypes::all.contains(dtype_from_number(entry.dtype_number));
}

std::shared_ptr<const ModelSource> keep_source_on_disk(const LoadedSavedModel& model, const ModelFolder& folder,
                                                       std::string_view bytes) {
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
  if (folder.is_made_for_model) source->folder = folder.path.string();
  snapshot_folder(folder, needs_shards(*source), snapshotter, *source);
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
