// Adding one node to a graph.

#include "attribute_values.hpp"
#include "graph.hpp"
#include "protos.hpp"

using namespace runnel;
using namespace runnel::libtensorflow;

struct TF_OperationDescription {
  /// What one call has given for one of the op's inputs.
  struct Argument {
    std::vector<TF_Output> tensors;
    bool is_list;
  };

  TF_Graph* graph;
  Node node;
  std::vector<Argument> arguments{};
  std::vector<const TF_Operation*> control_inputs{};
  std::vector<std::string> colocated{};
  /// The first mistake of a call that has no status of its own.
  TF_Status mistake{};
};

namespace {

template <class Change>
void describe(TF_OperationDescription* description, const Change& change) {
  if (description != nullptr && description->mistake.code == TF_OK) guarded(&description->mistake, change);
}

template <class Make>
void set_later(TF_OperationDescription* description, const char* name, const Make& make) {
  describe(description, [&] { description->node.attributes.set(std::string(given_text(name)), make()); });
}

template <class Make>
void set_now(TF_OperationDescription* description, const char* name, TF_Status* status, const Make& make) {
  guarded(status,
          [&] { given(description, "the description").node.attributes.set(std::string(given_text(name)), make()); });
}

std::vector<PartialShape> shapes_from_protos(const void* const* protos, const std::size_t* lengths, int count) {
  std::vector<PartialShape> shapes;
  for (const std::string& bytes : strings_of(protos, lengths, count)) shapes.push_back(shape_from_proto(bytes));
  return shapes;
}

std::vector<Tensor> constants_of(TF_Tensor* const* values, int count) {
  std::vector<Tensor> tensors;
  for (const TF_Tensor* tensor : given(values, count)) tensors.push_back(constant_of(tensor));
  return tensors;
}

void add_inputs(const TF_OperationDescription& description, const OpSchema& schema, Node& node) {
  require(description.arguments.size() == schema.inputs.size(), "the op {} takes {} inputs, but the node {} has {}",
          quote(schema.name), schema.inputs.size(), quote(node.name), description.arguments.size());
  for (std::size_t i = 0; const auto& [tensors, was_given_as_list] : description.arguments) {
    const OpSchema::Argument& argument = schema.inputs[i++];
    require(was_given_as_list == is_list(argument), "the input {} of the op {} is {}", quote(argument.name),
            quote(schema.name), is_list(argument) ? "a list" : "one tensor");
    std::vector<DType> dtypes;
    for (const TF_Output tensor : tensors) {
      const TF_Operation& source = checked(*description.graph, tensor.oper);
      require(tensor.index >= 0 && tensor.index < std::ssize(source.outputs), "the node {} has no output {}",
              quote(source.name), tensor.index);
      dtypes.push_back(value_dtype(source.outputs[tensor.index].type));
      node.inputs.push_back(tensor.index == 0 ? source.name : tensor_name(tensor));
    }
    infer_attributes(argument, dtypes, node.attributes);
  }
  for (const TF_Operation* source : description.control_inputs)
    node.inputs.push_back('^' + checked(*description.graph, source).name);
}

}  // namespace

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* oper_name) {
  return guarded(nullptr, [&] {
    return new TF_OperationDescription{graph, {std::string(given_text(oper_name)), std::string(given_text(op_type))}};
  });
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* desc, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> owner(desc);
  return guarded(status, [&] {
    const TF_Status& mistake = given(desc, "the description").mistake;
    if (mistake.code != TF_OK) throw Error(static_cast<Code>(mistake.code), mistake.message);
    GraphEdit edit(desc->graph);
    Node node = std::move(desc->node);
    const OpSchema* schema = edit.graph().schema_of(node.op);
    if (schema == nullptr) refuse_unknown_op(node.op, Code::invalid_argument);
    add_inputs(*desc, *schema, node);
    if (!desc->colocated.empty()) node.attributes.set("_class", desc->colocated);
    TF_Operation& operation = edit.add(std::move(node), Origin::built);
    check_shapes(operation);
    edit.commit();
    return &operation;
  });
}

void TF_SetDevice(TF_OperationDescription* desc, const char* device) {
  describe(desc, [&] { desc->node.device = given_text(device); });
}

void TF_ColocateWith(TF_OperationDescription* desc, TF_Operation* op) {
  describe(desc, [&] { desc->colocated.push_back("loc:@" + given(op, "the operation").name); });
}

void TF_AddInput(TF_OperationDescription* desc, TF_Output input) {
  describe(desc, [&] { desc->arguments.push_back({{input}, false}); });
}

void TF_AddInputList(TF_OperationDescription* desc, const TF_Output* inputs, int num_inputs) {
  describe(desc, [&] { desc->arguments.push_back({list_of<TF_Output>(inputs, num_inputs), true}); });
}

void TF_AddControlInput(TF_OperationDescription* desc, TF_Operation* input) {
  describe(desc, [&] { desc->control_inputs.push_back(input); });
}

void TF_SetAttrString(TF_OperationDescription* desc, const char* attr_name, const void* value, size_t length) {
  set_later(desc, attr_name, [&] { return std::string(given_bytes(value, length)); });
}

void TF_SetAttrStringList(TF_OperationDescription* desc, const char* attr_name, const void* const* values,
                          const size_t* lengths, int num_values) {
  set_later(desc, attr_name, [&] { return strings_of(values, lengths, num_values); });
}

void TF_SetAttrInt(TF_OperationDescription* desc, const char* attr_name, int64_t value) {
  set_later(desc, attr_name, [&] { return value; });
}

void TF_SetAttrIntList(TF_OperationDescription* desc, const char* attr_name, const int64_t* values, int num_values) {
  set_later(desc, attr_name, [&] { return list_of<Index>(values, num_values); });
}

void TF_SetAttrFloat(TF_OperationDescription* desc, const char* attr_name, float value) {
  set_later(desc, attr_name, [&] { return value; });
}

void TF_SetAttrFloatList(TF_OperationDescription* desc, const char* attr_name, const float* values, int num_values) {
  set_later(desc, attr_name, [&] { return list_of<float>(values, num_values); });
}

void TF_SetAttrBool(TF_OperationDescription* desc, const char* attr_name, unsigned char value) {
  set_later(desc, attr_name, [&] { return value != 0; });
}

void TF_SetAttrBoolList(TF_OperationDescription* desc, const char* attr_name, const unsigned char* values,
                        int num_values) {
  set_later(desc, attr_name, [&] { return list_of<bool>(values, num_values); });
}

void TF_SetAttrType(TF_OperationDescription* desc, const char* attr_name, TF_DataType value) {
  set_later(desc, attr_name, [&] { return value_dtype(value); });
}

void TF_SetAttrTypeList(TF_OperationDescription* desc, const char* attr_name, const TF_DataType* values,
                        int num_values) {
  set_later(desc, attr_name, [&] { return list_of<DType>(values, num_values); });
}

void TF_SetAttrFuncName(TF_OperationDescription* desc, const char* attr_name, const char* value, size_t length) {
  set_later(desc, attr_name, [&] { return FunctionName{std::string(given_bytes(value, length))}; });
}

void TF_SetAttrShape(TF_OperationDescription* desc, const char* attr_name, const int64_t* dims, int num_dims) {
  set_later(desc, attr_name, [&] { return shape_of(dims, num_dims); });
}

void TF_SetAttrShapeList(TF_OperationDescription* desc, const char* attr_name, const int64_t* const* dims,
                         const int* num_dims, int num_shapes) {
  set_later(desc, attr_name, [&] { return shapes_of(dims, num_dims, num_shapes); });
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription* desc, const char* attr_name, const void* proto,
                                size_t proto_len, TF_Status* status) {
  set_now(desc, attr_name, status, [&] { return shape_from_proto(given_bytes(proto, proto_len)); });
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* desc, const char* attr_name, const void* const* protos,
                                    const size_t* proto_lens, int num_shapes, TF_Status* status) {
  set_now(desc, attr_name, status, [&] { return shapes_from_protos(protos, proto_lens, num_shapes); });
}

void TF_SetAttrTensor(TF_OperationDescription* desc, const char* attr_name, TF_Tensor* value, TF_Status* status) {
  set_now(desc, attr_name, status, [&] { return constant_of(value); });
}

void TF_SetAttrTensorList(TF_OperationDescription* desc, const char* attr_name, TF_Tensor* const* values,
                          int num_values, TF_Status* status) {
  set_now(desc, attr_name, status, [&] { return constants_of(values, num_values); });
}

void TF_SetAttrValueProto(TF_OperationDescription* desc, const char* attr_name, const void* proto, size_t proto_len,
                          TF_Status* status) {
  set_now(desc, attr_name, status, [&] { return attribute_from_proto(given_bytes(proto, proto_len)); });
}
