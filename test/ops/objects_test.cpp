// Variants that are not lists or not scalars, and the tables that a node's inputs describe. The recorded graphs are
// those of test/fixtures/make_objects.py.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>
#include <runnel/testing/simulated_gpu.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace runnel::test {
namespace {

template <class AnySession>
void replay_objects(const AnySession& session, const Graph& graph, const std::string& scope) {
  const auto recorded = [&](const std::string& name) { return graph.find(name)->attributes.get<Tensor>("value"); };
  std::vector<std::string> outputs;
  while (const Node* node = graph.find(detail::format("{}/out{}", scope, outputs.size())))
    outputs.push_back(node->name);
  REQUIRE_FALSE(outputs.empty());
  for (const int run : {0, 1, 2, 0}) {
    const std::string prefix = detail::format("run{}/", run);
    const std::vector<Tensor> results =
        session.run({{"values", recorded(prefix + "values")}, {"lengths", recorded(prefix + "lengths")}}, outputs);
    for (std::size_t k = 0; k < results.size(); ++k) {
      CAPTURE(scope, run, k);
      CHECK(difference(results[k], recorded(detail::format("{}/{}out{}", scope, prefix, k))) == "");
    }
  }
}

/// Runs "tested". The node "rows" has a variant for each row of a matrix of floats, and "list" is a list of those rows.
void run_on_variants(const Node& tested, const Shape& matrix = {2, 3}) {
  const Graph graph = graph_of({
      constant("matrix", Tensor(DType::float32, matrix)),
      constant("any_shape", Tensor::scalar(-1)),
      {"rows", "RaggedTensorToVariant", {"matrix"}, {{"RAGGED_RANK", 0}, {"batched_input", true}}},
      {"list", "TensorListFromTensor", {"matrix", "any_shape"}},
      tested,
  });
  Session(Model(graph)).run({}, {}, {"tested"});
}

Node ragged_decoder(const std::string& input, DType dtype, int ragged_axes) {
  return {"tested",
          "RaggedTensorFromVariant",
          {input},
          {{"input_ragged_rank", -1}, {"output_ragged_rank", ragged_axes}, {"Tvalues", dtype}}};
}

Session<> dense_table_session(const Tensor& empty_key, const Tensor& deleted_key, Index buckets = 4) {
  return Session(Model(graph_of({
      constant("empty", empty_key),
      constant("deleted", deleted_key),
      {"table",
       "MutableDenseHashTableV2",
       {"empty", "deleted"},
       {{"value_dtype", DType::int64}, {"initial_num_buckets", buckets}}},
      placeholder("keys", PartialShape::unknown(), DType::int64),
      {"insert", "LookupTableInsertV2", {"table", "keys", "keys"}},
      {"import", "LookupTableImportV2", {"table", "keys", "keys"}},
      {"remove", "LookupTableRemoveV2", {"table", "keys"}},
      {"find", "LookupTableFindV2", {"table", "keys", "empty"}},
      {"size", "LookupTableSizeV2", {"table"}},
  })));
}

}  // namespace

TEST_CASE("Arrays of variants, constant lists, and dense and anonymous tables give what TensorFlow gave") {
  const Model model = load_model(std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/objects/objects.pb");
  const std::string scope = GENERATE("ragged_map", "ragged_variants", "sparse_map", "packed_lists", "constant_list",
                                     "dense_tables", "anonymous_tables");
  ThreadPool pool(3);
  replay_objects(Session(model, Options{.optimize = false}), model.graph(), scope);
  replay_objects(Session(model, ThreadPoolCpu(pool), ParallelExecutor(pool)), model.graph(), scope);
  replay_objects(Session(model, Devices(testing::SimulatedGpu(), ThreadPoolCpu(pool))), model.graph(), scope);
}

TEST_CASE("An op that takes one variant refuses an array of them") {
  const std::string op = GENERATE("TensorListLength", "ZerosLike", "AddN", "OptionalHasValue");
  const Shape matrix = GENERATE(Shape{2, 3}, Shape{0, 3});
  check_error([&] { run_on_variants({"tested", op, {"rows"}}, matrix); }, Code::unimplemented, {"must be a scalar"});
}

TEST_CASE("RaggedTensorFromVariant checks what the variants hold") {
  check_error([] { run_on_variants(ragged_decoder("list", DType::float32, 0)); }, Code::invalid_argument,
              {"a ragged tensor", "a list"});
  check_error([] { run_on_variants(ragged_decoder("rows", DType::int32, 1)); }, Code::invalid_argument,
              {"int32", "float32"});
  check_error([] { run_on_variants(ragged_decoder("rows", DType::float32, 2)); }, Code::invalid_argument,
              {"1 ragged axes"});
  check_error([] { run_on_variants(ragged_decoder("rows", DType::float32, 1), {2}); }, Code::invalid_argument,
              {"scalar"});
}

TEST_CASE("A dense table skips its empty and deleted keys in an import, and refuses them elsewhere") {
  const Session session = dense_table_session(Tensor::scalar<Index>(0), Tensor::scalar<Index>(-1));
  const auto run = [&](const std::string& target, const Tensor& keys) { session.run({{"keys", keys}}, {}, {target}); };
  run("import", Tensor::of<Index>({4, 1}, {0, 5, -1, 7}));
  for (const char* target : {"insert", "remove", "find"})
    check_error([&] { run(target, Tensor::of<Index>({2}, {5, -1})); }, Code::invalid_argument, {"cannot be keys"});
  check_error([&] { run("import", Tensor::of<Index>({2}, {1, 2})); }, Code::invalid_argument, {"[n, 1]"});
  CHECK(session.run({}, {"size"})[0].item<Index>() == 2);
}

TEST_CASE("A dense table checks its description") {
  const Tensor zero = Tensor::scalar<Index>(0);
  const auto size_of_table = [](const Session<>& session) { session.run({}, {"size"}); };
  check_error([&] { size_of_table(dense_table_session(zero, zero)); }, Code::invalid_argument, {"both 0"});
  check_error([&] { size_of_table(dense_table_session(zero, Tensor::scalar<Index>(1), 6)); }, Code::invalid_argument,
              {"power of 2"});
  check_error(
      [&] { size_of_table(dense_table_session(Tensor::of<Index>({2}, {0, 0}), Tensor::of<Index>({2}, {1, 1}))); },
      Code::unimplemented, {"scalars"});
}

}  // namespace runnel::test
