#include <runnel/io/op_schema.hpp>

#include "arg_def.hpp"
#include "op_registry_data.hpp"

#include <runnel/io/graph_def.hpp>

#include <algorithm>

namespace runnel {
namespace detail {
namespace {

std::vector<OpSchema::Argument> parse_schema_arguments(std::string_view op_def, std::uint32_t field) {
  std::vector<OpSchema::Argument> arguments;
  for (const std::string_view bytes : repeated_field(op_def, field))
    arguments.push_back({parse_arg_def(bytes), number_field(bytes, FieldsOf{Proto::arg_def}("is_ref")) != 0});
  return arguments;
}

OpSchema::AttributeSchema parse_attr_def(std::string_view bytes) {
  constexpr FieldsOf field{Proto::attr_def};
  const auto value_in = [&](std::uint32_t number) -> std::optional<Attribute> {
    const std::vector<std::string_view> values = repeated_field(bytes, number);
    if (values.empty()) return std::nullopt;
    return parse_attr_value(values.back());
  };
  const bool has_minimum = number_field(bytes, field("has_minimum")) != 0;
  return {std::string(bytes_field(bytes, field("name"))), std::string(bytes_field(bytes, field("type"))),
          value_in(field("default_value")),
          has_minimum ? std::optional(number_field(bytes, field("minimum"))) : std::nullopt,
          value_in(field("allowed_values"))};
}

}  // namespace
}  // namespace detail

OpSchema RegisteredOp::schema() const {
  using namespace detail;
  constexpr FieldsOf field{Proto::op_def};
  OpSchema schema{.name = std::string(name),
                  .inputs = parse_schema_arguments(op_def, field("input_arg")),
                  .outputs = parse_schema_arguments(op_def, field("output_arg")),
                  .is_stateful = number_field(op_def, field("is_stateful")) != 0};
  for (const std::string_view bytes : repeated_field(op_def, field("attr")))
    schema.attributes.push_back(parse_attr_def(bytes));
  return schema;
}

std::span<const RegisteredOp> tensorflow_ops() { return detail::op_registry::ops; }

const RegisteredOp* find_tensorflow_op(std::string_view name) {
  const auto found = std::ranges::lower_bound(tensorflow_ops(), name, {}, &RegisteredOp::name);
  return found != tensorflow_ops().end() && found->name == name ? &*found : nullptr;
}

}  // namespace runnel
