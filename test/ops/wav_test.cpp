// TensorFlow refuses the padding that RIFF asks for, so the recordings have only files without it.

#include "support/checks.hpp"

#include <runnel/detail/ops/wav.hpp>

#include <string>

namespace runnel::test {
namespace {

TEST_CASE("A WAV file loads whether or not each odd chunk has its byte of padding") {
  using namespace std::string_literals;
  const std::string first = GENERATE(""s, "\0"s, " "s);
  const std::string second = GENERATE(""s, "\0"s, " "s);
  const std::string last = GENERATE(""s, "\0"s);
  const std::string file = "RIFF\0\0\0\0WAVEJUNK\3\0\0\0odd"s + first +
                           "fmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x80\x3e\0\0\2\0\x10\0LIST\1\0\0\0x"s + second +
                           "data\4\0\0\0\0\x40\0\xc0id3 \1\0\0\0x"s + last;
  const detail::Wav wav(file);
  REQUIRE(wav.frames() == 2);
  CHECK(wav.sample_rate() == 8000);
  CHECK(wav.sample(0, 0) == 0.5F);
  CHECK(wav.sample(1, 0) == -0.5F);
}

}  // namespace
}  // namespace runnel::test
