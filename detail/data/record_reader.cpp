#include "record_reader.hpp"

#include "../files/crc32c.hpp"
#include "../formats/tensorflow/record_frame.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>

namespace runnel::detail {
namespace {

/// The most that is read at once. A record grows by it too, so that a false length allocates nothing.
constexpr std::size_t record_piece_bytes = std::size_t{1} << 18U;

/// zlib's window and its state.
constexpr std::size_t inflater_bytes = std::size_t{40} << 10U;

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

/// zlib's decompressor, for any number of streams in a row, as `cat` makes of gzip files.
class RecordReader::Inflater {
 public:
  explicit Inflater(data::Compression compression) {
    constexpr int gzip_wrapper = 16;
    const int status = inflateInit2(&stream_, MAX_WBITS + (compression == data::Compression::gzip ? gzip_wrapper : 0));
    if (status != Z_OK) fail(Code::resource_exhausted, "zlib cannot start: {}", zError(status));
  }
  Inflater(const Inflater&) = delete;
  Inflater(Inflater&&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  Inflater& operator=(Inflater&&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  bool is_between_streams() const { return stream_.total_in == 0; }
  /// Null unless the data has proved to be damaged.
  const char* damage() const { return damage_; }

  /// Takes from the front of `input`, and returns how much it has written.
  std::size_t decompress(std::string_view& input, std::span<char> output) {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    input.remove_prefix(input.size() - stream_.avail_in);
    const std::size_t written = output.size() - stream_.avail_out;
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      damage_ = stream_.msg != nullptr ? stream_.msg : zError(status);
    }
    return written;
  }

 private:
  z_stream stream_{};
  const char* damage_ = nullptr;
};

RecordReader::RecordReader(InputFile file, std::string name, data::Compression compression, MemoryBudget budget)
    : file_(std::move(file)),
      name_(std::move(name)),
      budget_(std::move(budget)),
      reservation_(budget_.reserve(std::min<std::uint64_t>(file_.size(), record_piece_bytes) +
                                   (compression == data::Compression::none ? 0 : inflater_bytes))),
      inflater_(compression == data::Compression::none ? nullptr : std::make_unique<Inflater>(compression)) {}

RecordReader::~RecordReader() = default;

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

std::size_t RecordReader::read(std::span<char> part) {
  std::size_t filled = 0;
  while (filled < part.size()) {
    if (unread_.empty()) {
      buffer_.resize(std::min<std::uint64_t>(file_.size() - file_offset_, record_piece_bytes));
      file_.read(file_offset_, buffer_);
      file_offset_ += buffer_.size();
      unread_ = buffer_;
    }
    std::size_t count = 0;
    if (!inflater_) {
      count = unread_.copy(part.data() + filled, part.size() - filled);
      unread_.remove_prefix(count);
    } else if (inflater_->damage() == nullptr) {
      count = inflater_->decompress(unread_, part.subspan(filled));
    } else {
      fail_as_damaged(detail::format("it cannot be decompressed: {}", inflater_->damage()));
    }
    filled += count;
    if (count > 0 || !buffer_.empty()) continue;
    if (inflater_ && !inflater_->is_between_streams()) fail_as_damaged("the compressed data ends too soon");
    break;
  }
  return filled;
}

void RecordReader::read_exactly(std::span<char> part) {
  if (read(part) < part.size()) fail_as_damaged("the file ends inside it");
}

void RecordReader::fail_as_damaged(std::string_view reason) const {
  fail(Code::data_loss, "cannot read the record at offset {} of {}{}: {}", record_offset_,
       inflater_ ? "the decompressed " : "", quote(name_), reason);
}

}  // namespace runnel::detail
