#pragma once

#include <filesystem>
#include <string_view>

namespace runnel {

/// Writes a file in the way that `write_npy` and `write_graph_def` do. It keeps its old bytes until all the new ones
/// are written, so a failure never leaves it half done. It also keeps its permissions, and a symbolic link to it stays.
/// A pipe or a device, such as /dev/stdout, is written directly.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

/// Fails as that would if the path cannot be written, and changes nothing. Call it before long work, so that a wrong
/// path is found early.
void check_writable(const std::filesystem::path& path);

}  // namespace runnel
