#pragma once

// What kernels can learn of the form in which a model holds a large constant, so that they need no copy in another.

#include <runnel/core/function_ref.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/unary_loop.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace runnel::detail {

/// Computes `(integer + before) * scale + after` for `count` integers.
using DequantizingLoop = void (*)(const void* from, float* to, Index count, float before, float scale, float after);

/// A float32 constant that is held as the float16, bfloat16, int8 or uint8 weights from which the graph computes it.
struct NarrowWeight {
  Tensor source;  // of the same size, though perhaps of another shape
  UnaryLoop to_floats = nullptr;
  DequantizingLoop dequantize = nullptr;
  /// An integer stands for `(integer + before) * scale + after`, with a value of each for each channel. They are empty
  /// for half precision.
  std::vector<float> before{};
  std::vector<float> scale{};
  std::vector<float> after{};
  /// So many consecutive elements are in one channel. After the last channel comes the first again.
  Index run = 1;

  Index channels() const { return std::ssize(scale); }
  Index channel_of(Index position) const { return position / run % channels(); }

  /// Computes `count` elements from `position` on. `narrow` points to the first of them in the source's dtype.
  void widen(const void* narrow, Index position, Index count, float* values) const {
    if (scale.empty()) return to_floats({narrow, values, count});
    const auto* bytes = static_cast<const std::byte*>(narrow);
    for (Index done = 0, length = 0; done < count; done += length) {
      const Index c = channel_of(position + done);
      length = std::min(count - done, run == 1 ? channels() - c : run - (position + done) % run);
      float* const to = values + done;
      if (run > 1) {
        dequantize(bytes + done, to, length, before[c], scale[c], after[c]);
      } else {
        to_floats({bytes + done, to, length});
        for (Index i = 0; i < length; ++i) to[i] = (to[i] + before[c + i]) * scale[c + i] + after[c + i];
      }
    }
  }
};

/// Null unless the constant is held narrow.
std::shared_ptr<const NarrowWeight> narrow_form(const Tensor& constant);

/// Reads rows of a weight, seen as a matrix, out of the form in which a kernel has packed it.
struct PackedRows {
  Index length;  // of a row, in elements
  std::function<void(Index row, void* to)> read;
};

/// If `packed` has taken the place of the weight's elements, `packed_rows` gives what `make` returns from now on.
void offer_packed_rows(const Tensor& weight, const Tensor& packed, FunctionRef<PackedRows()> make);
/// Null unless they have been offered.
std::shared_ptr<const PackedRows> packed_rows(const Tensor& weight);

}  // namespace runnel::detail
