#pragma once

// The stacks on which a TensorFlow 1 loop leaves its values for its gradient.

#include <runnel/detail/ops/list_rules.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/structure.hpp>

namespace runnel {
namespace detail {

struct StackOp : ActsWhenEmpty {
  static constexpr bool stateful = true;
  static constexpr DTypeSet types = dtypes::all | dtypes::handles;
};

}  // namespace detail

namespace ops {

struct StackV2 : detail::StackOp {
  static constexpr std::string_view name = "StackV2";
  static constexpr std::string_view signature = "max_size: int32 -> handle: resource";
  static void infer(Inference& op) { op.shape(0, 0); }
};

struct StackPushV2 : detail::StackOp {
  static constexpr std::string_view name = "StackPushV2";
  static constexpr std::string_view signature = "handle: resource, elem: T -> output: T";
  static void infer(Inference& op) { op.set_output(op.shape(1)); }
};

struct StackPopV2 : detail::StackOp {
  static constexpr std::string_view name = "StackPopV2";
  static constexpr std::string_view signature = "handle: resource -> elem: elem_type";
  static void infer(Inference& op) {
    if (!detail::internals(op).runs_now()) return;
    const detail::TensorList& stack = detail::ListOp<true>::actual_list(op);
    require(stack.length() > 0, "the stack is empty");
    const auto* top = stack.shape_of(stack.length() - 1);
    require(top != nullptr, "the handle is not a stack's");
    op.set_output(*top);
  }
};

/// It does nothing, since a stack is freed when the run that made it ends.
struct StackCloseV2 : detail::Structural<detail::Role::control> {
  static constexpr std::string_view name = "StackCloseV2";
  static constexpr std::string_view signature = "handle: resource ->";
};

}  // namespace ops

namespace detail {
using StackOps = OpList<ops::StackV2, ops::StackPushV2, ops::StackPopV2, ops::StackCloseV2>;
}  // namespace detail
}  // namespace runnel
