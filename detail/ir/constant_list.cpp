// How `Lowering` makes a list that is a constant of the graph.

#include "../ops/stored_list.hpp"
#include "lowering.hpp"

#include <runnel/detail/kernels/runtime_access.hpp>

namespace runnel::detail {
namespace {

/// A Const that holds a list. Later steps may change a list in place, so each run gets a copy.
struct ConstantList {
  static constexpr std::string_view name = "Const";
  static constexpr std::string_view signature = "-> output: variant";
  static std::shared_ptr<const TensorList> list_of(const NodeView& op) {
    const auto value = op.attribute<Tensor>("value");
    const auto& stored = object_as<StoredList>(handle_of(value));
    const auto list = std::make_shared<TensorList>();
    list->reset(stored.rules, std::ssize(stored.items));
    for (Index index = 0; index < list->length(); ++index) {
      if (const Tensor& item = stored.items[index]) list->set(index, item.dtype(), item.shape(), item.data());
    }
    return list;
  }
  static void infer(Inference& op) { internals(op).set_list(0, list_of(op)->describe_list().value_or(ListFact())); }
  static Launch bind(Binding& op) {
    return [list = list_of(op)](const Call& call) {
      Handle& copy = *call.output<Handle>();
      copy.reset();
      copy = unused_list(call);
      object_as<TensorList>(copy).assign(*list);
    };
  }
};

}  // namespace

constexpr KernelEntry constant_list_kernel = own_kernel<ConstantList>;

Operand Lowering::build_constant_list(const Site& site) const {
  const auto value = site.attributes.get<Tensor>("value");
  if (value.shape().rank() != 0)
    fail(Code::unimplemented, "a variant constant must be a scalar, not {}", value.shape());
  const KernelTable& kernels = *context_->kernels;
  const KernelEntry* kernel = nullptr;
  for (const std::string_view op : kernels.names())
    kernel = kernel != nullptr ? kernel : kernels.find(op)->op.constant_list;
  if (kernel == nullptr) fail(Code::unimplemented, "it is a list, and the KernelSet has no op for lists");
  Operation operation{kernel, site.name, site.attributes, {DType::variant}};
  operation.budget = context_->states->budget;
  Step step{.operation = std::move(operation), .requested_device = device_request(site.id)};
  return site.builder().add(std::move(step), {}, site.scope.guard)[0];
}

}  // namespace runnel::detail
