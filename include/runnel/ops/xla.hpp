#pragma once

// The ops that JAX and XLA write into TensorFlow's graphs. Those on slices are in dynamic_slice.hpp.

#include <runnel/ops/composed.hpp>

namespace runnel {
namespace ops {

/// A whole program in StableHLO bytecode, as jax2tf and Keras on JAX export it. It is translated into TensorFlow's ops.
struct XlaCallModule : detail::Composed {
  static constexpr std::string_view name = "XlaCallModule";
  static constexpr std::string_view signature = "args: Tin... -> output: Tout...";
  static Attributes defaults() { return {{"platforms", Dims{}}, {"dim_args_spec", Dims{}}}; }
  static void compose(detail::Composition& op);
};

struct XlaDotV2 : detail::Composed {
  static constexpr std::string_view name = "XlaDotV2";
  static constexpr std::string_view signature = "lhs: LhsT, rhs: RhsT -> output: preferred_element_type";
  static constexpr DTypeSet types = dtypes::numbers;
  static void compose(detail::Composition& op);
};

/// Its strides, dilations and group count must be constants.
struct XlaConvV2 : detail::Composed {
  static constexpr std::string_view name = "XlaConvV2";
  static constexpr std::string_view signature =
      "lhs: LhsT, rhs: RhsT, window_strides: Tindices, padding: Tindices, lhs_dilation: Tindices, rhs_dilation: "
      "Tindices, feature_group_count: Tindices -> output: preferred_element_type";
  static constexpr DTypeSet types = dtypes::numbers;
  static Attributes defaults() { return {{"batch_group_count", 1}}; }
  static void compose(detail::Composition& op);
};

struct XlaGather : detail::Composed {
  static constexpr std::string_view name = "XlaGather";
  static constexpr std::string_view signature =
      "operand: T, start_indices: Tindices, slice_sizes: Tindices -> output: T";
  static void compose(detail::Composition& op);
};

struct XlaScatter : detail::Composed {
  static constexpr std::string_view name = "XlaScatter";
  static constexpr std::string_view signature = "operand: T, scatter_indices: Tindices, updates: T -> output: T";
  static void compose(detail::Composition& op);
};

/// Its interior padding must be a constant.
struct XlaPad : detail::Composed {
  static constexpr std::string_view name = "XlaPad";
  static constexpr std::string_view signature =
      "input: T, padding_value: T, padding_low: Tindices, padding_high: Tindices, padding_interior: Tindices -> "
      "output: T";
  static void compose(detail::Composition& op);
};

/// Its window, strides and dilations must be constants.
struct XlaReduceWindow : detail::Composed {
  static constexpr std::string_view name = "XlaReduceWindow";
  static constexpr std::string_view signature =
      "input: T, init_value: T, window_dimensions: Tindices, window_strides: Tindices, base_dilations: Tindices, "
      "window_dilations: Tindices, padding: Tindices -> output: T";
  static void compose(detail::Composition& op);
};

struct XlaVariadicReduceV2 : detail::Composed {
  static constexpr std::string_view name = "XlaVariadicReduceV2";
  static constexpr std::string_view signature = "inputs: T..., init_values: T... -> outputs: T...";
  static void compose(detail::Composition& op);
};

/// It is always stable.
struct XlaVariadicSort : detail::Composed {
  static constexpr std::string_view name = "XlaVariadicSort";
  static constexpr std::string_view signature = "inputs: T..., dimension: int32 -> outputs: T...";
  static void compose(detail::Composition& op);
};

struct XlaEinsum : detail::Composed {
  static constexpr std::string_view name = "XlaEinsum";
  static constexpr std::string_view signature = "a: T, b: T -> product: T";
  static constexpr DTypeSet types = dtypes::floats | dtypes::complexes;
  static void compose(detail::Composition& op);
};

/// Says how a tensor is divided among accelerators, which Runnel ignores.
struct XlaSharding : detail::Composed {
  static constexpr std::string_view name = "XlaSharding";
  static constexpr std::string_view signature = "input: T -> output: T";
  static void compose(detail::Composition& op);
};

/// It is exact, as it is on XLA's CPU.
struct ApproxTopK : detail::Composed {
  static constexpr std::string_view name = "ApproxTopK";
  static constexpr std::string_view signature = "input: T -> values: T, indices: int32";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return {{"reduction_dimension", -1}, {"is_max_k", true}}; }
  static void compose(detail::Composition& op);
};

}  // namespace ops

namespace detail {
using XlaOps = OpList<ops::XlaCallModule, ops::XlaDotV2, ops::XlaConvV2, ops::XlaGather, ops::XlaScatter, ops::XlaPad,
                      ops::XlaReduceWindow, ops::XlaVariadicReduceV2, ops::XlaVariadicSort, ops::XlaEinsum,
                      ops::XlaSharding, ops::ApproxTopK>;
}  // namespace detail
}  // namespace runnel
