#include "support.h"

void require_ok(const TF_Status* s, const char* what) {
  if (TF_GetCode(s) == TF_OK) return;
  printf("FAILED: %s: %d %s\n", what, TF_GetCode(s), TF_Message(s));
  fflush(stdout);
  _Exit(1);
}

void show_status(const char* what, TF_Status* s) {
  printf("%s: code %d%s\n", what, TF_GetCode(s), TF_Message(s)[0] != 0 ? ", with a message" : "");
  TF_SetStatus(s, TF_OK, "");
}

static void show_element(const TF_Tensor* tensor, int64_t i) {
  const void* data = TF_TensorData(tensor);
  switch (TF_TensorType(tensor)) {
    case TF_FLOAT: printf(" %.5g", (double)((const float*)data)[i]); break;
    case TF_INT32: printf(" %d", ((const int32_t*)data)[i]); break;
    case TF_INT64: printf(" %ld", (long)((const int64_t*)data)[i]); break;
    case TF_STRING: {
      const TF_TString* text = (const TF_TString*)data + i;
      printf(" \"%.*s\"", (int)TF_TString_GetSize(text), TF_TString_GetDataPointer(text));
      break;
    }
    default: printf(" %d", ((const unsigned char*)data)[i]);
  }
}

void show_tensor(const char* what, TF_Tensor* tensor) {
  if (tensor == NULL) {
    printf("%s: no tensor\n", what);
    return;
  }
  printf("%s: type %d, shape [", what, TF_TensorType(tensor));
  for (int axis = 0; axis < TF_NumDims(tensor); ++axis) printf(axis == 0 ? "%ld" : " %ld", (long)TF_Dim(tensor, axis));
  printf("], %zu bytes%s:", TF_TensorByteSize(tensor), TF_TensorData(tensor) == NULL ? " at null" : "");
  for (int64_t i = 0; i < TF_TensorElementCount(tensor); ++i) show_element(tensor, i);
  printf("\n");
  TF_DeleteTensor(tensor);
}

void show_shape(TF_Graph* graph, TF_Output output, TF_Status* s) {
  int64_t dims[8];
  const int rank = TF_GraphGetTensorNumDims(graph, output, s);
  require_ok(s, "the rank");
  TF_GraphGetTensorShape(graph, output, dims, rank, s);
  require_ok(s, "the shape");
  printf("%s:%d has type %d and rank %d:", TF_OperationName(output.oper), output.index, TF_OperationOutputType(output),
         rank);
  for (int axis = 0; axis < rank; ++axis) printf(" %ld", (long)dims[axis]);
  printf("\n");
}

TF_Tensor* numbers(TF_DataType dtype, int rank, const int64_t* dims, const void* values) {
  size_t bytes = TF_DataTypeSize(dtype);
  for (int axis = 0; axis < rank; ++axis) bytes *= (size_t)dims[axis];
  TF_Tensor* tensor = TF_AllocateTensor(dtype, dims, rank, bytes);
  if (bytes > 0) memcpy(TF_TensorData(tensor), values, bytes);
  return tensor;
}

TF_Tensor* float_scalar(float value) { return numbers(TF_FLOAT, 0, NULL, &value); }
TF_Tensor* int_scalar(int32_t value) { return numbers(TF_INT32, 0, NULL, &value); }
TF_Tensor* float_pair(float first, float second) {
  return numbers(TF_FLOAT, 2, (int64_t[]){1, 2}, (float[]){first, second});
}

TF_Tensor* string_scalar(const char* text) {
  TF_Tensor* tensor = TF_AllocateTensor(TF_STRING, NULL, 0, sizeof(TF_TString));
  TF_TString_Init(TF_TensorData(tensor));
  TF_TString_Copy(TF_TensorData(tensor), text, strlen(text));
  return tensor;
}

TF_Output output_of(TF_Operation* operation, int index) { return (TF_Output){operation, index}; }
TF_Output named(TF_Graph* graph, const char* name) { return output_of(TF_GraphOperationByName(graph, name), 0); }

TF_Output finish(TF_OperationDescription* description, TF_Status* s) {
  TF_Operation* operation = TF_FinishOperation(description, s);
  require_ok(s, "adding a node");
  return output_of(operation, 0);
}

TF_Output placeholder(TF_Graph* graph, const char* name, TF_DataType dtype, int rank, const int64_t* dims,
                      TF_Status* s) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", name);
  TF_SetAttrType(description, "dtype", dtype);
  TF_SetAttrShape(description, "shape", dims, rank);
  return finish(description, s);
}

TF_Output constant(TF_Graph* graph, const char* name, TF_Tensor* value, TF_Status* s) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Const", name);
  TF_SetAttrType(description, "dtype", TF_TensorType(value));
  TF_SetAttrTensor(description, "value", value, s);
  require_ok(s, "a constant's value");
  TF_DeleteTensor(value);
  return finish(description, s);
}

TF_OperationDescription* unary(TF_Graph* graph, const char* op, const char* name, TF_Output x) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, name);
  TF_AddInput(description, x);
  return description;
}

TF_OperationDescription* binary(TF_Graph* graph, const char* op, const char* name, TF_Output x, TF_Output y) {
  TF_OperationDescription* description = unary(graph, op, name, x);
  TF_AddInput(description, y);
  return description;
}

TF_Session* new_session(TF_Graph* graph, const char* config, TF_Status* s) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetConfig(options, config, strlen(config), s);
  require_ok(s, "the configuration");
  TF_Session* session = TF_NewSession(graph, options, s);
  require_ok(s, "a new session");
  TF_DeleteSessionOptions(options);
  return session;
}

void end_session(TF_Session* session, TF_Status* s) {
  TF_CloseSession(session, s);
  require_ok(s, "closing a session");
  TF_DeleteSession(session, s);
  require_ok(s, "deleting a session");
}

TF_Tensor* run(TF_Session* session, TF_Output input, TF_Tensor* value, TF_Output output, TF_Status* s) {
  TF_Tensor* result = NULL;
  TF_SessionRun(session, NULL, &input, &value, value != NULL, &output, &result, 1, NULL, 0, NULL, s);
  TF_DeleteTensor(value);
  return result;
}

TF_Tensor* fetch(TF_Session* session, TF_Output output, TF_Status* s) { return run(session, output, NULL, output, s); }

void run_target(TF_Session* session, TF_Output target, TF_Status* s) {
  const TF_Operation* operation = target.oper;
  TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &operation, 1, NULL, s);
}

TF_Graph* reimported(TF_Graph* graph, TF_Status* s) {
  TF_Buffer* bytes = TF_NewBuffer();
  TF_GraphToGraphDef(graph, bytes, s);
  require_ok(s, "writing a graph");
  TF_Graph* copy = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(copy, bytes, options, s);
  require_ok(s, "importing a graph");
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(bytes);
  return copy;
}

TFE_Context* new_context(const char* config, TF_Status* s) {
  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_ContextOptionsSetConfig(options, config, strlen(config), s);
  TFE_Context* context = TFE_NewContext(options, s);
  require_ok(s, "a new context");
  TFE_DeleteContextOptions(options);
  return context;
}

TFE_TensorHandle* handle_of(TF_Tensor* tensor, TF_Status* s) {
  TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, s);
  require_ok(s, "a new handle");
  TF_DeleteTensor(tensor);
  return handle;
}

TFE_Op* eager_op(TFE_Context* context, const char* name, TFE_TensorHandle* x, TFE_TensorHandle* y, TF_Status* s) {
  TFE_Op* op = TFE_NewOp(context, name, s);
  require_ok(s, name);
  if (x != NULL) TFE_OpAddInput(op, x, s);
  if (y != NULL) TFE_OpAddInput(op, y, s);
  require_ok(s, "an input");
  return op;
}

TFE_TensorHandle* execute(TFE_Op* op, TF_Status* s) {
  TFE_TensorHandle* results[4] = {NULL};
  int count = COUNT(results);
  TFE_Execute(op, results, &count, s);
  TFE_DeleteOp(op);
  for (int i = 1; i < COUNT(results); ++i) TFE_DeleteTensorHandle(results[i]);
  return results[0];
}

void show_handle(const char* what, TFE_TensorHandle* handle, TF_Status* s) {
  if (handle == NULL) {
    show_status(what, s);
    return;
  }
  show_tensor(what, TFE_TensorHandleResolve(handle, s));
  TFE_DeleteTensorHandle(handle);
}
