/* What the C programs that try libtensorflow share. They print what they see, and end at an unexpected failure. */
#ifndef RUNNEL_TEST_LIBTENSORFLOW_SUPPORT_H
#define RUNNEL_TEST_LIBTENSORFLOW_SUPPORT_H

#include <tensorflow/c/c_api.h>
#include <tensorflow/c/eager/c_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

void require_ok(const TF_Status* s, const char* what);
/* Prints the code, and whether there is a message. The words of a message are each library's own. It then clears the
 * status, since some of TensorFlow's functions do nothing if they are given one that has failed. */
void show_status(const char* what, TF_Status* s);
/* It deletes the tensor, which may be null. */
void show_tensor(const char* what, TF_Tensor* tensor);
void show_shape(TF_Graph* graph, TF_Output output, TF_Status* s);

TF_Tensor* numbers(TF_DataType dtype, int rank, const int64_t* dims, const void* values);
TF_Tensor* float_scalar(float value);
TF_Tensor* int_scalar(int32_t value);
TF_Tensor* float_pair(float first, float second);
TF_Tensor* string_scalar(const char* text);

TF_Output output_of(TF_Operation* operation, int index);
TF_Output named(TF_Graph* graph, const char* name);
TF_Output finish(TF_OperationDescription* description, TF_Status* s);
/* A rank of -1 is unknown. */
TF_Output placeholder(TF_Graph* graph, const char* name, TF_DataType dtype, int rank, const int64_t* dims,
                      TF_Status* s);
/* It deletes the tensor. */
TF_Output constant(TF_Graph* graph, const char* name, TF_Tensor* value, TF_Status* s);
TF_OperationDescription* unary(TF_Graph* graph, const char* op, const char* name, TF_Output x);
TF_OperationDescription* binary(TF_Graph* graph, const char* op, const char* name, TF_Output x, TF_Output y);

/* `config` is the bytes of a ConfigProto, with no zero among them. */
TF_Session* new_session(TF_Graph* graph, const char* config, TF_Status* s);
void end_session(TF_Session* session, TF_Status* s);
/* Runs for one output, with one input if `value` is not null. It deletes that. */
TF_Tensor* run(TF_Session* session, TF_Output input, TF_Tensor* value, TF_Output output, TF_Status* s);
TF_Tensor* fetch(TF_Session* session, TF_Output output, TF_Status* s);
void run_target(TF_Session* session, TF_Output target, TF_Status* s);
/* A new graph with the nodes of this one, which have gone through a GraphDef. */
TF_Graph* reimported(TF_Graph* graph, TF_Status* s);

TFE_Context* new_context(const char* config, TF_Status* s);
/* It deletes the tensor. */
TFE_TensorHandle* handle_of(TF_Tensor* tensor, TF_Status* s);
/* The inputs may be null. */
TFE_Op* eager_op(TFE_Context* context, const char* name, TFE_TensorHandle* x, TFE_TensorHandle* y, TF_Status* s);
/* Returns the first result, or null. It deletes the op. */
TFE_TensorHandle* execute(TFE_Op* op, TF_Status* s);
/* It deletes the handle, which may be null. */
void show_handle(const char* what, TFE_TensorHandle* handle, TF_Status* s);

#endif
