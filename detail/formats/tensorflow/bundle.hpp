#pragma once

// What the reader and the writer of checkpoints share. TensorFlow calls the format a tensor bundle.

#include "sorted_table.hpp"

#include <runnel/core/shape.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// A box within a tensor.
struct TensorSlice {
  static constexpr Index whole_axis = -1;

  Dims starts;
  Dims lengths;  // each may be `whole_axis`

  static TensorSlice whole(int rank) { return {Dims(rank, 0), Dims(rank, whole_axis)}; }
  /// Fails unless the slice lies within `shape`.
  Shape shape_within(const Shape& shape) const;
};

/// What an op's `shape_and_slices` says: "4 6 0,2:-" is the first two rows of a tensor of shape [4, 6].
struct SliceSpec {
  Shape shape;
  TensorSlice slice;

  explicit SliceSpec(std::string_view text);
};

/// A value of the index. One that lists slices has no data: each slice has an entry of its own, under `slice_key`.
struct BundleEntry {
  std::int64_t dtype_number = 0;
  Shape shape{};
  std::int64_t shard = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;
  std::vector<TensorSlice> slices{};
};

struct BundleIndex {
  std::int64_t shard_count = 1;
  std::map<std::string, BundleEntry, std::less<>> entries{};

  static BundleIndex parse(std::string_view file);
  std::string serialize() const;
};

std::string slice_key(std::string_view name, const TensorSlice& slice);
inline bool is_slice_key(std::string_view key) { return key.starts_with('\0'); }

inline std::string index_path(std::string_view prefix) { return std::string(prefix) + ".index"; }
std::string shard_path(std::string_view prefix, Index shard, Index count);
/// Whether the text is like ".data-00000-of-00001".
bool is_ending_of_shard(std::string_view text);

}  // namespace runnel::detail
