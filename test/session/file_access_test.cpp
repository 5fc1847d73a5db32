// A model is data: it reads its own files, and uses others only where the host allows.

#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"
#include "support/scratch_folder.hpp"

#include <sys/stat.h>

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view file_nodes = R"(
  node { name: "path" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
  node { name: "read" op: "ReadFile" input: "path" }
  node { name: "write" op: "WriteFile" input: ["path", "path"] })";

std::string saved_model(std::string_view asset = "note") {
  return detail::format(
      "meta_graphs {{ graph_def {{ {} }} asset_file_def {{ tensor_info {{ name: 'path:0' }} filename: '{}' }} }}",
      file_nodes, asset);
}

std::string read(const Model& model, const fs::path& path) {
  return SmallSession(model).run({{"path", Tensor::scalar(path.string())}}, {"read"})[0].item<std::string>();
}

std::string read_asset(const Model& model) { return SmallSession(model).run({}, {"read"})[0].item<std::string>(); }

void write(const Model& model, const fs::path& path) {
  SmallSession(model).run({{"path", Tensor::scalar(path.string())}}, {}, {"write"});
}

void check_denied(FunctionRef<void()> action) { check_error(action, Code::permission_denied, {}); }

/// A model's folder among other files.
struct Neighbourhood : ScratchFolder {
  Neighbourhood() {
    write("model/saved_model.pbtxt", saved_model());
    write("model/assets/note", "asset");
    write("model/extra/own", "own");
    write("model2/other", "other");
    fs::create_directories(path() / "out");
  }

  Model load(const LoadOptions& options = {}) const { return load_model(path() / "model", options); }
};

}  // namespace

TEST_CASE("a SavedModel reads only inside its folder") {
  const Neighbourhood folder;
  fs::create_symlink(folder / "model2/other", folder / "model/link");
  fs::create_directory_symlink(folder / "model2", folder / "model/folder_link");
  fs::create_symlink("extra/own", folder / "model/inner_link");
  REQUIRE(mkfifo((folder / "model/pipe").c_str(), 0600) == 0);
  const Model model = folder.load();
  CHECK(read_asset(model) == "asset");
  CHECK(read(model, folder / "model/extra/own") == "own");
  CHECK(read(model, "extra/own") == "own");
  CHECK(read(model, "inner_link") == "own");
  check_error([&] { read(model, folder / "model/absent"); }, Code::not_found, {"absent"});
  for (const char* name : {"../model2/other", "link", "folder_link/other", "folder_link/../model2/other", "pipe",
                           "absent/../link", "../model2/absent"}) {
    CAPTURE(name);
    check_denied([&] { read(model, name); });
    check_denied([&] { read(model, folder / "model" / name); });
  }
  check_denied([&] { read(model, folder / "model2/other"); });
  check_denied([&] { read(model, (folder / "model2/other").string() + std::string("\0/../../model/extra/own", 23)); });
  CHECK(read(folder.load({.allow_read = {folder / "model2/"}}), folder / "model/link") == "other");
  check_error([&] { folder.load({.allow_read = {folder / "absent"}}); }, Code::not_found, {"cannot allow", "absent"});
}

TEST_CASE("a model writes only where the host allows") {
  const Neighbourhood folder;
  fs::create_symlink(folder / "model2/new", folder / "out/dangling");
  check_denied([&] { write(folder.load(), folder / "model/new"); });
  check_denied([&] { write(folder.load({.allow_read = {folder / "out"}}), folder / "out/new"); });
  const Model model = folder.load({.allow_write = {folder / "out"}});
  write(model, folder / "out/a/new");
  CHECK(read(model, folder / "out/a/new") == (folder / "out/a/new").string());
  for (const char* name : {"out/../model2/new", "out/dangling", "out2/new", "out", "model/new"}) {
    CAPTURE(name);
    check_denied([&] { write(model, folder / name); });
  }
  CHECK_FALSE(fs::exists(folder / "model2/new"));
  CHECK_FALSE(fs::exists(folder / "out2"));
}

TEST_CASE("an asset cannot lead out of the model's folder") {
  const Neighbourhood folder;
  fs::create_symlink(folder / "model2/other", folder / "model/assets/link");
  for (const std::string& name :
       {std::string("../../model2/other"), (folder / "model2/other").string(), std::string("link")}) {
    CAPTURE(name);
    folder.write("model/saved_model.pbtxt", saved_model(name));
    check_denied([&] { folder.load(); });
  }
  check_denied([&] { load_model_from_memory(saved_model("../../other")); });
}

TEST_CASE("a model loads from a cache in which each of its files is a link") {
  const ScratchFolder folder;
  fs::create_directories(folder / "snapshots/main/assets");
  fs::create_symlink(folder.write("blobs/1", saved_model()), folder / "snapshots/main/saved_model.pb");
  fs::create_symlink(folder.write("blobs/2", "asset"), folder / "snapshots/main/assets/note");
  const Model model = load_model(folder / "snapshots/main");
  CHECK(read_asset(model) == "asset");
  check_denied([&] { read(model, folder / "blobs/1"); });
}

TEST_CASE("a lone file reads only the visible files beside it") {
  const Neighbourhood folder;
  const Model model = load_model(folder.write("graph", file_nodes));
  CHECK(read(model, folder.write("labels", "beside")) == "beside");
  check_denied([&] { read(model, folder.write(".hidden", "")); });
  check_denied([&] { read(model, folder / "model2/other"); });
}

TEST_CASE("a model from memory reads only its files in memory") {
  const Neighbourhood folder;
  const Model model = load_model_from_memory({{"saved_model.pbtxt", saved_model()}, {"./assets/note", "in memory"}});
  CHECK(read_asset(model) == "in memory");
  check_denied([&] { read(model, folder / "model/extra/own"); });
  check_denied([&] { read(Model(parse_graph_def(file_nodes)), folder / "model/extra/own"); });
}

}  // namespace runnel::test
