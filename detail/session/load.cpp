#include "../formats/parsed_model.hpp"
#include "../formats/tensorflow/graph_pieces.hpp"
#include "../formats/tensorflow/meta_graph.hpp"
#include "model_parts.hpp"
#include "model_source.hpp"
#include "startup.hpp"
#include "storage.hpp"

#include <algorithm>

namespace runnel {
namespace detail {
namespace {

namespace fs = std::filesystem;

/// Empty for a pipe, which has no folder.
fs::path real_folder_of(const fs::path& file) {
  std::error_code error;
  if (!fs::is_regular_file(file, error)) return {};
  return fs::canonical(file.has_parent_path() ? file.parent_path() : ".", error);
}

ModelFolder describe_folder(fs::path path, const fs::path& file, ModelFormat format, bool is_named_by_host) {
  ModelFolder folder{.path = std::move(path), .is_named_by_host = is_named_by_host};
  folder.is_made_for_model = !folder.path.empty() && format == ModelFormat::saved_model && file.stem() == "saved_model";
  std::error_code error;
  fs::path real = fs::canonical(file, error);
  if (folder.is_made_for_model && real.parent_path() != folder.path) folder.linked_graph = std::move(real);
  return folder;
}

/// Puts a model together from its parsed file, and from the checkpoint and the assets that lie around that.
class ModelLoader {
 public:
  ModelLoader(const Storage& storage, fs::path file, ParsedModel parsed, const LoadOptions& options, LoadBudget& budget)
      : storage_(storage), options_(options), budget_(budget), file_(std::move(file)), parsed_(std::move(parsed)) {
    files_.readable = real_folders(options.allow_read);
    files_.writable = real_folders(options.allow_write);
  }

  void use_folder_on_disk(const ModelFolder& folder) {
    graph_file_ = {file_.string(), parsed_.format == ModelFormat::graph_def, parsed_.is_text};
    if (folder.path.empty()) return;
    files_.home = folder.path;
    // Even a saved_model.pb may have been downloaded into a folder of other things, so it owns only these two.
    if (folder.is_made_for_model) {
      for (const char* name : {"assets", "variables"}) {
        files_.readable.push_back(files_.home / name);
        if (!folder.mirrored().empty()) files_.readable.push_back(folder.mirrored() / name);
      }
    }
    preload_assets(folder);
  }

  void use_files_in_memory(const MemoryFiles& files) {
    const std::string prefix = checkpoint_prefix();
    for (const auto& [name, bytes] : files) {
      const fs::path path = fs::path(name).lexically_normal();
      const bool is_checkpoint =
          !prefix.empty() && fs::path(path).replace_extension() == fs::path(prefix).lexically_normal();
      if (path != file_ && !is_checkpoint) files_.preloaded[path] = std::make_shared<std::string>(bytes);
    }
  }

  Model finish(FunctionRef<std::shared_ptr<const ModelSource>(const LoadedSavedModel&)> keep_source) {
    ModelParts parts{std::move(parsed_.graph), std::move(parsed_.signatures), std::move(parsed_.tensors)};
    parts.weights->keeps_wide_weights = options_.keep_wide_weights;
    if (std::string prefix = checkpoint_prefix(); !prefix.empty()) {
      parts.checkpoint = std::make_shared<Checkpoint>(
          std::move(prefix), [&](const std::string& path) { return storage_.open(path); },
          [](std::string_view /*name*/) { return true; }, &budget_);
      parts.read_saved = &saved_value;
      if (uses_saver(parts)) parts.restore = {{parsed_.checkpoint_tensor}, {}, {parsed_.restore_node}};
    }
    if (!parsed_.init_node.empty()) parts.init = {{}, {}, {parsed_.init_node}};
    if (is_saved_model()) add_default_init(parsed_.local_initializers, parts);
    parts.start = &restore_and_initialize;
    parts.limits = options_.limits;
    parts.tensor_bytes = budget_.tensor_bytes();
    parts.assets = std::move(parsed_.assets);
    parts.trainable = std::move(parsed_.trainable);
    parts.files = std::make_shared<Files>(std::move(files_));
    parts.graph_file = std::move(graph_file_);
    if (is_saved_model()) parts.source = keep_source({file_, parsed_, parts, options_.checkpoint.empty()});
    return model_of(std::make_shared<ModelParts>(std::move(parts)));
  }

 private:
  bool is_saved_model() const { return parsed_.format == ModelFormat::saved_model; }

  /// TensorFlow 2's saver cannot read a checkpoint whose keys are the names of the variables.
  bool uses_saver(const ModelParts& parts) const {
    const auto is_key = [&](const Node& node) { return parts.checkpoint->contains(node.name); };
    const bool is_by_name = parsed_.has_objects && !parts.checkpoint->contains(object_graph_key) &&
                            std::ranges::any_of(parts.graph.nodes(), is_key);
    return !parsed_.restore_node.empty() && !is_by_name;
  }

  /// Empty if the model has no checkpoint.
  std::string checkpoint_prefix() const {
    if (!options_.checkpoint.empty()) return storage_.checkpoint_prefix(options_.checkpoint);
    if (!is_saved_model() && parsed_.format != ModelFormat::meta_graph) return "";
    const fs::path own =
        is_saved_model() ? file_.parent_path() / variables_prefix : fs::path(file_).replace_extension();
    return storage_.has_checkpoint_file(own) ? own.string() : "";
  }

  void preload_assets(const ModelFolder& folder) {
    for (const auto& [node, name] : parsed_.assets) {
      const fs::path path = asset_path(folder.path, name);
      if (files_.preloaded.contains(path)) continue;
      Files allowed;
      allowed.readable = files_.readable;
      allowed.writable = files_.writable;
      const bool is_in_assets = path.native().starts_with((folder.path / "assets/").native());
      if (const auto real = is_in_assets ? folder.own_target(path) : std::nullopt)
        allowed.readable.push_back(real->parent_path());
      // As in TensorFlow, a missing asset fails only what reads it. So does one that a bare graph may not read.
      std::error_code error;
      const bool is_left_to_runs = allowed.readable_path(path)
                                       ? !fs::exists(path, error) || fs::is_directory(path, error)
                                       : !folder.is_made_for_model || !path.has_filename();
      if (is_left_to_runs) continue;
      const InputFile file = allowed.open(path.string());
      budget_.count_tensor(DType::string, {}, file.size());
      files_.preloaded[path] = std::make_shared<std::string>(file.read_all());
    }
  }

  const Storage& storage_;
  const LoadOptions& options_;
  LoadBudget& budget_;
  fs::path file_;
  ParsedModel parsed_;
  Files files_;
  GraphFile graph_file_;
};

}  // namespace
}  // namespace detail

Model load_model(const std::filesystem::path& path, const LoadOptions& options) {
  const detail::Storage disk;
  const std::filesystem::path file = disk.graph_file(path);
  detail::LoadBudget budget(options.limits);
  std::optional<Graph> large_graph = detail::read_graph_in_pieces(file, budget);
  const std::string bytes = large_graph ? "" : detail::read_file(file);
  try {
    const std::filesystem::path home = detail::real_folder_of(file);
    if (large_graph) detail::refuse_tags_of_graph_def(options.tags);
    detail::ParsedModel parsed = large_graph
                                     ? detail::ParsedModel{detail::ModelFormat::graph_def, *std::move(large_graph)}
                                     : detail::read_model(bytes, {options.tags, budget, home});
    const detail::ModelFolder folder = detail::describe_folder(home, file, parsed.format, file != path);
    detail::ModelLoader loader(disk, file, std::move(parsed), options, budget);
    loader.use_folder_on_disk(folder);
    return loader.finish([&](const auto& model) { return detail::keep_source_on_disk(model, folder, bytes); });
  } catch (...) {
    detail::rethrow_in(detail::quote(file.string()));
  }
}

Model load_model_from_memory(const MemoryFiles& files, const LoadOptions& options) {
  const detail::Storage memory(files);
  const std::filesystem::path file = memory.graph_file({});
  detail::LoadBudget budget(options.limits);
  detail::ModelLoader loader(memory, file, detail::read_model(memory.bytes_in_memory(file), {options.tags, budget, {}}),
                             options, budget);
  loader.use_files_in_memory(files);
  return loader.finish([&](const auto& model) { return detail::keep_source_in_memory(model, files); });
}

Model load_model_from_memory(std::string_view bytes, const LoadOptions& options) {
  return load_model_from_memory(MemoryFiles{{"saved_model.pb", bytes}}, options);
}

}  // namespace runnel
