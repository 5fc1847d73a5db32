#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/object.hpp>

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The tensors of a TensorList, a TensorArray or a stack. They lie in one buffer, so that setting one allocates
/// nothing. That is in the memory from which the first of them came.
class TensorList final : public Object {
 public:
  static constexpr std::string_view kind = "a list";
  static constexpr Index max_length = Index{1} << 26U;

  struct Rules {
    DType dtype = DType::invalid;
    PartialShape item_shape = PartialShape::unknown();
    Index most_items = -1;  // if negative, any number
    bool grows = false;     // when an item past its end is set
    bool sums = false;      // what is written to one item, as the gradient of an array does
  };

  /// What a list can hold without allocating, if its items are numbers of one shape.
  struct Capacity {
    Index length = 0;
    std::size_t bytes = 0;
    int rank = 0;
  };

  TensorList() : Object(kind) {}

  /// Empties it.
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
  Address item(Index index) const { return at(items_[index].offset); }
  /// The shape that the items at `indices` share, also where they are unset. It fits `hint`.
  Shape common_shape(std::span<const Index> indices, const PartialShape& hint) const;

  /// Of an array, for one computation of gradients. It is empty at first, and again after `reset`.
  Handle& gradient(const std::string& source);

  std::optional<ListFact> describe_list() const override;
  void drop_handles() noexcept override;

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
  std::vector<Shape> shapes_{Shape()};  // the first stays through `reset`, for its memory
  Reservation shapes_reservation_;      // for those after the first
  bool has_set_any_ = false;            // since `reset`
  Storage storage_;
  DeviceMemory* memory_ = nullptr;
  Index used_ = 0;
  std::vector<std::pair<std::string, Handle>> gradients_;
};

}  // namespace runnel::detail
