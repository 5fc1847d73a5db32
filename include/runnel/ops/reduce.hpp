#pragma once

// Ops that fold axes into one value, or into a running one.

#include <runnel/ops/arithmetic.hpp>
#include <runnel/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <limits>

namespace runnel {
namespace detail {

/// Such an op has `identity<T>()` and `combine(x, y)`. One that `accumulates` gains from a wider `T`.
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
};

}  // namespace detail

namespace ops {

struct Sum : detail::AxisFold, detail::Summing {
  static constexpr std::string_view name = "Sum";
  static constexpr DTypeSet types = dtypes::numbers;
  static constexpr bool accumulates = true;
};

struct Mean : Sum {
  static constexpr std::string_view name = "Mean";
  static constexpr bool divides_by_count = true;
};

struct Prod : detail::AxisFold, detail::Multiplying {
  static constexpr std::string_view name = "Prod";
  static constexpr DTypeSet types = dtypes::numbers;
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
};

struct All : detail::AxisFold {
  static constexpr std::string_view name = "All";
  static constexpr std::string_view signature = "input: bool, reduction_indices: Tidx -> output: bool";
  static constexpr DTypeSet types = dtypes::booleans;
  template <class T>
  static constexpr T identity() {
    return true;
  }
  static constexpr bool combine(bool x, bool y) { return x && y; }
};

struct Any : All {
  static constexpr std::string_view name = "Any";
  template <class T>
  static constexpr T identity() {
    return false;
  }
  static constexpr bool combine(bool x, bool y) { return x || y; }
};

struct Cumsum : detail::Scan, detail::Summing {
  static constexpr std::string_view name = "Cumsum";
};

struct Cumprod : detail::Scan, detail::Multiplying {
  static constexpr std::string_view name = "Cumprod";
};

}  // namespace ops

namespace detail {
using ReduceOps =
    OpList<ops::Sum, ops::Mean, ops::Prod, ops::Max, ops::Min, ops::All, ops::Any, ops::Cumsum, ops::Cumprod>;
}  // namespace detail
}  // namespace runnel
