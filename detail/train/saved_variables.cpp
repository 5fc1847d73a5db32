#include "saved_variables.hpp"

#include "../formats/tensorflow/tensor_proto.hpp"

namespace runnel::detail {

SavedVariables::SavedVariables(const ModelSource* source) : source_(source) {
  if (source == nullptr || !source->files.contains(index_path(variables_prefix))) return;
  const std::string bytes = source->files.at(index_path(variables_prefix)).read_all();
  index_ = read_bundle_index(std::string(variables_prefix),
                             [&](const std::string& /*path*/) { return InputFile::in_memory(bytes); });
}

std::optional<std::string> SavedVariables::source_string(const std::string& key) const {
  const auto entry = index_.entries.find(key);
  if (entry == index_.entries.end()) return std::nullopt;
  if (source_->in_memory(key, entry->second)) return source_->checkpoint->read(key).item<std::string>();
  // The reader is given a checkpoint of this one tensor, so that the rest of its shard need not be read.
  BundleEntry alone = entry->second;
  const std::string data = source_shard(alone.shard).read(alone.offset, alone.size);
  alone.shard = 0;
  alone.offset = 0;
  const std::string index = BundleIndex{1, {{key, alone}}}.serialize();
  const auto open = [&](const std::string& path) {
    return InputFile::in_memory(path.ends_with(".index") ? index : data);
  };
  const Checkpoint checkpoint(std::string(variables_prefix), open, [](std::string_view /*name*/) { return true; });
  return checkpoint.read(key).item<std::string>();
}

std::vector<std::string> SavedVariables::keys_to_copy() const {
  std::vector<std::string> keys;
  for (const auto& [key, entry] : index_.entries) {
    if (!is_slice_key(key) && !values_.contains(key)) keys.push_back(key);
  }
  return keys;
}

bool SavedVariables::can_hold(const std::string& key) const {
  return dtypes::all.contains(dtype_from_number(index_.entries.at(key).dtype_number));
}

const BundleWriter* SavedVariables::finish() {
  for (const auto& [key, slices] : values_) add_new(key, slices);
  for (const std::string& key : keys_to_copy()) copy_from_source(key, index_.entries.at(key));
  return values_.empty() && index_.entries.empty() ? nullptr : &bundle_;
}

void SavedVariables::add_new(const std::string& key, const Slices& slices) {
  Index elements = 0;
  for (const auto& [slice, value] : slices) {
    bundle_.add(key, slice, value);
    elements += value.size();
  }
  const std::string& first = slices.begin()->first;
  if (!first.empty() && elements != SliceSpec(first).shape.size()) {
    fail(Code::unimplemented, "the session has only some parts of the partitioned variable {}", quote(key));
  }
}

void SavedVariables::copy_from_source(const std::string& key, const BundleEntry& entry) {
  const auto copy = [&](const std::string& part_key, const BundleEntry& part, const TensorSlice& slice) {
    if (source_->in_memory(key, entry)) {
      bundle_.add_copy(part_key, part, copied_.emplace_back(source_->checkpoint->read(key, slice)));
    } else {
      bundle_.add_copy(part_key, part, stored_.emplace_back(source_shard(part.shard).read(part.offset, part.size)));
    }
  };
  if (entry.slices.empty()) return copy(key, entry, TensorSlice::whole(entry.shape.rank()));
  bundle_.add_copy(key, entry, std::string_view());
  for (const TensorSlice& slice : entry.slices) {
    const auto part = index_.entries.find(slice_key(key, slice));
    if (part == index_.entries.end()) fail(Code::data_loss, "the model's checkpoint lacks a slice of {}", quote(key));
    copy(part->first, part->second, slice);
  }
}

const FileSnapshot& SavedVariables::source_shard(std::int64_t shard) const {
  const std::string name = shard_path(variables_prefix, shard, index_.shard_count);
  const auto file = source_->files.find(name);
  if (file == source_->files.end()) fail(Code::not_found, "the model was loaded without its file {}", quote(name));
  return file->second;
}

}  // namespace runnel::detail
