#pragma once

// The segments of a JPEG file, as stb_image will meet them.

#include <runnel/core/error.hpp>

#include <cstddef>
#include <string_view>

namespace runnel::detail::jpeg {

inline std::size_t big_endian_at(std::string_view bytes, std::size_t offset, std::size_t width) {
  std::size_t value = 0;
  for (const char byte : bytes.substr(offset, width)) value = 256 * value + static_cast<unsigned char>(byte);
  return value;
}

/// Cuts the whole file into pieces, and calls `visit(marker, piece)`. The marker is 0 for what is no segment.
template <class Visit>
void for_each_piece(std::string_view rest, Visit visit) {
  for (std::size_t at = rest.find('\xff'); at != std::string_view::npos && at + 4 <= rest.size();
       at = rest.find('\xff')) {
    const std::size_t marker = big_endian_at(rest, at + 1, 1);
    if (marker == 0xd9) break;  // the end of the image
    const bool has_length = marker >= 0xc0 && marker != 0xff && (marker < 0xd0 || marker > 0xd8);
    const std::string_view segment = rest.substr(at, has_length ? 2 + big_endian_at(rest, at + 2, 2) : 1);
    visit(0, rest.substr(0, at));
    visit(has_length ? marker : 0, segment);
    rest.remove_prefix(at + segment.size());
  }
  visit(0, rest);
}

/// Before version 2.28, stb_image writes past its table if a file gives more than 256 codes.
inline void check_huffman_tables(std::string_view file) {
  for_each_piece(file, [](std::size_t marker, std::string_view segment) {
    constexpr std::size_t lengths = 16;
    if (marker != 0xc4) return;
    for (std::size_t at = 4; at < segment.size();) {
      std::size_t codes = 0;
      for (const char count : segment.substr(at + 1, lengths)) codes += static_cast<unsigned char>(count);
      at += 1 + lengths + codes;
      require(codes <= 256 && at <= segment.size(), "a Huffman table of the JPEG file is damaged");
    }
  });
}

}  // namespace runnel::detail::jpeg
