// How `Lowering` makes a variable that belongs to a run, and not to the session.

#include "lowering.hpp"

#include <runnel/detail/ops/variable_object.hpp>

#include <memory>

namespace runnel::detail {
namespace {

/// A VarHandleOp whose shared name is TensorFlow's marker for an anonymous resource. It makes a new variable each time
/// that it runs.
struct AnonymousVariable {
  static constexpr std::string_view name = "VarHandleOp";
  static constexpr std::string_view signature = "-> resource: resource";
  static constexpr bool stateful = true;
  static void infer(Inference& op) { op.set_output({}); }
  static Launch bind(Binding& op) {
    const auto dtype = op.attribute<DType>("dtype");
    if (!dtypes::all.contains(dtype)) fail(Code::unimplemented, "variables of {} are not implemented", dtype);
    return [dtype, shape = op.attribute<PartialShape>("shape"), budget = internals(op).budget()](const Call& call) {
      Handle variable = std::make_shared<Variable>("anonymous", dtype, shape, Tensor());
      variable->budget = budget;
      *call.output<Handle>() = std::move(variable);
    };
  }
};

}  // namespace

Operand Lowering::build_anonymous_variable(const Site& site) const {
  Operation operation{&own_kernel<AnonymousVariable>, site.name, site.attributes, {DType::resource}};
  operation.attributes.set("shape", declared_shape(site.attributes, *context_->graph));
  operation.budget = context_->states->budget;
  Step step{.operation = std::move(operation), .requested_device = device_request(site.id)};
  return site.builder().add(std::move(step), {}, site.scope.guard)[0];
}

}  // namespace runnel::detail
