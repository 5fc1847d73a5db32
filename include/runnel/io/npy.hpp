#pragma once

#include <runnel/core/tensor.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace runnel {

/// Reads a NumPy array of either byte order and either memory order, in format 1, 2 or 3. `S` and `U` arrays give
/// strings, the latter in UTF-8.
Tensor read_npy(const std::filesystem::path& path);
Tensor parse_npy(std::string_view bytes);

/// Strings become an `S` array, from which NumPy drops trailing zero bytes. NumPy has no bfloat16, so that is
/// widened to float32.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);
/// The bytes that `write_npy` would write.
std::string serialize_npy(const Tensor& tensor);

}  // namespace runnel
