#pragma once

// Ops that are a few others in one node, such as those that Grappler fuses.

#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

/// The base of an op that has neither a kernel nor a shape rule, but `static void compose(Composition&)`, which writes
/// it in terms of other ops. A KernelSet needs those too.
struct Composed : HasRole<Role::composed> {
  static void infer(Inference& /*op*/) {}
};

/// The base of a product that is followed by the ops in its attribute `fused_ops`, whose operands are `args`.
struct WithFusedOps : Composed {
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return {{"fused_ops", Dims{}}, {"epsilon", 1e-4F}, {"leakyrelu_alpha", 0.2F}}; }
};

}  // namespace detail

namespace ops {

struct FusedMatMul : detail::WithFusedOps {
  static constexpr std::string_view name = "_FusedMatMul";
  static constexpr std::string_view signature = "a: T, b: T, args: num_args*T -> product: T";
  static void compose(detail::Composition& op);
};

struct FusedConv2D : detail::WithFusedOps {
  static constexpr std::string_view name = "_FusedConv2D";
  static constexpr std::string_view signature = "input: T, filter: T, args: num_args*T -> output: T";
  static void compose(detail::Composition& op);
};

struct FusedDepthwiseConv2dNative : detail::WithFusedOps {
  static constexpr std::string_view name = "_FusedDepthwiseConv2dNative";
  static constexpr std::string_view signature = FusedConv2D::signature;
  static void compose(detail::Composition& op);
};

struct FusedBatchNormEx : detail::Composed {
  static constexpr std::string_view name = "_FusedBatchNormEx";
  static constexpr std::string_view signature =
      "x: T, scale: U, offset: U, mean: U, variance: U, side_input: num_side_inputs*T -> y: T, batch_mean: U, "
      "batch_variance: U, reserve_space_1: U, reserve_space_2: U, reserve_space_3: U";
  static constexpr DTypeSet types = dtypes::halves | DTypeSet{DType::float32};
  static Attributes defaults() { return {{"activation_mode", "Identity"}}; }
  static void compose(detail::Composition& op);
};

struct UnaryOpsComposition : detail::Composed {
  static constexpr std::string_view name = "_UnaryOpsComposition";
  static constexpr std::string_view signature = "x: T -> y: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void compose(detail::Composition& op);
};

struct FusedPadConv2D : detail::Composed {
  static constexpr std::string_view name = "FusedPadConv2D";
  static constexpr std::string_view signature = "input: T, paddings: int32, filter: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void compose(detail::Composition& op);
};

struct FusedResizeAndPadConv2D : detail::Composed {
  static constexpr std::string_view name = "FusedResizeAndPadConv2D";
  static constexpr std::string_view signature = "input: T, size: int32, paddings: int32, filter: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return {{"resize_align_corners", false}}; }
  static void compose(detail::Composition& op);
};

struct AccumulateNV2 : detail::Composed {
  static constexpr std::string_view name = "AccumulateNV2";
  static constexpr std::string_view signature = "inputs: N*T -> sum: T";
  static constexpr DTypeSet types = dtypes::numbers;
  static void compose(detail::Composition& op);
};

/// A product of dense matrices. Its hints that they are mostly zeros are ignored.
struct SparseMatMul : detail::Composed {
  static constexpr std::string_view name = "SparseMatMul";
  static constexpr std::string_view signature = "a: Ta, b: Tb -> product: float32";
  static constexpr DTypeSet types = {DType::float32, DType::bfloat16};
  static void compose(detail::Composition& op);
};

struct ExtractVolumePatches : detail::Composed {
  static constexpr std::string_view name = "ExtractVolumePatches";
  static constexpr std::string_view signature = "input: T -> patches: T";
  static constexpr DTypeSet types = dtypes::reals;
  static void compose(detail::Composition& op);
};

/// What If makes of its condition: a scalar is true unless it is zero or "", and any other tensor unless it is empty.
struct ToBool : detail::Composed {
  static constexpr std::string_view name = "ToBool";
  static constexpr std::string_view signature = "input: T -> output: bool";
  static constexpr DTypeSet types = dtypes::numbers | dtypes::booleans | dtypes::strings;
  static void compose(detail::Composition& op);
};

}  // namespace ops

namespace detail {
using ComposedOps = OpList<ops::FusedMatMul, ops::FusedConv2D, ops::FusedDepthwiseConv2dNative, ops::FusedBatchNormEx,
                           ops::UnaryOpsComposition, ops::FusedPadConv2D, ops::FusedResizeAndPadConv2D,
                           ops::AccumulateNV2, ops::SparseMatMul, ops::ExtractVolumePatches, ops::ToBool>;
}  // namespace detail
}  // namespace runnel
