// `runnel ops`, which is also how docs/ops.md is made.

#include "commands.hpp"
#include "formatting.hpp"

#include <runnel/builder/op_info.hpp>

#include <array>
#include <iostream>
#include <variant>

namespace runnel::cli {
namespace {

std::string types_text(DTypeSet types) {
  if ((dtypes::all - types).mask == 0) return "";
  if ((dtypes::all - dtypes::float8s - types).mask == 0) return "all but float8";
  const std::array<std::pair<DTypeSet, const char*>, 6> groups = {{{dtypes::numbers, "numbers"},
                                                                   {dtypes::floats, "floats"},
                                                                   {dtypes::complexes, "complex"},
                                                                   {dtypes::integers, "integers"},
                                                                   {dtypes::quantized, "quantised"},
                                                                   {dtypes::float8s, "float8"}}};
  std::vector<std::string> names;
  for (const auto& [group, name] : groups) {
    if ((group - types).mask != 0) continue;
    names.emplace_back(name);
    types = types - group;
  }
  if (types.contains(DType::variant)) names.emplace_back("variant");
  types = types - dtypes::handles;
  if (types.mask != 0) names.push_back(to_string(types));
  return fmt::to_string(fmt::join(names, ", "));
}

std::string value_text(const Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) -> std::string {
        if constexpr (std::same_as<T, std::string>) {
          return quote(value);
        } else if constexpr (std::is_scalar_v<T> || std::same_as<T, PartialShape> || std::same_as<T, Dims> ||
                             std::same_as<T, std::vector<float>>) {
          return fmt::format("{}", value);
        } else {
          return "[]";
        }
      },
      attribute);
}

std::string_view gradient_text(OpInfo::Gradient gradient) {
  if (gradient == OpInfo::Gradient::missing) return "";
  return gradient == OpInfo::Gradient::defined ? "yes" : "none";
}

}  // namespace

void list_ops() {
  const std::vector<OpInfo> ops = describe_ops();
  std::cout << "# Ops\n\n"
            << "Look here to see whether Runnel has an op, in which dtypes, and whether it can be trained through. "
               "For a whole model,\n`runnel inspect my_model` lists what is missing.\n\n"
            << "`runnel ops` writes this page from the definitions of the " << ops.size()
            << " ops in `StandardKernels`. Each is `runnel::ops::NAME`, less a leading `_`.\n"
            << "In a signature, `N*T` is N tensors, `T...` is a list, and `Variable(T)` and `Ref(T)` are the two kinds "
               "of variable.\n"
            << "An op whose gradient is \"none\" makes its result a constant to `gradients`; a blank means that it has "
               "no rule.\n\n"
            << "| Op | Signature | Dtypes, if not all | Defaults | Gradient |\n|---|---|---|---|---|\n";
  for (const OpInfo& op : ops) {
    std::vector<std::string> defaults;
    for (const auto& [key, value] : op.defaults) {
      defaults.push_back(fmt::format("`{}={}`", key, value_text(value)));
    }
    std::cout << fmt::format("| {} | `{}` | {} | {} | {} |\n", op.name, op.signature, types_text(op.types),
                             fmt::join(defaults, " "), gradient_text(op.gradient));
  }
}

}  // namespace runnel::cli
