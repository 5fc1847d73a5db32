#include "lookup_table.hpp"

#include <runnel/core/strided_copy.hpp>
#include <runnel/ops/table.hpp>

#include "operand_tools.hpp"

#include <mutex>
#include <numeric>
#include <utility>

namespace runnel::detail {
namespace {

Shape declared_value_shape(const Attributes& attributes) {
  if (attributes.find("value_shape") == nullptr) return {};
  const auto shape = attributes.get<PartialShape>("value_shape");
  require(shape.is_complete(), "a table's value_shape must be known, but is {}", shape);
  return shape.dims();
}

std::string_view bytes_of_element(DType dtype, const void* elements, Index position) {
  if (dtype == DType::string) return static_cast<const std::string*>(elements)[position];
  const std::size_t bytes = size_of(dtype);
  return {static_cast<const char*>(elements) + position * bytes, bytes};
}

/// It cannot fail, so a table is never left half changed.
void move_row(Tensor& rows, Index size, Index from, Index to) {
  if (rows.dtype() == DType::string) {
    std::string* const strings = rows.mutable_values<std::string>().data();
    std::swap_ranges(strings + from * size, strings + (from + 1) * size, strings + to * size);
  } else {
    SliceCopy(rows.dtype(), size)(rows.data(), from, rows.mutable_data(), to);
  }
}

}  // namespace

LookupTable::LookupTable(std::string name, const Attributes& attributes, bool is_mutable)
    : Object(kind),
      name_(std::move(name)),
      key_dtype_(attributes.get<DType>("key_dtype")),
      value_dtype_(attributes.get<DType>("value_dtype")),
      value_shape_(is_mutable ? declared_value_shape(attributes) : Shape()),
      is_mutable_(is_mutable) {
  if (!(dtypes::indices | dtypes::strings).contains(key_dtype_) || !dtypes::all.contains(value_dtype_)) {
    fail(Code::unimplemented, "tables from {} to {} are not implemented", key_dtype_, value_dtype_);
  }
  keys_ = Tensor(key_dtype_, {0});
  values_ = Tensor(value_dtype_, insert_dim(value_shape_.dims(), 0, 0));
}

void LookupTable::require_dtypes(DType keys, DType values) const {
  require(keys == key_dtype_ && values == value_dtype_, "the table {} maps {} to {}, not {} to {}", quote(name_),
          key_dtype_, value_dtype_, keys, values);
}

Index LookupTable::size() const {
  const std::shared_lock lock(mutex_);
  return std::ssize(rows_);
}

bool LookupTable::is_filled() const {
  const std::shared_lock lock(mutex_);
  return is_filled_;
}

void LookupTable::find(const void* keys, Index count, const void* defaults, bool default_for_each,
                       void* results) const {
  const std::shared_lock lock(mutex_);
  if (!is_mutable_ && !is_filled_) fail(Code::failed_precondition, "the table {} is not initialised", quote(name_));
  const SliceCopy copy(value_dtype_, value_shape_.size());
  std::size_t text = 0;
  for (Index i = 0; i < count; ++i) {
    if (const auto found = rows_.find(key_at(keys, i)); found != rows_.end()) {
      if (value_dtype_ == DType::string) {
        const Index size = value_shape_.size();
        allowance.check_array(
            text += text_bytes(value_dtype_, values_.values<std::string>().data() + found->second * size, size), 1);
      }
      copy(values_.data(), found->second, results, i);
    } else {
      copy(defaults, default_for_each ? i : 0, results, i);
    }
  }
}

std::vector<Tensor> LookupTable::entries() const {
  const std::shared_lock lock(mutex_);
  if (!is_mutable_ && !is_filled_) fail(Code::aborted, "the table {} is not initialised", quote(name_));
  Dims used(rows_.size());
  std::iota(used.begin(), used.end(), 0);
  return {take_slices(keys_, used), take_slices(values_, used)};
}

void LookupTable::fill_once(const Tensor& keys, const Tensor& values) {
  require(!is_mutable_, "the table {} is mutable, so it takes no initialiser", quote(name_));
  require_entries(keys, values);
  require(keys.size() > 0, "the table {} cannot be initialised with no entries", quote(name_));
  const std::unique_lock lock(mutex_);
  if (!is_filled_) {
    rows_.clear();  // an earlier attempt may have failed half-way
    store(keys, values);
    try {
      require_one_value_for_each_key(keys, values);
    } catch (const Error&) {
      rows_.clear();
      throw;
    }
    is_filled_ = true;
  } else if (keys.size() != std::ssize(rows_)) {
    fail(Code::failed_precondition, "the table {} is already initialised with other entries", quote(name_));
  }
}

void LookupTable::replace_entries(const Tensor& keys, const Tensor& values) {
  if (!is_mutable_) return fill_once(keys, values);
  require_entries(keys, values);
  const std::unique_lock lock(mutex_);
  rows_.clear();
  store(keys, values);
}

void LookupTable::insert(const Tensor& keys, const Tensor& values) {
  require_entries(keys, values);
  require_mutable();
  const std::unique_lock lock(mutex_);
  store(keys, values);
}

void LookupTable::remove(const Tensor& keys) {
  require_dtypes(keys.dtype(), value_dtype_);
  require_mutable();
  const std::unique_lock lock(mutex_);
  for (Index i = 0; i < keys.size(); ++i) {
    const auto found = rows_.find(key_at(keys.data(), i));
    if (found == rows_.end()) continue;
    const Index hole = found->second;
    rows_.erase(found);
    const Index last = std::ssize(rows_);
    if (hole == last) continue;
    move_row(keys_, 1, last, hole);
    move_row(values_, value_shape_.size(), last, hole);
    rows_.find(key_at(keys_.data(), hole))->second = hole;
  }
}

std::string_view LookupTable::key_at(const void* keys, Index position) const {
  return bytes_of_element(key_dtype_, keys, position);
}

void LookupTable::require_mutable() const {
  if (!is_mutable_) fail(Code::unimplemented, "the table {} is not mutable", quote(name_));
}

void LookupTable::require_entries(const Tensor& keys, const Tensor& values) const {
  require_dtypes(keys.dtype(), values.dtype());
  const Dims expected = join_dims(keys.shape().dims(), value_shape_.dims());
  require(values.shape().dims() == expected, "keys of shape {} need values of shape {}, not {}", keys.shape(), expected,
          values.shape());
}

void LookupTable::require_one_value_for_each_key(const Tensor& keys, const Tensor& values) const {
  if (keys.size() == std::ssize(rows_)) return;
  for (Index i = 0; i < keys.size(); ++i) {
    const Index row = rows_.find(key_at(keys.data(), i))->second;
    if (bytes_of_element(value_dtype_, values.data(), i) != bytes_of_element(value_dtype_, values_.data(), row)) {
      fail(Code::failed_precondition, "the table {} is given different values for the key {}", quote(name_),
           take_slices(keys_, {row}).reshaped({}));
    }
  }
}

void LookupTable::reserve(Index count) {
  if (count <= keys_.size()) return;
  const Index used = std::ssize(rows_);
  const Index capacity = std::max(count, 2 * used);
  Tensor keys = allowance.uninitialized(key_dtype_, {capacity});
  Tensor values = allowance.uninitialized(value_dtype_, insert_dim(value_shape_.dims(), 0, capacity));
  copy_elements(key_dtype_, keys_.data(), keys.mutable_data(), used);
  copy_elements(value_dtype_, values_.data(), values.mutable_data(), used * value_shape_.size());
  rows_.reserve(capacity);
  keys_ = std::move(keys);
  values_ = std::move(values);
}

void LookupTable::store(const Tensor& keys, const Tensor& values) {
  reserve(std::ssize(rows_) + keys.size());
  const SliceCopy copy_key(key_dtype_, 1);
  const SliceCopy copy_value(value_dtype_, value_shape_.size());
  for (Index i = 0; i < keys.size(); ++i) {
    const auto known = rows_.find(key_at(keys.data(), i));
    const Index row = known != rows_.end() ? known->second : std::ssize(rows_);
    copy_key(keys.data(), i, keys_.mutable_data(), row);
    copy_value(values.data(), i, values_.mutable_data(), row);
    if (known == rows_.end()) rows_.emplace(key_at(keys.data(), i), row);  // last, since the copies may fail
  }
}

Handle make_fixed_table(const std::string& name, const Attributes& attributes) {
  return std::make_shared<LookupTable>(name, attributes, false);
}

Handle make_mutable_table(const std::string& name, const Attributes& attributes) {
  auto table = std::make_shared<LookupTable>(name, attributes, true);
  if (const auto* saved = std::get_if<std::vector<Tensor>>(attributes.find("_saved_entries"))) {
    require(saved->size() == 2, "its saved entries must be 2 tensors");
    table->replace_entries(saved->at(0), saved->at(1));
  }
  return table;
}

Shape table_value_shape(const Handle& table) { return object_as<LookupTable>(table).value_shape(); }

}  // namespace runnel::detail
