#pragma once

// Variables of both kinds: TensorFlow 2's resources, and TensorFlow 1's references.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/variable_object.hpp>
#include <runnel/ops/gather.hpp>
#include <runnel/ops/inspect.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/structure.hpp>

#include <memory>
#include <string>

namespace runnel {
namespace detail {

struct VariableSource : Structural<Role::resource>, MakesResource {
  static Handle make_resource(const std::string& name, const Attributes& attributes, const Tensor& initial) {
    const auto dtype = attributes.get<DType>("dtype");
    if (!dtypes::all.contains(dtype)) fail(Code::unimplemented, "variables of {} are not implemented", dtype);
    return std::make_shared<Variable>(name, dtype, attributes.get<PartialShape>("shape"), initial);
  }
};

/// An op with an effect, and no output whose shape needs a rule.
struct Effect {
  static constexpr bool stateful = true;
  static void infer(Inference& /*op*/) {}
};

struct ScalarEffect : Effect {
  static void infer(Inference& op) { op.set_output({}); }
};

struct VariableUpdate : Effect {
  static constexpr DTypeSet types = dtypes::numbers;
  static void infer(Inference& op) {
    require(compatible(op.shape(0), op.shape(1)), "the variable's shape is {}, but the value's is {}", op.shape(0),
            op.shape(1));
  }
};

}  // namespace detail

namespace ops {

struct VarHandleOp : detail::VariableSource {
  static constexpr std::string_view name = "VarHandleOp";
  static constexpr std::string_view signature = "-> resource: resource";
};

struct VariableV2 : detail::VariableSource {
  static constexpr std::string_view name = "VariableV2";
  static constexpr std::string_view signature = "-> ref: dtype";
};

struct Variable : VariableV2 {
  static constexpr std::string_view name = "Variable";
};

struct RefIdentity : detail::Structural<detail::Role::reference> {
  static constexpr std::string_view name = "RefIdentity";
  static constexpr std::string_view signature = "input: T -> output: T";
};

struct ReadVariableOp : detail::View, detail::KeepsShape {
  static constexpr std::string_view name = "ReadVariableOp";
  static constexpr std::string_view signature = "resource: Variable(dtype) -> value: dtype";
  static constexpr bool only_reads = true;
  static void gradient(auto& op) { op.pass(0, op.dy()); }
};

struct VariableShape : Shape {
  static constexpr std::string_view name = "VariableShape";
  static constexpr std::string_view signature = "input: Variable(any) -> output: out_type";
  static constexpr bool only_reads = true;
};

struct ResourceGather {
  static constexpr std::string_view name = "ResourceGather";
  static constexpr std::string_view signature = "resource: Variable(dtype), indices: Tindices -> output: dtype";
  static constexpr bool only_reads = true;
  static Attributes defaults() { return {{"batch_dims", 0}}; }

  static Index axis(const detail::NodeView& op, int indices_rank) {
    const auto batch_dims = op.attribute<Index>("batch_dims");
    return batch_dims < 0 ? batch_dims + indices_rank : batch_dims;
  }

  static void infer(Inference& op) {
    const PartialShape& params = op.shape_of_rank_at_least(0, 1);
    const PartialShape& indices = op.shape(1);
    if (!params.has_rank() || !indices.has_rank()) return;
    const Index batch_dims = axis(op, indices.rank());
    op.set_output(detail::GatherAxes(params, indices, batch_dims, batch_dims).output(params, indices));
  }
  static void gradient(auto& op) {
    const auto indices = op.input(1);
    const auto batch_dims = op.template attribute<Index>("batch_dims");
    if (batch_dims == 0) return detail::pass_to_rows(op, indices);
    detail::pass_to_gathered(op, indices, rank_of(indices) * (batch_dims < 0 ? 1 : 0) + batch_dims, batch_dims);
  }
};

struct ResourceGatherNd : GatherNd {
  static constexpr std::string_view name = "ResourceGatherNd";
  static constexpr std::string_view signature = ResourceGather::signature;
  static constexpr bool only_reads = true;
};

struct VarIsInitializedOp : detail::ScalarEffect {
  static constexpr std::string_view name = "VarIsInitializedOp";
  static constexpr std::string_view signature = "resource: resource -> is_initialized: bool";
  static constexpr bool only_reads = true;
};

struct IsVariableInitialized : VarIsInitializedOp {
  static constexpr std::string_view name = "IsVariableInitialized";
  static constexpr std::string_view signature = "ref: RefHandle(dtype) -> is_initialized: bool";
};

struct AssignVariableOp : detail::Effect {
  static constexpr std::string_view name = "AssignVariableOp";
  static constexpr std::string_view signature = "resource: resource, value: dtype ->";
  using passes = detail::PassList<detail::DropIdleAssignments>;
  static Attributes defaults() { return {{"validate_shape", false}}; }
};

struct Assign : AssignVariableOp {
  static constexpr std::string_view name = "Assign";
  static constexpr std::string_view signature = "ref: RefHandle(T), value: T -> output_ref: Ref(T)";
  static Attributes defaults() { return {{"validate_shape", true}}; }
};

struct AssignAddVariableOp : detail::VariableUpdate {
  static constexpr std::string_view name = "AssignAddVariableOp";
  static constexpr std::string_view signature = "resource: Variable(dtype), value: dtype ->";
  static constexpr bool adds = true;
};

struct AssignSubVariableOp : AssignAddVariableOp {
  static constexpr std::string_view name = "AssignSubVariableOp";
  static constexpr bool adds = false;
};

struct AssignAdd : AssignAddVariableOp {
  static constexpr std::string_view name = "AssignAdd";
  static constexpr std::string_view signature = "ref: Ref(T), value: T -> output_ref: Ref(T)";
};

struct AssignSub : AssignAdd {
  static constexpr std::string_view name = "AssignSub";
  static constexpr bool adds = false;
};

struct ResourceCountUpTo : detail::ScalarEffect {
  static constexpr std::string_view name = "ResourceCountUpTo";
  static constexpr std::string_view signature = "resource: Variable(T) -> output: T";
  static constexpr DTypeSet types = dtypes::indices;
  static void infer(Inference& op) { op.set_output(op.shape(0, 0)); }
};

struct CountUpTo : ResourceCountUpTo {
  static constexpr std::string_view name = "CountUpTo";
  static constexpr std::string_view signature = "ref: Ref(T) -> output: T";
};

struct DestroyResourceOp : detail::Effect {
  static constexpr std::string_view name = "DestroyResourceOp";
  static constexpr std::string_view signature = "resource: resource ->";
  static Attributes defaults() { return {{"ignore_lookup_error", true}}; }
};

/// A hint to TensorFlow's saver, which means nothing here.
struct DisableCopyOnRead : detail::Structural<detail::Role::control> {
  static constexpr std::string_view name = "DisableCopyOnRead";
  static constexpr std::string_view signature = "resource: resource ->";
};

}  // namespace ops

namespace detail {
using VariableOps =
    OpList<ops::VarHandleOp, ops::VariableV2, ops::Variable, ops::RefIdentity, ops::ReadVariableOp, ops::VariableShape,
           ops::ResourceGather, ops::ResourceGatherNd, ops::VarIsInitializedOp, ops::IsVariableInitialized,
           ops::AssignVariableOp, ops::Assign, ops::AssignAddVariableOp, ops::AssignSubVariableOp, ops::AssignAdd,
           ops::AssignSub, ops::ResourceCountUpTo, ops::CountUpTo, ops::DestroyResourceOp, ops::DisableCopyOnRead>;
}  // namespace detail
}  // namespace runnel
