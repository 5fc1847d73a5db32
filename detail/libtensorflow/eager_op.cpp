// A program makes a `TFE_Op` for each call, so making one only notes what it is given. Its attributes are inferred and
// checked when the context first sees them with these dtypes.

#include "attribute_values.hpp"
#include "eager_context.hpp"
#include "protos.hpp"

#include <runnel/io/graph_def.hpp>

#include <algorithm>

using namespace runnel;
using namespace runnel::libtensorflow;

struct TFE_Op {
  TFE_Context* context;
  const OpSchema* schema;
  std::string device{};
  std::vector<std::pair<std::string, Attribute>> attributes{};
  std::vector<Tensor> inputs{};
  /// The lengths of the lists among the first `matched` of the op's arguments. Those were given as it declares them.
  std::vector<std::size_t> list_lengths{};
  std::size_t matched = 0;
  /// It is false once a list has been given tensor by tensor. The program then sets the attributes itself.
  bool is_matching = true;
  /// The first mistake of a call that has no status of its own.
  TF_Status mistake{};
};

namespace {

void add_argument(TFE_Op* op, std::span<TFE_TensorHandle* const> handles, bool as_list) {
  const std::vector<OpSchema::Argument>& declared = given(op, "the op").schema->inputs;
  for (const TFE_TensorHandle* handle : handles) given(handle, "the handle");
  op->inputs.reserve(declared.size());
  for (const TFE_TensorHandle* handle : handles) op->inputs.push_back(handle->value);
  op->is_matching = op->is_matching && op->matched < declared.size() && is_list(declared[op->matched]) == as_list;
  if (!op->is_matching) return;
  if (as_list) op->list_lengths.push_back(handles.size());
  ++op->matched;
}

bool has_attribute(const TFE_Op& op, std::string_view name) {
  const auto infers_it = [&](const Function::Argument& argument) {
    return argument.dtype_attribute == name || argument.count_attribute == name ||
           argument.dtype_list_attribute == name;
  };
  return std::ranges::any_of(op.attributes, [&](const auto& entry) { return entry.first == name; }) ||
         std::ranges::any_of(std::span(op.schema->inputs).first(op.matched), infers_it);
}

template <class Make>
void set_eagerly(TFE_Op* op, const char* name, TF_Status* status, const Make& make) {
  if (status == nullptr && op != nullptr && op->mistake.code == TF_OK) status = &op->mistake;
  guarded(status, [&] {
    Attribute value = make();
    if (!has_attribute(given(op, "the op"), given_text(name)))
      op->attributes.emplace_back(given_text(name), std::move(value));
  });
}

std::vector<DType> input_dtypes(const TFE_Op& op) {
  std::vector<DType> dtypes;
  for (const Tensor& input : op.inputs) dtypes.push_back(input.dtype());
  return dtypes;
}

Attributes attributes_of(const TFE_Op& op) {
  Attributes attributes;
  for (const auto& [name, value] : op.attributes) attributes.set(name, value);
  const std::vector<DType> dtypes = input_dtypes(op);
  std::span<const DType> left = dtypes;
  for (std::size_t list = 0; const OpSchema::Argument& argument : std::span(op.schema->inputs).first(op.matched)) {
    const std::size_t length = is_list(argument) ? op.list_lengths[list++] : 1;
    infer_attributes(argument, left.first(length), attributes);
    left = left.subspan(length);
  }
  return attributes;
}

/// Bytes that are equal for two ops only if one plan serves both.
class PlanKey {
 public:
  explicit PlanKey(const TFE_Op& op) {
    add(op.schema);
    add_count(op.inputs.size());
    for (const Tensor& input : op.inputs) bytes_ += static_cast<char>(input.dtype());
    add_count(op.list_lengths.size());
    for (const std::size_t length : op.list_lengths) add_count(length);
    add_text(op.device);
    for (const auto& [name, value] : op.attributes) {
      add_text(name);
      bytes_ += static_cast<char>(value.index());
      std::visit([&](const auto& held) { add_value(held, value); }, value);
    }
  }

  const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  void add(T plain) {
    const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(plain);  // NOLINT(bugprone-sizeof-expression)
    bytes_.append(bytes.data(), bytes.size());
  }

  /// Most take one byte, so that the key of a plain op needs no memory of its own.
  void add_count(std::size_t count) {
    constexpr std::size_t many = 127;
    bytes_ += static_cast<char>(std::min(count, many));
    if (count >= many) add(count);
  }

  void add_text(std::string_view text) {
    add_count(text.size());
    bytes_ += text;
  }

  template <class T>
  void add_value(const T& held, const Attribute& value) {
    if constexpr (std::is_scalar_v<T>) {
      add(held);
    } else if constexpr (std::same_as<T, std::string>) {
      add_text(held);
    } else if constexpr (std::same_as<T, Dims>) {
      add_count(held.size());
      for (const Index item : held) add(item);
    } else {
      add_text(serialize_attr_value(value));
    }
  }

  std::string bytes_;
};

FunctionName as_callee(const TFE_Op* op) {
  return {given(op, "the function").schema->name, std::make_shared<const Attributes>(attributes_of(*op))};
}

std::vector<FunctionName> as_callees(const TFE_Op** ops, int count) {
  std::vector<FunctionName> callees;
  std::ranges::transform(given(ops, count), std::back_inserter(callees), as_callee);
  return callees;
}

TF_AttrType attribute_type(const OpSchema& schema, const char* name, unsigned char* is_list) {
  const std::optional<AttributeKind> kind = declared_kind(schema, given_text(name));
  require(kind.has_value(), "the op {} has no attribute {}", quote(schema.name), quote(given_text(name)));
  given(is_list, "the place for is_list") = kind->is_list ? 1 : 0;
  return kind->type;
}

std::vector<Tensor> execute(TFE_Op& op, std::size_t room) {
  if (op.mistake.code != TF_OK) throw Error(static_cast<Code>(op.mistake.code), op.mistake.message);
  const PlanKey key(op);
  std::shared_ptr<const TFE_Context::PlannedOp> planned = op.context->find(key.bytes());
  if (planned == nullptr) {
    const Node node{.name = "", .op = op.schema->name, .attributes = attributes_of(op), .device = op.device};
    planned = op.context->plan(key.bytes(), *op.schema, node, input_dtypes(op));
  }
  require(planned->output_count <= room, "the op {} has {} results, but there is room for {}", op.schema->name,
          planned->output_count, room);
  for (const Tensor& input : op.inputs) {
    if (planned->feeds_paths && input.dtype() == DType::string) op.context->files.allow_fed(input);
  }
  return planned->op.run(op.inputs);
}

}  // namespace

TFE_Op* TFE_NewOp(TFE_Context* ctx, const char* op_or_function_name, TF_Status* status) {
  return guarded(
      status, [&] { return new TFE_Op{ctx, &given(ctx, "the context").schema_of(given_text(op_or_function_name))}; });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** retvals, int* num_retvals, TF_Status* status) {
  guarded(status, [&] {
    const std::span room = given(retvals, retvals != nullptr ? given(num_retvals, "the number of results") : 0);
    std::vector<Tensor> results = execute(given(op, "the op"), room.size());
    std::vector<std::unique_ptr<TFE_TensorHandle>> handles;
    handles.reserve(results.size());
    for (Tensor& result : results)
      handles.push_back(std::make_unique<TFE_TensorHandle>(TFE_TensorHandle{std::move(result)}));
    given(num_retvals, "the number of results") = static_cast<int>(handles.size());
    hand_over(handles, retvals);
    op->inputs.clear();
    op->list_lengths.clear();
    op->matched = 0;
    op->is_matching = true;
  });
}

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return given(op, "the op").schema->name.c_str(); });
}

TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return given(op, "the op").context; });
}

void TFE_OpSetDevice(TFE_Op* op, const char* device_name, TF_Status* status) {
  guarded(status, [&] { given(op, "the op").device = given_text(device_name); });
}

const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return given(op, "the op").device.c_str(); });
}

TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* attr_name, unsigned char* is_list, TF_Status* status) {
  return guarded(status, [&] { return attribute_type(*given(op, "the op").schema, attr_name, is_list); });
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context* ctx, const char* op_or_function_name, const char* attr_name,
                                  unsigned char* is_list, TF_Status* status) {
  return guarded(status, [&] {
    return attribute_type(given(ctx, "the context").schema_of(given_text(op_or_function_name)), attr_name, is_list);
  });
}

int TFE_OpGetInputLength(TFE_Op* op, const char* input_name, TF_Status* status) {
  return guarded(status, -1, [&] {
    const Attributes attributes = attributes_of(given(op, "the op"));
    return length_of(op->schema->inputs, given_text(input_name), attributes);
  });
}

int TFE_OpGetOutputLength(TFE_Op* op, const char* output_name, TF_Status* status) {
  return guarded(status, -1, [&] {
    const Attributes attributes = attributes_of(given(op, "the op"));
    return length_of(op->schema->outputs, given_text(output_name), attributes);
  });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  guarded(status, [&] { add_argument(op, {&input, 1}, false); });
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int num_inputs, TF_Status* status) {
  guarded(status, [&] { add_argument(op, given(inputs, num_inputs), true); });
}

void TFE_OpSetAttrString(TFE_Op* op, const char* attr_name, const void* value, size_t length) {
  set_eagerly(op, attr_name, nullptr, [&] { return std::string(given_bytes(value, length)); });
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* attr_name, const void* const* values, const size_t* lengths,
                             int num_values) {
  set_eagerly(op, attr_name, nullptr, [&] { return strings_of(values, lengths, num_values); });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* attr_name, int64_t value) {
  set_eagerly(op, attr_name, nullptr, [&] { return value; });
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* attr_name, const int64_t* values, int num_values) {
  set_eagerly(op, attr_name, nullptr, [&] { return list_of<Index>(values, num_values); });
}

void TFE_OpSetAttrFloat(TFE_Op* op, const char* attr_name, float value) {
  set_eagerly(op, attr_name, nullptr, [&] { return value; });
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* attr_name, const float* values, int num_values) {
  set_eagerly(op, attr_name, nullptr, [&] { return list_of<float>(values, num_values); });
}

void TFE_OpSetAttrBool(TFE_Op* op, const char* attr_name, unsigned char value) {
  set_eagerly(op, attr_name, nullptr, [&] { return value != 0; });
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* attr_name, const unsigned char* values, int num_values) {
  set_eagerly(op, attr_name, nullptr, [&] { return list_of<bool>(values, num_values); });
}

void TFE_OpSetAttrType(TFE_Op* op, const char* attr_name, TF_DataType value) {
  set_eagerly(op, attr_name, nullptr, [&] { return value_dtype(value); });
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* attr_name, const TF_DataType* values, int num_values) {
  set_eagerly(op, attr_name, nullptr, [&] { return list_of<DType>(values, num_values); });
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* attr_name, const int64_t* dims, int num_dims, TF_Status* status) {
  set_eagerly(op, attr_name, status, [&] { return shape_of(dims, num_dims); });
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* attr_name, const int64_t** dims, const int* num_dims,
                            int num_values, TF_Status* status) {
  set_eagerly(op, attr_name, status, [&] { return shapes_of(dims, num_dims, num_values); });
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* attr_name, TF_Tensor* tensor, TF_Status* status) {
  set_eagerly(op, attr_name, status, [&] { return constant_of(tensor); });
}

void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* attr_name, const char* data, size_t length) {
  set_eagerly(op, attr_name, nullptr, [&] { return FunctionName{std::string(given_bytes(data, length))}; });
}

void TFE_OpSetAttrFunction(TFE_Op* op, const char* attr_name, const TFE_Op* value) {
  set_eagerly(op, attr_name, nullptr, [&] { return as_callee(value); });
}

void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* attr_name, const TFE_Op** value, int num_values) {
  set_eagerly(op, attr_name, nullptr, [&] { return as_callees(value, num_values); });
}

// TensorFlow declares the op as const, and changes it all the same.
void TFE_OpSetAttrValueProto(const TFE_Op* op, const char* attr_name, const void* proto, size_t proto_len,
                             TF_Status* status) {
  set_eagerly(const_cast<TFE_Op*>(op), attr_name, status,
              [&] { return attribute_from_proto(given_bytes(proto, proto_len)); });
}
