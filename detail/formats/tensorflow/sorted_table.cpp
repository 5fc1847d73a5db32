#include "sorted_table.hpp"

#include "../../files/crc32c.hpp"
#include "snappy.hpp"

#include <runnel/core/error.hpp>

#include <protozero/buffer_string.hpp>
#include <protozero/exception.hpp>
#include <protozero/varint.hpp>

#include <cstring>

namespace runnel::detail {
namespace {

constexpr std::size_t table_footer_bytes = 48;

void check_table(bool holds, std::string_view problem) {
  if (!holds) fail(Code::data_loss, "the file is damaged: {}", problem);
}

enum class BlockCompression : std::uint8_t { none, snappy };

struct StoredBlock {
  std::string_view bytes;
  BlockCompression compression;
};

/// The block that the next offset and size of `handle` point to, once its checksum is verified.
StoredBlock table_block(std::string_view file, ByteReader& handle) {
  const std::uint64_t offset = handle.varint();
  ByteReader reader(file);
  reader.take(offset);
  const std::string_view block = reader.take(handle.varint());
  const std::string_view compression = reader.take(1);
  if (Crc32c().add(block).add(compression).masked() != reader.fixed32()) {
    fail(Code::data_loss, "the file is damaged: the checksum of its {} bytes from byte {} does not match", block.size(),
         offset);
  }
  const auto kind = static_cast<BlockCompression>(compression.front());
  check_table(kind <= BlockCompression::snappy, "a block has an unknown kind of compression");
  return {block, kind};
}

void add_block_entries(const StoredBlock& stored, SortedTable& table) {
  const bool is_compressed = stored.compression == BlockCompression::snappy;
  const std::string uncompressed = is_compressed ? snappy_uncompress(stored.bytes) : "";
  const std::string_view block = is_compressed ? uncompressed : stored.bytes;
  constexpr std::size_t word = sizeof(std::uint32_t);
  check_table(block.size() >= word, "a block is too short");
  const std::size_t restarts = ByteReader(block.substr(block.size() - word)).fixed32();
  check_table(restarts < block.size() / word, "a block is too short");
  ByteReader reader(block.substr(0, block.size() - (restarts + 1) * word));
  // A key repeats the start of the one before it. Writers begin afresh every 16 keys, which bounds their sum.
  std::size_t key_budget = 256 * stored.bytes.size();
  for (std::string key; !reader.rest().empty();) {
    const std::uint64_t shared = reader.varint();
    const std::uint64_t added = reader.varint();
    const std::uint64_t value_size = reader.varint();
    check_table(shared <= key.size() && shared <= key_budget, "a key is too long");
    key_budget -= shared;
    key.resize(shared);
    key += reader.take(added);
    check_table(table.empty() || table.rbegin()->first < key, "its keys are out of order");
    table.emplace_hint(table.end(), key, reader.take(value_size));
  }
}

/// Appends a block in which no key shares bytes, and returns its handle.
std::string append_block(const SortedTable& table, std::string& file) {
  const std::size_t offset = file.size();
  std::string restarts;
  for (const auto& [key, value] : table) {
    restarts += bytes_of_number(static_cast<std::uint32_t>(file.size() - offset));
    for (const std::size_t size : {std::size_t{0}, key.size(), value.size()})
      protozero::add_varint_to_buffer(&file, size);
    file.append(key).append(value);
  }
  if (table.empty()) restarts += bytes_of_number(std::uint32_t{0});
  file.append(restarts).append(bytes_of_number(static_cast<std::uint32_t>(restarts.size() / sizeof(std::uint32_t))));
  std::string handle;
  protozero::add_varint_to_buffer(&handle, offset);
  protozero::add_varint_to_buffer(&handle, file.size() - offset);
  file += '\0';  // not compressed
  file += bytes_of_number(Crc32c().add(std::string_view(file).substr(offset)).masked());
  return handle;
}

}  // namespace

std::string_view ByteReader::take(std::uint64_t count) {
  check_table(count <= rest_.size(), "a size in it goes past the end");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::uint32_t ByteReader::fixed32() {
  std::uint32_t value = 0;
  std::memcpy(&value, take(sizeof(value)).data(), sizeof(value));
  return value;
}

std::uint64_t ByteReader::varint() {
  try {
    const char* next = rest_.data();
    const std::uint64_t value = protozero::decode_varint(&next, rest_.data() + rest_.size());
    rest_.remove_prefix(next - rest_.data());
    return value;
  } catch (const protozero::exception&) {
    fail(Code::data_loss, "the file is damaged: a number in it does not end");
  }
}

SortedTable parse_sorted_table(std::string_view file) {
  if (file.size() < table_footer_bytes || !file.ends_with(sorted_table_magic)) {
    fail(Code::data_loss, "the file is truncated or damaged, or is not the index of a checkpoint");
  }
  ByteReader footer(file.substr(file.size() - table_footer_bytes, table_footer_bytes - sorted_table_magic.size()));
  table_block(file, footer);  // the block of metadata, which checkpoints leave empty
  SortedTable blocks;
  add_block_entries(table_block(file, footer), blocks);
  check_table(footer.rest().find_first_not_of('\0') == std::string_view::npos, "its footer is not padded with zeros");
  SortedTable table;
  std::size_t bytes_left = file.size();
  for (const auto& [last_key, encoded] : blocks) {
    ByteReader handle(encoded);
    const StoredBlock block = table_block(file, handle);
    check_table(block.bytes.size() <= bytes_left, "its blocks overlap");
    bytes_left -= block.bytes.size();
    add_block_entries(block, table);
  }
  return table;
}

std::string serialize_sorted_table(const SortedTable& table) {
  std::string file;
  SortedTable blocks;
  if (!table.empty()) blocks.emplace(table.rbegin()->first, append_block(table, file));
  std::string footer = append_block({}, file);
  footer += append_block(blocks, file);
  footer.resize(table_footer_bytes - sorted_table_magic.size());
  return file.append(footer).append(sorted_table_magic);
}

}  // namespace runnel::detail
