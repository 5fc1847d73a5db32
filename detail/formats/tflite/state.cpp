// Control flow, variables and tables.

#include "schema.hpp"
#include "translation.hpp"

#include <algorithm>

namespace runnel::detail::tflite {
namespace {

std::pair<std::string, std::string> variable_name(const OperatorEntry& handle) {
  return {handle.options.text(0), handle.options.text(1)};
}

/// VAR_HANDLE has no type, so that is taken from what is read and written through it.
void note_variables(const Subgraph& subgraph, ModelScope& model) {
  std::map<Index, Attributes*> variables;
  for (const OperatorEntry& entry : subgraph.operators) {
    if (entry.name == "VAR_HANDLE" && entry.outputs.size() == 1)
      variables[entry.outputs[0]] = &model.variables[variable_name(entry)];
    const bool reads = entry.name == "READ_VARIABLE" && entry.inputs.size() == 1 && entry.outputs.size() == 1;
    const bool writes = entry.name == "ASSIGN_VARIABLE" && entry.inputs.size() == 2 && entry.inputs[1] != omitted;
    if ((!reads && !writes) || !variables.contains(entry.inputs[0])) continue;
    const TensorEntry& value = subgraph.tensors[reads ? entry.outputs[0] : entry.inputs[1]];
    Attributes& variable = *variables[entry.inputs[0]];
    const bool has_other_shape =
        variable.find("shape") != nullptr && variable.get<PartialShape>("shape") != value.shape;
    variable.set("shape", has_other_shape ? PartialShape::unknown() : value.shape);
    variable.set("dtype", value.dtype);
  }
}

void shared_variable(const Translation& op) {
  const auto name = variable_name(op.entry);
  Attributes attributes = op.scope.model.variables[name];
  if (attributes.find("dtype") == nullptr) refuse_form("a variable of no known type");
  attributes.set("container", name.first);
  // An empty name would be that of the node, which differs from subgraph to subgraph.
  attributes.set("shared_name", name.second.empty() ? "variable" : name.second);
  op.set(op.emit.add("VarHandleOp", {}, attributes, DType::resource));
}

std::vector<DType> port_dtypes(const std::vector<Port>& ports) {
  std::vector<DType> dtypes(ports.size());
  std::ranges::transform(ports, dtypes.begin(), &Port::dtype);
  return dtypes;
}

/// `functions` names the attribute for each of the options, from `field` on, that are subgraphs.
void call(const Translation& op, std::string_view name, std::initializer_list<const char*> functions, int field = 0) {
  const std::vector<Port> ports = op.output_ports();
  Attributes attributes;
  if (name != "While") attributes.set("Tout", port_dtypes(ports));
  for (const char* function : functions)
    attributes.set(function, op.scope.model.function_of(op.options.integer(field++)));
  op.set_all(op.scope.model.has_state ? op.emit.add_effect(name, op.inputs(), attributes, ports)
                                      : op.emit.add_many(name, op.inputs(), attributes, ports));
}

void table(const Translation& op) {
  op.set(op.emit.add("HashTableV2", {},
                     {{"shared_name", detail::format("table_{}", op.options.integer(0))},
                      {"key_dtype", dtype_of_type(op.options.scalar<std::uint8_t>(1))},
                      {"value_dtype", dtype_of_type(op.options.scalar<std::uint8_t>(2))}},
                     DType::resource));
}

}  // namespace

void find_state(ModelScope& model) {
  for (const Subgraph& subgraph : model.file.subgraphs) {
    note_variables(subgraph, model);
    model.has_state = model.has_state || std::ranges::any_of(subgraph.tensors, [](const TensorEntry& tensor) {
                        return tensor.is_variable || tensor.dtype == DType::resource;
                      });
  }
}

void add_state(Translators& translators) {
  using Op = const Translation&;
  translators.insert({
      {"IF", [](Op op) { call(op, "If", {"then_branch", "else_branch"}); }},
      {"WHILE", [](Op op) { call(op, "While", {"cond", "body"}); }},
      {"CALL", [](Op op) { call(op, "StatefulPartitionedCall", {"f"}); }},
      {"STABLEHLO_COMPOSITE", [](Op op) { call(op, "StatefulPartitionedCall", {"f"}, 1); }},
      {"CALL_ONCE",
       [](Op op) { op.scope.model.initializers.insert(op.scope.model.function_of(op.options.integer(0)).name); }},
      {"VAR_HANDLE", &shared_variable},
      {"READ_VARIABLE",
       [](Op op) {
         op.set_all(
             op.emit.add_effect("ReadVariableOp", {op.input(0)}, {{"dtype", op.output_dtype()}}, op.output_ports()));
       }},
      {"ASSIGN_VARIABLE",
       [](Op op) { op.emit.add_effect("AssignVariableOp", op.inputs(), {{"dtype", op.input_entry(1).dtype}}, {}); }},
      {"HASHTABLE", &table},
      {"HASHTABLE_IMPORT", [](Op op) { op.emit.add_effect("LookupTableImportV2", op.inputs(), {}, {}); }},
      {"HASHTABLE_FIND",
       [](Op op) {
         op.set_all(
             op.emit.add_effect("LookupTableFindV2", {op.input(0), op.input(1), op.scalar(2)}, {}, op.output_ports()));
       }},
      {"HASHTABLE_SIZE",
       [](Op op) {
         op.set(op.emit.reshape(op.emit.add_effect("LookupTableSizeV2", {op.input(0)}, {}, {{DType::int64}})[0], {1}));
       }},
  });
}

}  // namespace runnel::detail::tflite
