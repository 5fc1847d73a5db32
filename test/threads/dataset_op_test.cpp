#include "probe.hpp"
#include "support/checks.hpp"
#include "support/programs.hpp"

#include <runnel/kernels/cpu/dataset.hpp>
#include <runnel/kernels/cpu/iterator.hpp>

namespace runnel::test {
namespace {

using PipelineKernels =
    KernelSet<ProbedKernels, ops::TensorSliceDataset, ops::MapDataset, ops::MapAndBatchDataset, ops::BatchDataset,
              ops::PrefetchDataset, ops::IteratorV2, ops::MakeIterator, ops::IteratorGetNext>;
using PipelineSession = Session<ThreadPoolCpu, InlineExecutor, PipelineKernels>;

/// "next" gives batches of two of the float32 "rows", once "init" has run. Each row goes through the body, from "x" to
/// "y".
Model batching_graph(bool is_fused, std::initializer_list<Node> body, const PartialShape& declared = {2}) {
  const Attributes calls{{"f", FunctionName{"each"}}};
  Graph graph = graph_of({placeholder("rows"),
                          constant("2", Tensor::scalar(Index{2})),
                          constant("keep", Tensor::scalar(false)),
                          {"slices", "TensorSliceDataset", {"rows"}},
                          {"fused",
                           "MapAndBatchDataset",
                           {"slices", "2", "2", "keep"},
                           {{"f", FunctionName{"each"}}, {"Targuments", Dims()}}},
                          {"mapped", "MapDataset", {"slices"}, calls},
                          {"batched", "BatchDataset", {"mapped", "2"}},
                          {"ahead", "PrefetchDataset", {is_fused ? "fused" : "batched", "2"}},
                          {"iterator", "IteratorV2"},
                          {"init", "MakeIterator", {"ahead", "iterator"}},
                          {"next",
                           "IteratorGetNext",
                           {"iterator"},
                           {{"output_types", std::vector{DType::float32}}, {"output_shapes", std::vector{declared}}}}});
  const Arguments one{{"x", DType::float32}};
  graph.add_function(function_of("each", one, one, {"y:y:0"}, body));
  return Model(std::move(graph));
}

void start_pipeline(const PipelineSession& session) {
  std::vector<float> rows{0, 1, 2, 3, 4, 5};
  session.run({{"rows", Tensor::borrow({6}, rows)}}, {}, {"init"});
}

std::vector<float> next_batch(const PipelineSession& session, const RunOptions& options = {}) {
  return elements<float>(session.run({}, {"next"}, {}, options)[0]);
}

}  // namespace

TEST_CASE("a dataset's function runs on the session's pool") {
  Meeting meeting(2);
  const Probe::Action meet = [&](const Call& /*call*/) { meeting.join(); };
  ThreadPool pool(2);
  const PipelineSession session(batching_graph(true, {Probe::node("y", "x", meet)}), ThreadPoolCpu(pool));
  start_pipeline(session);
  CHECK(next_batch(session) == std::vector<float>{0, 1});
  CHECK(meeting.most_at_once() == 2);
}

TEST_CASE("a run that is cancelled inside a dataset's function loses no element") {
  std::stop_source stop;
  const Probe::Action stop_at_three = [&](const Call& call) {
    if (*call.input<float>(0) == 3) stop.request_stop();
  };
  const Probe::Action nothing = [](const Call& /*call*/) {};
  NeverRuns pool;
  const PipelineSession session(
      batching_graph(GENERATE(false, true), {Probe::node("a", "x", stop_at_three), Probe::node("y", "a:y:0", nothing)}),
      ThreadPoolCpu(pool));
  start_pipeline(session);
  Trace trace;
  CHECK(next_batch(session, {.stop_token = stop.get_token(), .trace = &trace}) == std::vector<float>{0, 1});
  check_error([&] { next_batch(session, {.stop_token = stop.get_token()}); }, Code::cancelled, {"asked to stop"});
  CHECK(next_batch(session) == std::vector<float>{2, 3});
  CHECK(next_batch(session) == std::vector<float>{4, 5});

  const std::vector<TraceEvent> events = trace.events();
  CHECK(std::ranges::count(events, "prefetch", [](const TraceEvent& event) { return event.label->name; }) == 1);
  CHECK(std::ranges::count(events, "Probe", [](const TraceEvent& event) { return event.label->ops(); }) == 4);
}

TEST_CASE("a run that waits for the pool keeps its timeout, and closing the session stops the work ahead") {
  std::atomic<int> calls = 0;
  std::atomic<bool> may_go_on = false;
  const Probe::Action hold_the_third = [&](const Call& /*call*/) {
    if (++calls == 3) eventually([&] { return may_go_on.load(); });
  };
  {
    ThreadPool pool(2);
    PipelineSession session(batching_graph(false, {Probe::node("y", "x", hold_the_third)}), ThreadPoolCpu(pool));
    start_pipeline(session);
    CHECK(next_batch(session) == std::vector<float>{0, 1});
    REQUIRE(eventually([&] { return calls == 3; }));
    check_error([&] { next_batch(session, {.timeout = std::chrono::milliseconds(5)}); }, Code::deadline_exceeded, {});
    session.close();
    may_go_on = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  CHECK(calls == 3);
}

TEST_CASE("a pipeline says what is wrong with its function or its elements") {
  NeverRuns pool;
  const auto read = [&](const Model& model) {
    const PipelineSession session(model, ThreadPoolCpu(pool));
    start_pipeline(session);
    next_batch(session);
  };
  check_error([&] { read(batching_graph(true, {{"y", "Cos", {"x"}}})); }, Code::not_found, {"\"Cos\"", "fused/y"});
  check_error([&] { read(batching_graph(true, {{"y", "Neg", {"x"}}}, {3})); }, Code::invalid_argument,
              {"is float32 [2], but the node declares float32 [3]"});
  const Model circular = batching_graph(
      false,
      {{"again", "TensorSliceDataset", {"x"}}, {"y", "MapDataset", {"again:handle:0"}, {{"f", FunctionName{"each"}}}}});
  check_error([&] { read(circular); }, Code::invalid_argument, {"\"each\" leads back to it"});
}

}  // namespace runnel::test
