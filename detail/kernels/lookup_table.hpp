#pragma once

#include "table_entries.hpp"

#include <runnel/core/stop_check.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/object.hpp>
#include <runnel/graph/attributes.hpp>

#include <memory>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

/// A hash table that concurrent runs share. A change that fails, or is stopped, leaves it as it was.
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
  void find(const void* keys, Index count, const void* defaults, bool default_for_each, void* results,
            StopCheck stop) const;
  /// The keys and the values.
  std::vector<Tensor> entries() const;

  /// For a table that is not mutable. Doing it again is allowed, with as many entries, and changes nothing.
  void fill_once(const Tensor& keys, const Tensor& values, StopCheck stop = {});
  /// The same without a copy. The tensors are vectors, have no other handle, and are not counted yet.
  void fill_once_taking(Tensor keys, Tensor values, StopCheck stop);
  void replace_entries(const Tensor& keys, const Tensor& values, StopCheck stop = {});
  /// The same in two steps, for a mutable table. Only the first can fail, and only the second changes the table.
  TableEntries prepare_entries(const Tensor& keys, const Tensor& values, StopCheck stop = {}) const;
  void take_entries(TableEntries entries);
  void insert(const Tensor& keys, const Tensor& values);
  void remove(const Tensor& keys);

  /// For a table that did not get the entries which its model meant it to have. Reading it fails with this error until
  /// it is given entries. A table that is not mutable, and is filled, stays as it is.
  void mark_incomplete(std::shared_ptr<const Error> cause);
  bool is_incomplete() const;

  void count_against(const MemoryBudget& its_budget) override;

 private:
  TableEntries no_entries() const;
  /// Copies of the keys and the values, with a row for each entry.
  std::pair<Tensor, Tensor> rows_of(const Tensor& keys, const Tensor& values) const;
  TableEntries indexed(Tensor keys, Tensor values, StopCheck stop) const;
  /// Fails if it is filled with another number of entries.
  bool is_filled_with(Index count) const;
  void require_fillable(const Tensor& keys, const Tensor& values) const;
  void require_mutable() const;
  void require_complete() const;

  std::string name_;
  DType key_dtype_;
  DType value_dtype_;
  Shape value_shape_;
  bool is_mutable_;

  mutable std::shared_mutex mutex_;
  bool is_filled_ = false;
  std::shared_ptr<const Error> why_incomplete_;
  TableEntries entries_ = no_entries();
};

}  // namespace runnel::detail
