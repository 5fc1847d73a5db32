#pragma once

#include <runnel/core/error.hpp>

#include <mpi.h>

#include <array>
#include <string_view>

namespace runnel::detail {

inline void check_mpi(int status, std::string_view call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail(Code::unavailable, "{} failed: {}", call, std::string_view(text.data(), length));
}

}  // namespace runnel::detail
