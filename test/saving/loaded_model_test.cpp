// Saving a model that was loaded. tools/check_saving.py gives such models to TensorFlow and tf-keras.

#include <runnel/detail/text/hashes.hpp>
#include "../../detail/formats/protobuf/message.hpp"
#include "../../detail/formats/protobuf/message_writer.hpp"
#include "../../detail/session/model_source.hpp"
#include "support.hpp"

namespace runnel::test {
namespace {

using Contents = std::map<std::string, std::string>;

/// All the files but the checkpoint.
Contents contents_of(const std::filesystem::path& folder) {
  Contents contents;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string name = entry.path().lexically_relative(folder).string();
    if (entry.is_regular_file() && !detail::is_checkpoint_file(name)) contents[name] = bytes_of(entry);
  }
  return contents;
}

/// The folder "m", with a fixture and some files that its graph does not name.
std::filesystem::path model_with_other_files(const ScratchFolder& folder, std::string_view name = "tf2") {
  std::filesystem::copy(fixture(name), folder / "m", std::filesystem::copy_options::recursive);
  for (const std::string file : {"assets/labels.txt", "assets.extra/warm/up", "keras_metadata.pb", "README.md",
                                 "variables/notes.txt", "docs/card.md"}) {
    folder.write("m/" + file, "of " + file);
  }
  return folder / "m";
}

SmallSession with_scale(const Model& model, float first, float second) {
  SmallSession session(model);
  session.call("update", {{"scale", Tensor::of<float>({2}, {first, second})}});
  return session;
}

std::vector<float> scale_in(const std::filesystem::path& model) {
  return elements<float>(SmallSession(load_model(model)).run(Tensor::of<float>({1, 2}, {1, 1})));
}

detail::BundleIndex index_in(const std::filesystem::path& model) {
  return detail::BundleIndex::parse(bytes_of(model / "variables/variables.index"));
}

std::string stored_bytes(const std::filesystem::path& model, const std::string& key) {
  const detail::BundleEntry entry = index_in(model).entries.at(key);
  return bytes_of(model / "variables/variables.data-00000-of-00001").substr(entry.offset, entry.size);
}

}  // namespace

TEST_CASE("a tuned model keeps all that its source had, whatever has become of the source") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder);
  const Contents before = contents_of(source);
  const std::string objects = stored_bytes(source, "_CHECKPOINTABLE_OBJECT_GRAPH");
  const Model model = load_model(source);
  const std::string fate = GENERATE("kept", "overwritten", "deleted");
  if (fate == "overwritten") {
    for (const auto& [name, bytes] : before) folder.write("m/" + name, "other");
    folder.write("m/variables/variables.data-00000-of-00001", "other");
  }
  if (fate == "deleted") std::filesystem::remove_all(source);
  const std::filesystem::path tuned = fate == "overwritten" || GENERATE(true, false) ? folder / "tuned" : source;
  for (const float scale : {4.0F, 6.0F}) {
    save_model(with_scale(model, scale, 5), tuned);
    CHECK(contents_of(tuned) == before);
    CHECK(scale_in(tuned) == std::vector<float>{scale, 5});
    CHECK(stored_bytes(tuned, "_CHECKPOINTABLE_OBJECT_GRAPH") == objects);
  }
}

TEST_CASE("a tuned model of TensorFlow 1 keeps its graphs, its text and its partitions") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder, GENERATE("tf1", "tf1_text"));
  const Contents before = contents_of(source);
  const Model model = load_model(source);
  SmallSession session(model);
  Graph more = graph_of({constant("new", Tensor::of<float>({2}, {7, 8})), {"set", "Assign", {"w/part_1", "new"}}});
  more.set_producer_version(model.graph().producer_version());
  session.extend(more);
  session.run({}, {}, {"set"});
  save_model(session, source);
  CHECK(contents_of(source) == before);
  CHECK(index_in(source).entries.at("w").slices.size() == 3);
  CHECK(elements<float>(SmallSession(load_model(source)).run(Tensor::of<float>({5}, {1, 1, 1, 1, 1}))) ==
        std::vector<float>{1.5, 2.5, 7.5, 8.5, 5.5});
}

TEST_CASE("a model from memory, or with another checkpoint, is saved like its source") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder);
  const Contents before = contents_of(source);
  SECTION("from memory") {
    const Model model = [&] {
      Contents bytes = before;
      for (const char* name : {"variables/variables.index", "variables/variables.data-00000-of-00001"}) {
        bytes[name] = bytes_of(source / name);
      }
      return load_model_from_memory(MemoryFiles(bytes.begin(), bytes.end()));
    }();
    save_model(with_scale(model, 4, 5), folder / "tuned");
  }
  SECTION("with a checkpoint whose keys are not those of its saver") {
    save_checkpoint(with_scale(load_model(source), 4, 5), folder / "run/step");
    save_model(SmallSession(load_model(source, {.checkpoint = folder / "run/step"})), folder / "tuned");
  }
  CHECK(contents_of(folder / "tuned") == before);
  CHECK(scale_in(folder / "tuned") == std::vector<float>{4, 5});
  CHECK(stored_bytes(folder / "tuned", "_CHECKPOINTABLE_OBJECT_GRAPH") ==
        stored_bytes(source, "_CHECKPOINTABLE_OBJECT_GRAPH"));
}

TEST_CASE("a tuned model keeps the tensors that Runnel has no use for, and gets a fingerprint of its own") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder);
  detail::BundleIndex index = index_in(source);
  const std::string data = bytes_of(source / "variables/variables.data-00000-of-00001");
  const detail::BundleEntry scale = index.entries.at("scale/.ATTRIBUTES/VARIABLE_VALUE");
  constexpr int variant = 21;
  constexpr int qint32 = 13;
  index.entries["iterator"] = {variant, {}, 0, data.size(), 5, 123};
  index.entries["quantised"] = {qint32, {2}, 0, data.size() + 5, 8, scale.checksum};
  folder.write("m/variables/variables.index", index.serialize());
  folder.write("m/variables/variables.data-00000-of-00001", data + "state" + data.substr(scale.offset, 8));
  folder.write("m/fingerprint.pb", detail::MessageWriter().integer(2, 77).integer(5, 1).bytes(7, "99").finish());

  const Model model = load_model(source);
  std::filesystem::remove_all(source);
  save_model(with_scale(model, 4, 5), source);
  CHECK(stored_bytes(source, "iterator") == "state");
  CHECK(index_in(source).entries.at("iterator").checksum == 123);
  CHECK(stored_bytes(source, "quantised") == data.substr(scale.offset, 8));
  CHECK(index_in(source).entries.at("quantised").dtype_number == qint32);
  const std::string fingerprint = bytes_of(source / "fingerprint.pb");
  CHECK(detail::number_field(fingerprint, 2) == 77);
  CHECK(static_cast<std::uint64_t>(detail::number_field(fingerprint, 5)) ==
        detail::farm_fingerprint(bytes_of(source / "variables/variables.index")));
  CHECK(detail::bytes_field(fingerprint, 7) != "99");
}

TEST_CASE("a loaded model holds nothing large a second time") {
  const ScratchFolder folder;
  const Graph graph = graph_of({placeholder("x", {1, 256}),
                                constant("w", random_floats({256, 256})),
                                variable_node("b", {256}),
                                constant("first_b", random_floats({256})),
                                {"init", "AssignVariableOp", {"b", "first_b"}},
                                read_node("read", "b"),
                                {"product", "MatMul", {"x", "w"}},
                                {"y", "BiasAdd", {"product", "read"}}});
  save_model(trained_network(0, graph), folder / "m", {{"only", {{"x", "x"}}, {{"y", "y"}}}});
  const std::filesystem::path large = folder.write("m/assets/large", "start");
  std::filesystem::resize_file(large, 17 << 20);
  const Contents before = contents_of(folder / "m");

  const Model model = load_model(folder / "m");
  std::size_t held = 0;
  for (const auto& piece : detail::parts_of(model).source->graph_file) held += piece.bytes.size();
  for (const auto& [name, file] : detail::parts_of(model).source->files) held += file.bytes ? file.size : 0;
  CHECK(held < 2000);
  const SmallSession session(model);
  session.run(random_floats({1, 256}));  // which packs the constant
  if (GENERATE(true, false)) {
    std::filesystem::remove_all(folder / "m");
    save_model(session, folder / "copy");
    CHECK((contents_of(folder / "copy") == before));
  } else {
    folder.write("m/assets/large", "other");
    check_error([&] { save_model(session, folder / "copy"); }, Code::failed_precondition, {"large", "has changed"});
    CHECK(files_in(folder.path()) == FileNames{"m"});
  }
}

TEST_CASE("saving in place keeps what has come into the folder since, and the permissions") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder);
  const SmallSession session = with_scale(load_model(source), 4, 5);
  folder.write("m/README.md", "edited");
  folder.write("m/.git/HEAD", "main");
  constexpr auto private_file = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(source, std::filesystem::perms::owner_all);
  std::filesystem::permissions(source / "variables/variables.index", private_file);
  const Contents before = contents_of(source);
  save_model(session, source);
  CHECK(contents_of(source) == before);
  CHECK(std::filesystem::status(source).permissions() == std::filesystem::perms::owner_all);
  CHECK(std::filesystem::status(source / "variables/variables.index").permissions() == private_file);

  folder.write("m/assets/note.txt", "edited");
  check_error([&] { save_model(session, source); }, Code::already_exists, {"another version of \"assets/note.txt\""});
  CHECK(bytes_of(source / "assets/note.txt") == "edited");
}

TEST_CASE("saving in place keeps the backups of the weights") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder);
  const std::filesystem::path early = folder.write("m/variables/variables.data-00000-of-00001.bak", "early");
  const SmallSession session = with_scale(load_model(source), 4, 5);
  const std::filesystem::path late = folder.write("m/variables/variables.data-old", "late");
  save_model(session, source);
  CHECK(bytes_of(early) == "early");
  CHECK(bytes_of(late) == "late");
}

TEST_CASE("saving in place brings back only what the model needs, unless it is gone") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder);
  folder.write("m/.gitattributes", "hidden");
  std::filesystem::create_symlink("README.md", source / "link");
  const Contents before = contents_of(source);
  const SmallSession session = with_scale(load_model(source), 4, 5);
  for (const char* name : {"README.md", "docs", "link", "assets"}) std::filesystem::remove_all(source / name);
  save_model(session, source);
  CHECK(files_in(source) ==
        FileNames{".gitattributes", "assets", "assets.extra", "keras_metadata.pb", "saved_model.pb", "variables"});
  CHECK(files_in(source / "assets") == FileNames{"note.txt"});

  std::filesystem::remove_all(source);
  if (GENERATE(true, false)) std::filesystem::create_directory(source);
  save_model(session, source);
  CHECK(contents_of(source) == before);
}

TEST_CASE("a save to a new folder leaves the model's neighbours behind, and they cannot make it fail") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder);
  for (const std::string name : {".env", "assets/.token", ".git/HEAD", "labels.csv", "train.py"})
    folder.write("m/" + name, "text");
  for (int i = 0; i < 101; ++i) folder.write(detail::format("m/data/{}.jpg", i), "");
  std::filesystem::resize_file(folder.write("m/log", "start"), 17 << 20);
  const SmallSession earlier(load_model(fixture("tf2")));
  save_model(earlier, source / "earlier");
  save_checkpoint(earlier, source / "run/step");
  save_checkpoint(earlier, source / "best");

  const std::string way = GENERATE("by its folder", "by its file", "among many");
  for (int i = 0; way == "among many" && i < 1001; ++i) folder.write(detail::format("m/{}.jpg", i), "");
  const SmallSession session = with_scale(load_model(way == "by its file" ? source / "saved_model.pb" : source), 4, 5);
  std::filesystem::resize_file(source / "log", 18 << 20);
  save_model(session, folder / "new");
  FileNames expected{"README.md",  "assets",         "assets.extra", "keras_metadata.pb",
                     "labels.csv", "saved_model.pb", "variables"};
  if (way == "by its folder") expected.insert({"docs", "train.py"});
  CHECK(files_in(folder / "new") == expected);
  CHECK(files_in(folder / "new/assets") == FileNames{"labels.txt", "note.txt"});

  const FileNames before = files_in(source);
  save_model(session, source);
  CHECK(files_in(source) == before);
  CHECK(files_in(source / "data").size() == 101);
}

TEST_CASE("a link in a model's folder stays a link, and a save inside that folder does not nest") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder);
  std::filesystem::create_symlink("../secret", source / "outside");
  std::filesystem::create_symlink("README.md", source / "inside");
  const std::filesystem::path secret = std::filesystem::canonical(folder.write("secret", "the host's"));
  for (int round = 0; round < 2; ++round) save_model(SmallSession(load_model(source)), source / "tuned");
  CHECK(std::filesystem::read_symlink(source / "tuned/outside") == secret);
  CHECK(std::filesystem::read_symlink(source / "tuned/inside") == "README.md");
  CHECK(!files_in(source / "tuned").contains("tuned"));
}

TEST_CASE("a model is not saved over one that has more") {
  const ScratchFolder folder;
  const std::string name = GENERATE("tf1", "tf1_text", "tf2");
  std::filesystem::copy(fixture(name), folder / "m", std::filesystem::copy_options::recursive);
  const Contents before = contents_of(folder / "m");
  const auto check_refusal = [&](const AnySession& session, const std::vector<SignatureDef>& signatures) {
    check_error([&] { save_model(session, folder / "m", signatures); }, Code::already_exists, {"would remove"});
    CHECK(contents_of(folder / "m") == before);
    CHECK(files_in(folder.path()) == FileNames{"m"});
  };
  check_refusal(trained_network(0), network_signatures());
  check_refusal(SmallSession(load_model(fixture(name == "tf2" ? "tf1" : "tf2"))), {});
  const Model model = load_model(folder / "m");
  check_refusal(SmallSession(model), {*model.default_signature()});
}

TEST_CASE("the signatures that are given are all that a loaded model then has") {
  const ScratchFolder folder;
  const Model source = load_model(fixture("tf1"));
  SmallSession session(source);
  Graph more = graph_of({variable_node("gain", {}),
                         constant("ten", Tensor::scalar(10.0F)),
                         {"set", "AssignVariableOp", {"gain", "ten"}},
                         read_node("read_gain", "gain"),
                         {"louder", "Mul", {"y", "read_gain"}}});
  more.set_producer_version(source.graph().producer_version());
  session.extend(more);
  session.run({}, {}, {"set"});
  const std::string input = GENERATE("x", "y");  // the second cuts the source's graph
  save_model(session, folder / "m", {{"only", {{"in", input}}, {{"out", "louder"}}}});
  const Model model = load_model(folder / "m");
  CHECK(model.signatures().size() == 1);
  CHECK(elements<float>(SmallSession(model).run(Tensor::of<float>({5}, {1, 1, 1, 1, 1}))) ==
        (input == "x" ? std::vector<float>{15, 25, 35, 45, 55} : std::vector<float>(5, 10)));
  CHECK(load_model(folder / "m", {.tags = {"serve", "gpu"}}).signatures()[0].key == "other");
}

TEST_CASE("a weight that the source's init op would reset is saved all the same") {
  const ScratchFolder folder;
  const Model model = load_model(fixture("tf1"));
  SmallSession session(model);
  Graph more = graph_of({constant("new", Tensor::scalar<std::string>("tuned")), {"set", "Assign", {"text", "new"}}});
  more.set_producer_version(model.graph().producer_version());
  session.extend(more);
  session.run({}, {}, {"set"});
  save_model(session, folder / "m");
  CHECK(SmallSession(load_model(folder / "m")).call("note", {}).at("text").item<std::string>() == "tuned");
}

TEST_CASE("a signature that needs a new table is saved without the objects of TensorFlow 2, and never over them") {
  const ScratchFolder folder;
  const std::filesystem::path source = model_with_other_files(folder);
  const Model model = load_model(source);
  SmallSession session(model);
  Graph more = network_to_save();
  more.set_producer_version(model.graph().producer_version());
  session.extend(more);
  session.run({}, {}, {"init"});
  train_network(session, 2);
  std::vector<SignatureDef> signatures(model.signatures().begin(), model.signatures().end());
  signatures.push_back(network_signatures().back());
  check_error([&] { save_model(session, source, signatures); }, Code::already_exists, {"objects"});
  save_model(session, folder / "new", signatures);
  const SmallSession loaded(load_model(folder / "new"));
  CHECK(loaded.call("lookup", {{"text", Tensor::scalar<std::string>("steps")}}).at("number").item<Index>() == 2);
  CHECK(bytes_of(folder / "new/assets/labels.txt") == "of assets/labels.txt");
}

}  // namespace runnel::test
