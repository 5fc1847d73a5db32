#pragma once

// Einsum as one batched product: each operand is first summed over the labels that it alone has, and put in order.

#include <runnel/core/loop_nest.hpp>
#include <runnel/core/strided_copy.hpp>
#include <runnel/kernels/cpu/matmul.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/arithmetic.hpp>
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

  void operator()(const T* from, T* to) const {
    if (is_copy_) {
      copy_(from, to);
      return;
    }
    std::fill_n(to, size_, T{});
    nest_.for_each([&](const LoopNest<2>::Offsets& at) { to[at[1]] = plus(to[at[1]], from[at[0]]); });
  }

 private:
  Dims strides(const EinsumSpec& spec, const Labels& labels) const {
    const Dims dense = row_major_strides(spec.dims_of(labels));
    Dims by_loop(loops_.size());
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      if (labels[axis] != EinsumSpec::absent) {
        by_loop[std::ranges::find(loops_, labels[axis]) - loops_.begin()] += dense[axis];
      }
    }
    return by_loop;
  }

  Labels loops_;
  Index size_;
  bool is_copy_;
  LoopNest<2> nest_;
  StridedCopy copy_;
};

/// An operand in the order that the product wants: in scratch memory, unless it is in that order already.
template <class T>
class Arranged {
 public:
  Arranged(Binding& op, Relabel<T> relabel)
      : relabel_(std::move(relabel)),
        as_it_is_(relabel_.changes_nothing()),
        result_(op.scratch<T>(as_it_is_ ? 0 : relabel_.size())) {}

  const T* operator()(const Call& call, const T* operand) const {
    if (as_it_is_) return operand;
    relabel_(operand, call[result_]);
    return call[result_];
  }

 private:
  Relabel<T> relabel_;
  bool as_it_is_;
  Scratch<T> result_;
};

/// The part that each label of a two-operand equation plays in the product.
struct Contraction {
  Labels batch;
  Labels rows;
  Labels depth;
  Labels columns;

  explicit Contraction(const EinsumSpec& spec) {
    const auto those_in = [&](bool in_a, bool in_b, bool in_output) {
      return pick_labels({spec.output, spec.inputs[1]}, [&](int label) {
        return has_label(spec.inputs[0], label) == in_a && has_label(spec.inputs[1], label) == in_b &&
               has_label(spec.output, label) == in_output;
      });
    };
    batch = those_in(true, true, true);
    rows = those_in(true, false, true);
    depth = those_in(true, true, false);
    columns = those_in(false, true, true);
  }
};

template <class T>
Launch bind_contraction(Binding& op, const EinsumSpec& spec) {
  const Contraction parts(spec);
  const auto size = [&](const Labels& labels) { return Shape(spec.dims_of(labels)).size(); };
  const Relabel<T> a(spec, spec.inputs[0], merge_labels({parts.batch, parts.rows, parts.depth}));
  const Relabel<T> b_plain(spec, spec.inputs[1], merge_labels({parts.batch, parts.depth, parts.columns}));
  const Relabel<T> b_transposed(spec, spec.inputs[1], merge_labels({parts.batch, parts.columns, parts.depth}));
  const bool transposed = b_transposed.changes_nothing();
  const Relabel<T>& b = transposed ? b_transposed : b_plain;
  const Labels product_labels = merge_labels({parts.batch, parts.rows, parts.columns});
  const Relabel<T> c(spec, product_labels, spec.output);
  const BatchedShape shape{{size(parts.batch)}, {size(parts.batch)}, size(parts.rows),
                           size(parts.depth),   size(parts.columns), transposed};
  const bool direct = c.changes_nothing();
  return [c, direct, left = Arranged(op, a), right = Arranged(op, b),
          product = BatchedProduct<T>(op, shape, b.changes_nothing() ? std::optional(1) : std::nullopt),
          unordered = op.scratch<T>(direct ? 0 : size(product_labels))](const Call& call) {
    product(call, left(call, call.input<T>(0)), right(call, call.input<T>(1)),
            direct ? call.output<T>() : call[unordered]);
    if (!direct) c(call[unordered], call.output<T>());
  };
}

}  // namespace detail

template <>
struct Kernel<ops::Einsum, Cpu> {
  static Launch bind(Binding& op) {
    std::vector<PartialShape> shapes;
    shapes.reserve(op.input_count());
    for (int i = 0; i < op.input_count(); ++i) shapes.emplace_back(op.shape(i));
    detail::EinsumSpec spec(op.attribute<std::string>("equation"), shapes);
    // An ellipsis axis of size 1 in every input is in no loop.
    std::erase_if(spec.output, [&](int label) { return label < 0 && spec.sizes.at(label) == 1; });
    return op.dispatch<ops::Einsum::types>([&]<class T>() -> Launch {
      if (op.input_count() == 2) return detail::bind_contraction<T>(op, spec);
      return [relabel = detail::Relabel<T>(spec, spec.inputs[0], spec.output)](const Call& call) {
        relabel(call.input<T>(0), call.output<T>());
      };
    });
  }
};

}  // namespace runnel
