#include "passes.hpp"
#include "support/allocations.hpp"
#include "support/programs.hpp"

#include <algorithm>

namespace runnel::test {
namespace {

/// Says that it has so many threads, and runs each item of a loop by itself, from the last to the first.
struct PretendingCpu {
  InstructionSet instructions;
  int threads;

  InstructionSet instruction_set() const { return instructions; }
  int thread_count() const { return threads; }
  void parallel_for(Index count, Cost /*cost*/, RangeBody body) const {
    for (Index last = count; last > 0; --last) body(last - 1, last);
  }
};

// The last panel of the weights has a single vector, where the height of a tile matters most.
constexpr Index cell_width = 70;

/// h = tanh(x[i] * w + h * u) + change(h), for the first n items of x. "y" stacks the states, and has zeros for the
/// items that were left. "last" is the last state. The batch is that of "x".
Graph stacking_layer(Index batch, const Node& change = {"change", "Neg", {"h"}}) {
  const Arguments state{{"i", DType::int32},
                        {"h", DType::float32},
                        {"items", DType::variant},
                        {"states", DType::variant},
                        {"n", DType::int32}};
  const Attributes floats{{"element_dtype", DType::float32}};
  Graph graph = graph_of({placeholder("x", {6, batch, 3}),
                          placeholder("n", {}, DType::int32),
                          constant("0", Tensor::scalar(0)),
                          constant("6", Tensor::scalar(6)),
                          constant("any", Tensor::scalar(-1)),
                          constant("start", random_floats({3, cell_width}, 5)),
                          {"total", "Sum", {"x", "0"}},
                          {"h", "MatMul", {"total", "start"}},
                          {"shape", "Shape", {"h"}},
                          {"items", "TensorListFromTensor", {"x", "any"}, floats},
                          {"states", "TensorListReserve", {"shape", "6"}, floats},
                          {"loop",
                           "While",
                           {"0", "h", "items", "states", "n"},
                           {{"cond", FunctionName{"more"}}, {"body", FunctionName{"trip"}}}},
                          {"y", "TensorListStack", {"loop:3", "shape"}, floats},
                          {"last", "Identity", {"loop:1"}},
                          {"trips", "Identity", {"loop:0"}}});
  graph.add_function(
      function_of("more", state, {{"more", DType::boolean}}, {"less:z:0"}, {{"less", "Less", {"i", "n"}}}));
  const std::string changed = change.op == "Neg"      ? "change:y:0"
                              : change.op == "MatMul" ? "change:product:0"
                                                      : "change:output:0";
  graph.add_function(function_of("trip", state, state, {"next:z:0", "state:z:0", "items", "put:output_handle:0", "n"},
                                 {constant("0", Tensor::scalar(0)),
                                  constant("1", Tensor::scalar(1)),
                                  constant("any", Tensor::scalar(-1)),
                                  constant("w", random_floats({3, cell_width})),
                                  constant("u", random_floats({cell_width, cell_width})),
                                  constant("mix", random_floats({8, 8})),
                                  constant("for_each_row", random_floats({8, cell_width})),
                                  {"next", "AddV2", {"i", "1:output:0"}},
                                  {"item", "TensorListGetItem", {"items", "i", "any:output:0"}, floats},
                                  {"projected", "MatMul", {"item:item:0", "w:output:0"}},
                                  {"recurrent", "MatMul", {"h", "u:output:0"}},
                                  {"sum", "AddV2", {"projected:product:0", "recurrent:product:0"}},
                                  {"squashed", "Tanh", {"sum:z:0"}},
                                  change,
                                  {"state", "AddV2", {"squashed:y:0", changed}},
                                  {"put", "TensorListSetItem", {"states", "i", "state:z:0"}, floats}}));
  return graph;
}

std::vector<Feed> layer_feeds(Index batch, int trips) {
  return {{"x", random_floats({6, batch, 3})}, {"n", Tensor::scalar(trips)}};
}

/// Checks that the results have the bits that one thread gives, and returns in how many parts the loop ran.
template <class Device>
Index checked_parts(const Graph& graph, Index batch, int trips, const Device& device) {
  const Model model(graph);
  const std::vector<std::string> fetches{"y", "last", "trips"};
  RunMetadata metadata;
  const auto got = Session(model, device).run(layer_feeds(batch, trips), fetches, {}, {.metadata = &metadata});
  const auto expected =
      Session(model, SingleThreadedCpu(device.instruction_set())).run(layer_feeds(batch, trips), fetches);
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(difference(got[i], expected[i]) == "");
  const auto op_of = [](const TraceEvent& step) { return step.label->nodes[0].op; };
  return std::ranges::count(metadata.step_stats, "Less", op_of) / (trips + 1);
}

bool splits_batches(InstructionSet instructions) {
  return instructions != InstructionSet::baseline && instructions != InstructionSet::sse4;
}

}  // namespace

TEST_CASE("a recurrent layer runs in parts of its batch, and keeps its bits") {
  struct Case {
    Index batch;
    int threads;
    Index parts;
  };
  for (const InstructionSet instructions : supported_instruction_sets()) {
    for (const auto [batch, threads, parts] :
         {Case{8, 2, 2}, Case{10, 3, 2}, Case{12, 3, 3}, Case{26, 2, 2}, Case{8, 4, 1}, Case{6, 2, 1}, Case{14, 2, 1},
          Case{9, 2, 1}, Case{1, 2, 1}}) {
      for (const Index declared : {batch, unknown_dim}) {
        CAPTURE(to_string(instructions), batch, threads, declared);
        CHECK(checked_parts(stacking_layer(declared), batch, 4, PretendingCpu{instructions, threads}) ==
              (splits_batches(instructions) ? parts : 1));
      }
    }
  }
}

TEST_CASE("the parts of a recurrent layer run on a pool, for any number of trips") {
  ThreadPool pool(2);
  const ThreadPoolCpu device(pool);
  for (const int trips : {0, 1, 6})
    CHECK(checked_parts(stacking_layer(unknown_dim), 16, trips, device) ==
          (splits_batches(device.instruction_set()) ? 2 : 1));
  check_error([&] { Session(Model(stacking_layer(16)), device).run(layer_feeds(16, 7), {"y"}); },
              Code::invalid_argument, {"index 6 is outside a list of 6 items"});
}

TEST_CASE("a loop that mixes the rows of its batch, or tells them apart, runs whole") {
  const PretendingCpu device{SingleThreadedCpu().instruction_set(), 2};
  for (const Node& change :
       {Node{"change", "Max", {"h", "0:output:0"}, {{"keep_dims", true}}},
        Node{"change", "MatMul", {"mix:output:0", "h"}}, Node{"change", "Identity", {"for_each_row:output:0"}}}) {
    CAPTURE(change.op);
    CHECK(checked_parts(stacking_layer(8, change), 8, 3, device) == 1);
  }
}

TEST_CASE("a prepared recurrent layer allocates nothing when it runs in parts") {
  const Session session(Model(stacking_layer(8)), PretendingCpu{SingleThreadedCpu().instruction_set(), 2});
  const PreparedCall call = session.prepare({{{"x", {6, 8, 3}}, {"n"}}, {"y"}});
  const std::vector<Feed> feeds = layer_feeds(8, 6);
  Tensor y(DType::float32, {6, 8, cell_width});
  CHECK(allocations_in([&] { call.run({feeds[0].value, feeds[1].value}, {y}); }).calls == 0);
  CHECK(difference(y, session.run(feeds, {"y"})[0]) == "");
}

}  // namespace runnel::test
