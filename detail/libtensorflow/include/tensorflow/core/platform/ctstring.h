/* The elements of string tensors. A string that owns its bytes has a zero after them. These functions have no way to
 * report a failure, so they abort if memory runs out. */
#ifndef TENSORFLOW_CORE_PLATFORM_CTSTRING_H_
#define TENSORFLOW_CORE_PLATFORM_CTSTRING_H_

#include <stdlib.h>
#include <string.h>

#include "tensorflow/core/platform/ctstring_internal.h"

/* Makes an empty string of uninitialised memory. */
static inline void TF_TString_Init(TF_TString* str) { memset(str, 0, sizeof(TF_TString)); }

static inline TF_TString_Type TF_TString_GetType(const TF_TString* str) {
  return (TF_TString_Type)(str->u.raw.raw[0] & TF_TSTR_TYPE_MASK);
}

/* Frees what it owns, and leaves it empty. */
static inline void TF_TString_Dealloc(TF_TString* str) {
  if (TF_TString_GetType(str) == TF_TSTR_LARGE) free(str->u.large.ptr);
  TF_TString_Init(str);
}

static inline size_t TF_TString_GetSize(const TF_TString* str) {
  const TF_TString_Type type = TF_TString_GetType(str);
  if (type == TF_TSTR_SMALL) return (size_t)str->u.smll.size >> 2;
  return (type == TF_TSTR_OFFSET ? str->u.offset.size : str->u.large.size) >> 2;
}

/* How many bytes it can own without allocating. */
static inline size_t TF_TString_GetCapacity(const TF_TString* str) {
  const TF_TString_Type type = TF_TString_GetType(str);
  if (type == TF_TSTR_SMALL) return TF_TString_SmallCapacity;
  return type == TF_TSTR_LARGE ? str->u.large.cap : 0;
}

static inline const char* TF_TString_GetDataPointer(const TF_TString* str) {
  switch (TF_TString_GetType(str)) {
    case TF_TSTR_SMALL: return str->u.smll.str;
    case TF_TSTR_LARGE: return str->u.large.ptr;
    case TF_TSTR_OFFSET: return (const char*)str + str->u.offset.offset;
    default: return str->u.view.ptr;
  }
}

/* Gives it new memory of its own for `capacity` bytes, and keeps the first `size` of the old ones. */
static inline void TF_TString_Reallocate(TF_TString* str, size_t size, size_t capacity) {
  TF_TString fresh;
  char* bytes = fresh.u.smll.str;
  TF_TString_Init(&fresh);
  if (capacity <= TF_TString_SmallCapacity) {
    fresh.u.smll.size = (uint8_t)(size << 2);
  } else {
    bytes = capacity < SIZE_MAX / 8 ? (char*)malloc((capacity | 15) + 1) : NULL;
    if (bytes == NULL) abort();
    fresh.u.large.size = (size << 2) | TF_TSTR_LARGE;
    fresh.u.large.cap = capacity | 15;
    fresh.u.large.ptr = bytes;
  }
  if (size > 0) memcpy(bytes, TF_TString_GetDataPointer(str), size);
  bytes[size] = 0;
  TF_TString_Dealloc(str);
  *str = fresh;
}

/* It keeps the old bytes, as far as they fit, and returns its memory. */
static inline char* TF_TString_ResizeUninitialized(TF_TString* str, size_t new_size) {
  const size_t size = TF_TString_GetSize(str);
  char* bytes = str->u.smll.str;
  if (TF_TString_GetType(str) > TF_TSTR_LARGE || new_size > TF_TString_GetCapacity(str)) {
    TF_TString_Reallocate(str, size < new_size ? size : new_size, new_size);
  }
  if (TF_TString_GetType(str) == TF_TSTR_LARGE) {
    str->u.large.size = (new_size << 2) | TF_TSTR_LARGE;
    bytes = str->u.large.ptr;
  } else {
    str->u.smll.size = (uint8_t)(new_size << 2);
  }
  bytes[new_size] = 0;
  return bytes;
}

/* New bytes are `c`. */
static inline char* TF_TString_Resize(TF_TString* str, size_t new_size, char c) {
  const size_t size = TF_TString_GetSize(str);
  char* bytes = TF_TString_ResizeUninitialized(str, new_size);
  if (new_size > size) memset(bytes + size, c, new_size - size);
  return bytes;
}

/* A view first gets a copy of its bytes. */
static inline char* TF_TString_GetMutableDataPointer(TF_TString* str) {
  return TF_TString_ResizeUninitialized(str, TF_TString_GetSize(str));
}

static inline void TF_TString_Reserve(TF_TString* str, size_t new_cap) {
  const size_t size = TF_TString_GetSize(str);
  if (new_cap > TF_TString_GetCapacity(str)) TF_TString_Reallocate(str, size, new_cap > size ? new_cap : size);
}

/* If it has to grow, it at least doubles. */
static inline void TF_TString_ReserveAmortized(TF_TString* str, size_t new_cap) {
  const size_t capacity = TF_TString_GetCapacity(str);
  if (new_cap > capacity) TF_TString_Reserve(str, new_cap > 2 * capacity ? new_cap : 2 * capacity);
}

/* `src` must not lie in `dst`, here and in TF_TString_Copy. */
static inline void TF_TString_AppendN(TF_TString* dst, const char* src, size_t size) {
  const size_t old_size = TF_TString_GetSize(dst);
  if (size == 0) return;
  TF_TString_ReserveAmortized(dst, old_size + size);
  memcpy(TF_TString_ResizeUninitialized(dst, old_size + size) + old_size, src, size);
}

static inline void TF_TString_Append(TF_TString* dst, const TF_TString* src) {
  TF_TString_AppendN(dst, TF_TString_GetDataPointer(src), TF_TString_GetSize(src));
}

static inline void TF_TString_Copy(TF_TString* dst, const char* src, size_t size) {
  char* bytes = TF_TString_ResizeUninitialized(dst, size);
  if (size > 0) memcpy(bytes, src, size);
}

/* The bytes must outlive the view. */
static inline void TF_TString_AssignView(TF_TString* dst, const char* src, size_t size) {
  TF_TString_Dealloc(dst);
  dst->u.view.size = (size << 2) | TF_TSTR_VIEW;
  dst->u.view.ptr = src;
}

/* It copies what `src` owns, and is a view of anything else. */
static inline void TF_TString_Assign(TF_TString* dst, const TF_TString* src) {
  if (dst == src) return;
  if (TF_TString_GetType(src) > TF_TSTR_LARGE) {
    TF_TString_AssignView(dst, TF_TString_GetDataPointer(src), TF_TString_GetSize(src));
  } else {
    TF_TString_Copy(dst, TF_TString_GetDataPointer(src), TF_TString_GetSize(src));
  }
}

static inline void TF_TString_Move(TF_TString* dst, TF_TString* src) {
  if (dst == src || TF_TString_GetType(src) != TF_TSTR_LARGE) {
    TF_TString_Assign(dst, src);
  } else {
    TF_TString_Dealloc(dst);
    *dst = *src;
    TF_TString_Init(src);
  }
}

#endif
