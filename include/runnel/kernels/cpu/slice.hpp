#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/variant_packing.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/slice.hpp>

#include <algorithm>
#include <vector>

namespace runnel {
namespace detail {

/// Of one of the `StridedCopy::parts` in which a node's output is written. Copying strings mostly allocates, which
/// more threads would not speed up.
inline Cost cost_of_a_copy_part(const Binding& op) {
  const Index size = op.output_dtype() == DType::string ? 0 : op.output_shape().size();
  return {1 + 2 * Cost::of_moving_an_element * static_cast<double>(size) / StridedCopy::parts};
}

/// A kernel that is one copy from input 0 to output 0, or none if the copy would change nothing.
inline Launch bind_copy(Binding& op, StridedCopy copy) {
  if (copy.keeps_order() && op.shape(0).size() == op.output_shape().size()) return op.view();
  return [copy = std::move(copy), cost = cost_of_a_copy_part(op)](const Call& call) {
    call.parallel_for_unsliced(StridedCopy::parts, cost, [&](Index first, Index last) {
      copy.copy_parts(call.input(0), call.output(), first, last, call.stop_check());
    });
  };
}

/// A start along one axis that only a run gives, as an element of input 1.
struct DynamicStart {
  int position;
  Index dim;
  Index least;  // a negative start counts from the end
  Index most;
  Index stride;
};

inline Launch bind_slice(Binding& op, StridedCopy copy, std::vector<DynamicStart> moving) {
  if (moving.empty()) return bind_copy(op, std::move(copy));
  return [copy = std::move(copy), moving = std::move(moving), is_wide = op.dtype(1) == DType::int64,
          bytes = size_of(op.dtype(0))](const Call& call) {
    Index offset = 0;
    for (const auto& [position, dim, least, most, stride] : moving) {
      const Index start = is_wide ? call.input<std::int64_t>(1)[position] : call.input<std::int32_t>(1)[position];
      require(start >= least && start <= most, "a slice cannot start at {} in a dimension of {}", start, dim);
      offset += (start < 0 ? start + dim : start) * stride;
    }
    copy(call.input<std::byte>(0) + offset * bytes, call.output(), call.stop_check());
  };
}

/// Cuts an input along an axis into the outputs, which may lack that axis.
inline Launch bind_split(const Binding& op, int input, Index given_axis) {
  const Shape whole = op.shape(input);
  const Index outer = whole.size(0, normalize_axis(given_axis, whole.rank()));
  std::vector<StridedCopy> copies;
  Index offset = 0;
  for (int i = 0; i < op.output_count(); ++i) {
    const Index width = op.output_shape(i).size() / outer;
    copies.emplace_back(op.dtype(input), Dims{outer, width}, Layout{offset, {whole.size() / outer, 1}});
    offset += width;
  }
  return [copies = std::move(copies), input](const Call& call) {
    for (int i = 0; i < std::ssize(copies); ++i) copies[i](call.input(input), call.output(i));
  };
}

/// The part of input 0 that inputs 1 to 3 and the masks pick.
struct StridedView {
  Dims counts;  // along each axis of the input
  Layout layout;
  Dims output;
  std::vector<DynamicStart> moving;

  /// With `allows_dynamic_start`, single indices need not be known yet.
  explicit StridedView(const Binding& op, bool allows_dynamic_start = false)
      : StridedView(op, op.shape(0), allows_dynamic_start) {}
  StridedView(const Binding& op, const Shape& whole, bool allows_dynamic_start)
      : layout{0, row_major_strides(whole.dims())} {
    const auto list = [&](int input) {
      if (!allows_dynamic_start) op.value(input);
      return op.elements(input);
    };
    const StridedSliceSpec spec(op, whole, list(1), list(2), list(3));
    for (const auto& axis : spec.axes) {
      Index& stride = layout.strides[counts.size()];
      const Index dim = whole.dims()[counts.size()];
      if (axis.index_at) moving.push_back({*axis.index_at, dim, -dim, dim - 1, stride});
      if (axis.count > 0) layout.offset += axis.first * stride;
      stride *= axis.step;
      counts.push_back(axis.count);
    }
    output = spec.output;
  }
};

}  // namespace detail

template <>
struct Kernel<ops::Slice, Cpu> : detail::HasFormula {
  static Launch bind(Binding& op) {
    const Shape whole = op.shape(0);
    const Shape part = op.output_shape();
    detail::Layout from{0, detail::row_major_strides(whole.dims())};
    std::vector<detail::DynamicStart> moving;
    const detail::Elements begin = op.elements(1);
    for (int axis = 0; axis < whole.rank(); ++axis) {
      from.offset += begin[axis].value_or(0) * from.strides[axis];
      if (!begin[axis]) moving.push_back({axis, whole[axis], 0, whole[axis] - part[axis], from.strides[axis]});
    }
    return detail::bind_slice(op, {op.dtype(0), part.dims(), from}, std::move(moving));
  }

  static detail::Formula formula(Inference& op, InstructionSet /*instructions*/) {
    const std::optional<Dims> begin = op.integers(1);
    return begin ? detail::Formula::of_box(op, *begin, op.output_shape().dims()) : detail::Formula();
  }
};

template <>
struct Kernel<ops::StridedSlice, Cpu> : detail::HasFormula {
  static Launch bind(Binding& op) {
    detail::StridedView slice(op, true);
    return detail::bind_slice(op, {op.dtype(0), slice.counts, slice.layout}, std::move(slice.moving));
  }

  static detail::Formula formula(Inference& op, InstructionSet /*instructions*/) {
    const auto spec = ops::StridedSlice::known_spec(op);
    if (!spec) return {};
    Dims corner;
    Dims counts;
    for (const auto& axis : spec->axes) {
      if (!axis.is_known || axis.step != 1) return {};
      corner.push_back(axis.first);
      counts.push_back(axis.count);
    }
    return detail::Formula::of_box(op, corner, counts);
  }
};

template <>
struct Kernel<ops::Split, Cpu> : detail::HasFormula {
  static Launch bind(Binding& op) { return detail::bind_split(op, 1, op.integer(0)); }

  static detail::Formula formula(Inference& op, InstructionSet /*instructions*/) {
    return detail::Formula::of_split(op, 1, op.integer(0).value_or(0));
  }
};

template <>
struct Kernel<ops::SplitV, Cpu> : detail::HasFormula {
  static Launch bind(Binding& op) { return detail::bind_split(op, 0, op.integer(2)); }

  static detail::Formula formula(Inference& op, InstructionSet /*instructions*/) {
    return detail::Formula::of_split(op, 0, op.integer(2).value_or(0));
  }
};

template <>
struct Kernel<ops::Unpack, Cpu> : detail::HasFormula {
  static Launch bind(Binding& op) {
    if (op.dtype(0) == DType::variant) return detail::bind_variant_unpack(op);
    return detail::bind_split(op, 0, op.attribute<Index>("axis"));
  }

  static detail::Formula formula(Inference& op, InstructionSet /*instructions*/) {
    return detail::Formula::of_split(op, 0, op.attribute<Index>("axis"));
  }
};

template <>
struct Kernel<ops::MatrixBandPart, Cpu> {
  static Launch bind(Binding& op) {
    const Shape shape = op.shape(0);
    const Index rows = shape[shape.rank() - 2];
    const Index columns = shape.back();
    const Index below = op.integer(1) < 0 ? rows : op.integer(1);
    const Index above = op.integer(2) < 0 ? columns : op.integer(2);
    return [=, count = shape.size() / columns, bytes = size_of(op.dtype(0))](const Call& call) {
      auto* band = call.output<std::byte>();
      std::fill_n(band, count * columns * bytes, std::byte{0});
      for (Index row = 0; row < count; ++row) {
        const Index first = (row * columns + std::clamp<Index>(row % rows - below, 0, columns));
        const Index last = (row * columns + std::min(row % rows + above + 1, columns));
        std::copy_n(call.input<std::byte>(0) + first * bytes, (last - first) * bytes, band + first * bytes);
      }
    };
  }
};

}  // namespace runnel
