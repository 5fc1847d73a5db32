#include "support/checks.hpp"
#include "support/datasets.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/data.hpp>

namespace runnel::test {
namespace {

using TextLines = std::vector<std::string>;

TextLines lines_of(const data::Dataset<std::string>& dataset) {
  TextLines lines;
  for (const std::string& line : dataset.iterate()) lines.push_back(line);
  return lines;
}

TEST_CASE("A text file gives the same lines however it was saved") {
  const std::string mark = GENERATE("", "\xef\xbb\xbf");
  const std::string end = GENERATE("\n", "\r\n", "\r");
  const std::string last_end = GENERATE(false, true) ? end : "";
  const ScratchFolder folder;
  const auto file = folder.write("text", mark + "größe" + end + end + " a b " + last_end);
  CHECK(lines_of(data::text_lines({file, folder.write("empty", mark), file})) ==
        TextLines{"größe", "", " a b ", "größe", "", " a b "});
}

TEST_CASE("A line and its end may lie across what is read at once") {
  const std::string line(GENERATE(16'383, 16'384, 700'001), 'a');
  const ScratchFolder folder;
  CHECK((lines_of(data::text_lines({folder.write("text", line + "\r\nb\r\n")})) == TextLines{line, "b"}));
}

TEST_CASE("Text that cannot be read is an error that names its file, and the next file is read") {
  const std::filesystem::path whole = RUNNEL_TEST_DIR "/fixtures/datasets/lines.gz";
  const std::string bytes = bytes_of(whole);
  const ScratchFolder folder;
  const auto cut = folder.write("cut", bytes.substr(0, bytes.size() - 4));
  data::Iterator lines = data::text_lines({folder / "lost", cut, whole}, data::Compression::gzip).iterate();
  check_error([&] { lines.next(); }, Code::not_found, {"lost"});
  for (const char* line : {"one", "", "t", "wo", ""}) CHECK(lines.next() == line);
  check_error([&] { lines.next(); }, Code::data_loss, {"line 6", "cut", "ends too soon"});
  CHECK(lines.next() == "one");

  const auto wide = folder.write("wide", std::string_view("\xff\xfex\0\n\0", 6));
  check_error([&] { lines_of(data::text_lines({wide})); }, Code::invalid_argument, {"wide", "UTF-16"});
}

}  // namespace
}  // namespace runnel::test
