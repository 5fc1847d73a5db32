#include "support/checks.hpp"

#include <runnel/runnel.hpp>

#include <string>
#include <vector>

namespace runnel::test {
namespace {

struct Reading {
  std::string op = "InitializeTableFromTextFileV2";
  std::string path = "vocabulary.txt";
  Index key_index = -2;
  Index value_index = -1;
  Index vocab_size = -1;
  Index offset = 0;
};

/// The numbers of "cat", "größe" and "two words" in a table that is read from `file`.
Dims look_up(std::string_view file, const Reading& reading = {}) {
  const auto number = [](std::string_view name, Index value) {
    return detail::format("attr {{ key: '{}' value {{ i: {} }} }}", name, value);
  };
  const std::string graph = R"(
    node { name: 'table' op: 'HashTableV2'
           attr { key: 'key_dtype' value { type: DT_STRING } } attr { key: 'value_dtype' value { type: DT_INT64 } } }
    node { name: 'path' op: 'Placeholder' attr { key: 'dtype' value { type: DT_STRING } } }
    node { name: 'keys' op: 'Placeholder' attr { key: 'dtype' value { type: DT_STRING } } }
    node { name: 'missing' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT64 } } }
    node { name: 'find' op: 'LookupTableFindV2' input: ['table', 'keys', 'missing'] }
    node { name: 'read' input: ['table', 'path'] op: ')" +
                            reading.op + "' " + number("key_index", reading.key_index) +
                            number("value_index", reading.value_index) + number("vocab_size", reading.vocab_size) +
                            number("offset", reading.offset) + "}";
  const Session session(load_model_from_memory(MemoryFiles{{"graph.pbtxt", graph}, {"vocabulary.txt", file}}));
  for (int time = 0; time < 2; ++time) session.run({{"path", Tensor::scalar(reading.path)}}, {}, {"read"});
  const Tensor keys = Tensor::of<std::string>({3}, {"cat", "größe", "two words"});
  return elements<Index>(session.run({{"keys", keys}, {"missing", Tensor::scalar<Index>(-1)}}, {"find"})[0]);
}

TEST_CASE("A vocabulary file reads the same however it was saved") {
  const std::string file = GENERATE("cat\ngröße\ntwo words\n", "cat\ngröße\ntwo words", "cat\r\ngröße\r\ntwo words\r\n",
                                    "\uFEFFcat\ngröße\ntwo words\n", "cat\ngröße\ntwo words\n\n\r\n");
  CHECK(look_up(file) == Dims{0, 1, 2});
  CHECK(look_up(file, {.op = "InitializeTableFromTextFile", .vocab_size = 2, .offset = 10}) == Dims{10, 11, -1});
}

TEST_CASE("A vocabulary file can have columns") {
  CHECK(look_up("7\tx\tcat\n-8\t\ttwo words\n", {.key_index = 2, .value_index = 0}) == Dims{7, -1, -8});
}

TEST_CASE("A wrong vocabulary file is refused with its name and the line") {
  const Reading columns{.key_index = 0, .value_index = 1};
  check_error([] { look_up("cat\n\ndog\n"); }, Code::invalid_argument, {"vocabulary.txt", "line 2 is empty"});
  check_error([] { look_up("cat\ncat\n"); }, Code::failed_precondition, {"vocabulary.txt", "\"cat\""});
  check_error([] { look_up("cat\n", {.vocab_size = 2}); }, Code::invalid_argument, {"vocab_size is 2"});
  check_error([] { look_up("cat\rdog\r"); }, Code::invalid_argument, {"CR alone"});
  check_error([] { look_up("\xff\xfe"); }, Code::invalid_argument, {"UTF-16"});
  check_error([&] { look_up("cat\t1\ndog\n", columns); }, Code::invalid_argument, {"line 2 has no column 1"});
  check_error([&] { look_up("cat\tone\n", columns); }, Code::invalid_argument, {"\"one\" in line 1"});
  check_error([] { look_up("cat\n", {.path = "../vocabulary.txt"}); }, Code::permission_denied, {"../vocabulary.txt"});
}

}  // namespace
}  // namespace runnel::test
