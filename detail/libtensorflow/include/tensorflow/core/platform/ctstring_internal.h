/* The layout of an element of a string tensor. The two low bits of its first byte tell its form, and the bits above
 * them in its first member are its length. */
#ifndef TENSORFLOW_CORE_PLATFORM_CTSTRING_INTERNAL_H_
#define TENSORFLOW_CORE_PLATFORM_CTSTRING_INTERNAL_H_

#include <stddef.h>
#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Runnel needs a little-endian processor."
#endif

typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,  /* the bytes are in the element itself */
  TF_TSTR_LARGE = 1,  /* they are its own, from malloc */
  TF_TSTR_OFFSET = 2, /* they lie so far after the element */
  TF_TSTR_VIEW = 3,   /* they are somebody else's */
  TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

enum { TF_TString_SmallCapacity = 22 };

typedef struct TF_TString_Small {
  uint8_t size;
  char str[TF_TString_SmallCapacity + 1];
} TF_TString_Small;

typedef struct TF_TString_Large {
  size_t size;
  size_t cap;
  char* ptr;
} TF_TString_Large;

typedef struct TF_TString_Offset {
  uint32_t size;
  uint32_t offset;
  uint32_t count;
} TF_TString_Offset;

typedef struct TF_TString_View {
  size_t size;
  const char* ptr;
} TF_TString_View;

typedef struct TF_TString_Raw {
  uint8_t raw[24];
} TF_TString_Raw;

typedef struct TF_TString {
  union {
    TF_TString_Small smll;
    TF_TString_Large large;
    TF_TString_Offset offset;
    TF_TString_View view;
    TF_TString_Raw raw;
  } u;
} TF_TString;

/* Some programs include only this header, and expect the functions too. */
#include "tensorflow/core/platform/ctstring.h"

#endif
