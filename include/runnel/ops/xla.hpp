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
using XlaOps = OpList<ops::XlaCallModule, ops::XlaDotV2, ops::XlaEinsum, ops::XlaSharding, ops::ApproxTopK>;
}  // namespace detail
}  // namespace runnel
