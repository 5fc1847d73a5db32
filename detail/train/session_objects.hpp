#pragma once

// The parts of a session that can change, and so are saved: its variables and its mutable tables.

#include "../formats/tensorflow/checkpoint.hpp"
#include "../session/session_state.hpp"
#include "saver_trace.hpp"

#include <runnel/detail/ops/variable_object.hpp>

#include <string>
#include <vector>

namespace runnel::detail {

/// A variable or a mutable table.
struct SessionObject {
  std::string name;
  Handle handle;
  /// The nodes that stand for it, first those of the graph and then those of its functions.
  std::vector<const Node*> nodes{};
  /// False if the session's kernels could not restore or initialise it, so that no run can use it.
  bool is_available = true;

  bool is_variable() const { return handle->what() == Variable::kind; }
  /// The names of its tensors in a checkpoint.
  std::vector<std::string> keys() const;
  /// A tensor for each key, which later runs leave as it is. None if it has no value.
  std::vector<Tensor> snapshot() const;
  /// Fails unless `assign` can take the values.
  void check(const std::vector<Tensor>& values) const;
  void assign(const std::vector<Tensor>& values) const;
};

/// The session's objects, sorted by name. `model` is the session's extended one, and must outlive them. A variable to
/// which the init op gives the path of an asset is left out, since that depends on where the model lies.
std::vector<SessionObject> objects_of(const SessionState& session, const Model& model);

/// A variable or a table of the model's checkpoint for which the session has no value, as for want of an op.
struct UnrestoredObject {
  struct Part {
    /// Where the model's saver looks for it.
    SavedTensor place;
    /// Where a checkpoint of Runnel's has it.
    SavedTensor by_name;
    /// What the model was loaded with. No tensor if the checkpoint lacks it, or if Runnel lacks its dtype.
    Tensor value;
  };

  const Node* node;
  std::string name;
  std::vector<Part> parts{};
};

/// The model's objects for whose names `has_value` is false. The model must outlive the result.
std::vector<UnrestoredObject> unrestored_objects_of(const Model& model,
                                                    FunctionRef<bool(const std::string&)> has_value);

/// No tensor if the checkpoint lacks it, or if Runnel lacks its dtype.
Tensor read_if_possible(const Checkpoint& checkpoint, const SavedTensor& place);

}  // namespace runnel::detail
