#pragma once

// The format of a checkpoint's index: sorted keys and values in blocks, each with a checksum, as in LevelDB.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace runnel::detail {

using SortedTable = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view sorted_table_magic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

/// Fails with DataLoss if the bytes are damaged.
SortedTable parse_sorted_table(std::string_view file);
std::string serialize_sorted_table(const SortedTable& table);

/// The bytes of a number, lowest first.
template <class T>
std::string_view bytes_of_number(const T& number) {
  return {static_cast<const char*>(static_cast<const void*>(&number)), sizeof(T)};
}

/// Takes values from the front of some bytes. Fails with DataLoss if they run out.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view take(std::uint64_t count);
  std::uint32_t fixed32();
  std::uint64_t varint();

 private:
  std::string_view rest_;
};

}  // namespace runnel::detail
