#pragma once

// Comparisons and logic on two broadcast operands.

#include <runnel/detail/ops/elementwise.hpp>

namespace runnel {
namespace detail {

inline constexpr DTypeSet equatable_types = dtypes::all - dtypes::float8s;

/// The base of Equal and NotEqual. If `incompatible_shape_error` is false, shapes that do not broadcast give the scalar
/// `if_shapes_clash` instead of an error.
template <bool answer>
struct Equality : Comparison<equatable_types>, AnswersWhenShapesClash {
  static constexpr bool if_shapes_clash = answer;
  static Attributes defaults() { return {{"incompatible_shape_error", true}}; }
  static void infer(Inference& op) {
    if (op.attribute<bool>("incompatible_shape_error")) {
      BinaryOp::infer(op);
    } else if (op.shape(0).is_complete() && op.shape(1).is_complete()) {
      op.set_output(try_broadcast(op.shape(0), op.shape(1)).value_or(PartialShape()));
    }
  }
};

}  // namespace detail

namespace ops {

struct Equal : detail::Equality<false>, detail::HasIntrinsic<detail::Intrinsic::equal> {
  static constexpr std::string_view name = "Equal";
  template <class T>
  static constexpr bool apply(const T& x, const T& y) {
    return x == y;
  }
};

struct NotEqual : detail::Equality<true>, detail::HasIntrinsic<detail::Intrinsic::not_equal> {
  static constexpr std::string_view name = "NotEqual";
  template <class T>
  static constexpr bool apply(const T& x, const T& y) {
    return x != y;
  }
};

struct Less : detail::Comparison<dtypes::reals>, detail::HasIntrinsic<detail::Intrinsic::less> {
  static constexpr std::string_view name = "Less";
  template <class T>
  static constexpr bool apply(T x, T y) {
    return x < y;
  }
};

struct LessEqual : detail::Comparison<dtypes::reals>, detail::HasIntrinsic<detail::Intrinsic::less_equal> {
  static constexpr std::string_view name = "LessEqual";
  template <class T>
  static constexpr bool apply(T x, T y) {
    return x <= y;
  }
};

struct Greater : detail::Comparison<dtypes::reals>, detail::HasIntrinsic<detail::Intrinsic::greater> {
  static constexpr std::string_view name = "Greater";
  template <class T>
  static constexpr bool apply(T x, T y) {
    return x > y;
  }
};

struct GreaterEqual : detail::Comparison<dtypes::reals>, detail::HasIntrinsic<detail::Intrinsic::greater_equal> {
  static constexpr std::string_view name = "GreaterEqual";
  template <class T>
  static constexpr bool apply(T x, T y) {
    return x >= y;
  }
};

struct LogicalAnd : detail::Binary<dtypes::booleans> {
  static constexpr std::string_view name = "LogicalAnd";
  static constexpr std::string_view signature = "x: bool, y: bool -> z: bool";
  static constexpr bool apply(bool x, bool y) { return x && y; }
};

struct LogicalOr : detail::Binary<dtypes::booleans> {
  static constexpr std::string_view name = "LogicalOr";
  static constexpr std::string_view signature = "x: bool, y: bool -> z: bool";
  static constexpr bool apply(bool x, bool y) { return x || y; }
};

}  // namespace ops

namespace detail {
using ComparisonOps = OpList<ops::Equal, ops::NotEqual, ops::Less, ops::LessEqual, ops::Greater, ops::GreaterEqual,
                             ops::LogicalAnd, ops::LogicalOr>;
}  // namespace detail
}  // namespace runnel
