#include <runnel/session/model_files.hpp>

#include "../formats/tensorflow/model_message.hpp"
#include "../formats/tensorflow/saved_model_layout.hpp"
#include "model_parts.hpp"

namespace runnel {

std::map<std::string, std::filesystem::path> model_paths(const Model& model) {
  using namespace detail;
  const ModelParts& parts = parts_of(model);
  if (parts.graph_file.path.empty()) {
    fail(Code::failed_precondition,
         "the model has no files, since load_model did not read it; save_model can write some");
  }
  std::map<std::string, std::filesystem::path> paths{{std::string(graph_file_name), parts.graph_file.path}};
  if (const auto& checkpoint = parts.checkpoint) {
    paths[index_path(variables_prefix)] = index_path(checkpoint->prefix());
    for (Index shard = 0, count = checkpoint->shard_count(); shard < count; ++shard) {
      // A shard that holds no tensor need not be there.
      const std::string path = shard_path(checkpoint->prefix(), shard, count);
      if (std::error_code absent; std::filesystem::exists(path, absent))
        paths[shard_path(variables_prefix, shard, count)] = path;
    }
  }
  for (const auto& [asset, bytes] : parts.files->preloaded)
    paths[asset.lexically_relative(parts.files->home).generic_string()] = asset;
  return paths;
}

ModelBytes read_model_bytes(const Model& model) {
  using namespace detail;
  const ModelParts& parts = parts_of(model);
  ModelBytes bytes{.is_graph_def = parts.graph_file.is_graph_def};
  for (const auto& [name, path] : model_paths(model)) bytes.files[name] = read_file(path);
  if (parts.checkpoint) bytes.checkpoint = variables_prefix;
  if (parts.graph_file.is_text) {
    std::string& graph = bytes.files.at(std::string(graph_file_name));
    graph = std::string(ModelMessage(graph).wire());
  }
  return bytes;
}

}  // namespace runnel
