#pragma once

#include <runnel/core/stop_check.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/object.hpp>
#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/dense_buckets.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/detail/ops/table_entries.hpp>
#include <runnel/graph/attributes.hpp>

#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

/// A hash table that concurrent runs share. A change that fails, or is stopped, leaves it as it was.
class LookupTable : public Object {
 public:
  static constexpr std::string_view kind = "a table";

  /// With `buckets`, it is a dense hash table, which differs only in the form of its exported entries.
  LookupTable(std::string name, const Attributes& attributes, bool is_mutable,
              std::optional<DenseBuckets> buckets = std::nullopt);

  DType key_dtype() const { return key_dtype_; }
  DType value_dtype() const { return value_dtype_; }
  const Shape& value_shape() const { return value_shape_; }
  void require_dtypes(DType keys, DType values) const;
  /// Fails unless `replace_entries` takes tensors of these dtypes and shapes.
  void require_exported_form(const Tensor& keys, const Tensor& values) const;

  bool is_mutable() const { return is_mutable_; }
  Index size() const;
  bool is_filled() const;
  /// Writes the value of each of `count` keys to `results`. A missing key gets the first of `defaults`, or with
  /// `default_for_each` the one at its own position.
  void find(const void* keys, Index count, const void* defaults, bool default_for_each, void* results,
            StopCheck stop) const;
  /// Copies of all the keys and all the values, as two tensors.
  std::vector<Tensor> entries() const;

  /// Fills a table that is not mutable. A second call with the same number of entries is allowed, and changes nothing.
  void fill_once(const Tensor& keys, const Tensor& values, StopCheck stop = {});
  /// The same without a copy. The tensors are vectors, have no other handle, and are not counted yet.
  void fill_once_taking(Tensor keys, Tensor values, StopCheck stop);
  void replace_entries(const Tensor& keys, const Tensor& values, StopCheck stop = {});
  /// `replace_entries` in two steps, for a mutable table. Only the first can fail, and only the second changes the
  /// table.
  TableEntries prepare_entries(const Tensor& keys, const Tensor& values, StopCheck stop = {}) const;
  void take_entries(TableEntries entries);
  void insert(const Tensor& keys, const Tensor& values);
  void remove(const Tensor& keys);

  /// For a table that did not get the entries which its model meant it to have. Reading it fails with this error until
  /// it is given entries. A table that is not mutable, and is filled, stays as it is.
  void mark_incomplete(std::shared_ptr<const Error> cause);
  bool is_incomplete() const;

  void count_against(const MemoryBudget& its_budget) override {
    entries_.count_against(its_budget);
    budget = its_budget;
  }

 private:
  TableEntries no_entries() const;
  /// Copies of the keys and the values, with a row for each entry.
  std::pair<Tensor, Tensor> rows_of(const Tensor& keys, const Tensor& values) const;
  TableEntries indexed(Tensor keys, Tensor values, StopCheck stop) const;
  /// Whether the table is filled already. It fails if that was with another number of entries than `count`.
  bool is_filled_with(Index count) const;
  void require_entries(const Tensor& keys, const Tensor& values) const;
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
  std::optional<DenseBuckets> buckets_;
};

inline Shape declared_value_shape(const Attributes& attributes) {
  if (attributes.find("value_shape") == nullptr) return {};
  const auto shape = attributes.get<PartialShape>("value_shape");
  require(shape.is_complete(), "a table's value_shape must be known, but is {}", shape);
  return shape.dims();
}

inline LookupTable::LookupTable(std::string name, const Attributes& attributes, bool is_mutable,
                                std::optional<DenseBuckets> buckets)
    : Object(kind),
      name_(std::move(name)),
      key_dtype_(attributes.get<DType>("key_dtype")),
      value_dtype_(attributes.get<DType>("value_dtype")),
      value_shape_(is_mutable ? declared_value_shape(attributes) : Shape()),
      is_mutable_(is_mutable),
      buckets_(std::move(buckets)) {}

inline TableEntries LookupTable::no_entries() const {
  if (!(dtypes::indices | dtypes::strings).contains(key_dtype_) || !dtypes::all.contains(value_dtype_)) {
    fail(Code::unimplemented, "tables from {} to {} are not implemented", key_dtype_, value_dtype_);
  }
  return {Tensor(key_dtype_, {0}), Tensor(value_dtype_, insert_dim(value_shape_.dims(), 0, 0)), budget};
}

inline void LookupTable::require_dtypes(DType keys, DType values) const {
  require(keys == key_dtype_ && same_storage(values, value_dtype_), "the table {} maps {} to {}, not {} to {}",
          quote(name_), key_dtype_, value_dtype_, keys, values);
}

inline Index LookupTable::size() const {
  const std::shared_lock lock(mutex_);
  require_complete();
  return entries_.size();
}

inline bool LookupTable::is_filled() const {
  const std::shared_lock lock(mutex_);
  return is_filled_;
}

inline void LookupTable::find(const void* keys, Index count, const void* defaults, bool default_for_each, void* results,
                              StopCheck stop) const {
  const std::shared_lock lock(mutex_);
  require_complete();
  if (!is_mutable_ && !is_filled_) fail(Code::failed_precondition, "the table {} is not initialised", quote(name_));
  if (buckets_) buckets_->require_ordinary_keys(keys, count);
  const Index width = value_shape_.size();
  const SliceCopy copy(value_dtype_, width);
  const Index default_step = default_for_each ? 1 : 0;
  std::size_t text = 0;
  entries_.find_each(
      keys, count, [&, copy, values = entries_.values().data()](Index first, std::span<const Index> rows) {
        for (Index i = 0; value_dtype_ == DType::string && i < std::ssize(rows); ++i) {
          if (rows[i] >= 0)
            text += text_bytes(value_dtype_, static_cast<const std::string*>(values) + rows[i] * width, width);
          budget.check_array(text, 1);
        }
        for (const Index row : rows) {
          copy(row >= 0 ? values : defaults, row >= 0 ? row : first * default_step, results, first);
          ++first;
        }
        stop.after(std::ssize(rows) * (width + 1));
      });
}

inline std::vector<Tensor> LookupTable::entries() const {
  const std::shared_lock lock(mutex_);
  require_complete();
  if (!is_mutable_ && !is_filled_) fail(Code::aborted, "the table {} is not initialised", quote(name_));
  if (buckets_) return buckets_->filled_with(entries_, value_shape_.size(), budget);
  Dims used(entries_.size());
  std::iota(used.begin(), used.end(), 0);
  return {take_slices(entries_.keys(), used), take_slices(entries_.values(), used)};
}

inline void LookupTable::fill_once(const Tensor& keys, const Tensor& values, StopCheck stop) {
  require_fillable(keys, values);
  if (const std::shared_lock lock(mutex_); is_filled_with(keys.size())) return;
  auto [own_keys, own_values] = rows_of(keys, values);
  fill_once_taking(std::move(own_keys), std::move(own_values), stop);
}

inline void LookupTable::fill_once_taking(Tensor keys, Tensor values, StopCheck stop) {
  require_fillable(keys, values);
  const Index count = keys.size();
  TableEntries entries = indexed(std::move(keys), std::move(values), stop);
  const std::unique_lock lock(mutex_);
  if (is_filled_with(count)) return;
  entries_ = std::move(entries);
  is_filled_ = true;
  why_incomplete_ = nullptr;
}

inline void LookupTable::replace_entries(const Tensor& keys, const Tensor& values, StopCheck stop) {
  if (!is_mutable_) return fill_once(keys, values, stop);
  take_entries(prepare_entries(keys, values, stop));
}

inline TableEntries LookupTable::prepare_entries(const Tensor& keys, const Tensor& values, StopCheck stop) const {
  require_exported_form(keys, values);
  auto [own_keys, own_values] = rows_of(keys, values);
  return indexed(std::move(own_keys), std::move(own_values), stop);
}

inline void LookupTable::take_entries(TableEntries entries) {
  const std::unique_lock lock(mutex_);
  std::swap(entries_, entries);
  why_incomplete_ = nullptr;
}

inline void LookupTable::mark_incomplete(std::shared_ptr<const Error> cause) {
  const std::unique_lock lock(mutex_);
  if (!is_filled_) why_incomplete_ = std::move(cause);
}

inline bool LookupTable::is_incomplete() const {
  const std::shared_lock lock(mutex_);
  return why_incomplete_ != nullptr;
}

inline void LookupTable::insert(const Tensor& keys, const Tensor& values) {
  require_entries(keys, values);
  require_mutable();
  if (buckets_) buckets_->require_ordinary_keys(keys.data(), keys.size());
  // All that can fail comes before the first change: the strings are copied now, and only moved later.
  const auto movable = [&](const Tensor& given) {
    if (given.dtype() != DType::string) return given;
    budget.check_room(bytes_held_by(given));
    return given.clone();
  };
  const Tensor new_keys = movable(keys);
  const Tensor new_values = movable(values);
  const std::unique_lock lock(mutex_);
  entries_.reserve(keys.size());
  entries_.expect_text(text_bytes(key_dtype_, keys.data(), keys.size()) +
                       text_bytes(value_dtype_, values.data(), values.size()));
  for (Index row = 0; row < keys.size(); ++row) entries_.set_from(new_keys, new_values, row);
  entries_.settle();
  why_incomplete_ = nullptr;
}

inline void LookupTable::remove(const Tensor& keys) {
  require_dtypes(keys.dtype(), value_dtype_);
  require_mutable();
  if (buckets_) buckets_->require_ordinary_keys(keys.data(), keys.size());
  const std::unique_lock lock(mutex_);
  for (Index i = 0; i < keys.size(); ++i) entries_.remove(table_element_bytes(key_dtype_, keys.data(), i));
  entries_.settle();
}

inline std::pair<Tensor, Tensor> LookupTable::rows_of(const Tensor& keys, const Tensor& values) const {
  budget.check_room(bytes_held_by(keys) + bytes_held_by(values));
  if (buckets_) return buckets_->entries_in(keys, values, value_shape_);
  return {keys.reshaped({keys.size()}).clone(),
          values.reshaped(insert_dim(value_shape_.dims(), 0, keys.size())).clone()};
}

/// Builds the index of some entries. Of two entries with one key, a mutable table keeps the later, and any other table
/// needs their values to be equal.
inline TableEntries LookupTable::indexed(Tensor keys, Tensor values, StopCheck stop) const {
  TableEntries entries(std::move(keys), std::move(values), budget);
  const auto value_of = [&](Index row) { return table_element_bytes(value_dtype_, entries.values().data(), row); };
  stop.for_each(entries.keys().size(), [&](Index row) {
    const std::optional<Index> earlier =
        is_mutable_ ? std::nullopt : entries.find(table_element_bytes(key_dtype_, entries.keys().data(), row));
    if (earlier && value_of(*earlier) != value_of(row)) {
      fail(Code::failed_precondition, "the table {} is given different values for the key {}", quote(name_),
           take_slices(entries.keys(), {row}).reshaped({}));
    }
    entries.set_from(entries.keys(), entries.values(), row);
  });
  entries.settle();
  return entries;
}

inline bool LookupTable::is_filled_with(Index count) const {
  if (is_filled_ && count != entries_.size()) {
    fail(Code::failed_precondition, "the table {} is already initialised with other entries", quote(name_));
  }
  return is_filled_;
}

inline void LookupTable::require_fillable(const Tensor& keys, const Tensor& values) const {
  require(!is_mutable_, "the table {} is mutable, so it takes no initialiser", quote(name_));
  require_entries(keys, values);
  require(keys.size() > 0, "the table {} cannot be initialised with no entries", quote(name_));
}

inline void LookupTable::require_mutable() const {
  if (!is_mutable_) fail(Code::unimplemented, "the table {} is not mutable", quote(name_));
}

inline void LookupTable::require_complete() const {
  if (!why_incomplete_) return;
  fail(why_incomplete_->code(), "the table {} is not initialised: {}", quote(name_), why_incomplete_->message());
}

inline void LookupTable::require_exported_form(const Tensor& keys, const Tensor& values) const {
  if (!buckets_) return require_entries(keys, values);
  require_dtypes(keys.dtype(), values.dtype());
  DenseBuckets::require_form(keys, values, value_shape_);
}

inline void LookupTable::require_entries(const Tensor& keys, const Tensor& values) const {
  require_dtypes(keys.dtype(), values.dtype());
  const Dims expected = join_dims(keys.shape().dims(), value_shape_.dims());
  require(values.shape().dims() == expected, "keys of shape {} need values of shape {}, not {}", keys.shape(), expected,
          values.shape());
}

}  // namespace runnel::detail
