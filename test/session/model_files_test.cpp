#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/session/model_files.hpp>

namespace runnel::test {

TEST_CASE("a model's bytes load again from memory, with its checkpoint and its assets") {
  for (const char* name : {"tf1", "tf1_text"}) {
    CAPTURE(name);
    const Model model = load_model(fixture(name));
    const ModelBytes bytes = read_model_bytes(model);
    CHECK_FALSE(bytes.is_graph_def);
    CHECK(bytes.files.size() == model_paths(model).size());
    CHECK(model_paths(model).at("saved_model.pb").parent_path() == fixture(name));
    const SmallSession session(load_model_from_memory(bytes.views(), {.checkpoint = bytes.checkpoint}));
    CHECK(elements<float>(session.run({{"x", Tensor::of<float>({5}, {1, 1, 1, 1, 1})}}, {"y"})[0]) ==
          std::vector<float>{1.5, 2.5, 3.5, 4.5, 5.5});
    CHECK(session.call("note", {}).at("text").item<std::string>() == "an asset");
  }
}

TEST_CASE("the bytes of a text GraphDef are binary") {
  const ScratchFolder folder;
  folder.write("graph", R"(node { name: "idle" op: "NoOp" })");
  const ModelBytes bytes = read_model_bytes(load_model(folder / "graph"));
  CHECK(bytes.is_graph_def);
  CHECK(bytes.checkpoint.empty());
  REQUIRE(bytes.files.size() == 1);
  CHECK(parse_binary_graph_def(bytes.files.at("saved_model.pb")).find("idle") != nullptr);
}

TEST_CASE("a model that was not read from the disk has no files") {
  check_error([] { model_paths(Model(Graph())); }, Code::failed_precondition, {"no files"});
  const Model from_memory = load_model_from_memory(bytes_of(fixture("dense.pb")));
  check_error([&] { read_model_bytes(from_memory); }, Code::failed_precondition, {"no files"});
}

}  // namespace runnel::test
