#pragma once

// Einsum as a batch of GEMMs that read and write through strides. An operand is copied only to sum over labels that
// it alone has, to take a diagonal, or to bring the contracted labels together.

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/matmul.hpp>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <vector>

namespace runnel {
namespace detail {

using Labels = EinsumSpec::Labels;

inline bool has_label(const Labels& labels, int label) { return std::ranges::find(labels, label) != labels.end(); }

/// The labels of the lists that pass `keep`, each once, in order.
template <class Keep>
Labels pick_labels(std::initializer_list<Labels> lists, const Keep& keep) {
  Labels picked;
  for (const Labels& list : lists) {
    for (const int label : list) {
      if (label != EinsumSpec::absent && keep(label) && !has_label(picked, label)) picked.push_back(label);
    }
  }
  return picked;
}

inline Labels merge_labels(std::initializer_list<Labels> lists) {
  return pick_labels(lists, [](int /*label*/) { return true; });
}

/// How far a dense array with these `labels` moves along each of the `loops`.
inline Dims strides_along(const EinsumSpec& spec, const Labels& labels, const Labels& loops) {
  const Dims dense = row_major_strides(spec.dims_of(labels));
  Dims strides(loops.size());
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    const auto loop = std::ranges::find(loops, labels[axis]);
    if (loop != loops.end()) strides[loop - loops.begin()] = add_dims(strides[loop - loops.begin()], dense[axis]);
  }
  return strides;
}

/// Turns an array with the labels `from` into one with the labels `to`. A label that `to` lacks is summed over; one
/// that stands twice reads or writes a diagonal.
template <class T>
class Relabel {
 public:
  Relabel(const EinsumSpec& spec, const Labels& from, const Labels& to)
      : loops_(merge_labels({to, from})),
        size_(Shape(spec.dims_of(to)).size()),
        is_copy_(Shape(spec.dims_of(loops_)).size() == size_ && merge_labels({to}).size() == to.size()),
        nest_(spec.dims_of(loops_), {strides(spec, from), strides(spec, to)}),
        copy_(dtype_of<T>, spec.dims_of(loops_), {0, strides(spec, from)}, {0, strides(spec, to)}) {}

  Index size() const { return size_; }
  bool changes_nothing() const { return is_copy_ && copy_.keeps_order(); }

  void operator()(const T* from, T* to, StopCheck stop) const {
    if (is_copy_) {
      copy_(from, to, stop);
      return;
    }
    stop.fill(to, size_, T{});
    nest_.for_each(stop, [&](const LoopNest<2>::Offsets& at) { to[at[1]] = plus(to[at[1]], from[at[0]]); });
  }

 private:
  Dims strides(const EinsumSpec& spec, const Labels& labels) const { return strides_along(spec, labels, loops_); }

  Labels loops_;
  Index size_;
  bool is_copy_;
  LoopNest<2> nest_;
  StridedCopy copy_;
};

/// An operand in the order that the GEMM needs: in scratch memory, unless it is in that order already.
template <class T>
class Arranged {
 public:
  Arranged(Binding& op, const EinsumSpec& spec, int input, const Labels& labels)
      : relabel_(spec, spec.inputs[input], labels),
        is_in_place_(labels == spec.inputs[input] || relabel_.changes_nothing()),
        result_(op.scratch<T>(is_in_place_ ? 0 : relabel_.size())) {}

  bool is_in_place() const { return is_in_place_; }

  const T* operator()(const Call& call, const T* operand) const {
    if (is_in_place_) return operand;
    relabel_(operand, call[result_], call.stop_check());
    return call[result_];
  }

 private:
  Relabel<T> relabel_;
  bool is_in_place_;
  Scratch<T> result_;
};

/// Whether the output's last axis can be the columns of a GEMM, which then writes the output as it is.
inline bool ends_in_columns(const EinsumSpec& spec) {
  if (spec.output.empty() || merge_labels({spec.output}) != spec.output) return false;
  return has_label(spec.inputs[0], spec.output.back()) != has_label(spec.inputs[1], spec.output.back());
}

/// The labels with which the GEMM reads and writes the arrays of a two-operand equation.
struct Contraction {
  int right_input;  // the one that has the columns
  Labels depth;
  Labels left;
  Labels right;
  Labels result;

  explicit Contraction(const EinsumSpec& spec)
      : right_input(ends_in_columns(spec) && has_label(spec.inputs[0], spec.output.back()) ? 0 : 1),
        left(spec.inputs[1 - right_input]),
        right(spec.inputs[right_input]) {
    const auto those_in = [&](bool in_left, bool in_right, bool in_output) {
      return pick_labels({spec.output, right}, [&](int label) {
        return has_label(left, label) == in_left && has_label(right, label) == in_right &&
               has_label(spec.output, label) == in_output;
      });
    };
    depth = those_in(true, true, false);
    const Labels batch = those_in(true, true, true);
    const Labels rows = those_in(true, false, true);
    const Labels columns = those_in(false, true, true);
    result = ends_in_columns(spec) ? spec.output : merge_labels({batch, rows, columns});
    if (!is_plain(left) || depth_stride(spec, left) != 1) left = merge_labels({batch, rows, depth});
    if (!is_plain(right) || !depth_stride(spec, right)) right = merge_labels({batch, depth, columns});
  }

  GemmShape shape(const EinsumSpec& spec, bool right_is_input) const {
    return dense_gemm(spec.dims_of(result), strides_along(spec, left, result), strides_along(spec, right, result),
                      Shape(spec.dims_of(depth)).size(),
                      {.input = right_is_input ? std::optional(right_input) : std::nullopt,
                       .depth_stride = depth_stride(spec, right).value_or(0)});
  }

 private:
  /// Whether an operand has no diagonal, and no label of its own to sum over.
  bool is_plain(Labels labels) const {
    std::erase(labels, EinsumSpec::absent);
    return pick_labels({labels}, [&](int label) { return has_label(result, label) || has_label(depth, label); }) ==
           labels;
  }

  /// The stride of the depth in an array with these labels; none unless its contracted axes can be walked as one.
  std::optional<Index> depth_stride(const EinsumSpec& spec, const Labels& labels) const {
    const LoopNest<1> nest(spec.dims_of(depth), {strides_along(spec, labels, depth)});
    if (nest.rows.size != 1) return std::nullopt;
    return nest.columns.size == 1 ? 1 : nest.columns.strides[0];
  }
};

template <class T, bool narrow_weights>
Launch bind_contraction(Binding& op, const EinsumSpec& spec) {
  const Contraction parts(spec);
  const int right_input = parts.right_input;
  const Arranged<T> left(op, spec, 1 - right_input, parts.left);
  const Arranged<T> right(op, spec, right_input, parts.right);
  const Relabel<T> result(spec, parts.result, spec.output);
  const bool direct = parts.result == spec.output || result.changes_nothing();
  GemmShape shape = parts.shape(spec, right.is_in_place());
  shape.ports = {left.is_in_place() ? std::optional(1 - right_input) : std::nullopt, direct};
  const Gemm<GemmTypes<T>, narrow_weights> gemm(op, shape);
  gemm.offer_parameters(op);
  return [=, unordered = op.scratch<T>(direct ? 0 : Shape(spec.dims_of(parts.result)).size())](const Call& call) {
    gemm(call, left(call, call.input<T>(1 - right_input)), right(call, call.input<T>(right_input)),
         direct ? call.output<T>() : call[unordered]);
    if (!direct) result(call[unordered], call.output<T>(), call.stop_check());
  };
}

}  // namespace detail

template <>
struct Kernel<ops::Einsum, Cpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& op) {
    const std::optional<detail::EinsumSpec> spec = ops::Einsum::spec_of(op);
    // Which input has an axis of the ellipsis depends on the shapes.
    return spec && spec->inputs.size() == 2 && detail::ends_in_columns(*spec) && spec->output.back() > 0;
  }

  template <DTypeSet types = ops::Einsum::types>
  static Launch bind(Binding& op) {
    detail::EinsumSpec spec = *ops::Einsum::spec_of(op);
    // An ellipsis axis of size 1 in every input is in no loop.
    std::erase_if(spec.output, [&](int label) { return label < 0 && spec.sizes.at(label) == 1; });
    return op.dispatch<types>([&]<class T>() -> Launch {
      if (spec.inputs.size() == 2) return detail::bind_contraction<T, detail::may_be_widened<T, types>>(op, spec);
      return [relabel = detail::Relabel<T>(spec, spec.inputs[0], spec.output)](const Call& call) {
        relabel(call.input<T>(0), call.output<T>(), call.stop_check());
      };
    });
  }
};

}  // namespace runnel
