#pragma once

// What of a session can change, and so is saved.

#include "../session/session_state.hpp"

#include <runnel/ops/variable_object.hpp>

#include <string>
#include <vector>

namespace runnel::detail {

/// A variable or a mutable table.
struct SessionObject {
  std::string name;
  Handle handle;
  /// Those that stand for it, in the graph first and then in its functions.
  std::vector<const Node*> nodes{};

  bool is_variable() const { return handle->what() == Variable::kind; }
  /// The names of its tensors in a checkpoint.
  std::vector<std::string> keys() const;
  /// A tensor for each key, which later runs leave as it is. None for a variable that has no value.
  std::vector<Tensor> snapshot() const;
  /// Fails unless `assign` can take the values.
  void check(const std::vector<Tensor>& values) const;
  void assign(const std::vector<Tensor>& values) const;
};

/// Sorted by name. `model` is the session's extended one, and must outlive them. A variable to which the init op gives
/// the path of an asset is left out, since that depends on where the model lies.
std::vector<SessionObject> objects_of(const SessionState& session, const Model& model);

}  // namespace runnel::detail
