#include "object_graph_writer.hpp"

#include "../protobuf/message_editor.hpp"
#include "tensor_proto.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

// The fields of messages that Runnel only ever writes, and which the schema therefore lacks.
// clang-format off
namespace object_fields {
namespace graph { constexpr std::uint32_t nodes = 1, concrete_functions = 2; }
namespace object { constexpr std::uint32_t children = 1, user_object = 4, asset = 5, variable = 7, function = 8; }
namespace trackable { constexpr std::uint32_t attributes = 2; }
namespace attribute { constexpr std::uint32_t name = 1, full_name = 2, checkpoint_key = 3; }
namespace reference { constexpr std::uint32_t node_id = 1, local_name = 2; }
namespace user_object { constexpr std::uint32_t identifier = 1, version = 2; }
namespace asset { constexpr std::uint32_t position = 1; }
namespace variable { constexpr std::uint32_t dtype = 1, shape = 2, trainable = 3, name = 6; }
namespace function { constexpr std::uint32_t name = 1, keywords = 2, positional_arguments = 3, spec = 4; }
namespace function_spec { constexpr std::uint32_t fullargspec = 1, input_signature = 5; }
namespace concrete_function { constexpr std::uint32_t bound_inputs = 2, input_signature = 3, output_signature = 4; }
namespace tensor_spec { constexpr std::uint32_t name = 1, shape = 2, dtype = 3; }
namespace named_tuple { constexpr std::uint32_t name = 1, values = 2; }
namespace value { constexpr std::uint32_t none = 1, string = 13, tensor_spec = 33, list = 51, tuple = 52, dict = 53, named_tuple = 54; }
}  // namespace object_fields
// clang-format on

constexpr Index root_object = 0;

/// A StructuredValue, which describes a value of Python's. `kind` is one of `object_fields::value`.
std::string python_value(std::uint32_t kind, std::string_view content = {}) {
  return MessageWriter().bytes(kind, content).finish();
}

/// A list, a tuple, or a dict of entries. They all number their items alike.
std::string python_items(std::uint32_t kind, const std::vector<std::string>& items) {
  return python_value(kind, MessageEditor("").add_all(1, items).finish());
}

std::string python_tensor_spec(const TensorInfo& info) {
  namespace spec = object_fields::tensor_spec;
  MessageWriter writer;
  writer.bytes(spec::name, info.key).bytes(spec::shape, encode_shape(info.shape));
  return python_value(object_fields::value::tensor_spec,
                      writer.integer(spec::dtype, static_cast<int>(info.dtype)).finish());
}

/// The FunctionSpec of a Python function whose parameters are all given by keyword.
std::string encode_function_spec(const std::vector<std::string>& parameters) {
  namespace value = object_fields::value;
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const std::string& parameter : parameters) names.push_back(python_value(value::string, parameter));
  const std::string none = python_value(value::none);
  const std::vector<std::string> parts = {encode_entry("args", python_value(value::list)),
                                          encode_entry("varargs", none),
                                          encode_entry("varkw", none),
                                          encode_entry("defaults", none),
                                          encode_entry("kwonlyargs", python_items(value::list, names)),
                                          encode_entry("kwonlydefaults", none),
                                          encode_entry("annotations", python_value(value::dict))};
  MessageEditor tuple("");
  tuple.add(object_fields::named_tuple::name, "FullArgSpec").add_all(object_fields::named_tuple::values, parts);
  return MessageWriter()
      .bytes(object_fields::function_spec::fullargspec, python_value(value::named_tuple, tuple.finish()))
      .bytes(object_fields::function_spec::input_signature, none)
      .finish();
}

std::string encode_concrete_function(const SignatureDef& signature, const Dims& captures) {
  namespace value = object_fields::value;
  namespace field = object_fields::concrete_function;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  inputs.reserve(signature.inputs.size());
  outputs.reserve(signature.outputs.size());
  for (const TensorInfo& info : signature.inputs) {
    inputs.push_back(encode_entry(python_name(info.key), python_tensor_spec(info)));
  }
  for (const TensorInfo& info : signature.outputs) outputs.push_back(encode_entry(info.key, python_tensor_spec(info)));
  MessageWriter writer;
  for (const Index object : captures) writer.integer(field::bound_inputs, object);
  return writer
      .bytes(field::input_signature,
             python_items(value::tuple, {python_value(value::tuple), python_items(value::dict, inputs)}))
      .bytes(field::output_signature, python_items(value::dict, outputs))
      .finish();
}

std::vector<std::string> objects_in(std::string_view graph) {
  const std::vector<std::string_view> objects = repeated_field(graph, object_fields::graph::nodes);
  return {objects.begin(), objects.end()};
}

}  // namespace

std::string python_name(std::string key) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0; };
  std::ranges::replace_if(key, [&](char c) { return !is_letter(c) && (c < '0' || c > '9'); }, '_');
  return !key.empty() && is_letter(key[0]) ? key : "tensor_" + key;
}

ObjectGraphEditor::ObjectGraphEditor(std::string_view saved_objects, std::string_view trackable_objects)
    : saved_(objects_in(saved_objects)),
      trackable_(objects_in(trackable_objects)),
      functions_(MessageEditor(saved_objects).remove(object_fields::graph::nodes).finish()) {
  if (saved_.empty() || trackable_.size() > saved_.size()) {
    fail(Code::data_loss, "the model has {} objects, but its checkpoint has {}", saved_.size(), trackable_.size());
  }
  trackable_.resize(saved_.size());
}

Dims ObjectGraphEditor::captures_of(std::string_view function) const {
  Dims objects;
  for (Message message(entry_of(functions_, object_fields::graph::concrete_functions, function)); message.next();) {
    message.field() == object_fields::concrete_function::bound_inputs ? message.append_numbers(objects)
                                                                      : message.skip();
  }
  return objects;
}

std::optional<Index> ObjectGraphEditor::find_asset(Index position) const {
  for (Index object = 0; object < std::ssize(saved_); ++object) {
    for (const std::string_view asset : repeated_field(saved_[object], object_fields::object::asset)) {
      if (number_field(asset, object_fields::asset::position) == position) return object;
    }
  }
  return std::nullopt;
}

std::map<std::string, Index> ObjectGraphEditor::variables() const {
  std::map<std::string, Index> variables;
  for (Index object = 0; object < std::ssize(saved_); ++object) {
    if (bytes_field(saved_[object], object_fields::object::variable).empty()) continue;
    for (const std::string_view attribute : repeated_field(trackable_[object], object_fields::trackable::attributes)) {
      variables.emplace(bytes_field(attribute, object_fields::attribute::checkpoint_key), object);
    }
  }
  return variables;
}

// The new variables get an object of their own, since Keras would count a child of the root among its layers' weights.
ObjectGraphEditor::NewVariable ObjectGraphEditor::add_variable(const std::string& name, DType dtype,
                                                               const PartialShape& shape, bool is_trainable) {
  namespace variable = object_fields::variable;
  namespace attribute = object_fields::attribute;
  const std::string owner = "added_variables";
  if (!new_variables_) new_variables_ = find_child(root_object, owner);
  if (!new_variables_) new_variables_ = add_container(owner, "_generic_user_object");
  std::string child = python_name(name);
  while (find_child(*new_variables_, child)) child += '_';
  const std::string key = detail::format("{}/{}/.ATTRIBUTES/VARIABLE_VALUE", owner, child);

  MessageWriter saved;
  saved.integer(variable::dtype, static_cast<int>(dtype)).bytes(variable::shape, encode_shape(shape));
  saved.integer(variable::trainable, is_trainable ? 1 : 0).bytes(variable::name, name);
  MessageWriter value;
  value.bytes(attribute::name, "VARIABLE_VALUE")
      .bytes(attribute::full_name, name)
      .bytes(attribute::checkpoint_key, key);
  const Index object = add_object(MessageWriter().bytes(object_fields::object::variable, saved.finish()).finish(),
                                  MessageWriter().bytes(object_fields::trackable::attributes, value.finish()).finish());
  add_child(*new_variables_, child, object);
  append_to_root_list("variables", object);
  append_to_root_list(is_trainable ? "trainable_variables" : "non_trainable_variables", object);
  return {object, key};
}

void ObjectGraphEditor::add_signature(const SignatureDef& signature, const std::string& function,
                                      const Dims& captures) {
  namespace field = object_fields::function;
  std::map<std::string, std::string> keys;
  for (const TensorInfo& input : signature.inputs) {
    const auto [other, is_new] = keys.emplace(python_name(input.key), input.key);
    require(is_new, "TensorFlow cannot tell the inputs {} and {} apart", quote(other->second), quote(input.key));
  }
  MessageWriter bare;
  std::vector<std::string> parameters;
  for (const auto& [parameter, key] : keys) {
    parameters.push_back(parameter);
    bare.bytes(field::keywords, key);
  }
  bare.bytes(field::name, function).integer(field::positional_arguments, keys.size() == 1 ? 1 : 0);
  bare.bytes(field::spec, encode_function_spec(parameters));
  functions_ =
      MessageEditor(functions_)
          .set_entry(object_fields::graph::concrete_functions, function, encode_concrete_function(signature, captures))
          .finish();
  const std::optional<Index> known = find_child(root_object, "signatures");
  const Index signatures = known ? *known : add_container("signatures", "signature_map");
  add_child(signatures, signature.key,
            add_object(MessageWriter().bytes(object_fields::object::function, bare.finish()).finish()));
}

void ObjectGraphEditor::remove_signature(std::string_view key) {
  const std::optional<Index> signatures = find_child(root_object, "signatures");
  if (!signatures) return;
  const auto has_key = [&](std::string_view child) {
    return bytes_field(child, object_fields::reference::local_name) == key;
  };
  for (std::string* map : {&saved_[*signatures], &trackable_[*signatures]}) {
    *map = MessageEditor(*map).remove_if(object_fields::object::children, has_key).finish();
  }
}

std::string ObjectGraphEditor::saved_objects() const {
  return MessageEditor("").add_all(object_fields::graph::nodes, saved_).finish() + functions_;
}

std::string ObjectGraphEditor::trackable_objects() const {
  return MessageEditor("").add_all(object_fields::graph::nodes, trackable_).finish();
}

std::optional<Index> ObjectGraphEditor::find_child(Index parent, std::string_view name) const {
  for (const std::string_view child : repeated_field(saved_[parent], object_fields::object::children)) {
    const Index object = number_field(child, object_fields::reference::node_id);
    const bool exists = object >= 0 && object < std::ssize(saved_);
    if (exists && bytes_field(child, object_fields::reference::local_name) == name) return object;
  }
  return std::nullopt;
}

Index ObjectGraphEditor::add_object(std::string saved, std::string trackable) {
  saved_.push_back(std::move(saved));
  trackable_.push_back(std::move(trackable));
  return std::ssize(saved_) - 1;
}

Index ObjectGraphEditor::add_container(const std::string& name, std::string_view identifier) {
  constexpr FieldsOf versions{Proto::versions};
  MessageWriter user;
  user.bytes(object_fields::user_object::identifier, identifier);
  user.bytes(object_fields::user_object::version,
             MessageWriter().integer(versions("producer"), 1).integer(versions("min_consumer"), 1).finish());
  const Index object = add_object(MessageWriter().bytes(object_fields::object::user_object, user.finish()).finish());
  add_child(root_object, name, object);
  return object;
}

void ObjectGraphEditor::add_child(Index parent, std::string_view name, Index child) {
  namespace reference = object_fields::reference;
  const std::string edge =
      MessageWriter().integer(reference::node_id, child).bytes(reference::local_name, name).finish();
  for (std::string* object : {&saved_[parent], &trackable_[parent]}) {
    *object += MessageWriter().bytes(object_fields::object::children, edge).finish();
  }
}

/// Adds a variable to one of the root object's lists, such as `trainable_variables`, if it has that list. Loaders go by
/// those lists to find the weights.
void ObjectGraphEditor::append_to_root_list(std::string_view list, Index variable) {
  const std::optional<Index> object = find_child(root_object, list);
  if (!object) return;
  const std::string_view user = bytes_field(saved_[*object], object_fields::object::user_object);
  const std::string_view kind = bytes_field(user, object_fields::user_object::identifier);
  if (kind != "trackable_list_wrapper" && kind != "trackable_tuple_wrapper") return;
  std::size_t position = repeated_field(saved_[*object], object_fields::object::children).size();
  while (find_child(*object, std::to_string(position))) ++position;
  add_child(*object, std::to_string(position), variable);
}

}  // namespace runnel::detail
