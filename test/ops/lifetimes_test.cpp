// What a session makes ends with it, and counts against its limits meanwhile.

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/programs.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/runnel.hpp>

#include <map>
#include <numeric>
#include <optional>
#include <random>

namespace runnel::test {
namespace {

constexpr Limits four_megabytes{.total_bytes = 4U << 20U};

Node long_number(std::string name, Index value) { return constant(std::move(name), Tensor::scalar(value)); }

Attributes yields(DType dtype) {
  return {{"output_types", std::vector{dtype}}, {"output_shapes", std::vector{PartialShape::unknown()}}};
}

/// An iterator over a map whose function is given the iterator by its name, and runs `use` on it as "self".
Graph iterator_in_its_own_function(const Node& use) {
  const Attributes named{{"shared_name", std::string("it")}};
  Graph graph = graph_of({long_number("0", 0),
                          long_number("9", 9),
                          long_number("1", 1),
                          {"range", "RangeDataset", {"0", "9", "1"}},
                          {"mapped", "MapDataset", {"range"}, {{"f", FunctionName{"each"}}}},
                          {"ahead", "PrefetchDataset", {"mapped", "1"}},
                          {"iterator", "IteratorV2", {}, named},
                          {"go", "MakeIterator", {"ahead", "iterator"}},
                          {"next", "IteratorGetNext", {"iterator"}, yields(DType::int64)}});
  const Arguments x{{"x", DType::int64}};
  graph.add_function(function_of("each", x, x, {"y:output:0"},
                                 {{"self", "IteratorV2", {}, named}, use, {"y", "Identity", {"x", "^use"}}}));
  return graph;
}

/// The target "go" ties the knot.
Graph cycle_of_handles(std::string_view kind) {
  const Attributes of_resources{{"elem_type", DType::resource}};
  const Node any = constant("any", Tensor::scalar(-1));
  if (kind == "stacks") {
    return graph_of({any,
                     {"a", "StackV2", {"any"}, of_resources},
                     {"b", "StackV2", {"any"}, of_resources},
                     {"b_in_a", "StackPushV2", {"a", "b"}},
                     {"go", "StackPushV2", {"b", "a", "^b_in_a"}}});
  }
  if (kind == "an array and an optional") {
    return graph_of({constant("0", Tensor::scalar(0)),
                     constant("1", Tensor::scalar(1)),
                     {"array", "TensorArrayV3", {"1"}, {{"dtype", DType::variant}}},
                     {"optional", "OptionalFromValue", {"array"}},
                     {"go", "TensorArrayWriteV3", {"array", "0", "optional", "array:1"}}});
  }
  if (kind == "an iterator in a captured optional") {
    Graph graph = graph_of({long_number("1", 1),
                            {"iterator", "IteratorV2"},
                            {"optional", "OptionalFromValue", {"iterator"}},
                            {"range", "RangeDataset", {"1", "1", "1"}},
                            {"mapped", "MapDataset", {"range", "optional"}, {{"f", FunctionName{"first"}}}},
                            {"go", "MakeIterator", {"mapped", "iterator"}}});
    graph.add_function(
        function_of("first", {{"x", DType::int64}, {"other", DType::variant}}, {{"x", DType::int64}}, {"x"}, {}));
    return graph;
  }
  return iterator_in_its_own_function({"use", "IteratorToStringHandle", {"self:handle:0"}});
}

Graph string_table() {
  return graph_of({{"table", "MutableHashTableV2", {}, {{"key_dtype", DType::string}, {"value_dtype", DType::string}}},
                   placeholder("keys", PartialShape::unknown(), DType::string),
                   placeholder("values", PartialShape::unknown(), DType::string),
                   {"insert", "LookupTableInsertV2", {"table", "keys", "values"}},
                   {"import", "LookupTableImportV2", {"table", "keys", "values"}},
                   {"remove", "LookupTableRemoveV2", {"table", "keys"}},
                   {"find", "LookupTableFindV2", {"table", "keys", "values"}},
                   {"size", "LookupTableSizeV2", {"table"}}});
}

/// Runs its tasks at once, so that a prefetch goes as far ahead as it may before the run returns.
struct EagerPool {
  static int thread_count() { return 2; }
  static void submit(const Task& task) { task(); }
};

}  // namespace

TEST_CASE("A cycle of handles ends with its session") {
  const std::string_view kind =
      GENERATE("stacks", "an array and an optional", "an iterator in a captured optional", "a shared name");
  CAPTURE(kind);
  const Model model(cycle_of_handles(kind));
  const auto use_a_session = [&] {
    const Session session(model);
    for (int run = 0; run < 3; ++run) session.run({}, {}, {"go"});
  };
  CHECK(allocations_in(use_a_session).kept == 0);
}

TEST_CASE("A workspace serves the next session after one that left a cycle in it") {
  Workspace workspace;
  std::optional<Session<>> first(Model(cycle_of_handles("stacks")));
  first->run({}, {}, {"go"}, {.workspace = &workspace});
  first.reset();
  const Session other(Model(cycle_of_handles("an array and an optional")));
  CHECK_NOTHROW(other.run({}, {}, {"go"}, {.workspace = &workspace}));
}

TEST_CASE("A dataset's function cannot wait for its own iterator") {
  ThreadPool pool(2);
  const Session session(
      Model(iterator_in_its_own_function({"use", "IteratorGetNext", {"self:handle:0"}, yields(DType::int64)})),
      ThreadPoolCpu(pool));
  session.run({}, {}, {"go"});
  for (int i = 0; i < 9; ++i)
    check_error([&] { session.run({}, {"next"}); }, Code::failed_precondition, {"that is calling it"});
}

TEST_CASE("The text in a table counts, and a change that does not fit leaves the table as it was") {
  const Session session(Model(string_table(), four_megabytes));
  const std::string long_text(1'000'000, 'a');
  const auto entries = [](const std::vector<std::string>& keys, const std::vector<std::string>& values) {
    return std::vector<Feed>{{"keys", Tensor::of<std::string>({std::ssize(keys)}, keys)},
                             {"values", Tensor::of<std::string>({std::ssize(values)}, values)}};
  };
  const auto size = [&] { return session.run({}, {"size"})[0].item<Index>(); };
  session.run(entries({"a", long_text}, {"first", "x"}), {}, {"insert"});
  for (int i = 0; i < 10; ++i)
    session.run(entries({"b"}, {long_text}), {}, {"insert"});  // what is replaced is given back
  for (const char* change : {"insert", "import"}) {
    check_error([&] { session.run(entries({"a", "c", "d"}, {long_text, long_text, long_text}), {}, {change}); },
                Code::resource_exhausted, {"`total_bytes`"});
    CHECK(size() == 3);
    CHECK(session.run(entries({"a"}, {"none"}), {"find"})[0].values<std::string>()[0] == "first");
  }
  session.run(entries({"b", long_text}, {}), {}, {"remove"});
  session.run(entries({"a", "c", "d"}, {long_text, long_text, long_text}), {}, {"insert"});
  CHECK(size() == 3);
}

TEST_CASE("The text in a variable counts, however it is written") {
  const std::string long_text(900'000, 'a');
  const Session session(
      Model(graph_of({{"words", "VarHandleOp", {}, {{"dtype", DType::string}, {"shape", PartialShape{100}}}},
                      placeholder("text", PartialShape::unknown(), DType::string),
                      placeholder("row", PartialShape::unknown(), DType::int32),
                      {"assign", "AssignVariableOp", {"words", "text"}},
                      {"scatter", "ResourceScatterUpdate", {"words", "row", "text"}},
                      {"read", "ReadVariableOp", {"words"}, {{"dtype", DType::string}}}}),
            four_megabytes));
  const auto scatter = [&](int row, const std::string& text) {
    session.run({{"row", Tensor::scalar(row)}, {"text", Tensor::scalar(text)}}, {}, {"scatter"});
  };
  const Tensor empty(DType::string, {100});
  session.run({{"text", empty}}, {}, {"assign"});
  const auto write_and_clear = [&] {
    for (int row = 0; row < 100; ++row) {
      scatter(row, long_text);
      scatter(row, "");
    }
  };
  CHECK(allocations_in(write_and_clear).peak < 5 << 20);

  Tensor too_much = empty.clone();
  std::ranges::fill(too_much.mutable_values<std::string>().first(5), long_text);
  check_error([&] { session.run({{"text", too_much}}, {}, {"assign"}); }, Code::resource_exhausted, {"`total_bytes`"});
  CHECK(difference(session.run({}, {"read"})[0], empty) == "");
  for (int row = 0; row < 4; ++row) scatter(row, long_text);
  check_error([&] { scatter(4, long_text); }, Code::resource_exhausted, {"`total_bytes`"});
}

TEST_CASE("A pipeline that writes a variable does so only inside the runs that read it") {
  const Attributes longs{{"dtype", DType::int64}};
  Graph graph = graph_of({long_number("0", 0),
                          long_number("9", 9),
                          long_number("1", 1),
                          {"calls", "VarHandleOp", {}, {{"dtype", DType::int64}, {"shape", PartialShape{}}}},
                          {"clear", "AssignVariableOp", {"calls", "0"}},
                          {"read", "ReadVariableOp", {"calls"}, longs},
                          {"range", "RangeDataset", {"0", "9", "1"}},
                          {"mapped", "MapDataset", {"range", "calls"}, {{"f", FunctionName{"count"}}}},
                          {"ahead", "PrefetchDataset", {"mapped", "9"}},
                          {"iterator", "IteratorV2"},
                          {"go", "MakeIterator", {"ahead", "iterator", "^clear"}},
                          {"next", "IteratorGetNext", {"iterator"}, yields(DType::int64)}});
  graph.add_function(function_of("count", {{"x", DType::int64}, {"calls", DType::resource}}, {{"x", DType::int64}},
                                 {"y:output:0"},
                                 {long_number("1", 1),
                                  {"add", "AssignAddVariableOp", {"calls", "1:output:0"}, longs},
                                  {"y", "Identity", {"x", "^add"}}}));
  EagerPool pool;
  const Session session(Model(graph), ThreadPoolCpu{pool});
  session.run({}, {}, {"go"});
  session.run({}, {"next"});
  CHECK(session.run({}, {"read"})[0].item<Index>() == 1);
}

TEST_CASE("A table agrees with a std::map through many random changes") {
  const Session session{Model(string_table())};
  std::map<std::string, std::string> expected;
  std::mt19937 random(1);
  const auto some_words = [&] {
    Tensor words(DType::string, {static_cast<Index>(random() % 40)});
    for (std::string& word : words.mutable_values<std::string>()) word = std::to_string(random() % 300);
    return words;
  };
  for (int round = 0; round < 500; ++round) {
    const Tensor keys = some_words();
    Tensor values = keys.clone();
    for (std::string& value : values.mutable_values<std::string>()) value = std::string(random() % 30, 'v');
    const std::string change = round % 100 == 0 ? "import" : (random() % 2 == 0 ? "insert" : "remove");
    session.run({{"keys", keys}, {"values", values}}, {}, {change});
    if (change == "import") expected.clear();
    for (Index i = 0; i < keys.size(); ++i) {
      expected[keys.values<std::string>()[i]] = values.values<std::string>()[i];
      if (change == "remove") expected.erase(keys.values<std::string>()[i]);
    }
    const Tensor asked = some_words();
    const std::vector<Tensor> found =
        session.run({{"keys", asked}, {"values", Tensor::scalar(std::string("none"))}}, {"find", "size"});
    std::vector<std::string> right;
    for (const std::string& key : asked.values<std::string>())
      right.push_back(expected.contains(key) ? expected[key] : "none");
    REQUIRE(elements<std::string>(found[0]) == right);
    REQUIRE(found[1].item<Index>() == std::ssize(expected));
  }
}

TEST_CASE("A vocabulary takes little more than its words, and keeps to the limits") {
  constexpr Index words = 100'000;
  const ScratchFolder folder;
  std::string text;
  for (Index i = 0; i < words; ++i) text += detail::format("word{}\n", i);
  const Graph graph =
      graph_of({{"table", "HashTableV2", {}, {{"key_dtype", DType::string}, {"value_dtype", DType::int64}}},
                constant("file", Tensor::scalar(folder.write("words.txt", text).string())),
                {"fill",
                 "InitializeTableFromTextFileV2",
                 {"table", "file"},
                 {{"key_index", Index{-2}}, {"value_index", Index{-1}}}},
                {"read", "ReadFile", {"file"}}});
  const Model model = load_model_from_memory(serialize_graph_def(graph), {.allow_read = {folder.path()}});
  const auto peak_of = [&](const char* target, std::size_t total_bytes) {
    const Session session(model, Options{.limits = Limits{.total_bytes = total_bytes}});
    Status status;
    const std::ptrdiff_t peak =
        allocations_in([&] { status = detail::status_of([&] { session.run({}, {}, {target}); }); }).peak;
    CHECK(std::cmp_less(peak, total_bytes));
    return status;
  };
  CHECK(peak_of("fill", 80 * words).ok());
  CHECK(!peak_of("fill", 30 * words).ok());
  CHECK(!peak_of("read", 5 * words).ok());
}

TEST_CASE("A pipeline works only as far ahead as the limit allows") {
  const std::string stage = GENERATE("PrefetchDataset", "BatchDataset");
  Graph graph = graph_of({long_number("0", 0),
                          long_number("many", 1000),
                          long_number("1", 1),
                          {"range", "RangeDataset", {"0", "many", "1"}},
                          {"large", "MapDataset", {"range"}, {{"f", FunctionName{"fill"}}}},
                          {"held", stage, {"large", "many"}},
                          {"iterator", "IteratorV2"},
                          {"go", "MakeIterator", {"held", "iterator"}},
                          {"next", "IteratorGetNext", {"iterator"}, yields(DType::int64)}});
  const Arguments x{{"x", DType::int64}};
  graph.add_function(
      function_of("fill", x, x, {"y:output:0"},
                  {constant("dims", Tensor::of<Index>({1}, {25'000})), {"y", "Fill", {"dims:output:0", "x"}}}));
  EagerPool pool;
  const Session session(Model(graph, four_megabytes), ThreadPoolCpu(pool));
  session.run({}, {}, {"go"});
  const auto read = [&] {
    if (stage == "BatchDataset")
      return check_error([&] { session.run({}, {"next"}); }, Code::resource_exhausted, {"`total_bytes`"});
    for (Index i = 0; i < 100; ++i) REQUIRE(session.run({}, {"next"})[0].values<Index>()[0] == i);
  };
  CHECK(allocations_in(read).peak < 5 << 20);
}

TEST_CASE("What a kernel builds from its data keeps to the limit") {
  Tensor numbers = Tensor::uninitialized(DType::int32, {200'000});
  std::iota(numbers.mutable_values<int>().begin(), numbers.mutable_values<int>().end(), 0);
  const auto [node, input] =
      GENERATE_COPY(std::pair(Node{"y", "Unique", {"x"}}, numbers),
                    std::pair(Node{"y", "UnicodeDecode", {"x"}, {{"input_encoding", std::string("UTF-8")}}},
                              Tensor::scalar(std::string(900'000, 'a'))),
                    std::pair(Node{"y", "ResizeBicubic", {"x", "tall"}}, Tensor(DType::float32, {1, 2, 2, 1})));
  CAPTURE(node.op);
  const Session session(Model(graph_of({placeholder("x", PartialShape::unknown(), input.dtype()),
                                        constant("tall", Tensor::of<int>({2}, {200'000, 1})), node}),
                              four_megabytes));
  const auto run = [&, &x = input] {
    check_error([&] { session.run({{"x", x}}, {"y"}); }, Code::resource_exhausted, {"`total_bytes`"});
  };
  CHECK(allocations_in(run).peak < 5 << 20);
}

}  // namespace runnel::test
