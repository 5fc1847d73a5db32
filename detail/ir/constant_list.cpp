// How `Lowering` makes a list that is a constant of the graph.

#include "lowering.hpp"

#include <runnel/detail/kernels/runtime_access.hpp>
#include <runnel/detail/ops/list_object.hpp>

namespace runnel::detail {
namespace {

/// A Const that holds a list. Later steps may change a list in place, so each run gets a copy.
struct ConstantList {
  static constexpr std::string_view name = "Const";
  static constexpr std::string_view signature = "-> output: variant";
  static const TensorList& list_of(const Tensor& value) { return object_as<TensorList>(handle_of(value)); }
  static void infer(Inference& op) {
    internals(op).set_list(0, list_of(op.attribute<Tensor>("value")).describe_list().value_or(ListFact()));
  }
  static Launch bind(Binding& op) {
    return [value = op.attribute<Tensor>("value")](const Call& call) {
      Handle& copy = *call.output<Handle>();
      copy.reset();
      copy = unused_list(call);
      object_as<TensorList>(copy).assign(list_of(value));
    };
  }
};

}  // namespace

Operand Lowering::build_constant_list(const Site& site) const {
  const auto value = site.attributes.get<Tensor>("value");
  if (value.shape().rank() != 0)
    fail(Code::unimplemented, "a variant constant must be a scalar, not {}", value.shape());
  Operation operation{&own_kernel<ConstantList>, site.name, site.attributes, {DType::variant}};
  operation.budget = context_->states->budget;
  Step step{.operation = std::move(operation), .requested_device = device_request(site.id)};
  return site.builder().add(std::move(step), {}, site.scope.guard)[0];
}

}  // namespace runnel::detail
