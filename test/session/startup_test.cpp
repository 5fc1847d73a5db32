// What a session cannot restore or initialise fails the runs that need it, and no others.

#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/kernels/cpu/table.hpp>
#include <runnel/train/checkpoint.hpp>
#include <runnel/train/saved_model.hpp>

namespace runnel::test {
namespace {

using OpNames = std::vector<std::string>;

struct VocabularyKernels {
  template <class DeviceKind>
  static void add_to(detail::KernelTable& table) {
    FewKernels::add_to<DeviceKind>(table);
    KernelSet<ops::HashTableV2, ops::InitializeTableFromTextFileV2>::add_to<DeviceKind>(table);
  }
};

using VocabularySession = Session<SingleThreadedCpu, InlineExecutor, VocabularyKernels>;

/// `init` has the node "init". The variables "a" and "b" and the table "t" are read by "read_a", "read_b" and "find".
Model model_with_init(std::string_view init, std::string_view collection = "legacy_init_op") {
  constexpr std::string_view int64 = "attr { key: 'dtype' value { type: DT_INT64 } }";
  std::string nodes = detail::format(R"(
    node {{ name: "one" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_INT64 int64_val: 1 }} }} }} }}
    node {{ name: "no" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_BOOL }} }} }} }}
    node {{ name: "t" op: "MutableHashTableV2" attr {{ key: "key_dtype" value {{ type: DT_INT64 }} }}
            attr {{ key: "value_dtype" value {{ type: DT_INT64 }} }} }}
    node {{ name: "find" op: "LookupTableFindV2" input: ["t", "one", "one"] }}
    {})",
                                     init);
  for (const char* name : {"a", "b"}) {
    nodes += detail::format("node {{ name: '{}' op: 'VarHandleOp' {} }}", name, int64);
    nodes += detail::format("node {{ name: 'read_{}' op: 'ReadVariableOp' input: '{}' {} }}", name, name, int64);
  }
  return load_model_from_memory(detail::format(
      "meta_graphs {{ graph_def {{ {} }} collection_def {{ key: '{}' value {{ node_list {{ value: 'init' }} }} }} }}",
      nodes, collection));
}

/// It has no init op. "find_T" looks up line 1 of the file "T_path" in the table T, and "T_init" fills that. The file
/// of the table "lost" is not there. The local variable "v" starts from 1, and so does "w" before its initialiser
/// fails.
Model model_with_lost_vocabulary(const ScratchFolder& folder) {
  constexpr std::string_view int64 = "attr { key: 'dtype' value { type: DT_INT64 } }";
  const auto text = [](const std::string& name, const std::string& value) {
    return detail::format(
        "node {{ name: '{}' op: 'Const' attr {{ key: 'value' value {{ tensor {{ dtype: DT_STRING string_val: '{}' }} "
        "}} }} }}",
        name, value);
  };
  std::string nodes = text("word", "b") + R"(
    node { name: "one" op: "Const" attr { key: "value" value { tensor { dtype: DT_INT64 int64_val: 1 } } } }
    node { name: "v_init" op: "AssignVariableOp" input: ["v", "one"] }
    node { name: "w_first" op: "AssignVariableOp" input: ["w", "one"] }
    node { name: "w_file" op: "ReadFile" input: ["lost_path", "^w_first"] }
    node { name: "w_init" op: "AssignAddVariableOp" input: ["w", "one", "^w_file"] })";
  for (const char* name : {"v", "w"}) {
    nodes += detail::format("node {{ name: '{}' op: 'VarHandleOp' {} }}", name, int64);
    nodes += detail::format("node {{ name: 'read_{}' op: 'ReadVariableOp' input: '{}' {} }}", name, name, int64);
  }
  for (const std::string table : {"first", "lost", "last"}) {
    nodes += text(table + "_path", (folder / (table == "lost" ? "lost.txt" : "words.txt")).string());
    nodes += detail::format(R"(
      node {{ name: "{}" op: "HashTableV2" attr {{ key: "key_dtype" value {{ type: DT_STRING }} }}
              attr {{ key: "value_dtype" value {{ type: DT_INT64 }} }} }}
      node {{ name: "{}_init" op: "InitializeTableFromTextFileV2" input: ["{}", "{}_path"]
              attr {{ key: "key_index" value {{ i: -2 }} }} attr {{ key: "value_index" value {{ i: -1 }} }} }}
      node {{ name: "find_{}" op: "LookupTableFindV2" input: ["{}", "word", "one"] }})",
                            table, table, table, table, table, table);
  }
  folder.write("words.txt", "z\na\nb\n");
  return load_model_from_memory(
      detail::format(
          "meta_graphs {{ graph_def {{ {} }} collection_def {{ key: 'table_initializer' value {{ node_list {{ "
          "value: ['first_init', 'lost_init', 'w_init', 'v_init', 'last_init'] }} }} }} }}",
          nodes),
      {.allow_read = {folder.path()}});
}

std::int64_t fetch_number(const AnySession& session, const std::string& name) {
  return session.run({}, {name})[0].item<std::int64_t>();
}

OpNames lacked_for(const Model& model, const std::string& fetch) {
  return unsupported_ops<FewKernels>(model, Request{{}, {fetch}});
}

}  // namespace

TEST_CASE("a model runs the signatures that need no table or variable which Runnel lacks") {
  const Model model = load_model(fixture("../formats/spare_parts"));
  const Tensor key = Tensor::scalar(std::int64_t{1});
  for (const bool optimize : {true, false}) {
    const SmallSession session(model, {.optimize = optimize});
    CHECK(session.run(Tensor::scalar(3.0F)).item<float>() == 6);
    CHECK(session.call("table", {{"x", key}}).at("y").item<std::int64_t>() == 10);
    check_error([&] { session.call("dense", {{"x", key}}); }, Code::not_found, {"MutableDenseHashTableV2"});
    check_error([&] { session.run({}, {}, {"Variable/Read/ReadVariableOp"}); }, Code::unimplemented, {"variant"});
  }
  CHECK(unsupported_ops<FewKernels>(model).empty());
  CHECK(unsupported_ops<FewKernels>(model, "table").empty());
  CHECK(unsupported_ops<FewKernels>(model, "dense") == OpNames{"MutableDenseHashTableV2"});
}

TEST_CASE("a table that a missing op would have filled is never taken for an empty one") {
  const Model model = model_with_init(R"(
    node { name: "fill" op: "FillTable" input: "t" }
    node { name: "lookup" op: "LookupTableFindV2" input: ["t", "one", "one", "^fill"] }
    node { name: "set_a" op: "AssignVariableOp" input: ["a", "lookup"] }
    node { name: "set_b" op: "AssignVariableOp" input: ["b", "one"] }
    node { name: "init" op: "NoOp" input: ["^set_a", "^set_b"] })");
  const SmallSession session(model);
  CHECK(fetch_number(session, "read_b") == 1);
  CHECK(lacked_for(model, "read_b").empty());
  check_error([&] { fetch_number(session, "find"); }, Code::unimplemented, {"\"t\"", R"("FillTable" (node "fill"))"});
  check_error([&] { fetch_number(session, "read_a"); }, Code::unimplemented, {"\"a\"", "FillTable"});
  CHECK(lacked_for(model, "find") == OpNames{"FillTable"});
  CHECK(lacked_for(model, "read_a") == OpNames{"FillTable"});
}

TEST_CASE("a variable whose initialiser ran only in part is not read") {
  const SmallSession session(model_with_init(R"(
    node { name: "set" op: "AssignVariableOp" input: ["a", "one"] }
    node { name: "more" op: "Guess" }
    node { name: "init" op: "AssignAddVariableOp" input: ["a", "more", "^set"] })"));
  check_error([&] { fetch_number(session, "read_a"); }, Code::unimplemented, {"Guess"});
}

TEST_CASE("a missing op in a branch that the init op does not take costs nothing") {
  const SmallSession session(model_with_init(R"(
    node { name: "switch" op: "Switch" input: ["one", "no"] }
    node { name: "guess" op: "Guess" input: "switch:1" }
    node { name: "merge" op: "Merge" input: ["switch", "guess"] attr { key: "N" value { i: 2 } } }
    node { name: "init" op: "AssignVariableOp" input: ["a", "merge"] })"));
  CHECK(fetch_number(session, "read_a") == 1);
}

TEST_CASE("a model with no init op has its tables and local variables initialised") {
  const SmallSession session(load_model(fixture("../formats/no_main_op")));
  const Tensor one = Tensor::scalar(std::int64_t{1});
  CHECK(session.run(one).item<std::int64_t>() == 15);
  check_error([&] { fetch_number(session, "read_fed"); }, Code::failed_precondition, {"not initialised"});
  session.run({{"x", one}}, {}, {"fed/Assign"});
  CHECK(fetch_number(session, "read_fed") == 1);
}

TEST_CASE("an initialiser that fails stops the session only if it is the model's init op") {
  constexpr std::string_view nodes = R"(
    node { name: "path" op: "Const" attr { key: "value" value { tensor { dtype: DT_STRING string_val: "words" } } } }
    node { name: "read" op: "ReadFile" input: "path" }
    node { name: "init" op: "LookupTableInsertV2" input: ["t", "one", "one", "^read"] })";
  check_error([&] { SmallSession{model_with_init(nodes)}; }, Code::permission_denied, {"init op", "words"});
  const SmallSession session(model_with_init(nodes, "table_initializer"));
  CHECK(fetch_number(session, "one") == 1);
  check_error([&] { fetch_number(session, "find"); }, Code::permission_denied, {"\"t\"", "words", "allow_read"});
}

TEST_CASE("a default initialiser that fails spoils no other, and can be run again") {
  const ScratchFolder folder;
  const VocabularySession session(model_with_lost_vocabulary(folder));
  CHECK(fetch_number(session, "find_first") == 2);
  CHECK(fetch_number(session, "find_last") == 2);
  CHECK(fetch_number(session, "read_v") == 1);
  check_error([&] { fetch_number(session, "find_lost"); }, Code::not_found, {"\"lost\"", "lost.txt"});
  check_error([&] { fetch_number(session, "read_w"); }, Code::failed_precondition, {"not initialised"});

  const Tensor path = Tensor::scalar((folder / "words.txt").string());
  session.run({{"lost_path", path}}, {}, {"first_init", "lost_init", "w_init"});
  CHECK(fetch_number(session, "find_lost") == 2);
  CHECK(fetch_number(session, "read_w") == 2);
}

TEST_CASE("a default initialiser that fails stops no save and no restore") {
  const ScratchFolder folder;
  const VocabularySession session(model_with_lost_vocabulary(folder));
  save_checkpoint(session, folder / "run");
  session.run({{"one", Tensor::scalar(std::int64_t{5})}}, {}, {"v_init"});
  restore_checkpoint(session, folder / "run");
  CHECK(fetch_number(session, "read_v") == 1);
  save_model(session, folder / "m", {{"only", {}, {{"line", "find_last"}}}});
  const VocabularySession saved(load_model(folder / "m", {.allow_read = {folder.path()}}));
  CHECK(saved.call("only", {}).at("line").item<std::int64_t>() == 2);
}

}  // namespace runnel::test
