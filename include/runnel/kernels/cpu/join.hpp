#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/variant_packing.hpp>
#include <runnel/kernels/cpu/slice.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/join.hpp>

#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// Puts `count` inputs, from `first` on, side by side along an axis of the output.
inline Launch bind_join(Binding& op, int first, int count, Index given_axis) {
  if (first == 0 && count == 1) return op.view();
  const Shape whole = op.output_shape();
  const Index outer = whole.size(0, normalize_axis(given_axis, whole.rank()));
  std::vector<std::pair<int, StridedCopy>> copies;
  Index offset = 0;
  for (int i = first; i < first + count; ++i) {
    const Index width = op.shape(i).size() / outer;
    if (!internals(op).environment().layout.in_place.contains(i)) {
      copies.emplace_back(
          i, StridedCopy(op.dtype(i), {outer, width}, {0, {width, 1}}, {offset, {whole.size() / outer, 1}}));
    }
    offset += width;
  }
  if (copies.empty()) return [](const Call& /*call*/) {};
  return
      [copies = std::move(copies), average = whole.size() / count, cost = cost_of_a_copy_part(op)](const Call& call) {
        call.parallel_for_unsliced(StridedCopy::parts, cost, [&](Index first_part, Index last_part) {
          StopCheck stop = call.stop_check();
          for (const auto& [input, copy] : copies) {
            copy.copy_parts(call.input(input), call.output(), first_part, last_part, stop);
            stop.after(average);
          }
        });
      };
}

}  // namespace detail

template <>
struct Kernel<ops::Concat, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_join(op, 1, op.input_count() - 1, op.integer(0)); }
};

template <>
struct Kernel<ops::ConcatV2, Cpu> {
  static Launch bind(Binding& op) {
    return detail::bind_join(op, 0, op.input_count() - 1, op.integer(op.input_count() - 1));
  }
};

template <>
struct Kernel<ops::Pack, Cpu> {
  static Launch bind(Binding& op) {
    if (op.dtype(0) == DType::variant) return detail::bind_variant_pack(op);
    return detail::bind_join(op, 0, op.input_count(), op.attribute<Index>("axis"));
  }
};

template <>
struct Kernel<ops::Tile, Cpu> {
  static Launch bind(Binding& op) {
    const Dims dims = op.shape(0).dims();
    const Dims dense = detail::row_major_strides(dims);
    const Dims multiples = op.integers(1);
    Dims sizes;
    Dims strides;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      sizes.insert(sizes.end(), {multiples[axis], dims[axis]});
      strides.insert(strides.end(), {0, dense[axis]});
    }
    return detail::bind_copy(op, {op.dtype(0), sizes, {0, strides}});
  }
};

template <>
struct Kernel<ops::BroadcastTo, Cpu> {
  static Launch bind(Binding& op) {
    const Dims dims = op.output_shape().dims();
    return detail::bind_copy(op, {op.dtype(0), dims, {0, detail::broadcast_strides(op.shape(0).dims(), dims.size())}});
  }
};

}  // namespace runnel
