// Saving and restoring a session that could not restore or initialise all of its model.

#include "../../detail/formats/tensorflow/checkpoint.hpp"
#include "../../detail/formats/tensorflow/checkpoint_writer.hpp"
#include "support.hpp"

#include <functional>

namespace runnel::test {
namespace {

template <bool HasTables>
struct KernelsWithoutImport {
  template <class DeviceKind>
  static void add_to(detail::KernelTable& table) {
    detail::KernelTable all;
    FewKernels::add_to<DeviceKind>(all);
    for (const std::string_view op : all.names()) {
      if (op != "LookupTableImportV2" && (HasTables || op != "MutableHashTableV2")) table.add(*all.find(op));
    }
  }
};

/// It has the mutable table, but cannot fill it; or it does not even have that.
AnySession session_without_import(const Model& model, bool has_tables) {
  if (has_tables) return Session<SingleThreadedCpu, InlineExecutor, KernelsWithoutImport<true>>(model);
  return Session<SingleThreadedCpu, InlineExecutor, KernelsWithoutImport<false>>(model);
}

std::filesystem::path copy_of_spare_parts(const ScratchFolder& folder) {
  std::filesystem::copy(fixture("../formats/spare_parts"), folder / "m", std::filesystem::copy_options::recursive);
  return folder / "m";
}

Index entry_for_one(const Model& model) {
  return SmallSession(model).call("table", {{"x", Tensor::scalar<Index>(1)}}).at("y").item<Index>();
}

detail::Checkpoint checkpoint_at(const std::filesystem::path& prefix) {
  return {prefix.string(), [](const std::string& path) { return detail::InputFile(path); },
          [](std::string_view /*name*/) { return true; }};
}

/// Writes the checkpoint "other", with what `change` makes of each tensor. No tensor leaves it out.
std::filesystem::path changed_checkpoint(const ScratchFolder& folder, const std::string& prefix,
                                         const std::function<Tensor(const std::string&, Tensor)>& change) {
  const detail::Checkpoint old = checkpoint_at(folder / prefix);
  std::vector<Tensor> tensors;
  detail::BundleWriter writer;
  for (const auto& [key, entry] : detail::BundleIndex::parse(bytes_of(folder / (prefix + ".index"))).entries) {
    if (key.starts_with("list/")) continue;  // a variant
    if (tensors.emplace_back(change(key, old.read(key)))) writer.add(key, "", tensors.back());
  }
  folder.write("other.index", writer.index());
  folder.write("other.data-00000-of-00001", detail::join(writer.data(), ""));
  return folder / "other";
}

/// Takes the variant out of the model's own checkpoint.
void drop_variant(const ScratchFolder& folder) {
  detail::BundleIndex index = detail::BundleIndex::parse(bytes_of(folder / "m/variables/variables.index"));
  std::erase_if(index.entries, [](const auto& entry) { return entry.first.starts_with("list/"); });
  folder.write("m/variables/variables.index", index.serialize());
}

}  // namespace

TEST_CASE("a table that the session could not restore comes through checkpoints and saves") {
  const ScratchFolder folder;
  const std::filesystem::path source = copy_of_spare_parts(folder);
  const bool has_tables = GENERATE(true, false);
  const AnySession session = session_without_import(load_model(source), has_tables);
  save_checkpoint(session, folder / "first");
  restore_checkpoint(session, folder / "first");
  save_checkpoint(session_without_import(load_model(source, {.checkpoint = folder / "first"}), has_tables),
                  folder / "second");
  const Model resumed = load_model(source, {.checkpoint = folder / "second"});
  CHECK(entry_for_one(resumed) == 10);
  const AnySession other = SmallSession(resumed);
  save_model(GENERATE(true, false) ? session : other, source);
  CHECK(entry_for_one(load_model(source)) == 10);
}

TEST_CASE("a signature is not saved without the entries of its table") {
  const ScratchFolder folder;
  save_model(trained_network(2), folder / "m", network_signatures());
  write_graph_def(folder / "graph.pb", network_to_save());
  const Model model = load_model(folder / "graph.pb", {.checkpoint = folder / "m/variables/variables"});
  check_error([&] { save_model(session_without_import(model, false), folder / "new", network_signatures()); },
              Code::failed_precondition, {"\"counts\"", "could not restore"});

  const Model spare = load_model(fixture("../formats/spare_parts"));
  AnySession session = session_without_import(spare, GENERATE(true, false));
  SignatureDef renamed = spare.signature("table");
  renamed.key = "renamed";
  // A new reference variable rules out the form of TensorFlow 2.
  Graph more = graph_of({{"old", "VariableV2", {}, {{"dtype", DType::float32}, {"shape", PartialShape{}}}},
                         constant("first", Tensor::scalar(1.0F)),
                         {"set", "Assign", {"old", "first"}}});
  more.set_producer_version(spare.graph().producer_version());
  session.extend(more);
  session.run({}, {}, {"set"});
  check_error([&] { save_model(session, folder / "new", {renamed, {"old", {}, {{"y", "old"}}}}); },
              Code::failed_precondition, {"could not restore"});
  CHECK(!files_in(folder.path()).contains("new"));
}

TEST_CASE("a table that a checkpoint lacks is not taken for an empty one") {
  const ScratchFolder folder;
  const std::filesystem::path source = copy_of_spare_parts(folder);
  save_checkpoint(SmallSession(load_model(source)), folder / "whole");
  const auto without_tables = [](const std::string& key, Tensor value) {
    return key.ends_with("-keys") || key.ends_with("-values") ? Tensor() : std::move(value);
  };
  const Model model = load_model(source, {.checkpoint = changed_checkpoint(folder, "whole", without_tables)});
  check_error([&] { entry_for_one(model); }, Code::failed_precondition, {"other", "lacks it"});
  check_error([&] { save_model(SmallSession(model), source); }, Code::failed_precondition, {"another step"});
  CHECK(entry_for_one(load_model(source)) == 10);
}

TEST_CASE("what the session does not hold is saved from the checkpoint that it was given") {
  const ScratchFolder folder;
  const std::filesystem::path source = copy_of_spare_parts(folder);
  const std::string key = "dense/.ATTRIBUTES/table-values";
  const Tensor later = Tensor::of<Index>({4, 1}, {5, 6, 7, 8});
  const auto at_later_step = [&](const std::string& name, const Tensor& value) { return name == key ? later : value; };
  const LoadOptions options{.checkpoint = changed_checkpoint(folder, "m/variables/variables", at_later_step)};
  check_error([&] { save_model(SmallSession(load_model(source, options)), folder / "new"); }, Code::failed_precondition,
              {"list/", "another step"});

  drop_variant(folder);
  const SmallSession session(load_model(source, options));
  save_model(session, folder / "new");
  CHECK(elements<Index>(checkpoint_at(folder / "new/variables/variables").read(key)) == elements<Index>(later));
  save_checkpoint(session, folder / "run");
  save_model(SmallSession(load_model(source, {.checkpoint = folder / "run"})), folder / "resumed");
  CHECK(elements<Index>(checkpoint_at(folder / "resumed/variables/variables").read(key)) == elements<Index>(later));
}

TEST_CASE("a restore that passes the limit on memory changes nothing") {
  const ScratchFolder folder;
  const Graph graph = graph_of({
      variable_node("a", {}),
      variable_node("z", PartialShape::unknown(), DType::string),
      {"table", "MutableHashTableV2", {}, {{"key_dtype", DType::string}, {"value_dtype", DType::string}}},
      placeholder("number", {}),
      placeholder("text", {}, DType::string),
      {"set_a", "AssignVariableOp", {"a", "number"}},
      {"set_z", "AssignVariableOp", {"z", "text"}},
      {"insert", "LookupTableInsertV2", {"table", "text", "text"}},
      read_node("read_a", "a"),
  });
  const auto fill = [](const AnySession& session, float number, std::size_t length, const std::string& target) {
    session.run({{"number", Tensor::scalar(number)}, {"text", Tensor::scalar(std::string(length, 'x'))}}, {},
                {"set_a", target});
  };
  const std::string target = GENERATE("set_z", "insert");
  const SmallSession large{Model(graph)};
  fill(large, 1, 1 << 20, target);
  save_checkpoint(large, folder / "large");

  const SmallSession small(Model(graph, {.total_bytes = 1 << 19}));
  fill(small, 2, 1, target);
  check_error([&] { restore_checkpoint(small, folder / "large"); }, Code::resource_exhausted, {"total_bytes"});
  CHECK(small.run({}, {"read_a"})[0].item<float>() == 2);
}

}  // namespace runnel::test
