#pragma once

#include "../formats/tensorflow/checkpoint.hpp"
#include "../formats/tensorflow/checkpoint_writer.hpp"
#include "../session/session_state.hpp"

#include <runnel/train/checkpoint.hpp>

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// A session's state, as the tensors of a checkpoint.
class SessionSnapshot {
 public:
  enum class IfEmpty : std::uint8_t { refuse, allow };

  explicit SessionSnapshot(const SessionState& session, IfEmpty if_empty = IfEmpty::refuse,
                           std::span<const NamedIterator> iterators = {});

  const BundleWriter& bundle() const { return bundle_; }
  /// The tensors of the variable or the table of this name. None if it has no value.
  const std::vector<Tensor>& values_of(const std::string& object) const { return values_.at(object); }
  bool has_value(const std::string& object) const { return values_.contains(object) && !values_of(object).empty(); }

 private:
  void add(const std::string& key, const Tensor& value, std::string_view slice = {});
  /// Adds the objects that the session could not restore, with the values that they were loaded with, and returns their
  /// names.
  std::set<std::string> add_unrestored_objects(const Model& model);
  void add_random_positions(KernelStates& states);

  std::map<std::string, std::vector<Tensor>> values_;
  std::vector<Tensor> tensors_;  // that `bundle_` points into
  BundleWriter bundle_;
};

/// Gives the session the checkpoint's values. If it fails, it has changed nothing.
void restore_session(const SessionState& session, const Checkpoint& checkpoint,
                     std::span<const NamedIterator> iterators);

}  // namespace runnel::detail
