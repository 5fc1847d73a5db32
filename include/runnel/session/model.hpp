#pragma once

#include <runnel/core/limits.hpp>
#include <runnel/graph/graph.hpp>
#include <runnel/graph/signature_def.hpp>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel {

class Model;

namespace detail {
struct ModelParts;
Model model_of(std::shared_ptr<const ModelParts> parts);
const ModelParts& parts_of(const Model& model);
}  // namespace detail

/// A graph that will not change, with its signatures, its checkpoint and assets, and the weights that its sessions
/// have packed. Copies share all of these.
class Model {
 public:
  /// A model that has no signature, and may use no file.
  explicit Model(Graph graph, const Limits& limits = {});

  const Graph& graph() const;

  /// Sorted by key. A GraphDef has none.
  std::span<const SignatureDef> signatures() const;
  /// Fails with NotFound, listing the keys, if there is no such signature.
  const SignatureDef& signature(std::string_view key) const;
  /// "serving_default", or else the only signature; null if there is neither.
  const SignatureDef* default_signature() const;

  /// The tensors of a .tflite model, sorted by their names, which are their keys. Other formats have none, since they
  /// name nodes.
  std::span<const TensorInfo> tensors() const;

  /// The one of that name, or null.
  const TensorInfo* find_tensor(std::string_view name) const;

 private:
  friend Model detail::model_of(std::shared_ptr<const detail::ModelParts> parts);
  friend const detail::ModelParts& detail::parts_of(const Model& model);

  explicit Model(std::shared_ptr<const detail::ModelParts> parts) : parts_(std::move(parts)) {}

  std::shared_ptr<const detail::ModelParts> parts_;
};

struct LoadOptions {
  /// All the tags of the graph to take from a SavedModel. Without any: "serve", or else the only graph.
  std::vector<std::string> tags{};
  /// The checkpoint to restore the variables from: its prefix, one of its files, or a folder with a `checkpoint` file.
  /// Without it, a SavedModel takes its own, and a .meta file the one of its name.
  std::filesystem::path checkpoint{};
  /// The model's ops may read what is in these directories, beside its own files.
  std::vector<std::filesystem::path> allow_read{};
  /// They may read and write what is in these. Without any, they can write nothing.
  std::vector<std::filesystem::path> allow_write{};
  /// For loading, and for the model's sessions.
  Limits limits{};

  /// If false, a session with a lower `Options::precision` replaces the model's weights with the rounded ones, which
  /// frees their memory. All its sessions, and whatever they save, then have only those.
  bool keep_wide_weights = true;
};

/// Reads a SavedModel, a GraphDef or a .meta file, binary or text, or a .tflite file, whatever the file is called. A
/// SavedModel is its folder, its saved_model.pb, or a folder of numbered versions, of which the highest counts. The
/// checkpoint and the assets are read now, so changing the files later changes nothing.
Model load_model(const std::filesystem::path& path, const LoadOptions& options = {});

/// The bytes of a model's files, by their names within its folder, such as "variables/variables.index".
using MemoryFiles = std::map<std::string, std::string_view, std::less<>>;

/// The same, with no file opened. The graph is in saved_model.pb or saved_model.pbtxt, or else in the only file that
/// ends in .pb, .pbtxt, .meta or .tflite. `options.checkpoint` names one among the files. The model keeps no reference
/// to them.
Model load_model_from_memory(const MemoryFiles& files, const LoadOptions& options = {});
/// The same for a model that is one file.
Model load_model_from_memory(std::string_view bytes, const LoadOptions& options = {});

}  // namespace runnel
