#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/core/stop_check.hpp>
#include <runnel/detail/core/loop_nest.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <string>
#include <type_traits>

namespace runnel::detail {

/// Stands for any element of its size; bytes may alias anything.
template <std::size_t size>
struct RawItem {
  std::array<std::byte, size> bytes;
};

/// The type that code which only moves a `T` should use, so that all types of one size share that code.
template <class T>
using ItemOf = std::conditional_t<std::same_as<T, std::string>, T, RawItem<sizeof(T)>>;

/// Where the elements of an array lie in a buffer, in elements. A stride may be zero or negative.
struct Layout {
  Index offset = 0;
  Dims strides;
};

/// Copies an array between two layouts. Nearly every op that only moves data is one or a few of these, so the loops
/// exist once for each element size, not for each op, dtype and rank.
class StridedCopy {
 public:
  StridedCopy(DType dtype, const Dims& sizes, const Layout& from, const Layout& to);
  /// Copies to a dense array.
  StridedCopy(DType dtype, const Dims& sizes, const Layout& from)
      : StridedCopy(dtype, sizes, from, {0, row_major_strides(sizes)}) {}

  /// Reads a dense array of `dims`, and writes it with axis `order[i]` as axis `i`.
  static StridedCopy transpose(DType dtype, const Dims& dims, const Dims& order);
  /// Writes one element `count` times.
  static StridedCopy fill(DType dtype, Index count) { return {dtype, {count}, {0, {0}}}; }

  void operator()(const void* from, void* to, StopCheck stop = {}) const { copy_parts(from, to, 0, parts, stop); }

  /// For threads, a copy is cut into so many parts of about equal size.
  static constexpr Index parts = 64;
  void copy_parts(const void* from, void* to, Index first, Index last, StopCheck stop) const;

  /// Whether it reads its source from the start and in order, and writes likewise.
  bool keeps_order() const;

 private:
  using Axis = LoopNest<2>::Axis;

  void copy_in_tiles(const std::byte* from, std::byte* to, Axis rows, Axis columns, StopCheck& stop) const;

  LoopNest<2> nest_;
  LoopNest<2>::Offsets start_;
  Index item_bytes_;
  void (*copy_block_)(const void* from, void* to, Axis rows, Axis columns);
};

/// Copies one slice at a time between arrays that are made of such slices.
class SliceCopy {
 public:
  SliceCopy(DType dtype, Index slice_size)
      : size_(slice_size), bytes_(slice_size * size_of(dtype)), holds_strings_(dtype == DType::string) {}

  /// The number of elements in a slice.
  Index size() const { return size_; }

  void operator()(const void* from, Index from_slice, void* to, Index to_slice) const {
    const void* source = static_cast<const std::byte*>(from) + from_slice * bytes_;
    void* target = static_cast<std::byte*>(to) + to_slice * bytes_;
    if (holds_strings_) {
      std::copy_n(static_cast<const std::string*>(source), size_, static_cast<std::string*>(target));
    } else if (bytes_ == sizeof(float)) {
      std::memcpy(target, source, sizeof(float));  // common, and then one instruction
    } else if (bytes_ == sizeof(std::int64_t)) {
      std::memcpy(target, source, sizeof(std::int64_t));
    } else {
      std::memcpy(target, source, bytes_);
    }
  }

 private:
  Index size_;
  std::size_t bytes_;
  bool holds_strings_;
};

}  // namespace runnel::detail
