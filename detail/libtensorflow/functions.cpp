#include "graph.hpp"
#include "protos.hpp"
#include "tensor.hpp"

#include <algorithm>
#include <set>

namespace runnel::libtensorflow {
namespace {

constexpr std::uint32_t function_attr_field = 5;
constexpr std::uint32_t op_description_field = 6;

/// Copies nodes into a function. There, a tensor goes by its op's name for it.
class FunctionMaker {
 public:
  FunctionMaker(const TF_Graph& graph, const FunctionRecipe& recipe) : graph_(graph), recipe_(recipe) {
    for (const TF_Output input : recipe.inputs) {
      require_value(input);
      require(arguments_.emplace(tensor_name(input), "").second, "{} is an input twice", quote(tensor_name(input)));
    }
    if (recipe.operations) {
      for (const TF_Operation* operation : *recipe.operations) body_.insert(checked(graph, operation).position);
      return;
    }
    for (const TF_Operation& operation : graph.operations) body_.insert(operation.position);
    for (const TF_Output input : recipe.inputs) {
      require(input.oper->outputs.size() == 1, "the input {} has other outputs, so the function's nodes must be listed",
              quote(input.oper->name));
      body_.erase(input.oper->position);
    }
  }

  TF_Function make() {
    Function function{recipe_.name};
    for (const std::string_view name : recipe_.output_names)
      require(taken_.emplace(name).second, "two outputs are named {}", quote(name));
    for (const TF_Output input : recipe_.inputs)
      function.arguments.push_back({arguments_[tensor_name(input)] = argument_name(*input.oper), require_value(input)});
    Origin origin = Origin::built;
    for (const std::size_t position : body_) {
      const TF_Operation& operation = graph_.operations[position];
      if (operation.origin == Origin::imported) origin = Origin::imported;
      function.body.add(node_in_body(operation));
    }
    for (std::size_t i = 0; const TF_Output output : recipe_.outputs) {
      const DType dtype = require_value(output);
      const std::string name = recipe_.output_names.empty() ? argument_name(*output.oper) : recipe_.output_names[i++];
      function.results.push_back({{name, dtype}, name_in_body(output)});
    }
    for (const TF_Operation* target : recipe_.targets)
      function.targets.push_back(name_in_body(checked(graph_, target)));
    return {std::make_shared<const Function>(std::move(function)), origin};
  }

 private:
  DType require_value(TF_Output tensor) const {
    const TF_DataType type = checked(graph_, tensor).type;
    require(type < reference_offset, "{} is a reference, which cannot pass in or out of a function",
            quote(tensor_name(tensor)));
    return value_dtype(type);
  }

  /// The node's name in the letters that an argument may have, and numbered if it is taken.
  std::string argument_name(const TF_Operation& operation) {
    std::string base;
    for (const char c : operation.name) {
      const char lower = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
      const bool is_letter = lower >= 'a' && lower <= 'z';
      if (is_letter || !base.empty()) base += is_letter || (c >= '0' && c <= '9') ? lower : '_';
    }
    if (base.empty()) base = "unknown";
    const auto is_node = [&](const std::string& name) {
      const std::optional<std::size_t> position = graph_.core.position(name);
      return position && body_.contains(*position);
    };
    std::string name = base;
    for (int number = 0; is_node(name) || !taken_.insert(name).second; ++number)
      name = base + '_' + std::to_string(number);
    return name;
  }

  std::string name_in_body(const TF_Operation& operation) const {
    if (body_.contains(operation.position)) return operation.name;
    const auto argument = arguments_.find(operation.name + ":0");
    require(argument != arguments_.end(), "the function needs the node {}, which is neither in it nor an input",
            quote(operation.name));
    return argument->second;
  }

  std::string name_in_body(TF_Output tensor) const {
    if (const auto argument = arguments_.find(tensor_name(tensor)); argument != arguments_.end())
      return argument->second;
    require(body_.contains(tensor.oper->position), "the function needs {}, which is neither in it nor an input",
            quote(tensor_name(tensor)));
    Index index = tensor.index;
    for (const OpSchema::Argument& output : tensor.oper->schema->outputs) {
      const Index length = std::ssize(dtypes_of(output, graph_.node_of(*tensor.oper).attributes));
      if (index < length) return detail::format("{}:{}:{}", tensor.oper->name, output.name, index);
      index -= length;
    }
    fail(Code::internal, "{} is no output of its op", quote(tensor_name(tensor)));
  }

  Node node_in_body(const TF_Operation& operation) const {
    Node node = graph_.node_of(operation);
    node.inputs.clear();
    for (const TF_Output input : operation.inputs) node.inputs.push_back(name_in_body(input));
    for (const TF_Operation* input : operation.control_inputs) node.inputs.push_back('^' + name_in_body(*input));
    return node;
  }

  const TF_Graph& graph_;
  const FunctionRecipe& recipe_;
  std::set<std::size_t> body_;
  std::map<std::string, std::string> arguments_;  // by the names of their tensors in the graph
  std::set<std::string, std::less<>> taken_;
};

template <class Change>
std::shared_ptr<const Function> changed(const std::shared_ptr<const Function>& function, const Change& change) {
  const auto copy = std::make_shared<Function>(*function);
  change(*copy);
  return copy;
}

}  // namespace

TF_Function make_function(const TF_Graph& graph, const FunctionRecipe& recipe) {
  const std::scoped_lock lock(graph.mutex);
  return FunctionMaker(graph, recipe).make();
}

std::string definition_of(const TF_Function& function) {
  return function.definition.empty() ? function_proto(function.function) : function.definition;
}

}  // namespace runnel::libtensorflow

using namespace runnel;
using namespace runnel::libtensorflow;

TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* fn_body, const char* fn_name, unsigned char append_hash_to_fn_name, int num_opers,
    const TF_Operation* const* opers, int ninputs, const TF_Output* inputs, int noutputs, const TF_Output* outputs,
    const char* const* output_names, int ncontrol_outputs, const TF_Operation* const* control_outputs,
    const char* const* /*control_output_names*/, const TF_FunctionOptions* /*opts*/, const char* description,
    TF_Status* status) {
  return guarded(status, [&] {
    const FunctionRecipe recipe{.name = std::string(given_text(fn_name)),
                                .operations = num_opers == -1 ? std::nullopt : std::optional(given(opers, num_opers)),
                                .inputs = given(inputs, ninputs),
                                .outputs = given(outputs, noutputs),
                                .output_names = given(output_names, output_names != nullptr ? noutputs : 0),
                                .targets = given(control_outputs, ncontrol_outputs)};
    for (const char* name : recipe.output_names) given(name, "the name of an output");
    TF_Function made = make_function(given(fn_body, "the graph"), recipe);
    if (append_hash_to_fn_name != 0) {
      const std::size_t hash = std::hash<std::string>()(definition_of(made));
      made.function = changed(made.function, [&](Function& function) { function.name += '_' + std::to_string(hash); });
    }
    if (description != nullptr) {
      // Protobuf merges two values of one field, so this adds to the signature that follows it.
      const std::string signature = detail::MessageWriter().bytes(op_description_field, description).finish();
      constexpr std::uint32_t field = detail::FieldsOf{detail::Proto::function}("signature");
      made.definition = detail::MessageWriter().bytes(field, signature).finish() + definition_of(made);
    }
    return new TF_Function(std::move(made));
  });
}

TF_Function* TF_GraphToFunction(const TF_Graph* fn_body, const char* fn_name, unsigned char append_hash_to_fn_name,
                                int num_opers, const TF_Operation* const* opers, int ninputs, const TF_Output* inputs,
                                int noutputs, const TF_Output* outputs, const char* const* output_names,
                                const TF_FunctionOptions* opts, const char* description, TF_Status* status) {
  return TF_GraphToFunctionWithControlOutputs(fn_body, fn_name, append_hash_to_fn_name, num_opers, opers, ninputs,
                                              inputs, noutputs, outputs, output_names, 0, nullptr, nullptr, opts,
                                              description, status);
}

TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t proto_len, TF_Status* status) {
  return guarded(status, [&] {
    const std::string_view bytes = given_bytes(proto, proto_len);
    return new TF_Function{function_from_proto(bytes), Origin::imported, std::string(bytes)};
  });
}

void TF_DeleteFunction(TF_Function* func) { delete func; }
const char* TF_FunctionName(TF_Function* func) { return func->function->name.c_str(); }

void TF_FunctionToFunctionDef(TF_Function* func, TF_Buffer* output_func_def, TF_Status* status) {
  guarded(status, [&] { fill_buffer(output_func_def, definition_of(given(func, "the function"))); });
}

// Of two entries of a map that have one key, the later counts.
void TF_FunctionSetAttrValueProto(TF_Function* func, const char* attr_name, const void* proto, size_t proto_len,
                                  TF_Status* status) {
  guarded(status, [&] {
    const std::string_view value = given_bytes(proto, proto_len);
    attribute_from_proto(value);
    const std::string entry = detail::encode_entry(given_text(attr_name), value);
    const std::string definition = definition_of(given(func, "the function"));
    func->definition = definition + detail::MessageWriter().bytes(function_attr_field, entry).finish();
  });
}

void TF_FunctionGetAttrValueProto(TF_Function* func, const char* attr_name, TF_Buffer* output_attr_value,
                                  TF_Status* status) {
  guarded(status, [&] {
    const std::optional<std::string_view> value = reading("a FunctionDef", [&] {
      std::optional<std::string_view> last;
      for (const std::string_view bytes :
           detail::repeated_field(given(func, "the function").definition, function_attr_field)) {
        if (const detail::MapEntry entry(bytes); entry.key == given_text(attr_name)) last = entry.value;
      }
      return last;
    });
    require(value.has_value(), "the function {} has no attribute {}", quote(func->function->name),
            quote(given_text(attr_name)));
    fill_buffer(output_attr_value, *value);
  });
}

void TF_GraphCopyFunction(TF_Graph* g, const TF_Function* func, const TF_Function* grad, TF_Status* status) {
  guarded(status, [&] {
    TF_Function copy = given(func, "the function");
    GraphEdit edit(g);
    if (grad != nullptr) {
      copy.function = changed(copy.function, [&](Function& function) { function.gradient = grad->function->name; });
      edit.add(*grad);
    }
    edit.add(copy);
    edit.commit();
  });
}

int TF_GraphNumFunctions(TF_Graph* g) {
  const std::scoped_lock lock(g->mutex);
  return static_cast<int>(g->functions.size());
}

int TF_GraphGetFunctions(TF_Graph* g, TF_Function** funcs, int max_func, TF_Status* status) {
  return guarded(status, [&] {
    const std::scoped_lock lock(given(g, "the graph").mutex);
    std::vector<std::unique_ptr<TF_Function>> copies;
    for (const auto& entry : g->functions) {
      if (std::ssize(copies) < max_func) copies.push_back(std::make_unique<TF_Function>(entry.second.function));
    }
    hand_over(copies, funcs);
    return static_cast<int>(copies.size());
  });
}
