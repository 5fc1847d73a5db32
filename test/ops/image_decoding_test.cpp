// What an image file may ask for, and files on which TensorFlow has no answer. The recordings have the pixels.

#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/runnel.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include <zlib.h>

namespace runnel::test {
namespace {

using namespace std::string_literals;

constexpr Limits one_megabyte{.total_bytes = 1 << 20};

Tensor decode(const char* op, const std::string& bytes, const Attributes& attributes = {}, const Limits& limits = {}) {
  const Session session(
      Model(graph_of({placeholder("bytes", {}, DType::string), {"image", op, {"bytes"}, attributes}}), limits));
  return session.run({{"bytes", Tensor::scalar(bytes)}}, {"image"})[0];
}

std::string big_endian(std::size_t value, int width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(value >> (8 * width));
  return bytes;
}

/// A fixture, whose header claims to be of a square with this side.
std::string jpeg_claiming(const std::string& name, int side) {
  std::string bytes = bytes_of(fixture(name + ".jpg"));
  const std::size_t frame = bytes.find(name == "baseline" ? "\xff\xc0" : "\xff\xc2");
  return bytes.replace(frame + 5, 4, big_endian(side, 2) + big_endian(side, 2));
}

std::string deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  REQUIRE(compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                   bytes.size()) == Z_OK);
  return packed.substr(0, size);
}

std::string png_chunk(const std::string& name, const std::string& data) {
  const std::string summed = name + data;
  return big_endian(data.size(), 4) + summed +
         big_endian(crc32(0, reinterpret_cast<const Bytef*>(summed.data()), static_cast<uInt>(summed.size())), 4);
}

/// Of 8-bit grey.
std::string png_file(int width, int height, const std::string& chunks) {
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", big_endian(width, 4) + big_endian(height, 4) + "\x08\0\0\0\0"s) +
         chunks + png_chunk("IEND", "");
}

const std::string gif_start = "GIF89a\1\0\1\0\x80\0\0\1\2\3\4\5\6"s;

/// It holds one pixel of the second colour, whatever size it claims.
std::string gif_frame(std::uint8_t width = 1, std::uint8_t height = 1) {
  return ",\0\0\0\0"s + static_cast<char>(width) + '\0' + static_cast<char>(height) + "\0\0\x07\3\x80\1\x81\0"s;
}

TEST_CASE("A JPEG file that is cut short is decoded only on request") {
  std::string bytes = bytes_of(fixture("baseline.jpg"));
  bytes.resize(bytes.size() - 20);
  check_error([&] { decode("DecodeJpeg", bytes); }, Code::invalid_argument, {"cut short"});
  CHECK(decode("DecodeJpeg", bytes, {{"try_recover_truncated", true}}).shape() == Shape{19, 27, 3});
}

TEST_CASE("A JPEG file that ends in padding is recovered, where TensorFlow never returns") {
  const std::string whole = bytes_of(fixture(GENERATE("baseline.jpg", "progressive.jpg")));
  const std::string cut = whole.substr(0, whole.size() - 2) + std::string(16, '\0') + '\xff';
  CHECK(difference(decode("DecodeJpeg", cut, {{"try_recover_truncated", true}}), decode("DecodeJpeg", whole)).empty());
}

TEST_CASE("An image's size is refused before memory is taken for it") {
  check_error([] { decode("DecodeJpeg", jpeg_claiming("baseline", 24577)); }, Code::invalid_argument,
              {"24577 by 24577"});
  std::string animation = gif_start + gif_frame(255, 255);
  for (int frame = 0; frame < 10; ++frame) animation += gif_frame();
  for (const std::string& bytes :
       {jpeg_claiming("baseline", 2000), png_file(2000, 2000, png_chunk("IDAT", "")), animation}) {
    check_error([&] { decode("DecodeImage", bytes, {}, one_megabyte); }, Code::resource_exhausted, {"total_bytes"});
  }
}

TEST_CASE("What a decoder needs beside the pixels counts against the limits") {
  const Attributes small = {{"ratio", 8}};
  CHECK(decode("DecodeJpeg", jpeg_claiming("baseline", 2000), small, one_megabyte).shape() == Shape{250, 250, 3});
  const std::string with_coefficients = jpeg_claiming("progressive", 2000);
  check_error([&] { decode("DecodeJpeg", with_coefficients, small, one_megabyte); }, Code::resource_exhausted,
              {"total_bytes"});
  check_error([&] { decode("DecodeJpeg", with_coefficients, small, {.tensor_bytes = 1 << 20}); },
              Code::resource_exhausted, {"tensor_bytes"});

  const std::string one_long_row = png_file(600'000, 1, png_chunk("IDAT", deflated(std::string(600'001, '\0'))));
  CHECK(decode("DecodePng", one_long_row).size() == 600'000);
  check_error([&] { decode("DecodePng", one_long_row, {}, one_megabyte); }, Code::resource_exhausted, {"total_bytes"});
}

TEST_CASE("A PNG file of one pixel takes little memory, whatever else it has compressed") {
  const std::string zeros(4 << 20, '\0');
  const std::string text = deflated(zeros);
  const std::string bytes =
      png_file(1, 1,
               png_chunk("iCCP", "name\0\0"s + text) + png_chunk("zTXt", "key\0\0"s + text) +
                   png_chunk("iTXt", "key\0\1\0\0\0"s + text) + png_chunk("IDAT", deflated("\0\x2a"s + zeros)));
  const Tensor image = decode("DecodePng", bytes, {{"channels", GENERATE(0, 1)}}, one_megabyte);
  CHECK(elements<std::uint8_t>(image) == std::vector<std::uint8_t>{42});
}

TEST_CASE("A JPEG file with scans without end is refused") {
  std::string bytes = bytes_of(fixture("progressive.jpg"));
  const std::size_t last = bytes.rfind("\xff\xda");
  const std::string scan = bytes.substr(last, bytes.size() - 2 - last);
  for (int i = 0; i < 500; ++i) bytes.insert(last, scan);
  check_error([&] { decode("DecodeJpeg", bytes); }, Code::invalid_argument, {"more than 500 scans"});
}

TEST_CASE("A Huffman table with too many codes is refused, before or between the scans") {
  std::string bytes = bytes_of(fixture("progressive.jpg"));
  const std::size_t table = GENERATE(false, true) ? bytes.rfind("\xff\xc4") : bytes.find("\xff\xc4");
  bytes.replace(table + 19, 2, "\xf0\xf0");
  check_error([&] { decode("DecodeJpeg", bytes); }, Code::invalid_argument, {"Huffman table"});
}

TEST_CASE("A GIF frame that lacks pixels is refused, where TensorFlow gives what was in its memory") {
  const std::string frame = gif_frame();
  const std::string bytes = gif_start + frame + GENERATE_COPY(gif_frame(2, 1), frame.substr(0, frame.size() - 3));
  check_error([&] { decode("DecodeGif", bytes); }, Code::invalid_argument, {"cut short"});
  const Tensor first = decode("DecodeImage", bytes, {{"expand_animations", false}});
  CHECK(first.shape().rank() == 3);
  CHECK(first.values<std::uint8_t>()[0] == 4);
}

TEST_CASE("WebP files are refused by name") {
  check_error([] { decode("DecodeImage", "RIFF....WEBPVP8 "); }, Code::unimplemented, {"WebP"});
}

}  // namespace
}  // namespace runnel::test
