#pragma once

// How TFRecord files and TensorBoard's event files hold a record: its length in eight bytes, the checksum of those, its
// bytes, and the checksum of those. All numbers are little-endian.

#include "../../files/crc32c.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace runnel::detail {

inline constexpr std::size_t record_length_bytes = sizeof(std::uint64_t);
inline constexpr std::size_t record_checksum_bytes = sizeof(std::uint32_t);

template <std::unsigned_integral T>
void append_record_number(std::string& out, T number) {
  for (std::size_t byte = 0; byte < sizeof(T); ++byte) out.push_back(static_cast<char>(number >> (8 * byte)));
}

/// `record` must not lie in `out`.
inline void append_record(std::string& out, std::string_view record) {
  append_record_number<std::uint64_t>(out, record.size());
  append_record_number(out, Crc32c().add(std::string_view(out).substr(out.size() - record_length_bytes)).masked());
  out.append(record);
  append_record_number(out, Crc32c().add(record).masked());
}

}  // namespace runnel::detail
