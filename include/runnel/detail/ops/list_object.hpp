#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/object.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The tensors of a TensorList, a TensorArray or a stack. They lie in one buffer, so that setting one allocates
/// nothing. The buffer is on the device that the first item came from.
class TensorList final : public Object {
 public:
  static constexpr std::string_view kind = "a list";
  static constexpr Index max_length = Index{1} << 26U;

  struct Rules {
    DType dtype = DType::invalid;
    PartialShape item_shape = PartialShape::unknown();
    Index most_items = -1;  // if negative, any number
    bool grows = false;     // whether setting an item past the end lengthens it
    bool sums = false;      // whether writes to one item add up, as in the gradient of an array
  };

  /// What a list can hold without allocating, if its items are numbers of one shape.
  struct Capacity {
    Index length = 0;
    std::size_t bytes = 0;
    int rank = 0;
  };

  TensorList() : Object(kind) {}

  /// Empties the list, and allocates enough memory for this capacity.
  void reserve(const Capacity& capacity);
  std::size_t reserved_bytes() const { return storage_.bytes.size(); }

  /// Makes it a list of unset items, and keeps its memory.
  void reset(const Rules& rules, Index length);
  void assign(const TensorList& other);
  /// Makes it read as zeros of the shapes of another's items.
  void assign_zeros(const TensorList& other, const Rules& rules);
  /// Adds to what is known of the items' shape.
  void narrow(const PartialShape& item_shape);

  const Rules& rules() const { return rules_; }
  Index length() const { return std::ssize(items_); }
  void resize(Index length);

  void set(Index index, DType dtype, const Shape& shape, Address data, bool grows = false);
  /// Writes an item of this dtype and shape; zeros if it is unset.
  void get(Index index, DType dtype, const Shape& shape, Address data) const;

  /// Null if the item is unset.
  const Shape* shape_of(Index index) const;
  /// The elements of an item that is set.
  Address item(Index index) const {
    check_index(index);
    return at(items_[index].offset);
  }
  /// The shape that the items at `indices` share, also where they are unset. It fits `hint`.
  Shape common_shape(std::span<const Index> indices, const PartialShape& hint) const;

  /// The gradient array that belongs to this array, for the computation of gradients that `source` names. The handle is
  /// empty at first, and again after `reset`.
  Handle& gradient(const std::string& source);

  std::optional<ListFact> describe_list() const override {
    ListFact fact{rules_.grows ? unknown_dim : length(), rules_.item_shape, std::nullopt};
    for (const Shape& shape : has_set_any_ ? std::span(shapes_) : std::span<const Shape>()) {
      fact.items = fact.items ? either_shape(*fact.items, shape) : shape;
    }
    return fact;
  }
  void drop_handles() noexcept override {
    items_.clear();
    gradients_.clear();
    storage_.objects = Tensor();
  }

  /// Whether it is among the `HandleHolders` of a session, which will empty it whoever is using it by then.
  bool is_listed = false;

 private:
  struct Item {
    Index offset = 0;  // in `storage_`, in elements
    int shape = -1;    // in `shapes_`; negative if it is unset
  };

  /// Strings, handles and what is on an accelerator lie in `objects`, and all else in `bytes`.
  struct Storage {
    Buffer bytes{};
    Tensor objects{};
    Reservation reservation{};
  };

  bool holds_objects() const { return rules_.dtype == DType::string || dtypes::handles.contains(rules_.dtype); }
  bool uses_tensor() const { return holds_objects() || memory_ != nullptr; }
  void check_index(Index index) const;
  Address place(Index index, const Shape& shape);
  void clear(Address data, const Shape& shape) const;
  void reserve_items(Index length);
  int intern(const Shape& shape);
  void make_room(Index size);
  Address at(Index offset) const { return at(storage_, offset); }
  Address at(const Storage& storage, Index offset) const;

  Rules rules_;
  std::vector<Item> items_;
  Reservation items_reservation_;
  std::vector<Shape> shapes_{Shape()};  // `reset` keeps the first, to reuse its memory
  Reservation shapes_reservation_;      // for those after the first
  bool has_set_any_ = false;            // since `reset`
  Storage storage_;
  DeviceMemory* memory_ = nullptr;
  Index used_ = 0;
  std::vector<std::pair<std::string, Handle>> gradients_;
};

inline void TensorList::reserve(const Capacity& capacity) {
  reset({.item_shape = Dims(capacity.rank)}, 0);
  const Shape widest{Dims(capacity.rank)};
  shapes_.front() = widest;
  reserve_items(capacity.length);
  if (storage_.bytes.size() >= capacity.bytes) return;
  Reservation reservation = budget.reserve(capacity.bytes);
  storage_ = {Buffer(capacity.bytes), {}, std::move(reservation)};
}

inline void TensorList::reserve_items(Index length) {
  length = std::max<Index>(length, 1);  // so that an empty list counts too
  if (std::cmp_less_equal(length, items_.capacity())) return;
  const std::size_t capacity = std::max<std::size_t>(length, 2 * items_.size());
  Reservation reservation = budget.reserve(sizeof(TensorList) + capacity * sizeof(Item));
  items_.reserve(capacity);
  items_reservation_ = std::move(reservation);
}

inline void TensorList::reset(const Rules& rules, Index length) {
  if (storage_.objects && (rules.dtype != DType::string || rules_.dtype != DType::string)) storage_ = {};
  rules_ = rules;
  items_.clear();
  gradients_.clear();
  used_ = 0;
  depth = 0;
  memory_ = nullptr;
  shapes_.resize(1);
  shapes_reservation_ = Reservation();
  has_set_any_ = false;
  resize(length);
}

inline void TensorList::assign(const TensorList& other) {
  reset(other.rules_, other.length());
  for (Index i = 0; i < length(); ++i) {
    if (const Shape* shape = other.shape_of(i)) set(i, rules_.dtype, *shape, other.at(other.items_[i].offset));
  }
}

inline void TensorList::assign_zeros(const TensorList& other, const Rules& rules) {
  reset(rules, other.length());
  if (rules.item_shape.is_complete()) return;  // unset items already read as zeros of that shape
  for (Index i = 0; i < length(); ++i) {
    if (const Shape* shape = other.shape_of(i)) clear(place(i, *shape), *shape);
  }
}

inline void TensorList::narrow(const PartialShape& item_shape) {
  rules_.item_shape = merge_shapes(rules_.item_shape, item_shape);
}

inline void TensorList::resize(Index length) {
  require(length >= 0, "a list cannot have {} items", length);
  require(rules_.most_items < 0 || length <= rules_.most_items, "the list is full: it takes {} items",
          rules_.most_items);
  if (length > max_length)
    fail(Code::resource_exhausted, "{} items are above a list's limit of {}", length, max_length);
  reserve_items(length);
  items_.resize(length);
}

inline void TensorList::set(Index index, DType dtype, const Shape& shape, Address data, bool grows) {
  require(same_storage(dtype, rules_.dtype), "the list holds {}, not {}", rules_.dtype, dtype);
  require(fits(shape, rules_.item_shape), "the list's items are {}, not {}", rules_.item_shape, shape);
  if ((grows || rules_.grows) && index >= length()) resize(std::min(index, max_length) + 1);
  check_index(index);
  for (Index i = 0; dtypes::handles.contains(dtype) && i < shape.size(); ++i)
    contain(static_cast<const Handle*>(data.pointer)[i].get());
  if (!has_set_any_) memory_ = data.memory;
  const Address target = place(index, shape);
  if (dtype == DType::string) {
    const std::size_t replaced = text_bytes(dtype, target.pointer, shape.size());
    storage_.reservation.add(text_bytes(dtype, data.pointer, shape.size()));
    storage_.reservation.give_back(replaced);
  }
  copy_between(dtype, data, target, shape.size());
}

/// Gives an item its shape and its memory, and returns where to write its elements.
inline Address TensorList::place(Index index, const Shape& shape) {
  Item& item = items_[index];
  if (item.shape < 0 || shapes_[item.shape].size() < shape.size()) {
    item = {};
    make_room(shape.size());
    item.offset = std::exchange(used_, used_ + shape.size());
  }
  item.shape = intern(shape);
  return at(item.offset);
}

inline void TensorList::get(Index index, DType dtype, const Shape& shape, Address data) const {
  require(same_storage(dtype, rules_.dtype), "the list holds {}, not {}", rules_.dtype, dtype);
  if (const Shape* stored = shape_of(index)) {
    require(*stored == shape, "item {} of the list is {}, not {}", index, *stored, shape);
    copy_between(dtype, at(items_[index].offset), data, shape.size());
  } else {
    clear(data, shape);
  }
}

inline void TensorList::clear(Address data, const Shape& shape) const {
  if (holds_objects()) {
    copy_elements(rules_.dtype, Tensor(rules_.dtype, shape).data(), data.pointer, shape.size());
  } else if (const std::size_t bytes = shape.size() * size_of(rules_.dtype); bytes > 0) {
    data.memory != nullptr ? data.memory->clear(data.pointer, bytes) : void(std::memset(data.pointer, 0, bytes));
  }
}

inline Handle& TensorList::gradient(const std::string& source) {
  for (auto& [its_source, list] : gradients_) {
    if (its_source == source) return list;
  }
  return gradients_.emplace_back(source, nullptr).second;
}

inline const Shape* TensorList::shape_of(Index index) const {
  check_index(index);
  return items_[index].shape < 0 ? nullptr : &shapes_[items_[index].shape];
}

inline Shape TensorList::common_shape(std::span<const Index> indices, const PartialShape& hint) const {
  PartialShape shape = merge_shapes(rules_.item_shape, hint);
  for (const Index index : indices) {
    if (const Shape* stored = shape_of(index)) shape = merge_shapes(shape, *stored);
  }
  for (Index index = 0; index < length() && !shape.is_complete(); ++index) {
    if (const Shape* stored = shape_of(index)) shape = merge_shapes(shape, *stored);
  }
  require(shape.is_complete(), "no item of the list is set, and their shape is only known to be {}", shape);
  return shape.dims();
}

inline void TensorList::check_index(Index index) const {
  require(index >= 0 && index < length(), "the index {} is outside a list of {} items", index, length());
}

inline int TensorList::intern(const Shape& shape) {
  if (!has_set_any_) shapes_.front() = shape;
  if (shapes_.back() != shape) {
    if (shapes_.size() == 1) shapes_reservation_ = Reservation(budget);
    shapes_reservation_.add(2 * sizeof(Shape) + shape.rank() * sizeof(Index));
    shapes_.push_back(shape);
  }
  has_set_any_ = true;
  return static_cast<int>(shapes_.size()) - 1;
}

/// Moves the items that are still in the list to a new buffer, if there is no room for `size` more elements.
inline void TensorList::make_room(Index size) {
  const std::size_t room =
      uses_tensor() ? (storage_.objects ? storage_.objects.byte_size() : 0) : storage_.bytes.size();
  if ((used_ + size) * size_of(rules_.dtype) <= room) return;
  Index live = size;
  for (const Item& item : items_) live += item.shape < 0 ? 0 : shapes_[item.shape].size();
  // Mostly every item will be set, to one shape. Doubling keeps the other cases linear.
  const std::size_t item_bytes = size_of(rules_.dtype);
  const auto most_foreseen =
      static_cast<Index>(std::min<std::size_t>(1U << 26U, budget.limits().total_bytes / 8 / item_bytes));
  const Index foreseen = size <= most_foreseen / length() ? size * length() : 0;
  const Index wanted = std::max(foreseen, 2 * live - size);
  const std::size_t bytes = checked_bytes(wanted, item_bytes);
  Storage fresh{.reservation = budget.reserve(memory_ == nullptr ? bytes : 0)};
  if (uses_tensor()) {
    fresh.objects = uninitialized_in(memory_, rules_.dtype, {wanted});
  } else {
    fresh.bytes = Buffer(bytes);
  }
  if (rules_.dtype == DType::string && storage_.objects) {
    fresh.reservation.add(text_bytes(DType::string, storage_.objects.data(), used_));
  }
  const Storage old = std::exchange(storage_, std::move(fresh));
  used_ = 0;
  for (Item& item : items_) {
    if (item.shape < 0) continue;
    const Index count = shapes_[item.shape].size();
    copy_between(rules_.dtype, at(old, item.offset), at(used_), count);
    item.offset = std::exchange(used_, used_ + count);
  }
}

inline Address TensorList::at(const Storage& storage, Index offset) const {
  return (storage.objects ? address_of(storage.objects) : storage.bytes.data()) + offset * size_of(rules_.dtype);
}

}  // namespace runnel::detail
