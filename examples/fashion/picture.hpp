#pragma once

#include <array>
#include <filesystem>

namespace fashion {

inline constexpr int side = 28;

/// What the network was trained on: one item that fills the square, light on black, from 0 to 1, row by row.
using Thumbnail = std::array<float, side * side>;

/// Reads a PNG or JPEG picture of one item on a plain background. Throws `std::runtime_error` if it cannot.
Thumbnail read_thumbnail(const std::filesystem::path& path);

}  // namespace fashion
