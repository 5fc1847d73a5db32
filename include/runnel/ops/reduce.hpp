#pragma once

// Ops that fold axes into one value, or into a running one.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <limits>

namespace runnel {
namespace detail {

/// The base of the reductions and scans. Each has `identity<T>()` and `combine(x, y)`. One that `accumulates` keeps its
/// total in a wider type than `T`.
struct AxisFold {
  static constexpr std::string_view signature = "input: T, reduction_indices: Tidx -> output: T";
  static constexpr bool accumulates = false;
  static Attributes defaults() { return {{"keep_dims", false}}; }
  static void infer(Inference& op) {
    const PartialShape& input = op.shape(0);
    const bool keep = op.attribute<bool>("keep_dims");
    const std::optional<Dims> axes = op.integers(1);
    if (keep) op.set_output(only_rank(input));
    if (!axes || !input.has_rank()) return;
    const std::vector<bool> reduced = mark_axes(*axes, input.rank());
    Dims dims;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (keep || !reduced[axis]) dims.push_back(reduced[axis] ? 1 : input[axis]);
    }
    op.set_output(dims);
  }

  /// The result or its gradient, reshaped to have a dimension of 1 for each reduced axis. The sum below is there only
  /// for its shape, and is never computed.
  static auto with_kept_dims(auto& op, const auto& result) {
    return reshape(result, shape_of(reduce_sum(op.input(0), op.input(1), true)));
  }
  /// How many elements of the input are reduced into each element of the result.
  static auto folded_count(auto& op) {
    return op.make("FloorDiv", {element_count(op.input()), maximum(element_count(op.output()), 1)});
  }
  /// The gradient rule of Max and Min. If several elements equal the result, each gets an equal share of the gradient.
  static void pass_to_extremes(auto& op) {
    const auto is_extreme = cast(equal(op.input(), with_kept_dims(op, op.output())), op.input().dtype());
    op.pass(0, is_extreme / reduce_sum(is_extreme, op.input(1), true) * with_kept_dims(op, op.dy()));
  }
};

template <class T>
constexpr T highest() {
  return std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
}

template <class T>
constexpr T lowest() {
  if constexpr (std::floating_point<T>) return -std::numeric_limits<T>::infinity();
  return std::numeric_limits<T>::lowest();
}

struct Summing {
  template <class T>
  static constexpr T identity() {
    return T{0};
  }
  template <class T>
  static constexpr T combine(T x, T y) {
    return plus(x, y);
  }
};

struct Multiplying {
  template <class T>
  static constexpr T identity() {
    return T{1};
  }
  template <class T>
  static constexpr T combine(T x, T y) {
    return times(x, y);
  }
};

struct Scan {
  static constexpr std::string_view signature = "x: T, axis: Tidx -> out: T";
  static constexpr DTypeSet types = dtypes::numbers;
  static Attributes defaults() { return {{"exclusive", false}, {"reverse", false}}; }
  static void infer(Inference& op) {
    op.shape(1, 0);
    const std::optional<Index> axis = op.integer(1);
    if (axis && op.shape(0).has_rank()) normalize_axis(*axis, op.shape(0).rank());
    op.set_output(op.shape(0));
  }

  /// The running sums of `x` along the node's axis: in its direction, or against it over the same elements.
  static auto sums(auto& op, const auto& x, bool against) {
    const bool reverse = op.template attribute<bool>("reverse") != against;
    const bool exclusive = against && op.template attribute<bool>("exclusive");
    return op.make("Cumsum", {x, op.input(1)}, {{"exclusive", exclusive}, {"reverse", reverse}});
  }
};

}  // namespace detail

namespace ops {

struct Sum : detail::AxisFold, detail::Summing {
  static constexpr std::string_view name = "Sum";
  static constexpr DTypeSet types = dtypes::numbers;
  static constexpr bool accumulates = true;
  static void gradient(auto& op) { op.pass(0, broadcast_to(with_kept_dims(op, op.dy()), shape_of(op.input()))); }
};

struct Mean : Sum, detail::DividesByCount {
  static constexpr std::string_view name = "Mean";
  static void gradient(auto& op) {
    const auto share = op.dy() / cast(folded_count(op), op.input().dtype());
    op.pass(0, broadcast_to(with_kept_dims(op, share), shape_of(op.input())));
  }
};

struct Prod : detail::AxisFold, detail::Multiplying {
  static constexpr std::string_view name = "Prod";
  static constexpr DTypeSet types = dtypes::numbers;
  /// Each element's factor is the product of those before it and of those after it, so nothing is divided.
  static void gradient(auto& op) {
    const auto rank = rank_of(op.input());
    const auto axes = op.make("FloorMod", {cast(reshape(op.input(1), Dims{-1}), DType::int32), maximum(rank, 1)});
    const auto is_folded = reduce_sum(op.make("OneHot", {axes, rank, 1, 0}), 0);
    const auto order = op.make("TopKV2", {is_folded, rank}).output(1);
    const auto moved = transpose(op.input(), order);
    const auto columns = reshape(moved, {folded_count(op), element_count(op.output())});
    const auto before = op.make("Cumprod", {columns, 0}, {{"exclusive", true}});
    const auto after = op.make("Cumprod", {columns, 0}, {{"exclusive", true}, {"reverse", true}});
    const auto others = transpose(reshape(before * after, shape_of(moved)), op.make("InvertPermutation", {order}));
    op.pass(0, conj(others) * with_kept_dims(op, op.dy()));
  }
};

struct Max : detail::AxisFold {
  static constexpr std::string_view name = "Max";
  static constexpr DTypeSet types = dtypes::reals;
  template <class T>
  static constexpr T identity() {
    return detail::lowest<T>();
  }
  template <class T>
  static constexpr T combine(T x, T y) {
    return detail::larger(x, y);
  }
  static void gradient(auto& op) { pass_to_extremes(op); }
};

struct Min : detail::AxisFold {
  static constexpr std::string_view name = "Min";
  static constexpr DTypeSet types = dtypes::reals;
  template <class T>
  static constexpr T identity() {
    return detail::highest<T>();
  }
  template <class T>
  static constexpr T combine(T x, T y) {
    return detail::smaller(x, y);
  }
  static void gradient(auto& op) { pass_to_extremes(op); }
};

struct All : detail::AxisFold {
  static constexpr std::string_view name = "All";
  static constexpr std::string_view signature = "input: bool, reduction_indices: Tidx -> output: bool";
  static constexpr DTypeSet types = dtypes::booleans;
  template <class T>
  static constexpr T identity() {
    return true;
  }
  template <class T>
  static constexpr T combine(T x, T y) {
    return std::min(x, y);
  }
};

struct Any : All {
  static constexpr std::string_view name = "Any";
  template <class T>
  static constexpr T identity() {
    return false;
  }
  template <class T>
  static constexpr T combine(T x, T y) {
    return std::max(x, y);
  }
};

struct Cumsum : detail::Scan, detail::Summing {
  static constexpr std::string_view name = "Cumsum";
  static void gradient(auto& op) { op.pass(0, sums(op, op.dy(), true)); }
};

struct Cumprod : detail::Scan, detail::Multiplying {
  static constexpr std::string_view name = "Cumprod";
  static void gradient(auto& op) {
    const auto x = op.input();
    const auto zeros = cast(equal(x, 0), DType::int32);
    const auto is_first_zero = equal(zeros * sums(op, zeros, false), 1);
    const auto without_it = op.make(name, {where(is_first_zero, 1, x), op.input(1)}, op.attributes());
    const auto elsewhere = op.make("DivNoNan", {sums(op, op.dy() * conj(op.output()), true), conj(x)});
    op.pass(0, where(is_first_zero, sums(op, op.dy() * conj(without_it), true), elsewhere));
  }
};

}  // namespace ops

namespace detail {
using ReduceOps =
    OpList<ops::Sum, ops::Mean, ops::Prod, ops::Max, ops::Min, ops::All, ops::Any, ops::Cumsum, ops::Cumprod>;
}  // namespace detail
}  // namespace runnel
