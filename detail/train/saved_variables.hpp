#pragma once

#include "../formats/tensorflow/checkpoint_writer.hpp"
#include "../session/model_source.hpp"
#include "saver_trace.hpp"

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace runnel::detail {

/// The checkpoint of a SavedModel that is being written: its source's tensors, with new values for some.
class SavedVariables {
 public:
  /// Without a source, it starts empty.
  explicit SavedVariables(const ModelSource* source);

  bool contains(const std::string& key) const { return values_.contains(key) || index_.entries.contains(key); }
  /// The source's value of a string tensor with one element, if it has that.
  std::optional<std::string> source_string(const std::string& key) const;

  void set(const SavedTensor& place, const Tensor& value) { values_[place.key][place.slice] = value; }

  /// The keys of the source's tensors that have no new value so far, and so would be copied.
  std::vector<std::string> keys_to_copy() const;
  /// Whether Runnel has the dtype of this one of the source's tensors.
  bool can_hold(const std::string& key) const;

  /// Returns the checkpoint to write, or null if it has no tensor. Call it once, after the last `set`.
  const BundleWriter* finish();

 private:
  using Slices = std::map<std::string, Tensor>;

  void add_new(const std::string& key, const Slices& slices);
  void copy_from_source(const std::string& key, const BundleEntry& entry);
  const FileSnapshot& source_shard(std::int64_t shard) const;

  const ModelSource* source_;
  BundleIndex index_;
  std::map<std::string, Slices> values_;
  // `bundle_` points into these two, and into `values_`.
  std::deque<Tensor> copied_;
  std::deque<std::string> stored_;
  BundleWriter bundle_;
};

}  // namespace runnel::detail
