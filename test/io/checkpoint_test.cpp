#include "../../detail/formats/protobuf/message_writer.hpp"
#include "../../detail/formats/tensorflow/sorted_table.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"
#include "support/scratch_folder.hpp"

#include <numeric>

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

Node text(std::string name, const std::string& value) { return constant(std::move(name), Tensor::scalar(value)); }

Node texts(std::string name, const std::vector<std::string>& values) {
  return constant(std::move(name), Tensor::of<std::string>({std::ssize(values)}, values));
}

SmallSession session_of(const Graph& graph, const LoadOptions& options) {
  return SmallSession(load_model_from_memory(serialize_graph_def(graph), options));
}

Tensor restore(const fs::path& prefix, const std::string& name, DType dtype, const std::string& slice = "") {
  const Graph graph =
      graph_of({text("prefix", prefix),
                texts("names", {name}),
                texts("slices", {slice}),
                {"restore", "RestoreV2", {"prefix", "names", "slices"}, {{"dtypes", std::vector{dtype}}}}});
  return session_of(graph, {.allow_read = {prefix.parent_path()}}).run({}, {"restore"})[0];
}

void save(const ScratchFolder& folder, const std::string& prefix, const std::vector<std::string>& names,
          const std::vector<std::string>& slices, const std::vector<Tensor>& tensors) {
  Graph graph = graph_of({text("prefix", folder / prefix), texts("names", names), texts("slices", slices)});
  Node save{"save", "SaveV2", {"prefix", "names", "slices"}};
  for (const Tensor& tensor : tensors) {
    graph.add(constant(save.inputs.emplace_back(std::to_string(save.inputs.size())), tensor));
  }
  graph.add(save);
  session_of(graph, {.allow_write = {folder.path()}}).run({}, {}, {"save"});
}

Tensor words() { return Tensor::of<std::string>({3}, {std::string("a\0b", 3), "", std::string(200, 'c')}); }

/// The files of the checkpoint, to damage, beside a graph.
struct SavedFiles {
  std::map<std::string, std::string> bytes = {{"graph.pb", bytes_of(fixture("dense.pb"))}};

  explicit SavedFiles(std::string_view folder = "tensors") {
    for (const fs::path& path : fs::directory_iterator(fixture(folder))) {
      if (path.extension() != ".pb" && path.extension() != ".meta") bytes[path.filename()] = bytes_of(path);
    }
  }

  void load(const char* prefix = "saved") const {
    load_model_from_memory(MemoryFiles(bytes.begin(), bytes.end()), {.checkpoint = prefix});
  }
};

}  // namespace

TEST_CASE("a checkpoint is read across its shards and slices") {
  const fs::path saved = fixture("tensors/saved");
  CHECK(difference(restore(saved, "words", DType::string), words()) == "");
  CHECK(elements<bool>(restore(saved, "flags", DType::boolean)) == std::vector{true, false});
  CHECK(restore(saved, "step", DType::int64).item<std::int64_t>() == 7);
  CHECK(restore(saved, "empty", DType::float32).shape() == Shape{0, 2});
  CHECK(elements<float>(restore(saved, "grid", DType::float32)) ==
        std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  CHECK(elements<float>(restore(saved, "grid", DType::float32, "3 4 -:0,1")) == std::vector<float>{0, 4, 8});
  CHECK(elements<float>(restore(saved, "grid", DType::float32, "3 4 1,2:0,2")) == std::vector<float>{4, 5, 8, 9});
  CHECK(elements<std::uint8_t>(restore(saved, "long", DType::uint8, "9000 69,2")) == std::vector<std::uint8_t>{69, 70});
  CHECK(elements<std::string>(restore(saved, "words", DType::string, "3 1,1")) == std::vector<std::string>{""});
}

TEST_CASE("a checkpoint refuses what it does not hold") {
  const fs::path saved = fixture("tensors/saved");
  const auto check_slice = [&](const char* slice, std::string_view message) {
    check_error([&] { restore(saved, "grid", DType::float32, slice); }, Code::invalid_argument, {message});
  };
  check_error([&] { restore(saved, "gird", DType::float32); }, Code::not_found, {"\"gird\"", "saved"});
  check_error([&] { restore(saved, "step", DType::int32); }, Code::invalid_argument, {"\"step\" as int64"});
  check_error([&] { restore(saved, "list", DType::float32); }, Code::unimplemented, {"\"list\"", "variant"});
  check_slice("3 5 -:-", "in the shape [3, 4]");
  check_slice("3 4 2,2:-", "does not lie within");
  check_slice("3 4 -", "does not lie within");
  check_slice("3 4 a:-", "is not a shape and a slice");
}

TEST_CASE("a missing or short shard is named, with its tensor") {
  SavedFiles files;
  files.bytes.at("saved.data-00001-of-00002").resize(3);
  check_error([&] { files.load(); }, Code::data_loss, {"saved.data-00001-of-00002", "the tensor", "truncated"});
  files.bytes.erase("saved.data-00001-of-00002");
  check_error([&] { files.load(); }, Code::not_found, {"saved.data-00001-of-00002", "the tensor"});
}

TEST_CASE("every flipped byte of a checkpoint is noticed") {
  const auto check_file = [](const char* folder, const char* prefix, const std::string& name, std::size_t most) {
    SavedFiles files(folder);
    std::string& bytes = files.bytes.at(name);
    for (std::size_t position = 0; position < std::min(bytes.size(), most); ++position) {
      CAPTURE(name, position);
      bytes[position] ^= 1;
      check_error([&] { files.load(prefix); }, Code::data_loss, {name});
      bytes[position] ^= 1;
    }
    files.load(prefix);
  };
  check_file("training", "model-3", "model-3.index", 1000);
  check_file("training", "model-3", "model-3.data-00000-of-00001", 1000);
  check_file("tensors", "saved", "saved.data-00000-of-00002", 300);  // the strings are within these
}

TEST_CASE("equal weights of a checkpoint are held once, and stay two variables") {
  const ScratchFolder folder;
  const Tensor weight = random_floats({300, 300});
  save(folder, "twice", {"a", "b"}, {"", ""}, {weight, weight});
  const auto variable = [&](const char* name) {
    return Node{name,
                "VarHandleOp",
                {},
                {{"dtype", DType::float32}, {"shape", PartialShape(weight.shape())}, {"shared_name", name}}};
  };
  const Graph graph = graph_of({variable("a"),
                                variable("b"),
                                {"read_a", "ReadVariableOp", {"a"}, {{"dtype", DType::float32}}},
                                {"read_b", "ReadVariableOp", {"b"}, {{"dtype", DType::float32}}},
                                {"double", "AssignAddVariableOp", {"a", "read_b"}}});
  folder.write("graph.pb", serialize_graph_def(graph));
  const auto load = [&](const Limits& limits) {
    return load_model(folder / "graph.pb", {.checkpoint = folder / "twice", .limits = limits});
  };
  const SmallSession session(load({}));
  session.run({}, {}, {"double"});
  CHECK(difference(session.run({}, {"read_a"})[0], weight) != "");
  CHECK(difference(session.run({}, {"read_b"})[0], weight) == "");
  CHECK_NOTHROW(load({.total_bytes = weight.byte_size() * 3 / 2}));

  // The second copy is checked too.
  std::string bytes = bytes_of(folder / "twice.data-00000-of-00001");
  bytes.back() ^= 1;
  folder.write("twice.data-00000-of-00001", bytes);
  check_error([&] { load({}); }, Code::data_loss, {"\"b\""});
}

TEST_CASE("a checkpoint of the first format is named for what it is") {
  check_error([] { SavedFiles().load("v1"); }, Code::unimplemented, {"\"v1\"", "V1 format"});
}

TEST_CASE("a checkpoint is refused if its versions rule Runnel out") {
  const auto load_with = [](std::uint32_t field, std::int64_t value) {
    constexpr detail::FieldsOf header{detail::Proto::bundle_header};
    SavedFiles files;
    detail::SortedTable table = detail::parse_sorted_table(files.bytes.at("saved.index"));
    const std::string version = detail::MessageWriter().integer(field, value).finish();
    table[""] = detail::MessageWriter().integer(header("num_shards"), 2).bytes(header("version"), version).finish();
    files.bytes["saved.index"] = detail::serialize_sorted_table(table);
    files.load();
  };
  constexpr detail::FieldsOf field{detail::Proto::versions};
  CHECK_NOTHROW(load_with(field("min_consumer"), 1));
  CHECK_NOTHROW(load_with(field("bad_consumers"), 2));
  check_error([&] { load_with(field("min_consumer"), 2); }, Code::invalid_argument,
              {"saved.index", "min_consumer of 2"});
  check_error([&] { load_with(field("bad_consumers"), 1); }, Code::invalid_argument, {"bad_consumers of [1]"});
}

TEST_CASE("SaveV2 writes the data that TensorFlow writes") {
  const ScratchFolder folder;
  std::vector<std::uint8_t> counting(9000);
  std::iota(counting.begin(), counting.end(), std::uint8_t{0});
  save(folder, "new/part", {"grid", "words", "flags", "long", "long"},
       {"3 4 -:0,1", "", "", "9000 0,70", "9000 70,8930"},
       {Tensor::of<float>({3, 1}, {0, 4, 8}), words(), Tensor::of<bool>({2}, {true, false}),
        Tensor::of<std::uint8_t>({70}, std::span(counting).first(70)),
        Tensor::of<std::uint8_t>({8930}, std::span(counting).subspan(70))});
  CHECK(bytes_of(folder / "new/part.data-00000-of-00001") == bytes_of(fixture("tensors/saved.data-00000-of-00002")));
  CHECK(elements<std::uint8_t>(restore(folder / "new/part", "long", DType::uint8)) == counting);
  check_error([&] { restore(folder / "new/part", "grid", DType::float32); }, Code::invalid_argument,
              {"do not make up"});
  check_error([&] { save(folder, "twice", {"a", "a"}, {"", ""}, {words(), words()}); }, Code::invalid_argument,
              {"twice"});
}

TEST_CASE("shards are merged as a saver merges them") {
  const ScratchFolder folder;
  save(folder, "temp/part-00000-of-00002", {"w"}, {"3 0,1"}, {Tensor::of<float>({1}, {1})});
  save(folder, "temp/part-00001-of-00002", {"w", "words"}, {"3 1,2", ""}, {Tensor::of<float>({2}, {2, 3}), words()});
  const Graph graph = graph_of({text("base", folder / "temp/part"),
                                text("destination", folder / "merged"),
                                constant("0", Tensor::scalar(0)),
                                constant("1", Tensor::scalar(1)),
                                constant("2", Tensor::scalar(2)),
                                {"first", "ShardedFilename", {"base", "0", "2"}},
                                {"second", "ShardedFilename", {"base", "1", "2"}},
                                {"both", "Pack", {"first", "second"}, {{"N", Index{2}}}},
                                {"merge", "MergeV2Checkpoints", {"both", "destination"}}});
  check_error([&] { session_of(graph, {.allow_read = {folder.path()}}).run({}, {}, {"merge"}); },
              Code::permission_denied, {"may not write"});
  const SmallSession session = session_of(graph, {.allow_write = {folder.path()}});
  session.run({}, {}, {"merge"});
  CHECK(elements<float>(restore(folder / "merged", "w", DType::float32)) == std::vector<float>{1, 2, 3});
  CHECK(difference(restore(folder / "merged", "words", DType::string), words()) == "");
  CHECK_FALSE(fs::exists(folder / "temp"));
  check_error([&] { session.run({}, {}, {"merge"}); }, Code::invalid_argument, {"no checkpoint", "part-00000"});
}

}  // namespace runnel::test
