#include <runnel/graph/function.hpp>
#include <runnel/io/graph_def.hpp>

#include "../../files/file.hpp"
#include "../protobuf/message_writer.hpp"
#include "tensor_proto.hpp"

#include <map>

namespace runnel {
namespace detail {
namespace {

void add_attributes(MessageWriter& writer, std::uint32_t field, const Attributes& attributes);

/// Writes an AttrValue, or the items of its list: the two have the same fields under the same names.
template <Proto message>
class ValueEncoder {
 public:
  explicit ValueEncoder(std::string_view name) : name_(name) {}

  void operator()(bool value) { writer_.integer(field("b"), value ? 1 : 0); }
  void operator()(Index value) { writer_.integer(field("i"), value); }
  void operator()(float value) { writer_.real(field("f"), value); }
  void operator()(const std::string& value) { writer_.bytes(field("s"), value); }
  void operator()(DType dtype) { writer_.integer(field("type"), static_cast<int>(dtype)); }
  void operator()(const PartialShape& shape) { writer_.bytes(field("shape"), encode_shape(shape)); }
  void operator()(const Tensor& tensor) { writer_.bytes(field("tensor"), encode_tensor(tensor)); }
  void operator()(const FunctionName& function) {
    constexpr FieldsOf part{Proto::function_name};
    MessageWriter named;
    named.bytes(part("name"), function.name);
    if (function.attributes) add_attributes(named, part("attr"), *function.attributes);
    writer_.bytes(field("func"), named.finish());
  }
  void operator()(const AttributePlaceholder& placeholder) {
    writer_.bytes(FieldsOf{Proto::attr_value}("placeholder"), placeholder.name);
  }
  void operator()(const UnreadableAttribute& attribute) {
    fail(attribute.code, "the attribute {} could not be read, so it cannot be saved: {}", quote(name_),
         attribute.reason);
  }
  template <class T>
  void operator()(const std::vector<T>& items) {
    ValueEncoder<Proto::attr_list> list(name_);
    for (const T& item : items) list(item);
    writer_.bytes(field("list"), list.finish());
  }

  std::string finish() { return writer_.finish(); }

 private:
  static constexpr FieldsOf field{message};

  std::string_view name_;
  MessageWriter writer_;
};

std::string encode_value(const Attributes& attributes, std::string_view name) {
  ValueEncoder<Proto::attr_value> encoder(name);
  std::visit(encoder, *attributes.find(name));
  return encoder.finish();
}

void add_attributes(MessageWriter& writer, std::uint32_t field, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    writer.bytes(field, encode_entry(name, encode_value(attributes, name)));
  }
}

std::string encode_node(const Node& node) try {
  constexpr FieldsOf field{Proto::node};
  MessageWriter writer;
  writer.bytes(field("name"), node.name).bytes(field("op"), node.op);
  for (const std::string& input : node.inputs) writer.bytes(field("input"), input);
  if (!node.device.empty()) writer.bytes(field("device"), node.device);
  add_attributes(writer, field("attr"), node.attributes);
  return writer.finish();
} catch (const Error&) {
  rethrow_in("the node " + quote(node.name));
}

/// The attributes that a function declares, each with TensorFlow's name for its type. A `Function` does not keep the
/// declarations, so they are found from the defaults and the arguments.
std::map<std::string, std::string_view> declared_attributes(const Function& function) {
  static constexpr std::array<std::string_view, std::variant_size_v<Attribute>> types = {
      "bool",        "int",        "float",        "string",     "type",        "shape",        "tensor", "list(int)",
      "list(float)", "list(bool)", "list(string)", "list(type)", "list(shape)", "list(tensor)", "func",   "list(func)"};
  std::map<std::string, std::string_view> declared;
  for (const auto& [name, value] : function.defaults) declared[name] = types.at(value.index());
  const auto declare = [&](const Function::Argument& argument) {
    declared[argument.dtype_attribute] = "type";
    declared[argument.count_attribute] = "int";
    declared[argument.dtype_list_attribute] = "list(type)";
  };
  for (const Function::Argument& argument : function.arguments) declare(argument);
  for (const Function::Result& result : function.results) declare(result.argument);
  declared.erase("");
  for (const Node& node : function.body.nodes()) {
    for (const auto& [name, value] : node.attributes) {
      const auto* placeholder = std::get_if<AttributePlaceholder>(&value);
      if (placeholder != nullptr && !declared.contains(placeholder->name)) {
        fail(Code::unimplemented, "its attribute {} has no default, so its type is not known",
             quote(placeholder->name));
      }
    }
  }
  return declared;
}

std::string encode_argument(const Function::Argument& argument) {
  constexpr FieldsOf field{Proto::arg_def};
  return MessageWriter()
      .bytes(field("name"), argument.name)
      .integer(field("type"), static_cast<int>(argument.dtype))
      .bytes(field("type_attr"), argument.dtype_attribute)
      .bytes(field("number_attr"), argument.count_attribute)
      .bytes(field("type_list_attr"), argument.dtype_list_attribute)
      .finish();
}

std::string control_output_name(std::size_t position) { return detail::format("target_{}", position); }

std::string encode_signature(const Function& function) {
  constexpr FieldsOf field{Proto::op_def};
  constexpr FieldsOf part{Proto::attr_def};
  MessageWriter writer;
  writer.bytes(field("name"), function.name);
  for (const Function::Argument& argument : function.arguments) {
    writer.bytes(field("input_arg"), encode_argument(argument));
  }
  for (const Function::Result& result : function.results) {
    writer.bytes(field("output_arg"), encode_argument(result.argument));
  }
  for (const auto& [name, type] : declared_attributes(function)) {
    MessageWriter attribute;
    attribute.bytes(part("name"), name).bytes(part("type"), type);
    if (function.defaults.find(name) != nullptr) {
      attribute.bytes(part("default_value"), encode_value(function.defaults, name));
    }
    writer.bytes(field("attr"), attribute.finish());
  }
  writer.integer(field("is_stateful"), 1);  // only the ops could tell, and this is the answer that is always safe
  for (std::size_t i = 0; i < function.targets.size(); ++i)
    writer.bytes(field("control_output"), control_output_name(i));
  return writer.finish();
}

std::string encode_function(const Function& function) try {
  constexpr FieldsOf field{Proto::function};
  MessageWriter writer;
  writer.bytes(field("signature"), encode_signature(function));
  for (const Node& node : function.body.nodes()) writer.bytes(field("node_def"), encode_node(node));
  for (const Function::Result& result : function.results) {
    if (result.source.empty()) continue;  // it would replace that of another result of its name
    writer.bytes(field("ret"), encode_entry(result.argument.name, result.source));
  }
  for (std::size_t i = 0; i < function.targets.size(); ++i) {
    writer.bytes(field("control_ret"), encode_entry(control_output_name(i), function.targets[i]));
  }
  return writer.finish();
} catch (const Error&) {
  rethrow_in("the function " + quote(function.name));
}

std::string encode_gradient(const Function& function) {
  constexpr FieldsOf field{Proto::gradient_def};
  return MessageWriter()
      .bytes(field("function_name"), function.name)
      .bytes(field("gradient_func"), function.gradient)
      .finish();
}

}  // namespace
}  // namespace detail

std::string serialize_graph_def(const Graph& graph) {
  using namespace detail;
  constexpr FieldsOf field{Proto::graph};
  MessageWriter writer;
  for (const Node& node : graph.nodes()) writer.bytes(field("node"), encode_node(node));
  MessageWriter library;
  for (const auto& [name, function] : graph.functions()) {
    library.bytes(FieldsOf{Proto::library}("function"), encode_function(*function));
    if (!function->gradient.empty()) library.bytes(FieldsOf{Proto::library}("gradient"), encode_gradient(*function));
  }
  writer.bytes(field("library"), library.finish());
  writer.bytes(field("versions"),
               MessageWriter().integer(FieldsOf{Proto::versions}("producer"), graph.producer_version()).finish());
  return writer.finish();
}

std::string serialize_attr_value(const Attribute& value) { return detail::encode_value({{"value", value}}, "value"); }

void write_graph_def(const std::filesystem::path& path, const Graph& graph) {
  detail::write_file(path, {serialize_graph_def(graph)});
}

}  // namespace runnel
