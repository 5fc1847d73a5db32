#include "../../detail/session/model_parts.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"
#include "support/scratch_folder.hpp"

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

Tensor ones() { return Tensor::of<float>({5}, {1, 1, 1, 1, 1}); }
Tensor row() { return Tensor::of<float>({1, 2}, {1, 10}); }

void check_tf1(const Model& model) {
  CHECK(elements<float>(SmallSession(model).run({{"x", ones()}}, {"y"})[0]) ==
        std::vector<float>{1.5, 2.5, 3.5, 4.5, 5.5});
}

void check_tf2(const Model& model) {
  const SmallSession session(model);
  CHECK(elements<float>(session.run(row())) == std::vector<float>{2, 30});
  CHECK(session.call("update", {{"scale", Tensor::of<float>({2}, {0, 1})}}).at("note").item<std::string>() ==
        "an asset");
}

void copy_fixture(std::string_view name, const fs::path& to) {
  fs::create_directories(to);
  fs::copy(fixture(name), to, fs::copy_options::recursive);
}

}  // namespace

TEST_CASE("a SavedModel of TensorFlow 1 is restored and initialised, from binary or text") {
  for (const char* name : {"tf1", "tf1/", "tf1/saved_model.pb", "tf1_text", "tf1_text/saved_model.pbtxt"}) {
    CAPTURE(name);
    const Model model = load_model(fixture(name));
    check_tf1(model);
    CHECK(SmallSession(model).call("note", {}).at("text").item<std::string>() == "an asset");
  }
}

TEST_CASE("a model lists its signatures") {
  const Model model = load_model(fixture("tf2"));
  REQUIRE(model.signatures().size() == 2);
  CHECK(model.default_signature() == &model.signature("serving_default"));
  const TensorInfo& input = model.default_signature()->inputs.at(0);
  CHECK(input.key == "x");
  CHECK(input.dtype == DType::float32);
  CHECK(input.shape == PartialShape{unknown_dim, 2});
  CHECK(model.signature("update").outputs.at(0).key == "note");

  const SignatureDef sparse = load_model(fixture("tf1")).signature("note");
  REQUIRE(sparse.inputs.size() == 3);
  CHECK(sparse.inputs[1].key == "sparse/indices");
  CHECK(sparse.inputs[1].tensor == "sparse/indices:0");
  CHECK(sparse.inputs[1].shape == PartialShape{unknown_dim, 2});
}

TEST_CASE("a model knows its trainable variables") {
  using Names = std::vector<std::string>;
  for (const char* name : {"tf1", "tf1_text"}) {
    CAPTURE(name);
    CHECK(detail::parts_of(load_model(fixture(name))).trainable ==
          Names{"w/part_0", "w/part_1", "w/part_2", "b", "text"});
  }
  // Its other variable holds the path of the asset.
  const Model model = load_model(fixture("tf2"));
  REQUIRE(detail::parts_of(model).trainable.size() == 1);
  CHECK(model.graph().find(detail::parts_of(model).trainable[0])->attributes.get<DType>("dtype") == DType::float32);
  CHECK(detail::parts_of(load_model(fixture("training/graph.pb"))).trainable.empty());
}

TEST_CASE("a new session runs the model's initialisers in order, after the restore") {
  auto parts = std::make_shared<detail::ModelParts>(detail::parts_of(load_model(fixture("tf1"))));
  const Attributes floats{{"dtype", DType::float32}};
  parts->graph.add({"v", "VarHandleOp", {}, floats});
  parts->graph.add({"read_b", "ReadVariableOp", {"b"}, floats});
  parts->graph.add({"copy", "AssignVariableOp", {"v", "read_b"}});
  parts->graph.add({"add", "AssignAddVariableOp", {"v", "read_b"}});
  parts->graph.add({"read_v", "ReadVariableOp", {"v"}, floats});
  parts->initializers = {"copy", "add"};
  CHECK(SmallSession(detail::model_of(parts)).run({}, {"read_v"})[0].item<float>() == 1);
  parts->initializers = {"add", "copy"};
  check_error([&] { const SmallSession session{detail::model_of(parts)}; }, Code::not_found,
              {"initialising", "\"add\""});
}

TEST_CASE("a name is a key of the signature, or else a node") {
  const SmallSession session(load_model(fixture("tf1")));
  const std::vector<Tensor> results = session.run({{"value", ones()}}, {"value", "y:0", "x"});
  CHECK(results[0].values<float>()[0] == 1.5);
  CHECK(results[1].values<float>()[0] == 1.5);
  CHECK(results[2].values<float>()[0] == 1);
  CHECK(session.call("note", {}, {"text", "b/Read/ReadVariableOp"})[1].item<float>() == 0.5);
  check_error([&] { session.call("note", {{"value", ones()}}, {"value", "y:0", "x"}); }, Code::invalid_argument,
              {"\"value\"", "\"note\""});
}

TEST_CASE("a key that an input and an output share means the input as a feed, and the output as a fetch") {
  const Model model = load_model(fixture("tf1"));
  const SignatureDef* signature = model.default_signature();
  CHECK(find_feed(model, signature, "value")->tensor == "x:0");
  CHECK(find_fetch(model, signature, "value")->tensor == "y:0");
  CHECK(find_feed(model, signature, "x") == nullptr);
  CHECK(find_fetch(model, nullptr, "value") == nullptr);
}

TEST_CASE("the error for a wrong feed names the signature's key") {
  const SmallSession session(load_model(fixture("tf2")));
  check_error([&] { session.run({{"x", Tensor::of<int>({1, 2}, {1, 2})}}, {"y"}); }, Code::invalid_argument,
              {R"(the feed "x" must be float32)"});
  check_error([&] { session.run({{"x", Tensor::of<float>({1, 3}, {1, 2, 3})}}, {"y"}); }, Code::invalid_argument,
              {R"(the feed "x" must have the shape)"});
}

TEST_CASE("the error for a wrong feed names its key, even if that is the name of another input's node") {
  const SmallSession session(detail::model_of(std::make_shared<detail::ModelParts>(
      detail::ModelParts{graph_of({placeholder("a"), placeholder("b"), {"sum", "AddV2", {"a", "b"}}}),
                         {{"serving_default", {{"a", "b:0"}, {"b", "a:0"}}, {{"sum", "sum:0"}}}}})));
  const Tensor right = Tensor::scalar(1.0F);
  const Tensor wrong = Tensor::scalar(1);
  check_error([&] { session.run({{"a", wrong}, {"b", right}}, {"sum"}); }, Code::invalid_argument, {R"(the feed "a")"});
  check_error([&] { session.run({{"a", right}, {"b", wrong}}, {"sum"}); }, Code::invalid_argument, {R"(the feed "b")"});
}

TEST_CASE("a wrong tag, signature or key is answered with those that exist") {
  check_error([] { load_model(fixture("tf1"), {.tags = {"gpu"}}); }, Code::not_found,
              {R"(tags {"gpu"}; it has {"serve"} and {"gpu", "serve"})"});
  check_error([] { load_model(fixture("dense.pb"), {.tags = {"serve"}}); }, Code::not_found, {"has no tags"});
  CHECK(load_model(fixture("tf1"), {.tags = {"serve", "gpu"}}).default_signature()->key == "other");

  const SmallSession session(load_model(fixture("tf2")));
  check_error([&] { session.call("updat", {}); }, Code::not_found, {R"({"serving_default", "update"})"});
  check_error([&] { session.run({{"X", row()}}, {"y"}); }, Code::invalid_argument, {R"(inputs are {"x"})"});
  check_error([&] { session.call("update", {}, {"z"}); }, Code::invalid_argument, {R"(outputs are {"note", "scale"})"});
  check_error([&] { session.run({}, {"y"}); }, Code::invalid_argument, {R"(needs a feed for "x")"});
}

TEST_CASE("a model with one input and one output needs no names") {
  Graph graph = graph_of({placeholder("x"), {"y", "Neg", {"x"}}});
  CHECK(SmallSession(Model(graph)).run(Tensor::scalar(2.0F)).item<float>() == -2);
  graph.add({"z", "Relu", {"x"}});
  check_error([&] { SmallSession(Model(graph)).run(row()); }, Code::invalid_argument, {R"(outputs {"y", "z"})"});
}

TEST_CASE("a signature can be checked for unsupported ops without a session") {
  using Names = std::vector<std::string>;
  const Model model = load_model(fixture("tf2"));
  CHECK(unsupported_ops<FewKernels>(model).empty());
  const auto lacks = [](const Names& ops, const char* op) { return std::ranges::count(ops, op) == 1; };
  CHECK(lacks(unsupported_ops<KernelSet<>>(model), "RestoreV2"));
  CHECK(lacks(unsupported_ops<KernelSet<>>(model, "update"), "AssignVariableOp"));

  const Model frozen = load_model(fixture("dense.pb"));
  CHECK(unsupported_ops<FewKernels>(frozen) == Names{"FIFOQueueV2", "QueueDequeueV2"});
  CHECK(unsupported_ops<KernelSet<>>(frozen, Request{{"dense/MatMul"}, {"y"}}) == Names{"BiasAdd", "Relu"});
}

TEST_CASE("a MetaGraph loads from text, with its assets spelt out") {
  const Model model = load_model_from_memory({{"assets/a", "contents"}, {"model.meta", R"(
    meta_info_def { tags: "train" tensorflow_version: "1.15" }
    graph_def { node { name: "path" op: "Placeholder" } node { name: "read" op: "ReadFile" input: "path" } }
    collection_def { key: "saved_model_assets" value { any_list { value {
      [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: "path:0" } filename: "a" } } } } }
    signature_def { key: "only" value { outputs { key: "ragged" value { composite_tensor {
      components { name: "read:0" dtype: DT_STRING } } } } } })"}});
  CHECK(SmallSession(model).run({}, {"ragged/0"})[0].item<std::string>() == "contents");
}

TEST_CASE("a SavedModel that has lost one of its checkpoint's files is refused") {
  for (const char* name : {"variables.index", "variables.data-00000-of-00001"}) {
    const ScratchFolder folder;
    copy_fixture("tf2", folder.path());
    fs::remove(folder / "variables" / name);
    check_error([&] { load_model(folder.path()); }, Code::not_found, {name});
  }
}

TEST_CASE("each session has variables of its own") {
  const Model model = load_model(fixture("tf2"));
  const SmallSession changed(model);
  CHECK(elements<float>(changed.run(row())) == std::vector<float>{2, 30});
  changed.call("update", {{"scale", Tensor::of<float>({2}, {5, 7})}});
  CHECK(elements<float>(changed.run(row())) == std::vector<float>{5, 70});
  check_tf2(model);
}

TEST_CASE("the highest version of a Serving folder loads, and its files can then go") {
  const ScratchFolder folder;
  copy_fixture("tf1", folder / "model/9");
  copy_fixture("tf2", folder / "model/10");
  copy_fixture("tf1", folder / "model/11.old");
  fs::create_directory(folder / "model/12");
  const Model model = load_model(folder / "model");
  folder.write("model/10/assets/note.txt", "changed");
  check_tf2(model);
  fs::remove_all(folder / "model");
  check_tf2(model);
  check_error([&] { load_model(folder.path()); }, Code::not_found, {"has no saved_model.pb"});
}

TEST_CASE("a SavedModel loads from memory, and from links to its files") {
  const ScratchFolder links;
  std::map<std::string, std::string> files;
  for (const fs::path& path : fs::recursive_directory_iterator(fixture("tf2"))) {
    if (fs::is_directory(path)) continue;
    const std::string name = path.lexically_relative(fixture("tf2"));
    files[name] = bytes_of(path);
    fs::create_directories((links / name).parent_path());
    fs::create_symlink(links.write("blobs/" + std::to_string(files.size()), files[name]), links / name);
  }
  const Model model = load_model_from_memory(MemoryFiles(files.begin(), files.end()));
  files.clear();
  check_tf2(model);
  check_tf2(load_model(links.path()));
}

TEST_CASE("a checkpoint restores a GraphDef by name, and a .meta file through its saver") {
  check_tf1(load_model(fixture("training/model-3.meta")));
  for (const char* checkpoint : {"training/model-3", "training/model-3.index", "training/model-3.data-00000-of-00001",
                                 "training", "training/checkpoint", "tf1/variables/variables"}) {
    CAPTURE(checkpoint);
    check_tf1(load_model(fixture("training/graph.pb"), {.checkpoint = fixture(checkpoint)}));
    check_tf1(load_model(fixture("training/model-3.meta"), {.checkpoint = fixture(checkpoint)}));
  }
  check_error([] { load_model(fixture("training/graph.pb"), {.checkpoint = fixture("training/model")}); },
              Code::not_found, {"model.index"});
  check_error([] { SmallSession(load_model(fixture("tf1"), {.checkpoint = fixture("tensors/saved")})); },
              Code::not_found, {"restoring", "has no tensor"});
  const SmallSession unrestored(load_model(fixture("training/graph.pb")));
  check_error([&] { unrestored.run({{"x", ones()}}, {"y"}); }, Code::failed_precondition, {"not initialised"});
}

TEST_CASE("a SavedModel that is cut short is refused") {
  const std::string bytes = bytes_of(fixture("tf2/saved_model.pb"));
  for (const std::size_t size : {std::size_t{10}, bytes.size() / 2, bytes.size() - 1}) {
    check_error([&] { load_model_from_memory(bytes.substr(0, size)); }, Code::data_loss, {"truncated", "SavedModel"});
  }
  check_error([&] { parse_graph_def(bytes); }, Code::invalid_argument, {"a SavedModel", "load_model"});
}

}  // namespace runnel::test
