/* Bytes that pass in or out, most often a protobuf message. */
#ifndef TENSORFLOW_C_TF_BUFFER_H_
#define TENSORFLOW_C_TF_BUFFER_H_

#include <stddef.h>

#include "tensorflow/c/c_api_macros.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Buffer {
  const void* data;
  size_t length;
  /* If it is not null, TF_DeleteBuffer calls it. */
  void (*data_deallocator)(void* data, size_t length);
} TF_Buffer;

/* An empty one. A function that fills a buffer needs such a one. */
TF_CAPI_EXPORT TF_Buffer* TF_NewBuffer(void);
/* One with a copy of the bytes. */
TF_CAPI_EXPORT TF_Buffer* TF_NewBufferFromString(const void* proto, size_t proto_len);
TF_CAPI_EXPORT void TF_DeleteBuffer(TF_Buffer* buffer);
TF_CAPI_EXPORT TF_Buffer TF_GetBuffer(TF_Buffer* buffer);

#ifdef __cplusplus
}
#endif

#endif
