#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/detail/ops/table_entries.hpp>
#include <runnel/detail/text/hashes.hpp>
#include <runnel/graph/attributes.hpp>

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The form in which a dense hash table is exported and imported: TensorFlow's own buckets, of which the unused ones
/// hold an empty or a deleted key. TensorFlow takes them from a checkpoint as they are, so each key must lie where it
/// probes.
class DenseBuckets {
 public:
  DenseBuckets(const Attributes& attributes, const Tensor& empty_key, const Tensor& deleted_key)
      : empty_key_(empty_key.clone()),
        deleted_key_(deleted_key.clone()),
        least_count_(attributes.get<Index>("initial_num_buckets")),
        most_load_(attributes.get<float>("max_load_factor")) {
    const auto dtype = attributes.get<DType>("key_dtype");
    require(empty_key.dtype() == dtype && deleted_key.dtype() == dtype && empty_key.shape() == deleted_key.shape(),
            "the empty key and the deleted key must be {}, and have one shape", dtype);
    if (empty_key.shape().rank() != 0)
      fail(Code::unimplemented, "keys of shape {} are not implemented; they must be scalars", empty_key.shape());
    require(bytes_of(empty_key_) != bytes_of(deleted_key_), "the empty key and the deleted key are both {}", empty_key);
    require(least_count_ >= 4 && std::has_single_bit(static_cast<std::uint64_t>(least_count_)),
            "initial_num_buckets must be a power of 2 and at least 4, but is {}", least_count_);
    require(most_load_ > 0 && most_load_ < 1, "max_load_factor must lie between 0 and 1, but is {}", most_load_);
    require(attributes.get<PartialShape>("value_shape").rank() <= 1, "the values must be scalars or vectors");
  }

  void require_ordinary_keys(const void* keys, Index count) const {
    for (Index i = 0; i < count; ++i) {
      require(!is_marker(keys, i), "{} and {} mark empty and deleted buckets, so they cannot be keys", empty_key_,
              deleted_key_);
    }
  }

  static void require_form(const Tensor& keys, const Tensor& values, const Shape& value_shape) {
    require(
        keys.shape().rank() == 2 && keys.shape()[1] == 1 && values.shape() == Shape{keys.size(), value_shape.size()},
        "the buckets must have keys of shape [n, 1] and values of shape [n, {}], not {} and {}", value_shape.size(),
        keys.shape(), values.shape());
  }

  /// Copies of the keys and the values in the buckets that are in use, with a row for each.
  std::pair<Tensor, Tensor> entries_in(const Tensor& keys, const Tensor& values, const Shape& value_shape) const {
    Dims used;
    for (Index bucket = 0; bucket < keys.size(); ++bucket) {
      if (!is_marker(keys.data(), bucket)) used.push_back(bucket);
    }
    return {take_slices(keys.reshaped({keys.size()}), used),
            take_slices(values.reshaped(insert_dim(value_shape.dims(), 0, keys.size())), used)};
  }

  /// The keys and the values of all the buckets.
  std::vector<Tensor> filled_with(const TableEntries& entries, Index value_size, const MemoryBudget& budget) const {
    Index count = least_count_;
    while (static_cast<double>(entries.size()) > static_cast<double>(count) * most_load_)
      count = multiply_dims(count, 2);
    Tensor keys = budget.zeros(empty_key_.dtype(), {count, 1});
    Tensor values = budget.zeros(entries.values().dtype(), {count, value_size});
    budget.check_array(count, longest_text(empty_key_) + 1);
    StridedCopy::fill(keys.dtype(), count)(empty_key_.data(), keys.mutable_data());
    const SliceCopy copy_key(keys.dtype(), 1);
    const SliceCopy copy_value(values.dtype(), value_size);
    for (Index row = 0; row < entries.size(); ++row) {
      auto bucket = static_cast<Index>(hash_of(entries.keys(), row) % count);
      for (Index probes = 1; !is_marker(keys.data(), bucket); ++probes) bucket = (bucket + probes) % count;
      copy_key(entries.keys().data(), row, keys.mutable_data(), bucket);
      copy_value(entries.values().data(), row, values.mutable_data(), bucket);
    }
    return {keys, values};
  }

 private:
  static std::string_view bytes_of(const Tensor& key) { return table_element_bytes(key.dtype(), key.data(), 0); }

  static std::uint64_t hash_of(const Tensor& keys, Index row) {
    constexpr std::uint64_t seed = 0xdecafcaffe;
    if (keys.dtype() == DType::string) return murmur_hash(keys.values<std::string>()[row], seed);
    return IndexOperand(keys.dtype(), keys.data())[row];
  }

  bool is_marker(const void* keys, Index position) const {
    const std::string_view key = table_element_bytes(empty_key_.dtype(), keys, position);
    return key == bytes_of(empty_key_) || key == bytes_of(deleted_key_);
  }

  Tensor empty_key_;
  Tensor deleted_key_;
  Index least_count_;
  float most_load_;
};

}  // namespace runnel::detail
