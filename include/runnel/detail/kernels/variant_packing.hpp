#pragma once

// Pack and Unpack of variants. Their elements are counted references, which the loops that move bytes must not copy.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>

namespace runnel::detail {

/// The number of elements that lie together both in a packed tensor and in each of its parts.
inline Index packed_run_length(const Binding& op, const Shape& whole) {
  return whole.size(normalize_axis(op.attribute<Index>("axis"), whole.rank()) + 1, whole.rank());
}

inline Launch bind_variant_pack(const Binding& op) {
  return [size = op.output_shape().size(), run = packed_run_length(op, op.output_shape()),
          parts = op.input_count()](const Call& call) {
    for (Index i = 0; i * run < size; ++i)
      std::copy_n(call.input<Handle>(static_cast<int>(i % parts)) + i / parts * run, run,
                  call.output<Handle>() + i * run);
  };
}

inline Launch bind_variant_unpack(const Binding& op) {
  return [size = op.shape(0).size(), run = packed_run_length(op, op.shape(0)),
          parts = op.output_count()](const Call& call) {
    for (Index i = 0; i * run < size; ++i)
      std::copy_n(call.input<Handle>(0) + i * run, run,
                  call.output<Handle>(static_cast<int>(i % parts)) + i / parts * run);
  };
}

}  // namespace runnel::detail
