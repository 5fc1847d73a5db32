#include "tour.h"

#include <pthread.h>

static void try_handles(TFE_Context* context, TF_Status* s) {
  TF_Tensor* tensor = float_pair(1, 2);
  TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, s);
  ((float*)TF_TensorData(tensor))[0] = 5;
  TF_DeleteTensor(tensor);
  printf("a handle of type %d, rank %d, %ld elements, %ld columns\n", TFE_TensorHandleDataType(handle),
         TFE_TensorHandleNumDims(handle, s), (long)TFE_TensorHandleNumElements(handle, s),
         (long)TFE_TensorHandleDim(handle, 1, s));
  printf("it is on %s and %s\n", TFE_TensorHandleDeviceName(handle, s), TFE_TensorHandleBackingDeviceName(handle, s));
  show_handle("shared", TFE_TensorHandleCopySharingTensor(handle, s), s);
  show_handle("copied", TFE_TensorHandleCopyToDevice(handle, context, "/device:CPU:0", s), s);
  printf("copied to a GPU: %d\n", TFE_TensorHandleCopyToDevice(handle, context, "/device:GPU:0", s) != NULL);
  TFE_DeleteTensorHandle(handle);
  printf("the rank of null: %d\n", TFE_TensorHandleNumDims(NULL, s));
  show_status("that rank", s);
  TFE_TensorHandleResolve(NULL, s);
  show_status("resolving null", s);
  TF_DeviceList* devices = TFE_ContextListDevices(context, s);
  printf("%d device, with the policy %d\n", TF_DeviceListCount(devices), TFE_ContextGetDevicePlacementPolicy(context));
  TF_DeleteDeviceList(devices);
}

static void try_inference(TFE_Context* context, TFE_TensorHandle* pair, TFE_TensorHandle* one, TF_Status* s) {
  TFE_NewOp(context, "Nothing", s);
  show_status("an unknown op", s);
  show_handle("a sum", execute(eager_op(context, "AddV2", pair, pair, s), s), s);
  show_handle("the same op on another dtype", execute(eager_op(context, "AddV2", one, one, s), s), s);
  show_handle("two dtypes", execute(eager_op(context, "AddV2", pair, one, s), s), s);
  show_handle("shapes that do not fit", execute(eager_op(context, "MatMul", pair, pair, s), s), s);
  TFE_Op* op = eager_op(context, "MatMul", pair, pair, s);
  TFE_OpSetAttrBool(op, "transpose_a", 1);
  TFE_OpSetAttrBool(op, "transpose_a", 0);
  TFE_OpSetAttrType(op, "T", TF_DOUBLE);
  show_handle("the first value of an attribute wins", execute(op, s), s);

  op = eager_op(context, "ConcatV2", NULL, NULL, s);
  TFE_OpAddInputList(op, (TFE_TensorHandle*[]){pair, pair, pair}, 3, s);
  TFE_OpAddInput(op, one, s);
  unsigned char is_list = 9;
  const TF_AttrType kind = TFE_OpGetAttrType(op, "N", &is_list, s);
  printf("%s has %d values; N is of the kind %d, list %d; it is its context's: %d\n", TFE_OpGetName(op, s),
         TFE_OpGetInputLength(op, "values", s), kind, is_list, TFE_OpGetContext(op, s) == context);
  show_handle("a list", execute(op, s), s);
  op = eager_op(context, "Pack", pair, pair, s);
  TFE_OpSetAttrInt(op, "N", 2);
  TFE_OpSetAttrType(op, "T", TF_FLOAT);
  TFE_OpSetDevice(op, "/device:CPU:0", s);
  printf("it asks for %s\n", TFE_OpGetDevice(op, s));
  show_handle("a list, tensor by tensor", execute(op, s), s);
}

static void try_results(TFE_Context* context, TFE_TensorHandle* pair, TFE_TensorHandle* one, TF_Status* s) {
  TFE_Op* op = eager_op(context, "Split", one, pair, s);
  TFE_OpSetAttrInt(op, "num_split", 2);
  TFE_TensorHandle* results[3];
  int count = 3;
  TFE_Execute(op, results, &count, s);
  printf("%d results\n", count);
  for (int i = 0; i < count; ++i) show_handle("a part", results[i], s);
  TFE_OpAddInput(op, one, s);
  TFE_OpAddInput(op, pair, s);
  count = 1;
  TFE_Execute(op, results, &count, s);
  show_status("the op again, with too little room", s);
  TFE_DeleteOp(op);

  op = eager_op(context, "Squeeze", pair, NULL, s);
  TFE_OpSetAttrIntList(op, "squeeze_dims", (int64_t[]){0}, 1);
  show_handle("a list of integers", execute(op, s), s);
  op = eager_op(context, "Bucketize", pair, NULL, s);
  TFE_OpSetAttrFloatList(op, "boundaries", (float[]){1.5F}, 1);
  show_handle("a list of floats", execute(op, s), s);
  op = eager_op(context, "Const", NULL, NULL, s);
  TF_Tensor* text = string_scalar("more than twenty-two bytes of text");
  TFE_OpSetAttrTensor(op, "value", text, s);
  TFE_OpSetAttrType(op, "dtype", TF_STRING);
  TF_DeleteTensor(text);
  show_handle("a tensor", execute(op, s), s);

  /* A seeded op goes on with its stream, until the caches are cleared. */
  TFE_TensorHandle* shape = handle_of(numbers(TF_INT32, 1, (int64_t[]){1}, (int32_t[]){2}), s);
  for (int i = 0; i < 3; ++i) {
    if (i == 2) TFE_ContextClearCaches(context);
    op = eager_op(context, "RandomUniform", shape, NULL, s);
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    TFE_OpSetAttrInt(op, "seed", 5);
    show_handle("random numbers", execute(op, s), s);
  }
  TFE_DeleteTensorHandle(shape);
}

static TFE_TensorHandle* execute_as_float(TFE_Op* op, const char* attribute, TF_Status* s) {
  TFE_OpSetAttrType(op, attribute, TF_FLOAT);
  return execute(op, s);
}

static void try_resources(TFE_Context* context, TFE_TensorHandle* pair, TF_Status* s) {
  TFE_Op* op = eager_op(context, "VarHandleOp", NULL, NULL, s);
  TFE_OpSetAttrShape(op, "shape", (int64_t[]){1, 2}, 2, s);
  TFE_OpSetAttrString(op, "shared_name", "v", 1);
  TFE_TensorHandle* variable = execute_as_float(op, "dtype", s);
  require_ok(s, "a variable");
  printf("a variable has the type %d\n", TFE_TensorHandleDataType(variable));
  show_handle("uninitialised", execute_as_float(eager_op(context, "ReadVariableOp", variable, NULL, s), "dtype", s), s);
  execute(eager_op(context, "AssignVariableOp", variable, pair, s), s);
  TFE_TensorHandle* before = execute_as_float(eager_op(context, "ReadVariableOp", variable, NULL, s), "dtype", s);
  execute(eager_op(context, "AssignAddVariableOp", variable, pair, s), s);
  show_handle("read before the update", before, s);
  show_handle("read after it", execute_as_float(eager_op(context, "ReadVariableOp", variable, NULL, s), "dtype", s), s);
  show_handle("what was assigned", TFE_TensorHandleCopySharingTensor(pair, s), s);
  TFE_DeleteTensorHandle(variable);
}

static void try_lists(TFE_Context* context, TFE_TensorHandle* pair, TF_Status* s) {
  TFE_TensorHandle* any = handle_of(int_scalar(-1), s);
  TFE_TensorHandle* lists[3] = {
      execute_as_float(eager_op(context, "EmptyTensorList", any, any, s), "element_dtype", s)};
  for (int i = 1; i < 3; ++i) lists[i] = execute(eager_op(context, "TensorListPushBack", lists[i - 1], pair, s), s);
  require_ok(s, "a list");
  for (int i = 1; i < 3; ++i)
    show_handle("a list keeps its items",
                execute_as_float(eager_op(context, "TensorListStack", lists[i], any, s), "element_dtype", s), s);
  for (int i = 0; i < 3; ++i) TFE_DeleteTensorHandle(lists[i]);
  TFE_DeleteTensorHandle(any);
}

static TFE_TensorHandle* execute_on_pairs(TFE_Op* op, TF_Status* s) {
  TFE_OpSetAttrTypeList(op, "output_types", (TF_DataType[]){TF_FLOAT}, 1);
  TFE_OpSetAttrShapeList(op, "output_shapes", (const int64_t*[]){(int64_t[]){2}}, (int[]){1}, 1, s);
  return execute(op, s);
}

static void try_dataset(TFE_Context* context, TFE_TensorHandle* pair, TF_Status* s) {
  TFE_Op* op = eager_op(context, "TensorSliceDataset", NULL, NULL, s);
  TFE_OpAddInputList(op, &pair, 1, s);
  TFE_OpSetAttrShapeList(op, "output_shapes", (const int64_t*[]){(int64_t[]){2}}, (int[]){1}, 1, s);
  TFE_TensorHandle* dataset = execute(op, s);
  TFE_TensorHandle* iterator = execute_on_pairs(eager_op(context, "AnonymousIteratorV3", NULL, NULL, s), s);
  execute(eager_op(context, "MakeIterator", dataset, iterator, s), s);
  require_ok(s, "an iterator");
  for (int i = 0; i < 2; ++i)
    show_handle("the next element", execute_on_pairs(eager_op(context, "IteratorGetNext", iterator, NULL, s), s), s);
  TFE_DeleteTensorHandle(iterator);
  TFE_DeleteTensorHandle(dataset);
}

static void try_files(TFE_Context* context, const char* scratch, TF_Status* s) {
  char name[4096];
  snprintf(name, sizeof name, "%s/note.txt", scratch);
  TFE_TensorHandle* path = handle_of(string_scalar(name), s);
  TFE_TensorHandle* text = handle_of(string_scalar("a note"), s);
  show_handle("a missing file", execute(eager_op(context, "ReadFile", path, NULL, s), s), s);
  execute(eager_op(context, "WriteFile", path, text, s), s);
  show_handle("a file", execute(eager_op(context, "ReadFile", path, NULL, s), s), s);
  TFE_DeleteTensorHandle(text);
  TFE_DeleteTensorHandle(path);
}

typedef struct {
  TFE_Context* context;
  TFE_TensorHandle* one;
  int32_t total;
} Counter;

static void* count_up(void* argument) {
  Counter* counter = argument;
  TF_Status* s = TF_NewStatus();
  TFE_TensorHandle* sum = handle_of(int_scalar(0), s);
  for (int i = 0; i < 200; ++i) {
    TFE_TensorHandle* next = execute(eager_op(counter->context, i % 2 == 0 ? "Add" : "AddV2", sum, counter->one, s), s);
    TFE_DeleteTensorHandle(sum);
    sum = next;
  }
  TF_Tensor* total = TFE_TensorHandleResolve(sum, s);
  counter->total = *(int32_t*)TF_TensorData(total);
  TF_DeleteTensor(total);
  TFE_DeleteTensorHandle(sum);
  TF_DeleteStatus(s);
  return NULL;
}

static void try_threads(TFE_Context* context, TFE_TensorHandle* one) {
  pthread_t threads[32];
  Counter counters[32];
  for (int i = 0; i < COUNT(threads); ++i) {
    counters[i] = (Counter){context, one, 0};
    pthread_create(&threads[i], NULL, count_up, &counters[i]);
  }
  int total = 0;
  for (int i = 0; i < COUNT(threads); ++i) {
    pthread_join(threads[i], NULL);
    total += counters[i].total;
  }
  printf("32 threads have counted to %d\n", total);
}

void tour_eager(const char* scratch, TF_Status* s) {
  TFE_Context* context = new_context("", s);
  TFE_TensorHandle* pair = handle_of(float_pair(1, 2), s);
  TFE_TensorHandle* one = handle_of(int_scalar(1), s);
  TFE_ContextStartStep(context);
  try_handles(context, s);
  try_inference(context, pair, one, s);
  try_results(context, pair, one, s);
  try_resources(context, pair, s);
  try_lists(context, pair, s);
  try_dataset(context, pair, s);
  try_files(context, scratch, s);
  TFE_ContextEndStep(context);
  try_threads(context, one);
  TFE_DeleteTensorHandle(one);
  TFE_DeleteTensorHandle(pair);
  TFE_DeleteContext(context);
}
