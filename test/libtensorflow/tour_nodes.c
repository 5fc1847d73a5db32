#include "tour.h"

static void refuse(const char* what, TF_OperationDescription* description, TF_Status* s) {
  printf("%s: %s\n", what, TF_FinishOperation(description, s) == NULL ? "no node" : "a node");
  show_status(what, s);
}

static void try_mistakes(TF_Graph* graph, TF_Output x, TF_Output count, TF_Status* s) {
  refuse("an unknown op", TF_NewOperation(graph, "Nothing", "bad"), s);
  refuse("a name in use", unary(graph, "Neg", "x", x), s);
  refuse("too few inputs", unary(graph, "AddV2", "bad", x), s);
  refuse("too many inputs", binary(graph, "Neg", "bad", x, x), s);
  refuse("two dtypes", binary(graph, "AddV2", "bad", x, count), s);
  refuse("shapes that do not fit", binary(graph, "MatMul", "bad", x, x), s);
  refuse("a dtype that is not allowed", unary(graph, "Sqrt", "bad", count), s);
  refuse("a missing attribute", TF_NewOperation(graph, "Placeholder", "bad"), s);
  refuse("one tensor for a list", unary(graph, "AddN", "bad", x), s);
  refuse("an output that is not there", unary(graph, "Neg", "bad", output_of(x.oper, 1)), s);
  refuse("a value for a reference", binary(graph, "Assign", "bad", x, x), s);
  TF_OperationDescription* description = unary(graph, "Unpack", "bad", x);
  TF_SetAttrFloat(description, "num", 3);
  refuse("an attribute of another kind", description, s);
  printf("a refused node is %s\n", TF_GraphOperationByName(graph, "bad") == NULL ? "absent" : "there");
}

static void show_metadata(TF_Operation* operation, const char* name, TF_Status* s) {
  const TF_AttrMetadata metadata = TF_OperationGetAttrMetadata(operation, name, s);
  require_ok(s, name);
  const int has_size = metadata.type == TF_ATTR_STRING || metadata.type == TF_ATTR_SHAPE;
  printf("%s: list %d of %ld, kind %d, size %ld\n", name, metadata.is_list, (long)metadata.list_size, metadata.type,
         has_size ? (long)metadata.total_size : 0L);
}

static void show_bytes(const char* what, TF_Buffer* buffer) {
  printf("%s:", what);
  for (size_t i = 0; i < buffer->length; ++i) printf(" %02x", ((const unsigned char*)buffer->data)[i]);
  printf("\n");
  TF_DeleteBuffer(buffer);
}

/* Any op may have attributes whose names start with an underscore. */
static TF_Operation* node_with_attributes(TF_Graph* graph, TF_Status* s) {
  TF_OperationDescription* d = TF_NewOperation(graph, "PaddingFIFOQueueV2", "queue");
  TF_SetAttrTypeList(d, "component_types", (TF_DataType[]){TF_FLOAT, TF_STRING}, 2);
  TF_SetAttrShapeList(d, "shapes", (const int64_t*[]){(int64_t[]){2, -1}, (int64_t[]){5}}, (int[]){2, 1}, 2);
  TF_SetAttrString(d, "shared_name", "a\0b", 3);
  TF_SetAttrStringList(d, "_texts", (const void*[]){"one", "three"}, (size_t[]){3, 5}, 2);
  TF_SetAttrIntList(d, "_ints", (int64_t[]){4, -5, 6}, 3);
  TF_SetAttrFloat(d, "_float", 1.5F);
  TF_SetAttrFloatList(d, "_floats", (float[]){0.5F, 2}, 2);
  TF_SetAttrBool(d, "_bool", 1);
  TF_SetAttrBoolList(d, "_bools", (unsigned char[]){0, 1}, 2);
  TF_SetAttrShape(d, "_unknown", NULL, -1);
  TF_SetAttrFuncName(d, "_function", "f", 1);
  TF_SetAttrValueProto(d, "_proto", "\x18\x07", 2, s);
  TF_SetAttrTensorShapeProto(d, "_shape", "\x12\x02\x08\x03", 4, s);
  TF_SetAttrTensorShapeProtoList(d, "_shapes", (const void*[]){"\x12\x02\x08\x09"}, (size_t[]){4}, 1, s);
  TF_Tensor* tensors[] = {string_scalar("more than twenty-two bytes of text"), int_scalar(3)};
  TF_SetAttrTensorList(d, "_tensors", tensors, 2, s);
  for (int i = 0; i < COUNT(tensors); ++i) TF_DeleteTensor(tensors[i]);
  TF_SetAttrValueProto(d, "_damaged", "\x0a\x05", 2, s);
  show_status("a damaged attribute", s);
  return finish(d, s).oper;
}

static void try_numbers_and_texts(TF_Operation* node, TF_Status* s) {
  int64_t ints[3] = {0};
  float floats[3] = {0};
  unsigned char bools[3] = {0};
  TF_DataType types[2];
  TF_OperationGetAttrIntList(node, "_ints", ints, 2, s);
  TF_OperationGetAttrInt(node, "capacity", &ints[2], s);
  TF_OperationGetAttrFloatList(node, "_floats", floats, 2, s);
  TF_OperationGetAttrFloat(node, "_float", &floats[2], s);
  TF_OperationGetAttrBoolList(node, "_bools", bools, 2, s);
  TF_OperationGetAttrBool(node, "_bool", &bools[2], s);
  TF_OperationGetAttrTypeList(node, "component_types", types, 2, s);
  for (int i = 0; i < 3; ++i)
    printf("item %d: %ld %g %d %d\n", i, (long)ints[i], (double)floats[i], bools[i], types[i % 2]);
  TF_OperationGetAttrInt(node, "_float", ints, s);
  show_status("an attribute read as another kind", s);
  TF_OperationGetAttrMetadata(node, "absent", s);
  show_status("an absent attribute", s);

  char storage[8] = {0};
  void* starts[2];
  size_t lengths[2];
  TF_OperationGetAttrString(node, "shared_name", storage, 3, s);
  printf("a string: %c %d %c\n", storage[0], storage[1], storage[2]);
  TF_OperationGetAttrStringList(node, "_texts", starts, lengths, 2, storage, 8, s);
  printf("strings: %.*s %.*s\n", (int)lengths[0], (char*)starts[0], (int)lengths[1], (char*)starts[1]);
  TF_OperationGetAttrStringList(node, "_texts", starts, lengths, 2, storage, 7, s);
  show_status("too little room for strings", s);
}

static void try_attributes(TF_Graph* graph, TF_Status* s) {
  TF_Operation* node = node_with_attributes(graph, s);
  const char* names[] = {"component_types", "shapes",  "shared_name", "capacity", "_texts",   "_ints",
                         "_float",          "_floats", "_bool",       "_bools",   "_unknown", "_function",
                         "_proto",          "_shape",  "_shapes",     "_tensors"};
  for (int i = 0; i < COUNT(names); ++i) show_metadata(node, names[i], s);
  try_numbers_and_texts(node, s);

  int64_t sizes[3];
  int64_t* shapes[2];
  int ranks[2];
  TF_OperationGetAttrShapeList(node, "shapes", shapes, ranks, 2, sizes, 3, s);
  printf("shapes: ranks %d %d, sizes %ld %ld %ld\n", ranks[0], ranks[1], (long)shapes[0][0], (long)shapes[0][1],
         (long)shapes[1][0]);
  TF_OperationGetAttrShape(node, "_shape", sizes, 1, s);
  printf("a shape: %ld\n", (long)sizes[0]);
  TF_Buffer* buffers[] = {TF_NewBuffer(), TF_NewBuffer(), NULL};
  TF_OperationGetAttrValueProto(node, "_float", buffers[0], s);
  TF_OperationGetAttrValueProto(node, "_float", buffers[0], s);
  show_status("a buffer that is full", s);
  TF_OperationGetAttrTensorShapeProto(node, "_shape", buffers[1], s);
  TF_OperationGetAttrTensorShapeProtoList(node, "_shapes", &buffers[2], 1, s);
  for (int i = 0; i < COUNT(buffers); ++i) show_bytes("a message", buffers[i]);
  TF_Tensor* tensors[2];
  TF_OperationGetAttrTensorList(node, "_tensors", tensors, 2, s);
  for (int i = 0; i < COUNT(tensors); ++i) show_tensor("an attribute", tensors[i]);
  show_shape(graph, output_of(node, 0), s);

  TF_OperationDescription* plain = TF_NewOperation(graph, "FIFOQueueV2", "plain_queue");
  TF_SetAttrTypeList(plain, "component_types", (TF_DataType[]){TF_FLOAT}, 1);
  show_metadata(finish(plain, s).oper, "shapes", s);
}

static void try_edges(TF_Graph* graph, TF_Output x, TF_Output count, TF_Status* s) {
  TF_OperationDescription* description = TF_NewOperation(graph, "ShapeN", "shapes");
  TF_AddInputList(description, (TF_Output[]){x, x}, 2);
  TF_AddControlInput(description, count.oper);
  TF_SetDevice(description, "/device:GPU:7");
  TF_Operation* node = finish(description, s).oper;
  printf("%s is a %s on %s, with %d inputs and %d outputs\n", TF_OperationName(node), TF_OperationOpType(node),
         TF_OperationDevice(node), TF_OperationNumInputs(node), TF_OperationNumOutputs(node));
  const int inputs = TF_OperationInputListLength(node, "input", s);
  printf("its lists have %d and %d tensors\n", inputs, TF_OperationOutputListLength(node, "output", s));
  printf("a list that it lacks has %d\n", TF_OperationOutputListLength(node, "absent", s));
  show_status("that list", s);
  const TF_Input second = {node, 1};
  printf("input 1 is %s, of type %d\n", TF_OperationName(TF_OperationInput(second).oper),
         TF_OperationInputType(second));
  TF_Input consumer;
  const int consumers = TF_OperationOutputConsumers(x, &consumer, 1);
  printf("x has %d and %d consumers, one of them %s\n", TF_OperationOutputNumConsumers(x), consumers,
         TF_OperationName(consumer.oper));
  TF_Operation* ends[2];
  const int before = TF_OperationGetControlInputs(node, &ends[0], 1);
  const int after = TF_OperationGetControlOutputs(count.oper, &ends[1], 1);
  printf("control edges: %d %d %d %d, from %s to %s\n", TF_OperationNumControlInputs(node), before,
         TF_OperationNumControlOutputs(count.oper), after, TF_OperationName(ends[0]), TF_OperationName(ends[1]));
}

static void try_shapes(TF_Graph* graph, TF_Output x, TF_Output count, TF_Status* s) {
  const TF_Output sizes = constant(graph, "sizes", numbers(TF_INT32, 1, (int64_t[]){3}, (int32_t[]){3, 1, -1}), s);
  const TF_Output reshaped = finish(binary(graph, "Reshape", "reshaped", x, sizes), s);
  show_shape(graph, reshaped, s);
  show_shape(graph, finish(binary(graph, "ExpandDims", "expanded", x, count), s), s);
  const TF_Output anything = placeholder(graph, "anything", TF_FLOAT, -1, NULL, s);
  show_shape(graph, finish(unary(graph, "Shape", "shape", anything), s), s);
  show_shape(graph, finish(unary(graph, "Relu", "relu", anything), s), s);
  show_shape(graph, finish(unary(graph, "TensorSummary", "summary", anything), s), s);
  TF_OperationDescription* norm = TF_NewOperation(graph, "FusedBatchNormV3", "norm");
  for (int i = 0; i < 5; ++i) TF_AddInput(norm, anything);
  show_shape(graph, finish(norm, s), s);
  TF_OperationDescription* description = TF_NewOperation(graph, "VariableV2", "variable");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", (int64_t[]){4}, 1);
  const TF_Output variable = finish(description, s);
  show_shape(graph, variable, s);
  show_shape(graph, finish(unary(graph, "Neg", "read", variable), s), s);
  int64_t dims[4];
  TF_GraphGetTensorShape(graph, x, dims, 4, s);
  show_status("a shape of another rank", s);

  TF_Tensor* value = NULL;
  printf("constant: %d\n",
         TF_TryEvaluateConstant(graph, finish(unary(graph, "Shape", "known", reshaped), s), &value, s));
  show_tensor("its value", value);
  printf("constant: %d\n", TF_TryEvaluateConstant(graph, reshaped, &value, s));
}

void tour_nodes(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, 2, (int64_t[]){2, 3}, s);
  const char* name = TF_OperationName(x.oper);
  const TF_Output count = constant(graph, "count", int_scalar(1), s);
  try_mistakes(graph, x, count, s);
  try_edges(graph, x, count, s);
  try_attributes(graph, s);
  try_shapes(graph, x, count, s);
  printf("the first node is still named %s; the nodes are", name);
  size_t position = 0;
  for (TF_Operation* node; (node = TF_GraphNextOperation(graph, &position)) != NULL;)
    printf(" %s", TF_OperationName(node));
  printf("\n");

  TF_Buffer* buffer = TF_NewBuffer();
  TF_GraphGetOpDef(graph, "Nothing", buffer, s);
  show_status("the OpDef of an unknown op", s);
  TF_GraphGetOpDef(graph, "LogicalNot", buffer, s);
  show_bytes("an OpDef", buffer);
  buffer = TF_GetAllOpList();
  printf("the list of ops is long: %d\n", buffer->length > 300000);
  TF_DeleteBuffer(buffer);
  TF_DeleteGraph(graph);
}
