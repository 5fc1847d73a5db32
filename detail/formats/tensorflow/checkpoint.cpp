#include "checkpoint.hpp"

#include "../../core/weight.hpp"
#include "../../files/model_files.hpp"
#include "../foreign_format.hpp"
#include "../protobuf/message.hpp"
#include "tensor_proto.hpp"
#include "text_format.hpp"

#include <runnel/detail/core/strided_copy.hpp>

#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <tuple>

namespace runnel::detail {
namespace {

void check_data(bool holds, std::string_view problem) {
  if (!holds) fail(Code::data_loss, "{}", problem);
}

void check_checksum(const Crc32c& computed, std::uint32_t stored) {
  check_data(computed.masked() == stored, "its checksum does not match, so the file is damaged");
}

/// Reads a string tensor, which is stored as the lengths in varints, their checksum, and then all the bytes.
Tensor read_saved_strings(const InputFile& file, const BundleEntry& entry) {
  check_data(std::cmp_less_equal(entry.shape.size(), entry.size), "it has too few bytes for its shape");
  std::string bytes(entry.size, '\0');
  file.read(entry.offset, bytes);
  ByteReader reader(bytes);
  std::vector<std::uint64_t> lengths(entry.shape.size());
  for (std::uint64_t& length : lengths) length = reader.varint();
  Crc32c checksum = checksum_of_lengths(lengths);
  check_checksum(Crc32c(checksum).add(reader.rest()), entry.checksum);
  check_checksum(checksum, reader.fixed32());
  Tensor tensor(DType::string, entry.shape);
  std::ranges::transform(lengths, tensor.mutable_values<std::string>().begin(),
                         [&](std::uint64_t length) { return reader.take(length); });
  return tensor;
}

constexpr std::size_t part_size = std::size_t{256} << 10U;  // a part that has been read is still in the cache

Tensor read_saved_numbers(const InputFile& file, const BundleEntry& entry, DType dtype) {
  check_data(checked_bytes(entry.shape.size(), size_of(dtype)) == entry.size, "its size does not fit its shape");
  Tensor tensor = Tensor::uninitialized(dtype, entry.shape);
  const std::span bytes(static_cast<char*>(tensor.mutable_data()), entry.size);
  Crc32c checksum;
  for (std::size_t done = 0; done < bytes.size(); done += part_size) {
    const std::span part = bytes.subspan(done, std::min(part_size, bytes.size() - done));
    file.read(entry.offset + done, part);
    checksum.add({part.data(), part.size()});
  }
  check_checksum(checksum, entry.checksum);
  if (dtype == DType::boolean) std::ranges::replace_if(bytes, [](char byte) { return byte != 0; }, 1);
  return tensor;
}

bool holds_bytes_of(const InputFile& file, const BundleEntry& entry, const Tensor& tensor) {
  const std::string_view bytes(static_cast<const char*>(tensor.data()), tensor.byte_size());
  if (bytes.size() != entry.size) return false;
  std::string part;
  for (std::size_t done = 0; done < bytes.size(); done += part_size) {
    part.resize(std::min(part_size, bytes.size() - done));
    file.read(entry.offset + done, part);
    if (part != bytes.substr(done, part_size)) return false;
  }
  return true;
}

/// The data files of a checkpoint. It keeps only one open, since there can be thousands.
class ShardReader {
 public:
  ShardReader(std::string_view prefix, std::int64_t count, Checkpoint::Open open, LoadBudget* budget)
      : prefix_(prefix), count_(count), open_(open), budget_(budget) {}

  Tensor read(std::string_view name, const BundleEntry& entry) {
    const std::string path = shard_path(prefix_, entry.shard, count_);
    try {
      if (!file_ || shard_ != entry.shard) file_.emplace(open_(path));
      shard_ = entry.shard;
      return read_from(*file_, entry);
    } catch (...) {
      rethrow_in(detail::format("the tensor {} in the shard {}", quote(name), quote(path)));
    }
  }

 private:
  /// A weight's elements are kept beside it, since asking the weight for them would keep it from being packed.
  struct EarlierWeight {
    Tensor weight;
    Tensor elements;
  };

  /// Keras's exports store each weight under two names. Equal weights become one tensor, which is safe because a
  /// variable copies its value before it changes it.
  Tensor read_or_share(const InputFile& file, const BundleEntry& entry, DType dtype) {
    const auto key = std::tuple(entry.checksum, dtype, entry.shape.dims());
    const auto earlier = weights_.find(key);
    if (earlier != weights_.end() && holds_bytes_of(file, entry, earlier->second.elements))
      return earlier->second.weight;
    if (budget_ != nullptr) budget_->count_tensor(dtype, entry.shape, dtype == DType::string ? entry.size : 0);
    const Tensor elements =
        dtype == DType::string ? read_saved_strings(file, entry) : read_saved_numbers(file, entry, dtype);
    Tensor tensor = frozen(Weight::wrap(elements));
    if (Weight::is_large(elements)) weights_.try_emplace(key, EarlierWeight{tensor, elements});
    return tensor;
  }

  Tensor read_from(const InputFile& file, const BundleEntry& entry) {
    try {
      if (entry.size > file.size() || entry.offset > file.size() - entry.size) {
        fail(Code::data_loss, "the file is truncated: it has {} bytes, but the tensor takes {} from byte {}",
             file.size(), entry.size, entry.offset);
      }
      // If entries could share their bytes, a small checkpoint could ask for much memory.
      check_data((bytes_read_[entry.shard] += entry.size) <= file.size(), "it overlaps other tensors");
      return read_or_share(file, entry, dtype_from_number(entry.dtype_number));
    } catch (const Error&) {
      if (file.size() < 1024) refuse_lfs_pointer(file.read_all());
      throw;
    }
  }

  std::string_view prefix_;
  std::int64_t count_;
  Checkpoint::Open open_;
  LoadBudget* budget_;
  std::optional<InputFile> file_;
  std::int64_t shard_ = 0;
  std::map<std::int64_t, std::uint64_t> bytes_read_;
  std::map<std::tuple<std::uint32_t, DType, Dims>, EarlierWeight> weights_;  // by their checksums and types
};

/// The part that two boxes have in common, and where it lies in each.
struct Overlap {
  Dims sizes;
  Layout in_piece;
  Layout in_result;

  Overlap(const Dims& piece_starts, const Shape& piece, const Dims& result_starts, const Shape& result)
      : in_piece{0, row_major_strides(piece.dims())}, in_result{0, row_major_strides(result.dims())} {
    for (int axis = 0; axis < result.rank(); ++axis) {
      const Index first = std::max(piece_starts[axis], result_starts[axis]);
      const Index last = std::min(piece_starts[axis] + piece[axis], result_starts[axis] + result[axis]);
      sizes.push_back(std::max<Index>(last - first, 0));
      if (last <= first) continue;
      in_piece.offset += (first - piece_starts[axis]) * in_piece.strides[axis];
      in_result.offset += (first - result_starts[axis]) * in_result.strides[axis];
    }
  }
};

}  // namespace

Crc32c checksum_of_lengths(std::span<const std::uint64_t> lengths) {
  Crc32c checksum;
  for (const std::uint64_t& length : lengths) {
    checksum.add(bytes_of_number(length).substr(0, length > std::numeric_limits<std::uint32_t>::max() ? 8 : 4));
  }
  return checksum;
}

BundleIndex read_bundle_index(const std::string& prefix, Checkpoint::Open open) {
  const std::string bytes = open(index_path(prefix)).read_all();
  try {
    refuse_lfs_pointer(bytes);
    return BundleIndex::parse(bytes);
  } catch (...) {
    rethrow_in("the checkpoint index " + quote(index_path(prefix)));
  }
}

Checkpoint::Checkpoint(std::string prefix, Open open, FunctionRef<bool(std::string_view)> wanted, LoadBudget* budget)
    : prefix_(std::move(prefix)) {
  const BundleIndex index = read_bundle_index(prefix_, open);
  shard_count_ = index.shard_count;
  ShardReader shards(prefix_, index.shard_count, open, budget);
  for (const auto& [name, entry] : index.entries) {
    if (is_slice_key(name) || !wanted(name)) continue;
    Saved& saved = variables_[name] = {dtype_from_number(entry.dtype_number), entry.shape};
    if (!dtypes::all.contains(saved.dtype)) continue;
    if (entry.slices.empty()) saved.pieces.push_back({Dims(entry.shape.rank(), 0), shards.read(name, entry)});
    for (const TensorSlice& slice : entry.slices) {
      const auto part = index.entries.find(slice_key(name, slice));
      if (part == index.entries.end() || part->second.dtype_number != entry.dtype_number ||
          part->second.shape != slice.shape_within(entry.shape)) {
        fail(Code::data_loss, "the checkpoint index {} lacks the slice from {} of {}", quote(index_path(prefix_)),
             slice.starts, quote(name));
      }
      saved.pieces.push_back({slice.starts, shards.read(name, part->second)});
    }
  }
}

const Checkpoint::Saved& Checkpoint::find(std::string_view name) const {
  const auto entry = variables_.find(name);
  if (entry == variables_.end())
    fail(Code::not_found, "the checkpoint {} has no tensor {}", quote(prefix_), quote(name));
  return entry->second;
}

Tensor Checkpoint::read(std::string_view name, const TensorSlice& slice, const MemoryBudget& budget) const {
  const Saved& saved = find(name);
  if (saved.pieces.empty()) {
    fail(Code::unimplemented, "the checkpoint holds {} as {}, which is not implemented", quote(name), saved.dtype);
  }
  const Shape shape = slice.shape_within(saved.shape);
  for (const Piece& piece : saved.pieces) {
    if (piece.starts == slice.starts && piece.value.shape() == shape) return piece.value;
  }
  std::vector<Overlap> overlaps;
  Index covered = 0;
  for (const Piece& piece : saved.pieces) {
    covered += Shape(overlaps.emplace_back(piece.starts, piece.value.shape(), slice.starts, shape).sizes).size();
  }
  if (covered != shape.size()) {
    fail(Code::invalid_argument, "the checkpoint's slices of {} do not make up the part of shape {} from {}",
         quote(name), shape, slice.starts);
  }
  Tensor result = budget.zeros(saved.dtype, shape);
  for (std::size_t i = 0; i < overlaps.size(); ++i) {
    const Overlap& overlap = overlaps[i];
    if (Shape(overlap.sizes).size() == 0) continue;
    const StridedCopy copy(saved.dtype, overlap.sizes, overlap.in_piece, overlap.in_result);
    copy(saved.pieces[i].value.data(), result.mutable_data());
  }
  budget.count(result);
  return frozen(result);
}

std::vector<Tensor> restore_tensors(const Files* files, const std::string& prefix, std::span<const std::string> names,
                                    std::span<const std::string> slices, const MemoryBudget& budget) {
  const Files& allowed = files_for(files, prefix);
  std::shared_ptr<const Checkpoint> checkpoint = allowed.checkpoint;
  if (!checkpoint || checkpoint->prefix() != prefix) {
    const std::set<std::string_view> wanted(names.begin(), names.end());
    checkpoint = std::make_shared<Checkpoint>(
        prefix, [&](const std::string& path) { return allowed.open(path); },
        [&](std::string_view name) { return wanted.contains(name); });
  }
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (slices[i].empty()) {
      tensors.push_back(checkpoint->read(names[i], budget));
      continue;
    }
    const SliceSpec spec(slices[i]);
    require(spec.shape == checkpoint->shape(names[i]), "the checkpoint holds {} in the shape {}, not {}",
            quote(names[i]), checkpoint->shape(names[i]), spec.shape);
    tensors.push_back(checkpoint->read(names[i], spec.slice, budget));
  }
  return tensors;
}

}  // namespace runnel::detail
