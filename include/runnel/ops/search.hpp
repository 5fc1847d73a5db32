#pragma once

// Ops that find the largest or smallest elements.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/gather.hpp>
#include <runnel/ops/op.hpp>

#include <limits>

namespace runnel {
namespace detail {

/// The base of ArgMax and ArgMin, which give the position of the first element that no other `beats`. NaN beats
/// nothing, as in TensorFlow.
struct ArgExtreme {
  static constexpr std::string_view signature = "input: T, dimension: Tidx -> output: output_type";
  static constexpr DTypeSet types = dtypes::reals | dtypes::booleans;
  static Attributes defaults() { return {{"output_type", DType::int64}}; }
  static void infer(Inference& op) {
    const PartialShape& input = op.shape_of_rank_at_least(0, 1);
    op.shape(1, 0);
    const std::optional<Index> dimension = op.integer(1);
    if (!input.has_rank()) return;
    op.set_output(PartialShape::of_rank(input.rank() - 1));
    if (!dimension) return;
    const int axis = normalize_axis(*dimension, input.rank());
    require(input[axis] != 0, "axis {} of {} is empty", axis, input);
    op.set_output(erase_dim(input.dims(), axis));
  }
};

}  // namespace detail

namespace ops {

struct ArgMax : detail::ArgExtreme {
  static constexpr std::string_view name = "ArgMax";
  template <class T>
  static constexpr T worst() {
    return std::numeric_limits<T>::lowest();
  }
  template <class T>
  static constexpr bool beats(T x, T y) {
    return x > y;
  }
};

struct ArgMin : detail::ArgExtreme {
  static constexpr std::string_view name = "ArgMin";
  template <class T>
  static constexpr T worst() {
    return std::numeric_limits<T>::max();
  }
  template <class T>
  static constexpr bool beats(T x, T y) {
    return x < y;
  }
};

struct TopKV2 {
  static constexpr std::string_view name = "TopKV2";
  static constexpr std::string_view signature = "input: T, k: Tk -> values: T, indices: index_type";
  static constexpr DTypeSet types = dtypes::reals;
  static Attributes defaults() { return {{"sorted", true}, {"index_type", DType::int32}}; }
  static void infer(Inference& op) {
    op.shape(1, 0);
    infer_with(op, op.integer(1));
  }
  static void gradient(auto& op) { detail::pass_to_gathered(op, op.output(1), rank_of(op.input()) - 1, -1); }

 protected:
  static void infer_with(Inference& op, std::optional<Index> k) {
    const PartialShape& input = op.shape_of_rank_at_least(0, 1);
    if (!input.has_rank()) return;
    require(!k || (*k >= 0 && (!is_known(input.back()) || *k <= input.back())),
            "cannot take the top {} of a tensor of shape {}", k.value_or(0), input);
    for (const int output : {0, 1}) {
      op.set_output(output, detail::with_dim(input.dims(), input.rank() - 1, k.value_or(unknown_dim)));
    }
  }
};

struct TopK : TopKV2 {
  static constexpr std::string_view name = "TopK";
  static constexpr std::string_view signature = "input: T -> values: T, indices: int32";
  static void infer(Inference& op) { infer_with(op, op.attribute<Index>("k")); }
};

}  // namespace ops

namespace detail {
using SearchOps = OpList<ops::ArgMax, ops::ArgMin, ops::TopK, ops::TopKV2>;
}  // namespace detail
}  // namespace runnel
