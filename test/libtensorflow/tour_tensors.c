#include "tour.h"

static void count_call(void* data, size_t length, void* calls) {
  (void)data;
  (void)length;
  ++*(int*)calls;
}

static void new_tensor_in(const char* what, float* data, size_t length) {
  int calls = 0;
  TF_Tensor* tensor = TF_NewTensor(TF_FLOAT, (int64_t[]){2}, 1, data, length, count_call, &calls);
  printf("%s: borrowed %d, %d calls of the deallocator\n", what, tensor != NULL && TF_TensorData(tensor) == data,
         calls);
  show_tensor(what, tensor);
  printf("%s: %d calls in the end\n", what, calls);
}

static void try_memory(TF_Status* s) {
  float* memory = aligned_alloc(64, 64);
  for (int i = 0; i < 16; ++i) memory[i] = (float)i;
  new_tensor_in("aligned", memory, 8);
  new_tensor_in("unaligned", memory + 1, 8);
  new_tensor_in("too short", memory, 7);
  new_tensor_in("longer", memory, 12);
  free(memory);
  show_tensor("allocated too short", TF_AllocateTensor(TF_FLOAT, (int64_t[]){2}, 1, 4));
  show_tensor("empty", TF_AllocateTensor(TF_FLOAT, (int64_t[]){0, 3}, 2, 0));

  TF_Tensor* tensor = numbers(TF_INT32, 1, (int64_t[]){2}, (int32_t[]){1, 258});
  TF_TensorBitcastFrom(tensor, TF_INT32, tensor, (int64_t[]){3}, 1, s);
  show_status("a bitcast to more bytes", s);
  TF_TensorBitcastFrom(tensor, TF_UINT8, tensor, (int64_t[]){2, 4}, 2, s);
  show_status("a bitcast onto itself", s);
  show_tensor("its bytes", tensor);
  printf("sizes:");
  for (int dtype = TF_FLOAT; dtype <= TF_FLOAT4_E2M1FN; ++dtype) printf(" %zu", TF_DataTypeSize((TF_DataType)dtype));
  printf("\n");
}

static void show_string(const char* what, const TF_TString* text) {
  printf("%s: form %d, \"%.*s\"\n", what, TF_StringGetType(text), (int)TF_StringGetSize(text),
         TF_StringGetDataPointer(text));
}

/* The header's inline functions and the library's work on each other's strings. */
static void try_strings(void) {
  const char* letters = "abcdefghijklmnopqrstuvwxyz";
  TF_TString text;
  TF_TString other;
  TF_StringInit(&text);
  TF_TString_Init(&other);
  TF_TString_Copy(&text, letters, 22);
  show_string("22 bytes", &text);
  TF_TString_AppendN(&text, "!", 1);
  show_string("23 bytes", &text);
  TF_StringCopy(&text, letters, 26);
  TF_TString_Resize(&text, 30, '.');
  TF_TString_Move(&other, &text);
  show_string("moved", &other);
  show_string("moved from", &text);
  TF_StringAssignView(&text, letters, 3);
  show_string("a view", &text);
  TF_TString_GetMutableDataPointer(&text)[0] = 'A';
  TF_TString_Append(&other, &text);
  show_string("a changed view", &text);
  show_string("appended", &other);
  TF_StringDealloc(&other);
  TF_TString_Dealloc(&text);
}

void tour_tensors(TF_Status* s) {
  show_status("a new status", s);
  TF_SetStatus(s, TF_ABORTED, "why");
  printf("a status: %d %s\n", TF_GetCode(s), TF_Message(s));
  TF_Buffer* buffer = TF_NewBufferFromString("abc", 3);
  printf("a buffer: %.*s\n", (int)buffer->length, (const char*)TF_GetBuffer(buffer).data);
  TF_DeleteBuffer(buffer);
  try_memory(s);
  try_strings();

  TF_DeleteStatus(NULL);
  TF_DeleteBuffer(NULL);
  TF_DeleteTensor(NULL);
  TF_DeleteGraph(NULL);
  TF_DeleteFunction(NULL);
  TF_DeleteDeviceList(NULL);
  TF_DeleteSessionOptions(NULL);
  TF_DeleteImportGraphDefOptions(NULL);
  TF_DeleteImportGraphDefResults(NULL);
  TF_DeleteSession(NULL, s);
  TFE_DeleteOp(NULL);
  TFE_DeleteContext(NULL);
  TFE_DeleteTensorHandle(NULL);
  show_status("deleting null", s);
}
