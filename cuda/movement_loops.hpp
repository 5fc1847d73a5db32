#pragma once

// The loops that move elements. They know only an element's size, so each is one kernel for all dtypes.

#include "gpu_stream.hpp"
#include "index_check.hpp"
#include "walk.hpp"

#include <runnel/detail/core/strided_copy.hpp>

#include <cstdint>
#include <optional>

namespace runnel::detail::nvidia {

/// Copies an array between two layouts, in the widest words that they allow.
class DeviceCopy {
 public:
  /// Between two of float32, float16 and bfloat16, or from any dtype to itself.
  struct Conversion {
    DType from;
    DType to;
  };

  /// Nothing if the dtype stays on the host, or if more than 11 axes cannot be merged.
  static std::optional<DeviceCopy> of(DType dtype, const Dims& sizes, const Layout& from, const Layout& to);
  static std::optional<DeviceCopy> of(Conversion conversion, const Dims& sizes, const Layout& from, const Layout& to);

  /// Queues the copy. If `from` is null, a copy that does not convert writes zeros.
  void operator()(const GpuStream& stream, const void* from, void* to) const;

  /// Whether it reads its source from the start and in order, and writes likewise.
  bool keeps_order() const { return keeps_order_; }

 private:
  // Sizes, strides and offsets are in bytes, or in elements if it converts.
  std::optional<Conversion> conversion_;
  Walk<2> walk_;
  Walk<2>::Offsets start_{};
  Index size_ = 0;
  Index word_ = 1;
  bool keeps_order_ = false;
};

/// Takes `[rows, picks]` slices from `[rows, limit]` slices.
struct SliceGather {
  Index rows;
  Index picks;
  Index limit;
  Index slice_bytes;
  /// How many consecutive rows use the same `picks` indices.
  Index rows_per_batch;
  DType index_dtype;
  IndexCheck check{};  // it may be left out if all indices are known to be within the limit

  void operator()(const GpuStream& stream, const void* from, const void* indices, void* to) const;
};

/// Takes each element from one of two arrays.
struct Selection {
  Walk<3> walk;  // over the condition and the two
  Index size;
  Index element_bytes;

  void operator()(const GpuStream& stream, const bool* condition, const void* if_true, const void* if_false,
                  void* to) const;
};

/// Writes `[outer, depth, inner]` elements from `[outer, inner]` indices.
struct OneHotCoding {
  Index size;
  Index depth;
  Index inner;
  Index element_bytes;
  DType index_dtype;

  void operator()(const GpuStream& stream, const void* indices, const void* on, const void* off, void* to) const;
};

}  // namespace runnel::detail::nvidia
