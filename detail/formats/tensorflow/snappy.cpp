#include "snappy.hpp"

#include "sorted_table.hpp"

#include <runnel/core/error.hpp>

#include <cstdint>

namespace runnel::detail {
namespace {

void check_snappy(bool holds, std::string_view problem) {
  if (!holds) fail(Code::data_loss, "the file is damaged: a compressed block {}", problem);
}

std::uint64_t take_little_endian(ByteReader& reader, std::size_t byte_count) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; const char byte : reader.take(byte_count)) {
    value |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  return value;
}

/// Bytes that follow in the input, or else a copy of those that lie `offset` before the end of the output.
struct SnappyElement {
  bool is_literal = false;
  std::uint64_t length = 0;
  std::uint64_t offset = 0;
};

/// The low two bits of an element's first byte tell its kind, and the other six hold its length or lead to it.
SnappyElement take_snappy_element(ByteReader& reader) {
  constexpr std::uint64_t longest_short_literal = 60;
  const std::uint64_t tag = take_little_endian(reader, 1);
  const std::uint64_t length = (tag >> 2U) + 1;
  switch (tag & 3U) {
    case 0:
      if (length <= longest_short_literal) return {true, length};
      return {true, take_little_endian(reader, length - longest_short_literal) + 1};
    case 1: return {false, (tag >> 2U & 7U) + 4, (tag >> 5U << 8U) | take_little_endian(reader, 1)};
    case 2: return {false, length, take_little_endian(reader, 2)};
    default: return {false, length, take_little_endian(reader, 4)};
  }
}

}  // namespace

std::string snappy_uncompress(std::string_view compressed) {
  ByteReader reader(compressed);
  const std::uint64_t size = reader.varint();
  check_snappy(size <= snappy_most_growth * reader.rest().size(), "claims more bytes than it can hold");
  std::string bytes;
  bytes.reserve(size);
  while (!reader.rest().empty()) {
    const SnappyElement element = take_snappy_element(reader);
    check_snappy(element.length <= size - bytes.size(), "holds more bytes than it claims");
    if (element.is_literal) {
      bytes += reader.take(element.length);
      continue;
    }
    check_snappy(element.offset > 0 && element.offset <= bytes.size(), "copies bytes from outside itself");
    // One at a time, since a copy that is longer than its offset repeats what it has just added.
    for (std::uint64_t i = 0; i < element.length; ++i) bytes += bytes[bytes.size() - element.offset];
  }
  check_snappy(bytes.size() == size, "holds fewer bytes than it claims");
  return bytes;
}

}  // namespace runnel::detail
