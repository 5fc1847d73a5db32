#include "record_reader.hpp"

#include "../files/crc32c.hpp"
#include "../formats/tensorflow/record_frame.hpp"

#include <algorithm>
#include <array>

namespace runnel::detail {
namespace {

/// A record grows by at most this much at a time, so that a false length allocates nothing.
constexpr std::size_t record_piece_bytes = std::size_t{1} << 18U;

std::uint64_t record_number(std::string_view little_endian) {
  std::uint64_t number = 0;
  for (std::size_t byte = little_endian.size(); byte-- > 0;) {
    number = number << 8U | static_cast<unsigned char>(little_endian[byte]);
  }
  return number;
}

bool has_record_checksum(std::string_view bytes, std::string_view checksum) {
  return Crc32c().add(bytes).masked() == record_number(checksum);
}

}  // namespace

RecordReader::RecordReader(InputFile file, std::string name, data::Compression compression, MemoryBudget budget)
    : bytes_(std::move(file), compression, budget), name_(std::move(name)), budget_(std::move(budget)) {}

std::optional<std::string> RecordReader::next() {
  std::array<char, record_length_bytes + record_checksum_bytes> header{};
  if (read(std::span(header).first(1)) == 0) return std::nullopt;
  read_exactly(std::span(header).subspan(1));
  const std::string_view length(header.data(), record_length_bytes);
  if (!has_record_checksum(length, {header.data() + record_length_bytes, record_checksum_bytes})) {
    const bool looks_compressed = record_offset_ == 0 && length.starts_with("\x1f\x8b");
    fail_as_damaged(looks_compressed ? "the file seems to be compressed with gzip" : "its length fails its checksum");
  }

  std::string record;
  for (std::uint64_t left = record_number(length); left > 0;) {
    const std::size_t piece = std::min<std::uint64_t>(left, record_piece_bytes);
    budget_.check_array(record.size() + piece, 1);
    record.resize(record.size() + piece);
    read_exactly(std::span(record).last(piece));
    left -= piece;
  }
  std::array<char, record_checksum_bytes> checksum{};
  read_exactly(checksum);
  if (!has_record_checksum(record, {checksum.data(), checksum.size()}))
    fail_as_damaged("its bytes fail their checksum");
  record_offset_ += header.size() + record.size() + checksum.size();
  return record;
}

std::size_t RecordReader::read(std::span<char> part) try {
  std::size_t filled = 0;
  while (filled < part.size()) {
    const std::size_t count = bytes_.read(part.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
} catch (const Error& error) {
  if (error.code() != Code::data_loss) throw;
  fail_as_damaged(error.message());
}

void RecordReader::read_exactly(std::span<char> part) {
  if (read(part) < part.size()) fail_as_damaged("the file ends inside it");
}

void RecordReader::fail_as_damaged(std::string_view reason) const {
  fail(Code::data_loss, "cannot read the record at offset {} of {}{}: {}", record_offset_,
       bytes_.is_compressed() ? "the decompressed " : "", quote(name_), reason);
}

}  // namespace runnel::detail
