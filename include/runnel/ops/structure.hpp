#pragma once

// The nodes that every graph is made of. Every KernelSet has them, whether it lists them or not.

#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {
template <Role structural_role>
struct Structural : HasRole<structural_role> {
  static constexpr DTypeSet types = dtypes::all | dtypes::handles;
  static void infer(Inference& /*op*/) {}
};
}  // namespace detail

namespace ops {

struct Const : detail::Structural<detail::Role::constant> {
  static constexpr std::string_view name = "Const";
  static constexpr std::string_view signature = "-> output: dtype";
};

struct Placeholder : detail::Structural<detail::Role::input> {
  static constexpr std::string_view name = "Placeholder";
  static constexpr std::string_view signature = "-> output: dtype";
};

struct PlaceholderV2 : Placeholder {
  static constexpr std::string_view name = "PlaceholderV2";
};

struct PlaceholderWithDefault : detail::Structural<detail::Role::input_with_default> {
  static constexpr std::string_view name = "PlaceholderWithDefault";
  static constexpr std::string_view signature = "input: dtype -> output: dtype";
};

struct Identity : detail::Structural<detail::Role::identity> {
  static constexpr std::string_view name = "Identity";
  static constexpr std::string_view signature = "input: T -> output: T";
};

struct IdentityN : Identity {
  static constexpr std::string_view name = "IdentityN";
  static constexpr std::string_view signature = "input: T... -> output: T...";
};

struct NoOp : detail::Structural<detail::Role::control> {
  static constexpr std::string_view name = "NoOp";
  static constexpr std::string_view signature = "->";
};

struct PartitionedCall : detail::Structural<detail::Role::call> {
  static constexpr std::string_view name = "PartitionedCall";
  static constexpr std::string_view signature = "args: Tin... -> output: Tout...";
};

struct StatefulPartitionedCall : PartitionedCall {
  static constexpr std::string_view name = "StatefulPartitionedCall";
};

}  // namespace ops

namespace detail {
using StructuralOps =
    OpList<ops::Const, ops::Placeholder, ops::PlaceholderV2, ops::PlaceholderWithDefault, ops::Identity, ops::IdentityN,
           ops::NoOp, ops::PartitionedCall, ops::StatefulPartitionedCall>;
}  // namespace detail
}  // namespace runnel
