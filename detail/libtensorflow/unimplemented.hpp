#pragma once

// For the functions that are exported only so that programs load. Each takes its arguments as far as its status, in
// types that lie in the same registers as the real ones.

#include <cstdint>

struct TF_Status;

namespace runnel::libtensorflow {

/// A pointer, an integer or an enumerator.
using Word = std::intptr_t;

/// A TF_Output, a TF_Input or a TF_StringView.
struct TwoWords {
  Word first, second;
};

/// A TF_Buffer.
struct ThreeWords {
  Word first, second, third;
};

/// Sets the status to Unimplemented. With no status, it says so on the standard error stream.
void refuse(const char* function, TF_Status* status = nullptr) noexcept;

}  // namespace runnel::libtensorflow
