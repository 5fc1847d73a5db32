#include "file_stream.hpp"

#include <zlib.h>

#include <algorithm>

namespace runnel::detail {
namespace {

/// The most that is read at once.
constexpr std::size_t file_piece_bytes = std::size_t{1} << 18U;

/// zlib's window and its state.
constexpr std::size_t inflater_bytes = std::size_t{40} << 10U;

}  // namespace

/// zlib's decompressor, for any number of streams in a row, as `cat` makes of gzip files.
class FileStream::Inflater {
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

FileStream::FileStream(InputFile file, data::Compression compression, const MemoryBudget& budget)
    : file_(std::move(file)),
      reservation_(budget.reserve(std::min<std::uint64_t>(file_.size(), file_piece_bytes) +
                                  (compression == data::Compression::none ? 0 : inflater_bytes))),
      inflater_(compression == data::Compression::none ? nullptr : std::make_unique<Inflater>(compression)) {}

FileStream::~FileStream() = default;

std::size_t FileStream::read(std::span<char> part) {
  for (;;) {
    if (unread_.empty()) {
      buffer_.resize(std::min<std::uint64_t>(file_.size() - file_offset_, file_piece_bytes));
      file_.read(file_offset_, buffer_);
      file_offset_ += buffer_.size();
      unread_ = buffer_;
    }
    std::size_t count = 0;
    if (!inflater_) {
      count = unread_.copy(part.data(), part.size());
      unread_.remove_prefix(count);
    } else if (inflater_->damage() == nullptr) {
      count = inflater_->decompress(unread_, part);
    } else {
      fail(Code::data_loss, "it cannot be decompressed: {}", inflater_->damage());
    }
    if (count > 0) return count;
    if (!buffer_.empty()) continue;
    if (inflater_ && !inflater_->is_between_streams()) fail(Code::data_loss, "the compressed data ends too soon");
    return 0;
  }
}

}  // namespace runnel::detail
