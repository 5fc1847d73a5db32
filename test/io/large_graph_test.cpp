// A large GraphDef is read a node at a time, which must show only in the memory that it takes.

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/runnel.hpp>

#include <sys/stat.h>

#include <thread>

namespace runnel::test {
namespace {

std::string large_graph() {
  Graph graph;
  for (int i = 0; i < 40; ++i) {
    graph.add(constant("w" + std::to_string(i), random_floats({i % 10 == 0 ? 70'001 : 20'001 + i}, i)));
    for (int j = 0; j < 10; ++j) graph.add(placeholder("x" + std::to_string(10 * i + j)));
  }
  graph.add_function({.name = "f", .body = graph_of({constant("inner", random_floats({70'000}))})});
  graph.set_producer_version(27);
  return serialize_graph_def(graph);
}

/// The graph as bytes, or the error without the file's name.
std::string outcome_of_reading(FunctionRef<Graph()> read) {
  try {
    return serialize_graph_def(read());
  } catch (const Error& error) {
    const std::string_view message = error.message();
    const std::size_t name_end = message.find("g.pb");
    return std::string(to_string(error.code())) +
           std::string(name_end == std::string_view::npos ? message : message.substr(message.find(' ', name_end) + 1));
  }
}

}  // namespace

TEST_CASE("a large GraphDef is never in memory beside its constants") {
  const ScratchFolder folder;
  const std::string bytes = large_graph();
  const std::filesystem::path path = folder.write("g.pb", bytes);
  CHECK(allocations_in([&] { load_model(path); }).peak < std::ssize(bytes) * 3 / 2);
  CHECK((serialize_graph_def(load_model(path).graph()) == bytes));
  check_error([&] { load_model(path, {.tags = {"serve"}}); }, Code::not_found, {"a GraphDef has no tags"});
}

TEST_CASE("a large GraphDef that is damaged or odd reads from a file as it does from memory") {
  const ScratchFolder folder;
  const std::string sound = large_graph();
  const auto check = [&](const std::string& bytes) {
    const std::filesystem::path path = folder.write("g.pb", bytes);
    const std::string expected = outcome_of_reading([&] { return parse_graph_def(bytes); });
    CHECK((outcome_of_reading([&] { return read_graph_def(path); }) == expected));
    CHECK((outcome_of_reading([&] { return load_model(path).graph(); }) == expected));
  };
  for (const std::size_t size : {std::size_t{270'000}, sound.size() / 2, sound.size() - 100, sound.size() - 1}) {
    check(sound.substr(0, size));
  }
  for (const char* ending : {"\x18\x05", "\x7d\1\2\3\4", "\x0a", "\x0a\xff\xff\xff\xff\x7f", "\x08\x01", "\xff"}) {
    check(sound + ending);
  }
  check("\x18\x05" + sound);
  check(sound + sound);
}

TEST_CASE("a large GraphDef can come through a pipe") {
  const ScratchFolder folder;
  const std::string bytes = large_graph();
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  const std::jthread writer([&] { folder.write("pipe", bytes); });
  CHECK((serialize_graph_def(load_model(folder / "pipe").graph()) == bytes));
}

}  // namespace runnel::test
