#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

namespace runnel::detail {

/// The whole file, which may be a pipe. A failure carries the system's reason.
std::string read_file(const std::filesystem::path& path);

void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

}  // namespace runnel::detail
