#pragma once

// The kernels that fold axes into one value, or into the position of one.

#include "elements.cuh"
#include "for_each_block.cuh"
#include "walk.hpp"

#include <runnel/ops/reduce.hpp>
#include <runnel/ops/search.hpp>

#include <algorithm>
#include <limits>
#include <optional>

namespace runnel {
namespace detail::nvidia {

template <class Op>
struct CombineAs {
  template <class T>
  __device__ T operator()(T x, T y) const {
    return Op::combine(x, y);
  }
};

/// Where the terms of each result of a reduction lie.
struct FoldLayout {
  Walk<1> first_term;  // finds the first term of a result
  Walk<1> later_term;  // finds each term from the first
  Index results;
  Index terms;
  bool in_blocks;
  /// How many groups share the terms of a result. Each gives a total of its own, and those lie as `[parts, results]`.
  Index parts = 1;

  static std::optional<FoldLayout> of(const Dims& dims, const std::vector<bool>& is_reduced) {
    Dims kept = dims;
    Dims reduced = dims;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) (is_reduced[axis] ? kept : reduced)[axis] = 1;
    const LoopNest<1> terms(reduced, {row_major_strides(dims)});
    const auto first_term = Walk<1>::of({kept, {row_major_strides(dims)}});
    const auto later_term = Walk<1>::of(terms);
    if (!first_term || !later_term) return std::nullopt;
    // Neighbouring threads should read neighbouring elements.
    const Index count = Shape(reduced).size();
    return FoldLayout{*first_term, *later_term, Shape(kept).size(), count,
                      terms.columns.strides[0] == 1 && is_long(count)};
  }

  /// Shares out long folds until there are threads enough to fill a GPU. Returns the layout that joins their parts.
  FoldLayout split() {
    constexpr Index wanted_threads = Index{1} << 17U;
    constexpr Index least_terms = 32;
    const Index group = in_blocks ? Block::size : 1;
    parts = std::max<Index>(std::min(wanted_threads / group / results, terms / group / least_terms), 1);
    FoldLayout joining = *of({parts, results}, {true, false});
    joining.in_blocks = is_long(parts);
    return joining;
  }
};

/// The terms of a fold are given by a functor, which takes a term's position and the number of its result. This one
/// reads them from an array.
template <class Total>
struct ReadTerm {
  Source x;

  __device__ Total operator()(Index position, Index /*result*/) const { return x.at<Total>(position); }
};

template <class Op, class Total, class Term>
struct Fold {
  FoldLayout layout;
  Term term_at;
  Target y;
  Index divisor;

  template <class Group>
  __device__ void operator()(Group group, Index item) const {
    const Index part = item / layout.results;
    const Index result = item - part * layout.results;
    const Index first = layout.first_term(result)[0];
    Total total = Op::template identity<Total>();
    for (Index term = part * Group::size + group.rank(); term < layout.terms; term += layout.parts * Group::size) {
      total = Op::combine(total, static_cast<Total>(term_at(first + layout.later_term(term)[0], result)));
    }
    total = group.reduce(total, CombineAs<Op>());
    if constexpr (Op::accumulates) total /= static_cast<Total>(divisor);
    if (group.rank() == 0) y.set(item, total);
  }

  void queue(const GpuStream& stream) const {
    for_each_group(stream, layout.parts * layout.results, layout.in_blocks, *this);
  }
};

/// A fold that is bound to its layout. If it is long, it takes two kernels: one for its parts, and one to join them.
template <class Op, class Total>
class Folding {
 public:
  Folding(Binding& op, const FoldLayout& layout)
      : stream_(&op.stream<GpuStream>()),
        layout_(layout),
        joining_(layout_.split()),
        parts_(op.scratch<Total>(layout_.parts > 1 ? layout_.parts * layout_.results : 0)) {}

  template <class Term>
  void operator()(const Call& call, const Term& term_at, Target y, Index divisor = 1) const {
    if (layout_.parts == 1) return Fold<Op, Total, Term>{layout_, term_at, y, divisor}.queue(*stream_);
    Fold<Op, Total, Term>{layout_, term_at, {call[parts_], dtype_of<Total>}, 1}.queue(*stream_);
    Fold<Op, Total, ReadTerm<Total>>{joining_, {{call[parts_], dtype_of<Total>}}, y, divisor}.queue(*stream_);
  }

 private:
  const GpuStream* stream_;
  FoldLayout layout_;
  FoldLayout joining_;
  Scratch<Total> parts_;
};

template <class Op, class Number>
struct FindExtreme {
  struct Candidate {
    Number value;
    Index position;
  };

  struct Better {
    __device__ Candidate operator()(const Candidate& a, const Candidate& b) const {
      return (a.value == b.value ? b.position < a.position : Op::beats(b.value, a.value)) ? b : a;
    }
  };

  FoldLayout layout;
  Source x;
  Target positions;

  template <class Group>
  __device__ void operator()(Group group, Index result) const {
    const Index first = layout.first_term(result)[0];
    Candidate best{Op::template worst<Number>(), 0};
    for (Index term = group.rank(); term < layout.terms; term += Group::size) {
      const auto value = x.at<Number>(first + layout.later_term(term)[0]);
      if (Op::beats(value, best.value)) best = {value, term};
    }
    best = group.reduce(best, Better());
    if (group.rank() == 0) positions.set(result, best.position);
  }
};

/// The layout for reducing input 0 along the axes that input 1 names.
inline std::optional<FoldLayout> fold_layout(Binding& op) {
  const Shape shape = op.shape(0);
  const std::vector<bool> is_reduced = mark_axes(op.integers(1), shape.rank());
  op.leave_unread(1);
  op.count_operations(static_cast<double>(shape.size()));
  return FoldLayout::of(shape.dims(), is_reduced);
}

template <class Op>
struct ReductionKernel {
  static Launch bind(Binding& op) {
    const std::optional<FoldLayout> layout = fold_layout(op);
    // The extreme of no integers depends on their width.
    if (!layout || (layout->terms == 0 && dtypes::integers.contains(op.dtype(0)))) return op.decline();
    if (layout->terms == 1) return op.view();
    return bind_as_number<Op::types>(op, op.dtype(0), [&]<class Number>() {
      return fold<std::conditional_t<Op::accumulates && std::same_as<Number, float>, double, Number>>(op, *layout);
    });
  }

 private:
  static constexpr bool averages = std::derived_from<Op, DividesByCount>;

  template <class Total>
  static Launch fold(Binding& op, const FoldLayout& layout) {
    return [folding = Folding<std::conditional_t<averages, ops::Sum, Op>, Total>(op, layout), dtype = op.dtype(0),
            divisor = averages ? layout.terms : 1](const Call& call) {
      folding(call, ReadTerm<Total>{{call.input(0), dtype}}, {call.output(), dtype}, divisor);
    };
  }
};

template <class Op>
struct ArgExtremeKernel {
  static Launch bind(Binding& op) {
    const std::optional<FoldLayout> layout = fold_layout(op);
    const DType from = op.dtype(0);
    const DType to = op.output_dtype();
    if (!layout || !dtypes::indices.contains(to) || layout->terms > std::numeric_limits<std::int32_t>::max()) {
      return op.decline();
    }
    return bind_as_number<Op::types>(op, from, [&]<class Number>() -> Launch {
      return [from, to, layout = *layout, &stream = op.stream<GpuStream>()](const Call& call) {
        for_each_group(stream, layout.results, layout.in_blocks,
                       FindExtreme<Op, Number>{layout, {call.input(0), from}, {call.output(), to}});
      };
    });
  }
};

}  // namespace detail::nvidia

template <std::derived_from<detail::AxisFold> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::ReductionKernel<Op> {};

template <std::derived_from<detail::ArgExtreme> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::ArgExtremeKernel<Op> {};

}  // namespace runnel
