// `runnel ops`, which is also how docs/ops.md is made.

#include "commands.hpp"

#include <runnel/builder/backward.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>
#include <array>
#include <iostream>
#include <variant>

namespace runnel::cli {
namespace {

std::string types_text(DTypeSet types) {
  if ((dtypes::all - types).mask == 0) return "";
  const std::array<std::pair<DTypeSet, const char*>, 5> groups = {{{dtypes::numbers, "numbers"},
                                                                   {dtypes::floats, "floats"},
                                                                   {dtypes::complexes, "complex"},
                                                                   {dtypes::integers, "integers"},
                                                                   {dtypes::quantized, "quantised"}}};
  std::vector<std::string> names;
  for (const auto& [group, name] : groups) {
    if ((group - types).mask != 0) continue;
    names.emplace_back(name);
    types = types - group;
  }
  if (types.contains(DType::variant)) names.emplace_back("variant");
  types = types - dtypes::handles;
  if (types.mask != 0) names.push_back(to_string(types));
  return detail::join(names);
}

std::string value_text(const Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) -> std::string {
        if constexpr (std::same_as<T, bool>) {
          return value ? "true" : "false";
        } else if constexpr (std::same_as<T, std::string>) {
          return detail::quote(value);
        } else if constexpr (std::is_scalar_v<T> || std::same_as<T, PartialShape> || std::same_as<T, Dims> ||
                             std::same_as<T, std::vector<float>>) {
          return detail::text_of(value);
        } else {
          return "[]";
        }
      },
      attribute);
}

std::string_view gradient_text(const detail::OpDefinition& op, const detail::GradientTable& rules) {
  if (const auto rule = rules.find(op.name); rule != rules.end()) return rule->second != nullptr ? "yes" : "none";
  using enum detail::Role;
  constexpr std::array passing{identity, reference, input_with_default, call, conditional, loop, switch_on, merge};
  return std::ranges::find(passing, op.role) != passing.end() ? "yes" : "";
}

}  // namespace

void list_ops() {
  const detail::KernelTable table = detail::table_of<StandardKernels>();
  const detail::GradientTable rules = detail::gradients_of<StandardKernels>();
  std::cout << "# Ops\n\n"
            << "`runnel ops` writes this page from the definitions of the " << table.names().size()
            << " ops in `StandardKernels`. Each is `runnel::ops::NAME`, less a leading `_`.\n"
            << "In a signature, `N*T` is N tensors, `T...` is a list, and `Variable(T)` and `Ref(T)` are the two kinds "
               "of variable.\n"
            << "An op whose gradient is \"none\" makes its result a constant to `gradients`.\n\n"
            << "| Op | Signature | Dtypes, if not all | Defaults | Gradient |\n|---|---|---|---|---|\n";
  for (const std::string_view name : table.names()) {
    const detail::OpDefinition& op = table.find(name)->op;
    std::vector<std::string> defaults;
    for (const auto& [key, value] : op.default_attributes()) {
      defaults.push_back(detail::format("`{}={}`", key, value_text(value)));
    }
    std::cout << detail::format("| {} | `{}` | {} | {} | {} |\n", name, op.signature, types_text(op.types),
                                detail::join(defaults, " "), gradient_text(op, rules));
  }
}

}  // namespace runnel::cli
