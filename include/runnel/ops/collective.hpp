#pragma once

// Exchanges between processes. The ops exist in every build, and a session that has an `mpi::Communicator` runs them.
// As in TensorFlow, none has a gradient.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/op.hpp>

#include <array>

namespace runnel {
namespace detail {

/// The values of the attribute `merge_op`, in the order of the enumerators of `Reduction`.
inline constexpr std::array<std::string_view, 4> merge_op_names{"Add", "Mul", "Min", "Max"};

struct CollectiveV2Op {
  using passes = PassList<SplitCollectives>;
  static constexpr bool stateful = true;
  static constexpr DTypeSet types = {DType::float16, DType::float32, DType::float64, DType::int32, DType::int64};

  static Attributes defaults() { return {{"communication_hint", "auto"}, {"timeout_seconds", 0.0F}}; }

  /// Checks the three inputs from `first` on, which are the group's size, the group's key and the instance's key.
  static void check_group(Inference& op, int first) {
    require_scalar_inputs(op, {first, first + 1, first + 2});
    const auto timeout = op.attribute<float>("timeout_seconds");
    require(timeout >= 0, "timeout_seconds cannot be {}", timeout);
  }
};

}  // namespace detail

namespace ops {

struct CollectiveReduceV2 : detail::CollectiveV2Op {
  static constexpr std::string_view name = "CollectiveReduceV2";
  static constexpr std::string_view signature =
      "input: T, group_size: int32, group_key: int32, instance_key: int32, ordering_token: Nordering_token*resource "
      "-> data: T";
  static constexpr DTypeSet types = CollectiveV2Op::types | DTypeSet{DType::bfloat16};
  static void infer(Inference& op) {
    check_group(op, 1);
    detail::choice(op, "merge_op", {"Min", "Max", "Mul", "Add"});
    detail::choice(op, "final_op", {"Id", "Div"});
    op.set_output(op.shape(0));
  }
};

/// Joins the ranks' tensors, which have one shape, along the first axis.
struct CollectiveGatherV2 : detail::CollectiveV2Op {
  static constexpr std::string_view name = "CollectiveGatherV2";
  static constexpr std::string_view signature =
      "input: T, group_size: int32, group_key: int32, instance_key: int32, ordering_token: Nordering_token*resource "
      "-> data: T";
  static void infer(Inference& op) {
    check_group(op, 1);
    const PartialShape& shape = op.shape_of_rank_at_least(0, 1);
    const std::optional<Index> ranks = op.integer(1);
    require(ranks.value_or(1) > 0, "group_size must be positive, not {}", ranks.value_or(1));
    if (!shape.has_rank()) return;
    op.set_output(detail::with_dim(shape.dims(), 0, ranks ? detail::multiply_dims(shape[0], *ranks) : unknown_dim));
  }
};

/// The source of a broadcast. One rank has this node, and each of the others has a CollectiveBcastRecvV2.
struct CollectiveBcastSendV2 : detail::CollectiveV2Op {
  static constexpr std::string_view name = "CollectiveBcastSendV2";
  static constexpr std::string_view signature =
      "input: T, group_size: int32, group_key: int32, instance_key: int32 -> data: T";
  static constexpr DTypeSet types = CollectiveV2Op::types | dtypes::booleans;
  static void infer(Inference& op) {
    check_group(op, 1);
    op.set_output(op.shape(0));
  }
};

struct CollectiveBcastRecvV2 : detail::CollectiveV2Op {
  static constexpr std::string_view name = "CollectiveBcastRecvV2";
  static constexpr std::string_view signature =
      "group_size: int32, group_key: int32, instance_key: int32, shape: Tshape -> data: T";
  static constexpr DTypeSet types = CollectiveBcastSendV2::types;
  static void infer(Inference& op) {
    check_group(op, 0);
    detail::require_type_among(op, "Tshape", dtypes::indices);
    op.set_output(op.shape_from_tensor(3));
  }
};

}  // namespace ops

namespace detail {

using CollectiveOps =
    OpList<ops::CollectiveReduceV2, ops::CollectiveGatherV2, ops::CollectiveBcastSendV2, ops::CollectiveBcastRecvV2>;

}  // namespace detail
}  // namespace runnel
