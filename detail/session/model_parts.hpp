#pragma once

#include "../files/model_files.hpp"
#include "../formats/tensorflow/checkpoint.hpp"
#include "../runtime/weight_cache.hpp"

#include <runnel/executors/request.hpp>
#include <runnel/session/model.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

class SessionState;
struct ModelSource;

/// The file from which `load_model` read a graph.
struct GraphFile {
  std::string path{};  // empty if the model was built, or loaded from memory
  bool is_graph_def = false;
  bool is_text = false;
};

/// All that a `Model` holds.
struct ModelParts {
  Graph graph;
  std::vector<SignatureDef> signatures{};
  std::vector<TensorInfo> tensors{};
  std::shared_ptr<SharedWeights> weights = std::make_shared<SharedWeights>();
  std::shared_ptr<const Files> files{};
  /// The file name in assets/ of each constant that holds the path of one.
  std::map<std::string, std::string> assets{};
  /// The variable nodes that are meant to be trained. A GraphDef does not say, and so has none.
  std::vector<std::string> trainable{};
  std::shared_ptr<const Checkpoint> checkpoint{};
  /// `saved_value`, set with the checkpoint so that only a program which can load one links it.
  Tensor (*read_saved)(const Graph&, const Checkpoint&, const std::string& variable) = nullptr;
  /// What a new session runs first: the saver's restore op, whose one feed is the checkpoint's prefix. If there is
  /// none, each variable takes the checkpoint's tensor of its own name.
  std::optional<Request> restore{};
  /// What a new session runs next: the init op, which fills tables and local variables.
  std::optional<Request> init{};
  /// Whether the model has no init op, so that `init` is what TensorFlow runs in its place.
  bool has_default_init = false;
  /// `restore_and_initialize`, which runs those two. Only a program that can load a model links it.
  void (*start)(const SessionState&) = nullptr;
  /// What a new session runs last, in this order: the initialisers of the variables that a builder made. They are not
  /// saved, since a saved model has the variables' values.
  std::vector<std::string> initializers{};
  Limits limits{};
  /// The bytes of the constants, the checkpoint and the assets that were loaded, which count against each session.
  std::size_t tensor_bytes = 0;
  GraphFile graph_file{};
  /// Null unless it was loaded from a SavedModel.
  std::shared_ptr<const ModelSource> source{};
};

/// Whether an initialiser that failed with this code could succeed with more memory, time or a working connection.
inline bool is_fault_of_the_host(Code code) {
  return code == Code::resource_exhausted || code == Code::cancelled || code == Code::deadline_exceeded ||
         code == Code::unavailable;
}

/// Where a part of a partitioned variable, such as "w/part_1", lies in a tensor of a checkpoint.
struct SavedPart {
  std::string whole;
  TensorSlice slice;
};
std::optional<SavedPart> find_saved_part(const Graph& graph, const Checkpoint& checkpoint, const std::string& variable);

/// What the checkpoint holds for a variable of the graph, which may be such a part; else no tensor.
Tensor saved_value(const Graph& graph, const Checkpoint& checkpoint, const std::string& variable);

/// Only the checkpoints of TensorFlow 2's objects have this tensor.
inline constexpr std::string_view object_graph_key = "_CHECKPOINTABLE_OBJECT_GRAPH";

}  // namespace runnel::detail
