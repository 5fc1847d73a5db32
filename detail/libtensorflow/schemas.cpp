#include "schemas.hpp"

#include "../core/made_once.hpp"
#include "protos.hpp"

#include <algorithm>
#include <array>

namespace runnel::libtensorflow {
namespace {

/// In the order of `TF_AttrType`.
constexpr auto kind_names = std::to_array<std::string_view>(
    {"string", "int", "float", "bool", "type", "shape", "tensor", "placeholder", "func"});

std::string name_of(AttributeKind kind) {
  const std::string item(kind_names.at(kind.type));
  return kind.is_list ? "list(" + item + ")" : item;
}

AttributeKind parse_kind(std::string_view type) {
  const bool is_list = type.starts_with("list(");
  if (is_list) type = type.substr(5, type.size() - 6);
  return {static_cast<TF_AttrType>(std::ranges::find(kind_names, type) - kind_names.begin()), is_list};
}

template <class T>
void check_allowed(const OpSchema::AttributeSchema& schema, const Attribute& value) {
  const auto* allowed = std::get_if<std::vector<T>>(&*schema.allowed_values);
  if (allowed == nullptr) return;
  const auto check = [&](const T& item) {
    require(std::ranges::count(*allowed, item) > 0, "the attribute {} cannot be {}; it takes {}", quote(schema.name),
            item, detail::join(*allowed));
  };
  if (const auto* item = std::get_if<T>(&value)) check(*item);
  if (const auto* items = std::get_if<std::vector<T>>(&value)) std::ranges::for_each(*items, check);
}

void check_attribute(const OpSchema::AttributeSchema& schema, const Attribute& value) {
  // The first fails only the runs that read it, and the second gets its value from the call of a function.
  if (std::holds_alternative<UnreadableAttribute>(value) || std::holds_alternative<AttributePlaceholder>(value)) return;
  const AttributeKind wanted = parse_kind(schema.type);
  const AttributeKind kind = kind_of(value);
  require(kind.is_list == wanted.is_list && (kind.type == wanted.type || list_size(value) == 0),
          "the attribute {} must be {}, but is {}", quote(schema.name), schema.type, name_of(kind));
  if (schema.minimum) {
    const Index amount = kind.is_list ? list_size(value) : std::get<Index>(value);
    require(amount >= *schema.minimum, "the {}attribute {} must be at least {}, but is {}",
            kind.is_list ? "length of the " : "", quote(schema.name), *schema.minimum, amount);
  }
  if (!schema.allowed_values) return;
  check_allowed<DType>(schema, value);
  check_allowed<std::string>(schema, value);
}

/// Nothing if that is for an attribute to tell which is not set.
std::optional<std::size_t> known_length(const Function::Argument& argument, const Attributes& attributes) {
  if (!is_list(argument)) return 1;
  const bool has_count = !argument.count_attribute.empty();
  if (attributes.find(has_count ? argument.count_attribute : argument.dtype_list_attribute) == nullptr)
    return std::nullopt;
  if (!has_count) return attributes.get<std::vector<DType>>(argument.dtype_list_attribute).size();
  constexpr Index longest = 1 << 20;
  const auto count = attributes.get<Index>(argument.count_attribute);
  require(count >= 0 && count <= longest, "the attribute {} cannot be {}", quote(argument.count_attribute), count);
  return count;
}

/// A list whose length is not given takes the inputs that the other arguments leave, if it is the only such one.
void infer_from_inputs(const OpSchema& schema, std::span<const DType> inputs, Attributes& attributes) {
  std::size_t taken = 0;
  int open = 0;
  for (const OpSchema::Argument& argument : schema.inputs) {
    const std::optional<std::size_t> length = known_length(argument, attributes);
    taken += length.value_or(0);
    open += length ? 0 : 1;
  }
  if (open > 1 || taken > inputs.size()) return;
  const std::size_t left = inputs.size() - taken;
  for (const OpSchema::Argument& argument : schema.inputs) {
    const std::size_t length = known_length(argument, attributes).value_or(left);
    infer_attributes(argument, inputs.first(length), attributes);
    inputs = inputs.subspan(length);
  }
}

std::vector<TF_DataType> types_of(std::span<const OpSchema::Argument> arguments, const Attributes& attributes) {
  std::vector<TF_DataType> types;
  for (const OpSchema::Argument& argument : arguments) {
    for (const DType dtype : dtypes_of(argument, attributes))
      types.push_back(
          static_cast<TF_DataType>(static_cast<unsigned>(dtype) + (argument.is_reference ? reference_offset : 0)));
  }
  return types;
}

}  // namespace

// Each is parsed when it is first needed, and never changes. They are not freed, since another thread, or the
// destructor of a program's own global object, may still run an op while the process exits.
const OpSchema* registered_schema(std::string_view op) {
  using Slot = detail::MadeOnce<OpSchema>;
  static const std::span<Slot> slots(new Slot[tensorflow_ops().size()], tensorflow_ops().size());
  const RegisteredOp* registered = find_tensorflow_op(op);
  if (registered == nullptr) return nullptr;
  return &slots[registered - tensorflow_ops().data()].get([&] { return registered->schema(); });
}

OpSchema schema_of(const Function& function) {
  require(!function.name.empty(), "a function has no name");
  require(find_tensorflow_op(function.name) == nullptr, "the function {} has the name of an op", quote(function.name));
  OpSchema schema{.name = function.name, .is_stateful = true};
  for (const Function::Argument& argument : function.arguments) schema.inputs.push_back({argument});
  for (const Function::Result& result : function.results) schema.outputs.push_back({result.argument});
  for (const auto& [name, value] : function.defaults) {
    if (list_size(value) != 0) schema.attributes.push_back({name, name_of(kind_of(value)), value});
  }
  return schema;
}

void refuse_unknown_op(std::string_view op, Code code) {
  fail(code, "Op type not registered: {} is neither an op of TensorFlow nor a function that has been added", quote(op));
}

std::vector<DType> dtypes_of(const Function::Argument& argument, const Attributes& attributes) {
  if (!argument.dtype_list_attribute.empty()) return attributes.get<std::vector<DType>>(argument.dtype_list_attribute);
  const std::optional<std::size_t> length = known_length(argument, attributes);
  require(length.has_value(), "the attribute {} is missing", quote(argument.count_attribute));
  return std::vector(
      *length, argument.dtype_attribute.empty() ? argument.dtype : attributes.get<DType>(argument.dtype_attribute));
}

int length_of(std::span<const OpSchema::Argument> arguments, std::string_view name, const Attributes& attributes) {
  const auto argument = std::ranges::find(arguments, name, &Function::Argument::name);
  require(argument != arguments.end(), "the op has no such argument as {}", quote(name));
  const std::optional<std::size_t> length = known_length(*argument, attributes);
  require(length.has_value(), "the attribute that tells the length of {} is not set", quote(name));
  return static_cast<int>(*length);
}

void infer_attributes(const Function::Argument& argument, std::span<const DType> dtypes, Attributes& attributes) {
  const auto is_missing = [&](const std::string& name) { return !name.empty() && attributes.find(name) == nullptr; };
  if (is_missing(argument.count_attribute)) attributes.set(argument.count_attribute, std::ssize(dtypes));
  if (is_missing(argument.dtype_list_attribute))
    attributes.set(argument.dtype_list_attribute, std::vector(dtypes.begin(), dtypes.end()));
  if (is_missing(argument.dtype_attribute) && !dtypes.empty() && dtypes[0] != DType::invalid)
    attributes.set(argument.dtype_attribute, dtypes[0]);
}

Ports complete_attributes(const OpSchema& schema, std::span<const DType> inputs, Attributes& attributes) {
  infer_from_inputs(schema, inputs, attributes);
  for (const OpSchema::AttributeSchema& attribute : schema.attributes) {
    if (const Attribute* value = attributes.find(attribute.name)) {
      check_attribute(attribute, *value);
      continue;
    }
    require(attribute.default_value.has_value(), "the attribute {} is missing", quote(attribute.name));
    attributes.set(attribute.name, *attribute.default_value);
  }
  Ports ports{types_of(schema.inputs, attributes), types_of(schema.outputs, attributes)};
  require(ports.inputs.size() == inputs.size(), "it takes {} inputs, but has {}", ports.inputs.size(), inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const DType wanted = value_dtype(ports.inputs[i]);
    require(inputs[i] == wanted || inputs[i] == DType::invalid, "input {} must be {}, but is {}", i, wanted, inputs[i]);
  }
  return ports;
}

AttributeKind kind_of(const Attribute& value) {
  // In the order of the alternatives. What Runnel cannot read is nearly always a tensor.
  constexpr std::array<TF_AttrType, std::variant_size_v<Attribute>> types{
      TF_ATTR_BOOL,   TF_ATTR_INT,    TF_ATTR_FLOAT, TF_ATTR_STRING, TF_ATTR_TYPE,        TF_ATTR_SHAPE,
      TF_ATTR_TENSOR, TF_ATTR_INT,    TF_ATTR_FLOAT, TF_ATTR_BOOL,   TF_ATTR_STRING,      TF_ATTR_TYPE,
      TF_ATTR_SHAPE,  TF_ATTR_TENSOR, TF_ATTR_FUNC,  TF_ATTR_FUNC,   TF_ATTR_PLACEHOLDER, TF_ATTR_TENSOR};
  return {types.at(value.index()), list_size(value) >= 0};
}

std::optional<AttributeKind> declared_kind(const OpSchema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema.attributes, name, &OpSchema::AttributeSchema::name);
  return found != schema.attributes.end() ? std::optional(parse_kind(found->type)) : std::nullopt;
}

Index list_size(const Attribute& value) {
  const auto size = []<class T>(const T& held) -> Index {
    if constexpr (std::ranges::range<T> && !std::same_as<T, std::string>) return std::ssize(held);
    return -1;
  };
  return std::visit(size, value);
}

}  // namespace runnel::libtensorflow

using namespace runnel;
using namespace runnel::libtensorflow;

TF_Buffer* TF_GetAllOpList() {
  return guarded(nullptr, [] {
    detail::MessageWriter list;
    for (const RegisteredOp& op : tensorflow_ops()) list.bytes(1, op.op_def);  // an OpList has no other field
    const std::string bytes = list.finish();
    return TF_NewBufferFromString(bytes.data(), bytes.size());
  });
}
