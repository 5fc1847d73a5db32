#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <string>
#include <thread>
#include <vector>

namespace runnel::test {
namespace {

using Words = std::vector<std::string>;

Tensor words(const Words& values) { return Tensor::of<std::string>({std::ssize(values)}, values); }
Tensor numbers(const Dims& values) { return Tensor::of<Index>({std::ssize(values)}, values); }

/// One table from strings to int64, with a node for each thing that can be done to it.
class TableSession {
 public:
  explicit TableSession(const std::string& op, const PartialShape& value_shape = {})
      : session_(Model(graph(op, value_shape))) {}

  void run(const std::string& target, const Words& keys, const Tensor& values) const {
    session_.run({{"keys", words(keys)}, {"values", values}}, {}, {target});
  }
  Dims find(const Words& keys, const Tensor& fallback = Tensor::scalar<Index>(-1)) const {
    return elements<Index>(session_.run({{"keys", words(keys)}, {"values", fallback}}, {"find"})[0]);
  }
  Index size() const { return session_.run({}, {"size"})[0].item<Index>(); }
  std::vector<Tensor> entries() const { return session_.run({}, {"export:0", "export:1"}); }

 private:
  static Graph graph(const std::string& op, const PartialShape& value_shape) {
    const std::string version = op.ends_with("V2") ? "V2" : "";
    return graph_of({
        {"table", op, {}, {{"key_dtype", DType::string}, {"value_dtype", DType::int64}, {"value_shape", value_shape}}},
        placeholder("keys", PartialShape::unknown(), DType::string),
        placeholder("values", PartialShape::unknown(), DType::int64),
        constant("wrong_keys", numbers({1})),
        {"initialize", "InitializeTable" + version, {"table", "keys", "values"}},
        {"import", "LookupTableImport" + version, {"table", "keys", "values"}},
        {"insert", "LookupTableInsert" + version, {"table", "keys", "values"}},
        {"remove", "LookupTableRemoveV2", {"table", "keys"}},
        {"find", "LookupTableFind" + version, {"table", "keys", "values"}},
        {"find_wrong", "LookupTableFind" + version, {"table", "wrong_keys", "values"}},
        {"size", "LookupTableSize" + version, {"table"}},
        {"export", "LookupTableExport" + version, {"table"}, {{"Tkeys", DType::string}, {"Tvalues", DType::int64}}},
    });
  }

  Session<> session_;
};

TEST_CASE("A HashTable is filled once") {
  const TableSession table(GENERATE("HashTable", "HashTableV2"));
  const std::string fill = GENERATE("initialize", "import");
  check_error([&] { table.find({"a"}); }, Code::failed_precondition, {"\"table\"", "not initialised"});
  check_error([&] { table.run(fill, {"a", "a"}, numbers({1, 2})); }, Code::failed_precondition,
              {"different values", "\"a\""});
  check_error([&] { table.run(fill, {"a", "b"}, numbers({1})); }, Code::invalid_argument, {"keys", "values"});
  CHECK(table.size() == 0);

  table.run(fill, {"a", ""}, numbers({1, 2}));
  table.run(fill, {"a", ""}, numbers({1, 2}));
  CHECK(table.find({"", "b", "a"}) == Dims{2, -1, 1});
  CHECK(table.size() == 2);
  check_error([&] { table.run(fill, {"c"}, numbers({3})); }, Code::failed_precondition, {"already initialised"});
  check_error([&] { table.run("insert", {"c"}, numbers({3})); }, Code::unimplemented, {"not mutable"});
  check_error([&] { table.run("find_wrong", {}, Tensor::scalar<Index>(0)); }, Code::invalid_argument,
              {"maps string to int64"});
}

TEST_CASE("A MutableHashTable takes insertions, removals and imports") {
  const TableSession table(GENERATE("MutableHashTable", "MutableHashTableV2"));
  CHECK(table.find({"a"}) == Dims{-1});
  table.run("insert", {"a", "b", "a"}, numbers({1, 2, 3}));
  table.run("insert", {"c", "d", "e"}, numbers({4, 5, 6}));
  table.run("remove", {"b", "absent", "d"}, numbers({}));
  CHECK(table.find({"a", "b", "c", "d", "e"}) == Dims{3, -1, 4, -1, 6});
  CHECK(table.find({"b", "a", "d"}, numbers({7, 8, 9})) == Dims{7, 3, 9});

  const std::vector<Tensor> saved = table.entries();
  table.run("import", {"z"}, numbers({26}));
  CHECK(table.find({"a", "z"}) == Dims{-1, 26});
  table.run("import", elements<std::string>(saved[0]), saved[1]);
  CHECK(table.size() == 3);
  CHECK(table.find({"a", "c", "e", "z"}) == Dims{3, 4, 6, -1});
}

TEST_CASE("A table's values can be vectors") {
  const TableSession table(GENERATE("MutableHashTableOfTensors", "MutableHashTableOfTensorsV2"), {2});
  table.run("insert", {"a", "b"}, Tensor::of<Index>({2, 2}, {1, 2, 3, 4}));
  CHECK(table.find({"b", "c"}, numbers({8, 9})) == Dims{3, 4, 8, 9});
  CHECK(table.entries()[1].shape() == Shape{2, 2});
  check_error([&] { table.find({"a"}); }, Code::invalid_argument, {"default value", "[2]"});
  check_error([&] { table.find({"a"}, numbers({1, 2, 3})); }, Code::invalid_argument, {"default value", "[3]"});
  check_error([&] { table.run("insert", {"a"}, numbers({1, 2})); }, Code::invalid_argument, {"[1, 2]"});
}

TEST_CASE("Concurrent runs see a table's insertions whole") {
  const TableSession table("MutableHashTableV2");
  constexpr Index count = 300;
  std::thread writer([&] {
    for (Index i = 0; i < count; ++i) table.run("insert", {"a", std::to_string(i), "b"}, numbers({i, i, i}));
  });
  Index torn = 0;
  for (Index i = 0; i < count; ++i) {
    const Dims found = table.find({"a", "b"});
    torn += found[0] != found[1] ? 1 : 0;
  }
  writer.join();
  CHECK(torn == 0);
  CHECK(table.size() == count + 2);
}

}  // namespace
}  // namespace runnel::test
