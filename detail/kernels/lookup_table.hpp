#pragma once

#include <runnel/core/object.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/graph/attributes.hpp>

#include <functional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace runnel::detail {

/// A hash table that concurrent runs share.
class LookupTable : public Object {
 public:
  static constexpr std::string_view kind = "a table";

  LookupTable(std::string name, const Attributes& attributes, bool is_mutable);

  DType key_dtype() const { return key_dtype_; }
  DType value_dtype() const { return value_dtype_; }
  const Shape& value_shape() const { return value_shape_; }
  void require_dtypes(DType keys, DType values) const;
  void require_entries(const Tensor& keys, const Tensor& values) const;

  bool is_mutable() const { return is_mutable_; }
  Index size() const;
  bool is_filled() const;
  /// A missing key gets the first of `defaults`, or with `default_for_each` the one at its own position.
  void find(const void* keys, Index count, const void* defaults, bool default_for_each, void* results) const;
  /// The keys and the values.
  std::vector<Tensor> entries() const;

  /// For a table that is not mutable. Doing it again is allowed, with as many entries, and changes nothing.
  void fill_once(const Tensor& keys, const Tensor& values);
  void replace_entries(const Tensor& keys, const Tensor& values);
  void insert(const Tensor& keys, const Tensor& values);
  void remove(const Tensor& keys);

 private:
  struct KeyHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view key) const { return std::hash<std::string_view>()(key); }
  };

  std::string_view key_at(const void* keys, Index position) const;
  void require_mutable() const;
  void require_one_value_for_each_key(const Tensor& keys, const Tensor& values) const;
  void reserve(Index count);
  void store(const Tensor& keys, const Tensor& values);

  std::string name_;
  DType key_dtype_;
  DType value_dtype_;
  Shape value_shape_;
  bool is_mutable_;

  mutable std::shared_mutex mutex_;
  bool is_filled_ = false;
  // The entries are the first rows of two tensors, which a key's bytes lead to.
  std::unordered_map<std::string, Index, KeyHash, std::equal_to<>> rows_;
  Tensor keys_;
  Tensor values_;
};

}  // namespace runnel::detail
