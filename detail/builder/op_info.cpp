#include <runnel/builder/op_info.hpp>

#include <algorithm>
#include <array>

namespace runnel::detail {
namespace {

OpInfo::Gradient gradient_kind(const OpDefinition& op, const GradientTable& rules) {
  using enum OpInfo::Gradient;
  if (const auto rule = rules.find(op.name); rule != rules.end()) return rule->second != nullptr ? defined : stopped;
  // A composed op has the gradients of its parts, unless its tensors are no plain numbers.
  if (op.role == Role::composed) return (op.types - dtypes::numbers).mask == 0 ? defined : missing;
  // These need no rule, since `Backpropagation` passes them itself, or the importer inlines them.
  constexpr std::array structural{Role::identity,    Role::reference, Role::input_with_default, Role::call,
                                  Role::conditional, Role::loop,      Role::switch_on,          Role::merge};
  return std::ranges::find(structural, op.role) != structural.end() ? defined : missing;
}

}  // namespace

std::vector<OpInfo> describe_ops(const KernelTable& kernels, const GradientTable& gradients) {
  std::vector<OpInfo> infos;
  for (const std::string_view name : kernels.names()) {
    const KernelEntry& kernel = *kernels.find(name);
    const OpDefinition& op = kernel.op;
    infos.push_back(
        {name, op.signature, op.types, op.default_attributes(), gradient_kind(op, gradients), kernel.can_be_narrowed});
  }
  return infos;
}

}  // namespace runnel::detail
