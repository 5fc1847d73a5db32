#pragma once

#include "occupancy.hpp"
#include "weight_cache.hpp"

#include <runnel/detail/ops/variable_object.hpp>
#include <runnel/executors/state.hpp>

#include <memory>
#include <span>
#include <vector>

namespace runnel::detail {

/// What a `State` holds: its own copies of some of a session's variables, which its runs use instead of the originals.
class StreamVariables {
 public:
  /// Adds a copy of each of the variables that it lacks, with that variable's present value.
  void add(const std::shared_ptr<KernelStates>& session, std::span<Variable* const> variables);
  void assign(const StreamVariables& other);
  void reset();

  /// Fails unless it belongs to the session, and has a copy of every variable in `written`.
  void check_serves(const KernelStates& session, std::span<Variable* const> written) const;

  /// Returns the handle of its copy of the variable, or null if it has none.
  const Tensor* handle_for(const Object* variable) const;

  Occupancy occupancy;

 private:
  struct Entry {
    const Object* original;
    Tensor initial;  // the value that `reset` restores; no tensor if the variable had none
    Tensor handle;

    Variable& own() const { return object_as<Variable>(handle_of(handle)); }
  };

  void check_session(const KernelStates& session) const;

  std::shared_ptr<KernelStates> session_;  // keeps the originals alive
  std::vector<Entry> entries_;             // sorted by the originals' addresses
};

}  // namespace runnel::detail
