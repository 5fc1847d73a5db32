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

/// Puts a model together from the file with its graph and what lies around that.
class ModelLoader {
 public:
  ModelLoader(const Storage& storage, const fs::path& file, ModelMessage message, const LoadOptions& options,
              LoadBudget& budget)
      : storage_(storage),
        options_(options),
        budget_(budget),
        file_(file),
        message_(std::move(message)),
        meta_(select_meta_graph(message_, options.tags)) {
    files_.readable = real_folders(options.allow_read);
    files_.writable = real_folders(options.allow_write);
  }

  void use_folder_on_disk() {
    std::error_code error;
    if (!fs::is_regular_file(file_, error)) return;  // a pipe has no folder
    files_.home = fs::canonical(file_.has_parent_path() ? file_.parent_path() : ".", error);
    if (error) return;
    // Even a saved_model.pb may have been downloaded into a folder of other things, so it owns only these two.
    if (has_own_folders()) {
      for (const char* name : {"assets", "variables"}) files_.readable.push_back(files_.home / name);
    }
    preload_assets();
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

  Graph parse_graph() const {
    return parse_graph_message(meta_.graph, budget_, [&](Node& node) { point_to_asset(node); });
  }

  Model finish(Graph graph, bool is_named_by_folder,
               FunctionRef<std::shared_ptr<const ModelSource>(const LoadedSavedModel&)> keep_source) {
    ModelParts parts{std::move(graph), std::move(meta_.signatures)};
    if (std::string prefix = checkpoint_prefix(); !prefix.empty()) {
      parts.checkpoint = std::make_shared<Checkpoint>(
          std::move(prefix), [&](const std::string& path) { return storage_.open(path); },
          [](std::string_view /*name*/) { return true; }, &budget_);
      parts.read_saved = &saved_value;
      if (uses_saver(parts)) parts.restore = {{meta_.checkpoint_tensor}, {}, {meta_.restore_node}};
    }
    if (!meta_.init_node.empty()) parts.init = {{}, {}, {meta_.init_node}};
    if (is_saved_model()) add_default_init(meta_.local_initializers, parts);
    parts.start = &restore_and_initialize;
    parts.limits = options_.limits;
    parts.tensor_bytes = budget_.tensor_bytes();
    parts.assets = std::move(meta_.assets);
    parts.trainable = meta_.objects.trainable_nodes(parts.graph);
    meta_.objects.add_gradients(parts.graph);
    parts.files = std::make_shared<Files>(std::move(files_));
    if (is_saved_model())
      parts.source = keep_source({file_, message_, meta_, parts, options_.checkpoint.empty(), is_named_by_folder});
    return model_of(std::make_shared<ModelParts>(std::move(parts)));
  }

 private:
  bool is_saved_model() const { return message_.type() == Proto::saved_model; }
  /// Only a file of this name shows that the folders beside it were made for the model.
  bool has_own_folders() const { return is_saved_model() && file_.stem() == "saved_model"; }

  /// TensorFlow 2's saver cannot read a checkpoint whose keys are the names of the variables.
  bool uses_saver(const ModelParts& parts) const {
    const auto is_key = [&](const Node& node) { return parts.checkpoint->contains(node.name); };
    const bool is_by_name = meta_.has_objects && !parts.checkpoint->contains(object_graph_key) &&
                            std::ranges::any_of(parts.graph.nodes(), is_key);
    return !meta_.restore_node.empty() && !is_by_name;
  }

  /// Empty if the model has none.
  std::string checkpoint_prefix() const {
    if (!options_.checkpoint.empty()) return storage_.checkpoint_prefix(options_.checkpoint);
    if (message_.type() == Proto::graph) return "";
    const fs::path own =
        is_saved_model() ? file_.parent_path() / "variables/variables" : fs::path(file_).replace_extension();
    return storage_.has_checkpoint_file(own) ? own.string() : "";
  }

  fs::path asset_path(const std::string& name) const {
    const fs::path relative = (fs::path("assets") / name).lexically_normal();
    if (*relative.begin() != "assets") {
      fail(Code::permission_denied, "the name of the asset {} leads out of the folder assets/", quote(name));
    }
    return files_.home / relative;
  }

  void preload_assets() {
    Files allowed = files_;
    // In a Hugging Face cache, each file of a model is a link into one folder, which is the model's own too.
    std::error_code error;
    const fs::path real_folder = fs::canonical(file_, error).parent_path();
    if (has_own_folders() && real_folder != files_.home && real_folder.filename() == "blobs") {
      allowed.readable.push_back(real_folder);
    }
    for (const auto& [node, name] : meta_.assets) {
      const fs::path path = asset_path(name);
      if (files_.preloaded.contains(path)) continue;
      // As in TensorFlow, a missing asset fails only what reads it. So does one that a bare graph may not read.
      const bool waits_for_a_run = allowed.readable_path(path)
                                       ? !fs::exists(path, error) || fs::is_directory(path, error)
                                       : !has_own_folders() || !path.has_filename();
      if (waits_for_a_run) continue;
      const InputFile file = allowed.open(path.string());
      budget_.count_tensor(DType::string, {}, file.size());
      files_.preloaded[path] = std::make_shared<std::string>(file.read_all());
    }
  }

  /// TensorFlow feeds these nodes while it loads. As constants they hold in every run.
  void point_to_asset(Node& node) const {
    const auto asset = meta_.assets.find(node.name);
    if (asset == meta_.assets.end()) return;
    const Tensor path = Tensor::scalar(asset_path(asset->second).string());
    node = {node.name, "Const", {}, {{"dtype", DType::string}, {"value", path}}};
  }

  const Storage& storage_;
  const LoadOptions& options_;
  LoadBudget& budget_;
  fs::path file_;
  ModelMessage message_;
  MetaGraph meta_;
  Files files_;
};

}  // namespace
}  // namespace detail

Model load_model(const std::filesystem::path& path, const LoadOptions& options) {
  const detail::Storage disk;
  const std::filesystem::path file = disk.graph_file(path);
  detail::LoadBudget budget(options.limits);
  std::optional<Graph> graph = detail::read_graph_in_pieces(file, budget);
  const std::string bytes = graph ? "" : detail::read_file(file);
  try {
    detail::ModelLoader loader(disk, file, graph ? detail::ModelMessage() : detail::ModelMessage(bytes), options,
                               budget);
    loader.use_folder_on_disk();
    return loader.finish(graph ? *std::move(graph) : loader.parse_graph(), file != path,
                         [&](const auto& model) { return detail::keep_source_on_disk(model, bytes); });
  } catch (...) {
    detail::rethrow_in(detail::quote(file.string()));
  }
}

Model load_model_from_memory(const MemoryFiles& files, const LoadOptions& options) {
  const detail::Storage memory(files);
  const std::filesystem::path file = memory.graph_file({});
  detail::LoadBudget budget(options.limits);
  detail::ModelLoader loader(memory, file, detail::ModelMessage(memory.bytes_in_memory(file)), options, budget);
  loader.use_files_in_memory(files);
  return loader.finish(loader.parse_graph(), true,
                       [&](const auto& model) { return detail::keep_source_in_memory(model, files); });
}

Model load_model_from_memory(std::string_view bytes, const LoadOptions& options) {
  return load_model_from_memory(MemoryFiles{{"saved_model.pb", bytes}}, options);
}

}  // namespace runnel
