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
    write("model/assets/extra/own", "own");
    write("model2/other", "other");
    fs::create_directories(path() / "out");
  }

  Model load(const LoadOptions& options = {}) const { return load_model(path() / "model", options); }
};

}  // namespace

TEST_CASE("a SavedModel reads only inside its assets/ and variables/") {
  const Neighbourhood folder;
  folder.write("model/neighbour", "");
  folder.write("model/variables/own", "variables");
  fs::create_symlink(folder / "model2/other", folder / "model/assets/link");
  fs::create_directory_symlink(folder / "model2", folder / "model/assets/folder_link");
  fs::create_symlink("extra/own", folder / "model/assets/inner_link");
  REQUIRE(mkfifo((folder / "model/assets/pipe").c_str(), 0600) == 0);
  const Model model = folder.load();
  CHECK(read_asset(model) == "asset");
  CHECK(read(model, folder / "model/assets/extra/own") == "own");
  CHECK(read(model, "assets/extra/own") == "own");
  CHECK(read(model, "assets/inner_link") == "own");
  CHECK(read(model, "variables/own") == "variables");
  check_error([&] { read(model, folder / "model/assets/absent"); }, Code::not_found, {"absent"});
  for (const char* name :
       {"neighbour", "absent", "assets/../neighbour", "../model2/other", "assets/link", "assets/folder_link/other",
        "assets/folder_link/../model2/other", "assets/pipe", "assets/absent/../link", "../model2/absent"}) {
    CAPTURE(name);
    check_denied([&] { read(model, name); });
    check_denied([&] { read(model, folder / "model" / name); });
  }
  check_denied([&] { read(model, folder / "model2/other"); });
  check_denied(
      [&] { read(model, (folder / "model2/other").string() + std::string("\0/../../model/assets/extra/own", 30)); });
  CHECK(read(folder.load({.allow_read = {folder / "model2/"}}), folder / "model/assets/link") == "other");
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

TEST_CASE("an asset cannot lead out of assets/, to a file that is there or not") {
  const Neighbourhood folder;
  fs::create_symlink(folder / "model2/other", folder / "model/assets/link");
  fs::create_symlink(folder / "model2/absent", folder / "model/assets/dangling");
  folder.write("model/neighbour", "");
  const std::string absolute = folder / "model2/other";
  for (const char* name : {"../../model2/other", absolute.c_str(), "link", "dangling", "../neighbour", "../absent"}) {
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

TEST_CASE("a model loads from the links that Bazel, Nix and DVC make") {
  const std::string hash(30, 'e');
  const std::map<std::string, std::string> assets_by_graph{
      {"source/model/saved_model.pb", "source/model/assets/note"},
      {"nix/store/a-model/saved_model.pb", "nix/store/b-note"},
      {".dvc/cache/files/md5/0a/" + hash, ".dvc/cache/files/md5/1b/" + hash}};
  for (const auto& [graph, asset] : assets_by_graph) {
    CAPTURE(graph);
    const ScratchFolder folder;
    const fs::path link = folder / "links/assets/note";
    fs::create_directories(link.parent_path());
    fs::create_symlink(folder.write(graph, saved_model()), folder / "links/saved_model.pb");
    fs::create_symlink(folder.write(asset, "asset"), link);
    CHECK(read_asset(load_model(folder / "links")) == "asset");

    for (const std::string other :
         {"source/model/secret", "source/secret", "nix/secret", ".dvc/cache/files/md5/1b/secret"}) {
      CAPTURE(other);
      fs::remove(link);
      fs::create_symlink(folder.write(other, "secret"), link);
      check_error([&] { load_model(folder / "links"); }, Code::permission_denied, {"--allow-read"});
    }
  }
}

TEST_CASE("a link to a graph among the downloads opens none of the others") {
  const ScratchFolder folder;
  fs::create_directories(folder / "model/assets");
  fs::create_symlink(folder.write("secret", "secret"), folder / "model/assets/note");
  for (const char* name : {"graph.pb", "saved_model.pb"}) {
    fs::remove(folder / "model/saved_model.pb");
    fs::create_symlink(folder.write(name, saved_model()), folder / "model/saved_model.pb");
    check_denied([&] { load_model(folder / "model"); });
  }
}

TEST_CASE("a model may lie one folder down, unless another does too") {
  const ScratchFolder folder;
  folder.write("unpacked/first/saved_model.pb", saved_model());
  folder.write("unpacked/first/assets/note", "asset");
  CHECK(read_asset(load_model(folder / "unpacked")) == "asset");
  folder.write("unpacked/second/saved_model.pb", saved_model());
  check_error([&] { load_model(folder / "unpacked"); }, Code::invalid_argument, {"several models", "first", "second"});
}

TEST_CASE("a folder named blobs is not a cache unless the model is a link into it") {
  const ScratchFolder folder;
  fs::create_directories(folder / "blobs/assets");
  fs::create_symlink(folder.write("blobs/neighbour", ""), folder / "blobs/assets/note");
  check_denied([&] { load_model(folder.write("blobs/saved_model.pb", saved_model())); });
}

TEST_CASE("a bare graph reads nothing unless the host allows it") {
  const std::string meta_graph = detail::format("graph_def {{ {} }}", file_nodes);
  for (const auto& [name, text] : std::map<std::string, std::string>{{"graph.pb", std::string(file_nodes)},
                                                                     {"saved_model.pb", std::string(file_nodes)},
                                                                     {"model.meta", meta_graph},
                                                                     {"renamed.pb", saved_model()}}) {
    CAPTURE(name);
    const Neighbourhood folder;
    const fs::path labels = folder.write("model/labels", "beside");
    const fs::path file = folder.write("model/" + name, text);
    const Model model = load_model(file);
    for (const fs::path& path :
         std::vector<fs::path>{labels, "labels", "absent", "assets/note", folder / "model/assets/note"}) {
      check_error([&] { read(model, path); }, Code::permission_denied, {"LoadOptions::allow_read", "--allow-read"});
    }
    const Model allowed = load_model(file, {.allow_read = {folder / "model"}});
    CHECK(read(allowed, "labels") == "beside");
    CHECK(read(allowed, "assets/note") == "asset");
    check_error([&] { read(allowed, "absent"); }, Code::not_found, {"absent"});
    check_denied([&] { read(allowed, "../model2/other"); });
  }
}

TEST_CASE("a file that may not be read changes no answer by being there") {
  const Neighbourhood folder;
  const fs::path own = fs::relative(folder / "model2/other");
  const fs::path absent = fs::relative(folder / "model2/absent");
  // Deep enough that these names, which are relative to the working directory, stay in the scratch folder.
  fs::path home = folder / "downloads";
  for (const fs::path& part : own) home /= part == ".." ? "deeper" : ".";
  fs::create_directories((home / own).lexically_normal().parent_path());
  fs::create_directories(home);
  std::ofstream(home / "graph") << file_nodes;
  std::ofstream(home / own) << "not allowed";
  std::ofstream(home / absent) << "not allowed";
  const Model model = load_model(home / "graph", {.allow_read = {folder / "model2"}});
  CHECK(read(model, own) == "other");
  check_error([&] { read(model, absent); }, Code::not_found, {"absent"});
}

TEST_CASE("a model from memory reads only its files in memory") {
  const Neighbourhood folder;
  const Model model = load_model_from_memory({{"saved_model.pbtxt", saved_model()}, {"./assets/note", "in memory"}});
  CHECK(read_asset(model) == "in memory");
  check_denied([&] { read(model, folder / "model/assets/extra/own"); });
  check_denied([&] { read(Model(parse_graph_def(file_nodes)), folder / "model/assets/extra/own"); });
}

TEST_CASE("a session's own check decides about the files that its model may not use") {
  const Neighbourhood place;
  const fs::path other = place.path() / "model2/other";
  std::vector<std::string> asked;
  const auto allow_reading = [&](const FileUse& use) {
    asked.emplace_back(use.node);
    CHECK(use.real_path == fs::canonical(other).string());
    if (use.writes) throw Error(Code::permission_denied, "the host says no");
  };
  const SmallSession session(place.load(), {.check_file = allow_reading});
  CHECK(session.run({}, {"read"})[0].item<std::string>() == "asset");
  const Feed path{"path", Tensor::scalar(other.string())};
  check_error([&] { session.run({path}, {}, {"write"}); }, Code::permission_denied, {"the host says no"});
  CHECK(session.run({path}, {"read"})[0].item<std::string>() == "other");
  CHECK(asked == std::vector<std::string>{"write", "read"});
}

}  // namespace runnel::test
