#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/index_input.hpp>
#include <runnel/detail/kernels/slice_update.hpp>
#include <runnel/kernels/cpu/slice.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/scatter.hpp>
#include <runnel/ops/variable_scatter.hpp>

#include <algorithm>
#include <concepts>
#include <utility>

namespace runnel {
namespace detail {

/// Makes a kernel check the memory limits before it copies the strings of an input to `written` elements of a variable.
/// The planner checks only outputs, and such a kernel has none.
inline Launch with_string_limit(const Binding& op, int input, Index written, Launch launch) {
  const Index size = op.shape(input).size();
  if (op.dtype(input) != DType::string || size == 0 || !launch) return launch;
  return [=, inner = std::move(launch), budget = internals(op).budget()](const Call& call) {
    budget.check_array(written / size, text_bytes(DType::string, call.input(input), size));
    inner(call);
  };
}

/// Applies the input after the indices to a target. A bad index fails before anything is changed.
class Scatterer {
 public:
  using MakeUpdate = SliceUpdate (*)(DType, Index slice_size, InstructionSet);

  Scatterer(Binding& op, const Shape& target, int indices_input, Index depth, bool skips_outside, MakeUpdate make)
      : indices_(op, indices_input),
        updates_input_(indices_input + 1),
        target_(target),
        depth_(static_cast<int>(depth)),
        count_(depth > 0 ? indices_.size() / depth
                         : op.shape(indices_input).size(0, op.shape(indices_input).rank() - 1)),
        skips_outside_(skips_outside),
        spreads_(op.shape(updates_input_).rank() == 0),
        slice_size_(target.size(depth_, target.rank())),
        update_(make(op.dtype(updates_input_), spreads_ ? 1 : slice_size_, op.instruction_set())),
        slices_(op.scratch<Index>(count_)) {}

  void operator()(const Call& call, void* target) const {
    Index* slices = call[slices_];
    StopCheck stop = call.stop_check();
    stop.for_each(count_, [&](Index i) { slices[i] = locate(call, i); });
    const void* updates = call.input(updates_input_);
    for (Index i = 0; i < count_; ++i, stop.after(slice_size_ + 1)) {
      if (slices[i] < 0) continue;
      if (spreads_) {
        for (Index j = 0; j < slice_size_; ++j) update_(updates, 0, target, slices[i] * slice_size_ + j);
      } else {
        update_(updates, i, target, slices[i]);
      }
    }
  }

 private:
  /// The slice of the target that an index names, or a negative number if the index is to be skipped.
  Index locate(const Call& call, Index which) const {
    Index slice = 0;
    for (int axis = 0; axis < depth_; ++axis) {
      const Index index = indices_(call, which * depth_ + axis);
      if (index < 0 || index >= target_[axis]) {
        require(skips_outside_, "the index {} is outside axis {} of the shape {}", index, axis, target_);
        return -1;
      }
      slice = slice * target_[axis] + index;
    }
    return slice;
  }

  IndexInput indices_;
  int updates_input_;
  Shape target_;
  int depth_;
  Index count_;
  bool skips_outside_;
  bool spreads_;  // one scalar updates every element
  Index slice_size_;
  SliceUpdate update_;
  Scratch<Index> slices_;
};

inline Scatterer nd_scatterer(Binding& op, const Shape& target, int indices_input, Scatterer::MakeUpdate make) {
  const bool skips = choice(op, "bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}) == "IGNORE";
  return {op, target, indices_input, NdScatter::depth_of(op.shape(indices_input)), skips, make};
}

/// Makes a kernel of `change(call, target)`. The target is the variable, or if the op has an output, a copy of input 0.
template <class Change>
Launch bind_target_update(Binding& op, Change change) {
  if (op.output_count() == 0) return [change = std::move(change)](const Call& call) { change(call, call.variable()); };
  return [change = std::move(change), dtype = op.dtype(0), size = op.shape(0).size()](const Call& call) {
    copy_elements(dtype, call.input(0), call.output(), size);
    change(call, call.output());
  };
}

/// Writes input 4 into a slice.
inline Launch bind_slice_assignment(Binding& op) {
  const StridedView slice(op);
  if (Shape(slice.counts).size() == 0) return bind_target_update(op, [](const Call& /*call*/, void* /*target*/) {});
  const Dims value = SliceAssignment::value_dims(op.shape(4), static_cast<int>(slice.output.size()));
  // The slice's dimensions are its counts along the target's axes, but for those of size 1.
  const Dims value_strides = broadcast_strides(value, slice.output.size());
  Layout from{0, Dims(slice.counts.size())};
  for (std::size_t axis = 0, dim = 0; axis < slice.counts.size(); ++axis) {
    if (slice.counts[axis] == 1) continue;
    while (slice.output[dim] == 1) ++dim;
    from.strides[axis] = value_strides[dim++];
  }
  Launch assign =
      bind_target_update(op, [copy = StridedCopy(op.dtype(0), slice.counts, from, slice.layout)](
                                 const Call& call, void* target) { copy(call.input(4), target, call.stop_check()); });
  return with_string_limit(op, 4, Shape(slice.counts).size(), std::move(assign));
}

}  // namespace detail

template <std::derived_from<detail::RowScatter> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    using Rule = typename Op::Rule;
    Launch scatter =
        detail::bind_target_update(op, detail::Scatterer(op, op.shape(0), 1, 1, false, &detail::SliceUpdate::of<Rule>));
    const Index written = detail::multiply_dims(op.shape(1).size(), op.shape(0).size(1, op.shape(0).rank()));
    scatter = detail::with_string_limit(op, 2, written, std::move(scatter));
    if constexpr (std::derived_from<Rule, detail::ChecksIntegers>) {
      if (dtypes::integers.contains(op.dtype(2))) {
        return [scatter = std::move(scatter), dtype = op.dtype(2), size = op.shape(2).size()](const Call& call) {
          dispatch<dtypes::integers>(dtype, [&]<class T>() {
            std::for_each_n(call.input<T>(2), size, [](T update) { Rule::check_integer(update); });
          });
          scatter(call);
        };
      }
    }
    return scatter;
  }
};

template <std::derived_from<detail::NdScatter> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    Launch scatter = detail::bind_target_update(
        op, detail::nd_scatterer(op, op.shape(0), 1, &detail::SliceUpdate::of<typename Op::Rule>));
    return detail::with_string_limit(op, 2, op.shape(2).size(), std::move(scatter));
  }
};

template <>
struct Kernel<ops::ScatterNd, Cpu> {
  static Launch bind(Binding& op) {
    return [zero = Tensor(op.output_dtype(), {}),
            clear = detail::StridedCopy::fill(op.output_dtype(), op.output_shape().size()),
            scatter = detail::nd_scatterer(op, op.output_shape(), 0, &detail::SliceUpdate::of<ops::ScatterNd::Rule>)](
               const Call& call) {
      clear(zero.data(), call.output(), call.stop_check());
      scatter(call, call.output());
    };
  }
};

template <std::derived_from<detail::SliceAssignment> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_slice_assignment(op); }
};

}  // namespace runnel
