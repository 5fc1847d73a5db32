#include <runnel/detail/kernels/decompress.hpp>

#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

namespace runnel::detail {

std::string decompress(std::string_view bytes, bool is_gzip, Reservation& held, const MemoryBudget& budget,
                       StopCheck& stop) {
  constexpr int gzip_wrapper = 16;
  z_stream stream{};
  int status = inflateInit2(&stream, MAX_WBITS + (is_gzip ? gzip_wrapper : 0));
  if (status != Z_OK) fail(Code::resource_exhausted, "zlib cannot start: {}", zError(status));
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ends_stream(&stream, inflateEnd);

  std::string contents;
  std::array<char, 16384> piece{};
  while (!bytes.empty() || stream.total_in != 0) {
    const std::size_t offered = std::min(bytes.size(), piece.size());
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) fail(Code::data_loss, "the compressed data ends too soon");
    if (status != Z_OK && status != Z_STREAM_END)
      fail(Code::data_loss, "the data cannot be decompressed: {}", stream.msg != nullptr ? stream.msg : zError(status));
    bytes.remove_prefix(offered - stream.avail_in);
    const std::size_t written = piece.size() - stream.avail_out;
    budget.check_array(contents.size() + written, 1);
    held.add(written);
    contents.append(piece.data(), written);
    if (status == Z_STREAM_END) inflateReset(&stream);
    stop.after(std::ssize(piece));
  }
  return contents;
}

}  // namespace runnel::detail
