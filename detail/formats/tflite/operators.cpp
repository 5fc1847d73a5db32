// Finds each operator's translator. One that has none becomes a node of an op that no KernelSet has.

#include "translation.hpp"

#include <algorithm>

namespace runnel::detail::tflite {
namespace {

/// The converter names a fused operator's result after all that it has fused, with semicolons between them.
std::string scope_name(const SubgraphScope& scope, const OperatorEntry& entry) {
  constexpr std::size_t longest = 200;
  const std::string& name = entry.outputs.empty() ? entry.name : scope.subgraph().tensors[entry.outputs[0]].name;
  return name.substr(0, std::min(name.find(';'), longest));
}

void add_unknown(const Translation& op, std::string_view form) {
  Outputs inputs;
  for (const Index index : op.entry.inputs) {
    if (index != omitted && op.scope.tensors[index]) inputs.push_back(op.scope.tensors[index]);
  }
  const std::string name = detail::format("TFLite.{}{}{}", op.entry.name, form.empty() ? "" : " with ", form);
  // One that gives nothing is there for its effect, and so no run may pass over it.
  const Outputs results = op.entry.outputs.empty() ? op.emit.add_effect(name, inputs, {}, {})
                                                   : op.emit.add_many(name, inputs, {}, op.output_ports());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!op.scope.tensors[op.entry.outputs[i]]) op.scope.define(op.entry.outputs[i], results[i]);
  }
}

void translate(const Translation& op, const Translators& builtins) {
  const auto builtin = builtins.find(op.entry.name);
  const Translator translator = op.entry.is_custom ? find_custom_operator(op.entry.name)
                                                   : (builtin != builtins.end() ? builtin->second : nullptr);
  if (translator == nullptr) return add_unknown(op, "");
  try {
    translator(op);
  } catch (const Error& error) {
    if (error.code() != Code::unimplemented) throw;
    add_unknown(op, error.message());
  }
}

}  // namespace

void translate_operators(SubgraphScope& scope, const Translators& builtins) {
  const std::vector<OperatorEntry>& operators = scope.subgraph().operators;
  for (const OperatorEntry& entry : operators) {
    try {
      scope.emit.scope = scope_name(scope, entry);
      translate(Translation(scope, entry), builtins);
    } catch (const Error&) {
      rethrow_in(detail::format("operator {} ({}) of subgraph {}", &entry - operators.data(), quote(entry.name),
                                scope.number));
    }
  }
}

}  // namespace runnel::detail::tflite
