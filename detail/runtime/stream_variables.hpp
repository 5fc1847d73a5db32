#pragma once

#include "occupancy.hpp"
#include "weight_cache.hpp"

#include <runnel/detail/ops/variable_object.hpp>
#include <runnel/executors/state.hpp>

#include <memory>
#include <span>
#include <vector>

namespace runnel::detail {

/// What a `State` holds: stand-ins for some of a session's variables.
class StreamVariables {
 public:
  /// Takes in those that it lacks, with their present values.
  void add(const std::shared_ptr<KernelStates>& session, std::span<Variable* const> variables);
  void assign(const StreamVariables& other);
  void reset();

  /// Fails unless it belongs to the session, and has all that a plan writes.
  void check_serves(const KernelStates& session, std::span<Variable* const> written) const;

  /// A resource tensor of the variable's stand-in; null if it has none.
  const Tensor* handle_for(const Object* variable) const;

  Occupancy occupancy;

 private:
  struct Entry {
    const Object* original;
    Tensor initial;  // frozen; no tensor if the variable had no value
    Tensor handle;

    Variable& own() const { return object_as<Variable>(handle_of(handle)); }
  };

  void check_session(const KernelStates& session) const;

  std::shared_ptr<KernelStates> session_;  // which keeps the originals alive
  std::vector<Entry> entries_;             // by the originals' addresses
};

}  // namespace runnel::detail
