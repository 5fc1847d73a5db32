#include "../../detail/formats/tensorflow/snappy.hpp"
#include "../../detail/files/crc32c.hpp"
#include "../../detail/formats/tensorflow/sorted_table.hpp"
#include "support/checks.hpp"

namespace runnel::test {
namespace {

using namespace std::string_literals;

/// An index of one block of entries. All three of its blocks have this kind of compression.
std::string index_with_snappy(const std::string& compressed, char kind = 1) {
  std::string file;
  const auto add = [&](const std::string& bytes) {
    const std::string handle{static_cast<char>(file.size()), static_cast<char>(bytes.size())};
    const std::string stored = bytes + kind;
    file.append(stored).append(detail::bytes_of_number(detail::Crc32c().add(stored).masked()));
    return handle;
  };
  const auto literal = [](const std::string& bytes) {
    return std::string{static_cast<char>(bytes.size()), static_cast<char>((bytes.size() - 1) * 4)} + bytes;
  };
  const std::string restarts = "\0\0\0\0\1\0\0\0"s;
  const std::string handle = add(compressed);
  std::string footer = add(literal(restarts));
  footer += add(literal("\0\1\2z"s + handle + restarts));
  footer.resize(40);
  return file.append(footer).append(detail::sorted_table_magic);
}

}  // namespace

TEST_CASE("each kind of Snappy's elements is read") {
  using detail::snappy_uncompress;
  CHECK(snappy_uncompress("\x00"s).empty());
  CHECK(snappy_uncompress("\x03\x08xyz") == "xyz");
  CHECK(snappy_uncompress("\x0e\x04xy\x05\x02\x0e\x03\x00\x0b\x05\x00\x00\x00"s) ==
        "xy"
        "xyxyx"
        "xyxx"
        "xxy");
  const std::string far = "wxyz" + std::string(296, '.');
  CHECK(snappy_uncompress("\xb0\x02\xf4\x2b\x01" + far + "\x21\x2c") == far + "wxyz");
  CHECK(snappy_uncompress("\x01\xfc\0\0\0\0x"s) == "x");
}

TEST_CASE("damaged Snappy is refused before it takes memory") {
  const auto check = [](const std::string& bytes, std::string_view message) {
    check_error([&] { detail::snappy_uncompress(bytes); }, Code::data_loss, {message});
  };
  check("", "does not end");
  check("\xff\xff\xff\xff\x0f\x00x"s, "claims more bytes");
  check("\x02\x08xyz", "more bytes than it claims");
  check("\x04\x08xyz", "fewer bytes than it claims");
  check("\x03\x08xy", "past the end");
  check("\x05\xfc\xff\xff\xff\xff", "more bytes than it claims");
  check("\x05\x00x\x01\x00"s, "outside itself");
  check("\x05\x00x\x01\x02"s, "outside itself");
}

TEST_CASE("the index of a checkpoint may be compressed with Snappy") {
  // The key "k" with 65 times "v", of which 64 are a copy, and then the restarts.
  const std::string block = "\x4d\x10\x00\x01\x41kv\xfe\x01\x00\x1c\0\0\0\0\1\0\0\0"s;
  CHECK(detail::parse_sorted_table(index_with_snappy(block)) == detail::SortedTable{{"k", std::string(65, 'v')}});
  check_error([&] { detail::parse_sorted_table(index_with_snappy(block, 2)); }, Code::data_loss,
              {"unknown kind of compression"});
}

}  // namespace runnel::test
