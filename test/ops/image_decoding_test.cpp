#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/runnel.hpp>

#include <string>

namespace runnel::test {
namespace {

Tensor decode(const std::string& bytes, const Attributes& attributes = {}) {
  const Session session(
      Model(graph_of({placeholder("bytes", {}, DType::string), {"image", "DecodeJpeg", {"bytes"}, attributes}})));
  return session.run({{"bytes", Tensor::scalar(bytes)}}, {"image"})[0];
}

TEST_CASE("JPEG images are within a few levels of TensorFlow's") {
  const std::string name = GENERATE("baseline", "progressive");
  const Tensor image =
      decode(bytes_of(fixture(name + ".jpg")), {{"dct_method", name == "baseline" ? "INTEGER_ACCURATE" : ""}});
  const Tensor expected = read_npy(fixture(name + "_jpg.npy"));
  REQUIRE(image.shape() == expected.shape());
  int worst = 0;
  for (Index i = 0; i < image.size(); ++i) {
    worst = std::max(worst, std::abs(image.values<std::uint8_t>()[i] - expected.values<std::uint8_t>()[i]));
  }
  CHECK(worst <= 3);
}

TEST_CASE("A JPEG file that is cut short is decoded only on request") {
  std::string bytes = bytes_of(fixture("baseline.jpg"));
  bytes.resize(bytes.size() - 20);
  check_error([&] { decode(bytes); }, Code::invalid_argument, {"cut short"});
  CHECK(decode(bytes, {{"try_recover_truncated", true}}).shape() == Shape{19, 27, 3});
}

TEST_CASE("An image's size is refused before memory is taken for it") {
  std::string bytes = bytes_of(fixture("baseline.jpg"));
  bytes.replace(bytes.find("\xff\xc0") + 5, 4, "\x60\x01\x60\x01");
  check_error([&] { decode(bytes); }, Code::invalid_argument, {"24577 by 24577"});
}

TEST_CASE("A Huffman table with too many codes is refused, before or between the scans") {
  std::string bytes = bytes_of(fixture("progressive.jpg"));
  const std::size_t table = GENERATE(false, true) ? bytes.rfind("\xff\xc4") : bytes.find("\xff\xc4");
  bytes.replace(table + 19, 2, "\xf0\xf0");
  check_error([&] { decode(bytes); }, Code::invalid_argument, {"Huffman table"});
}

TEST_CASE("A PNG chunk that is longer than its file is refused before memory is taken for it") {
  using namespace std::string_literals;
  const std::string start = "\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR\0\0\0\1\0\0\0\1\x08\0\0\0\0sum."s;
  check_error([&] { decode(start + "\x70\0\0\0IDAT...."s); }, Code::invalid_argument, {"the PNG file is cut short"});
}

TEST_CASE("GIF files are refused by name") {
  check_error([] { decode("GIF89a"); }, Code::unimplemented, {"GIF"});
}

}  // namespace
}  // namespace runnel::test
