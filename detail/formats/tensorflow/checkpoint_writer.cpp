#include "checkpoint_writer.hpp"

#include "../../files/model_files.hpp"
#include "../../files/staged_file.hpp"
#include "checkpoint.hpp"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace runnel::detail {
namespace {

/// Adds an entry, or more slices to one that has some.
void add_bundle_entry(BundleIndex& index, const std::string& key, const BundleEntry& entry) {
  const auto [position, is_new] = index.entries.emplace(key, entry);
  if (is_new) return;
  BundleEntry& earlier = position->second;
  require(!earlier.slices.empty() && !entry.slices.empty(), "{} is saved twice", quote(key));
  require(earlier.dtype_number == entry.dtype_number && earlier.shape == entry.shape,
          "the slices of {} disagree on its dtype or its shape", quote(key));
  earlier.slices.insert(earlier.slices.end(), entry.slices.begin(), entry.slices.end());
}

/// Removes a checkpoint's index, and its folder if that is then empty. As in TensorFlow, it may fail in silence.
void remove_merged_index(const Files& files, const std::string& prefix, bool with_folder) {
  const Files::Path index = files.for_writing(index_path(prefix));
  std::error_code ignored;
  std::filesystem::remove(index, ignored);
  if (with_folder && std::ranges::count(files.writable, index.parent_path()) == 0) {
    std::filesystem::remove(index.parent_path(), ignored);
  }
}

}  // namespace

void BundleWriter::add(const std::string& name, std::string_view slice_text, const Tensor& tensor) {
  require(!name.empty() && !is_slice_key(name), "a tensor cannot be saved under the name {}", quote(name));
  if (!dtypes::all.contains(tensor.dtype())) fail(Code::unimplemented, "a {} tensor cannot be saved", tensor.dtype());
  const std::int64_t dtype = static_cast<int>(tensor.dtype());
  std::string key = name;
  if (!slice_text.empty()) {
    const SliceSpec spec(slice_text);
    require(spec.slice.shape_within(spec.shape) == tensor.shape(), "the slice {} of {} does not have the shape {}",
            quote(slice_text), quote(name), tensor.shape());
    if (spec.shape != tensor.shape()) {
      add_bundle_entry(index_, name, {.dtype_number = dtype, .shape = spec.shape, .slices = {spec.slice}});
      key = slice_key(name, spec.slice);
    }
  }
  add_copy(key, {dtype, tensor.shape()}, tensor);
}

void BundleWriter::add_copy(const std::string& key, BundleEntry entry, const Tensor& tensor) {
  entry.shard = 0;
  entry.offset = size_;
  entry.checksum = (tensor.dtype() == DType::string ? append_strings(tensor) : append_numbers(tensor)).masked();
  entry.size = size_ - entry.offset;
  add_bundle_entry(index_, key, entry);
}

void BundleWriter::add_copy(const std::string& key, BundleEntry entry, std::string_view stored) {
  entry.shard = 0;
  entry.offset = size_;
  append(stored);
  add_bundle_entry(index_, key, entry);
}

std::string BundleWriter::index(Index shard_count) const {
  return BundleIndex{shard_count, index_.entries}.serialize();
}

std::string_view BundleWriter::append(std::string_view bytes) {
  size_ += bytes.size();
  return parts_.emplace_back(bytes);
}

Crc32c BundleWriter::append_numbers(const Tensor& tensor) {
  return Crc32c().add(append({static_cast<const char*>(tensor.data()), tensor.byte_size()}));
}

Crc32c BundleWriter::append_strings(const Tensor& tensor) {
  std::vector<std::uint64_t> lengths;
  std::string& head = heads_.emplace_back();
  for (const std::string& text : tensor.values<std::string>()) {
    protozero::add_varint_to_buffer(&head, lengths.emplace_back(text.size()));
  }
  Crc32c checksum = checksum_of_lengths(lengths);
  const std::uint32_t of_lengths = checksum.masked();
  append(head.append(bytes_of_number(of_lengths)));
  checksum.add(bytes_of_number(of_lengths));
  for (const std::string& text : tensor.values<std::string>()) checksum.add(append(text));
  return checksum;
}

void save_tensors(const Files* files, const std::string& prefix, std::span<const std::string> names,
                  std::span<const std::string> slices, std::span<const Tensor> tensors) {
  const Files& allowed = files_for(files, prefix);
  BundleWriter writer;
  for (std::size_t i = 0; i < names.size(); ++i) writer.add(names[i], slices[i], tensors[i]);
  // The old index is of no use with the new data, so neither is replaced until both are whole.
  StagedFile index(allowed.create(index_path(prefix)));
  StagedFile data(allowed.create(shard_path(prefix, 0, 1)));
  data.write(writer.data());
  index.write(writer.index());
  data.commit();
  index.commit();
}

void merge_checkpoints(const Files* files, std::span<const std::string> prefixes, const std::string& destination,
                       MergeOptions options) {
  const Files& allowed = files_for(files, destination);
  const Files::Path merged_path = allowed.create(index_path(destination));
  BundleIndex merged{0};
  std::vector<Files::Path> shards;
  std::vector<std::string> sources;
  for (const std::string& prefix : prefixes) {
    const Files::Path path = allowed.for_writing(index_path(prefix));
    if (std::error_code absent; !std::filesystem::exists(path, absent)) {
      require(options.allow_missing, "there is no checkpoint {} to merge", quote(prefix));
      continue;
    }
    if (path != merged_path) sources.push_back(prefix);
    BundleIndex index = read_bundle_index(prefix, [&](const std::string&) { return InputFile(path); });
    std::map<std::int64_t, std::int64_t> renumbered;
    for (auto& [key, entry] : index.entries) {
      if (entry.slices.empty()) {
        const auto [shard, is_new] = renumbered.emplace(entry.shard, std::ssize(shards));
        if (is_new) shards.push_back(allowed.for_writing(shard_path(prefix, entry.shard, index.shard_count)));
        entry.shard = shard->second;
      }
      add_bundle_entry(merged, key, entry);
    }
    ++merged.shard_count;
  }
  require(merged.shard_count > 0, "there is no checkpoint to merge into {}", quote(destination));
  merged.shard_count = std::ssize(shards);
  // All that is likely to fail comes before the first shard takes the place of an old one.
  StagedFile merged_index(merged_path);
  merged_index.write(merged.serialize());
  std::vector<Files::Path> targets;
  for (const Files::Path& shard : shards) {
    if (std::error_code absent; !std::filesystem::exists(shard, absent)) fail_with_errno("move", shard, ENOENT);
    targets.push_back(allowed.for_writing(shard_path(destination, std::ssize(targets), merged.shard_count)));
  }
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (std::rename(shards[i].c_str(), targets[i].c_str()) != 0) fail_with_errno("move", shards[i]);
  }
  merged_index.commit();
  for (const std::string& prefix : sources) remove_merged_index(allowed, prefix, options.remove_folders);
}

}  // namespace runnel::detail
