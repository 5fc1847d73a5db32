#include "instantiate.hpp"

#include <variant>

namespace runnel::detail {
namespace {

Attribute substitute_placeholder(const Attribute& attribute, const Attributes& call) {
  const auto* placeholder = std::get_if<AttributePlaceholder>(&attribute);
  if (placeholder == nullptr) return attribute;
  if (const Attribute* value = call.find(placeholder->name)) return *value;
  return UnreadableAttribute{Code::invalid_argument, "the call does not give " + quote(placeholder->name)};
}

}  // namespace

Attributes over_defaults(Attributes defaults, const Attributes& given) {
  for (const auto& [name, value] : given) defaults.set(name, value);
  return defaults;
}

Attributes instantiate_node(Attributes defaults, const Node& node, const Attributes& call) {
  for (const auto& [name, value] : node.attributes) {
    if (!name.starts_with('_')) defaults.set(name, substitute_placeholder(value, call));
  }
  return defaults;
}

Attributes instantiate_call(const Function& function, const FunctionName& callee, const Attributes& outer_call) {
  Attributes attributes = function.defaults;
  if (callee.attributes == nullptr) return attributes;
  for (const auto& [name, value] : *callee.attributes) attributes.set(name, substitute_placeholder(value, outer_call));
  return attributes;
}

const Function& function_named(const Graph& library, std::string_view name) {
  if (const Function* function = library.find_function(name)) return *function;
  fail(Code::not_found, "the graph's library has no function {}", quote(name));
}

const Function& function_of(const Graph& library, const FunctionName& callee) {
  return callee.definition != nullptr ? *callee.definition : function_named(library, callee.name);
}

}  // namespace runnel::detail
