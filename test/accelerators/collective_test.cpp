#include "support/programs.hpp"
#include "support/simulation.hpp"

#include <runnel/builder.hpp>
#include <runnel/kernels/cpu/nccl.hpp>

#include <algorithm>
#include <numeric>

namespace runnel::test {
namespace {

using RankGpus = std::vector<int>;

std::string numbered(std::string_view name, std::size_t number) { return detail::format("{}{}", name, number); }

Node all_reduce_node(std::string name, std::string input, Index ranks, std::string reduction = "sum",
                     std::string shared_name = "all") {
  return {std::move(name),
          "NcclAllReduce",
          {std::move(input)},
          {{"reduction", std::move(reduction)}, {"num_devices", ranks}, {"shared_name", std::move(shared_name)}}};
}

/// Each rank has a feed "x", which "in" negates on its GPU.
struct Ranks {
  explicit Ranks(const RankGpus& gpus) {
    for (std::size_t rank = 0; rank < gpus.size(); ++rank) {
      const auto number = static_cast<float>(rank);
      devices.push_back(numbered("/gpu:", gpus[rank]));
      feeds.push_back({numbered("x", rank), Tensor::of<float>({3}, {-1 - number, number - 5, 2})});
      inputs.push_back(numbered("in", rank));
      graph.add(placeholder(feeds.back().name));
      graph.add(on(devices.back(), {inputs.back(), "Neg", {feeds.back().name}}));
    }
  }

  Index size() const { return std::ssize(inputs); }

  Lines all_reduce(const std::string& reduction = "sum") {
    Lines names;
    for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
      graph.add(on(devices[rank],
                   all_reduce_node(names.emplace_back(numbered("all", rank)), inputs[rank], size(), reduction)));
    }
    return names;
  }
  void reduce(const std::string& device, const std::string& reduction = "sum") {
    graph.add(on(device, {"reduce", "NcclReduce", inputs, {{"reduction", reduction}, {"num_devices", size()}}}));
  }
  /// Of the first rank's input, to a reader on each of these.
  Lines broadcast(const Lines& readers, const std::string& op = "Identity") {
    graph.add(on(devices[0], {"broadcast", "NcclBroadcast", {"in0"}, {{"shape", PartialShape::unknown()}}}));
    Lines names;
    for (const std::string& device : readers)
      graph.add(on(device, {names.emplace_back(numbered("out", names.size())), op, {"broadcast"}}));
    return names;
  }

  std::vector<float> reduced(std::string_view reduction) const {
    const auto n = static_cast<float>(size());
    if (reduction == "min") return {1, 6 - n, -2};
    if (reduction == "max") return {n, 5, -2};
    if (reduction == "sum") return {n * (n + 1) / 2, n * (11 - n) / 2, -2 * n};
    return std::vector<std::vector<float>>{{1, 5, -2}, {2, 20, 4}, {6, 60, -8}, {24, 120, 16}}.at(inputs.size() - 1);
  }

  Graph graph;
  Lines devices;
  Lines inputs;
  std::vector<Feed> feeds;
};

Ranks any_ranks() {
  return Ranks(GENERATE(RankGpus{0}, RankGpus{1, 0}, RankGpus{0, 0}, RankGpus{0, 1, 2}, RankGpus{2, 0, 0},
                        RankGpus{0, 1, 2, 3}, RankGpus{3, 1, 3, 1}));
}

/// With two to a processor, they stand for cuda::Gpu(0), cuda::Gpu(0), cuda::Gpu(1) and cuda::Gpu(1).
std::vector<SimulatedGpu> any_four_gpus() {
  const unsigned seed = GENERATE(0U, 1U, 2U);
  return SimulatedGpu::several(4, {.seed = seed, .per_processor = seed == 2 ? 2 : 1});
}

Lines ops_of_ranks(const Observation& seen) {
  Lines ops;
  for (const Placement& step : seen.placement) {
    if (step.op.find("Nccl") != std::string::npos) ops.push_back(step.device + ' ' + step.op);
  }
  return ops;
}

}  // namespace

TEST_CASE("an all-reduce gives every rank the result, and a reduce its root") {
  Ranks ranks = any_ranks();
  const std::string reduction = GENERATE("sum", "prod", "min", "max");
  Lines fetches = ranks.all_reduce(reduction);
  ranks.reduce(ranks.devices.back(), reduction);
  fetches.emplace_back("reduce");
  CAPTURE(ranks.devices, reduction);
  const Observation seen =
      observe(any_four_gpus(), ranks.graph, ranks.feeds, fetches, {.optimize = reduction.size() == 3});
  for (const Tensor& result : seen.results) CHECK(elements<float>(result) == ranks.reduced(reduction));
  CHECK(seen.copies.uploads == ranks.feeds.size());
  CHECK(seen.copies.downloads == fetches.size());
}

TEST_CASE("a collective keeps NaN and sums halves in float32, wherever its ranks are") {
  const Half nan(std::numeric_limits<float>::quiet_NaN());
  const std::vector<std::vector<Half>> inputs{{Half(2048), Half(1)}, {Half(1), nan}, {Half(1), Half(2)}};
  const std::string reduction = GENERATE("sum", "max");
  Graph graph;
  std::vector<Feed> feeds;
  Lines fetches;
  for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
    feeds.push_back({numbered("x", rank), Tensor::of<Half>({2}, inputs[rank])});
    graph.add(placeholder(feeds.back().name, {2}, DType::float16));
    graph.add(on(numbered("/gpu:", rank),
                 all_reduce_node(fetches.emplace_back(numbered("y", rank)), feeds.back().name, 3, reduction)));
  }
  for (const Tensor& result : observe(any_four_gpus(), graph, feeds, fetches, {}).results)
    CHECK(difference(result, Tensor::of<Half>({2}, {Half(reduction == "sum" ? 2050 : 2048), nan})) == "");
}

TEST_CASE("a broadcast reaches the devices of its readers") {
  Ranks ranks = any_ranks();
  const Lines fetches = ranks.broadcast(ranks.devices, GENERATE("Identity", "Relu"));
  CAPTURE(ranks.devices);
  for (const Tensor& result : observe(any_four_gpus(), ranks.graph, ranks.feeds, fetches, {}).results) {
    CHECK(result.values<float>()[0] == 1);
    CHECK(result.values<float>()[1] == 5);
  }
}

TEST_CASE("a reduce and a broadcast become sends and receives, and nothing else copies") {
  Ranks ranks({0, 1, 2});
  ranks.reduce("/gpu:1");
  const Lines readers = ranks.broadcast(ranks.devices, "Neg");
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(3);
  const Observation reduce = observe(gpus, ranks.graph, ranks.feeds, {"reduce"});
  CHECK(ops_of_ranks(reduce) == Lines{"GPU:1 _NcclReduceRecv", "GPU:0 _NcclReduceSend", "GPU:2 _NcclReduceSend"});
  CHECK(reduce.copies == Copies{3, 1, 0});
  const Observation broadcast = observe(gpus, ranks.graph, ranks.feeds, readers);
  CHECK(ops_of_ranks(broadcast) ==
        Lines{"GPU:0 _NcclBroadcastSend", "GPU:1 _NcclBroadcastRecv", "GPU:2 _NcclBroadcastRecv"});
  CHECK(broadcast.copies == Copies{1, 3, 0});
  CHECK(ops_of_ranks(observe(gpus, ranks.graph, ranks.feeds, {"out2"})).empty());  // a plain edge
}

TEST_CASE("collectives take NCCL's five dtypes, constants and empty tensors") {
  const auto check_doubles = []<class T>(T one, T two) {
    const Tensor value = Tensor::of<T>({2}, {one, one});
    const Graph graph = graph_of(
        {constant("c", value), on("/gpu:0", all_reduce_node("a", "c", 2)), on("/gpu:1", all_reduce_node("b", "c", 2))});
    const Tensor sum = observe(SimulatedGpu::several(2), graph, {}, {"a", "b"}, {}).results[1];
    CHECK(difference(sum, Tensor::of<T>({2}, {two, two})) == "");
  };
  check_doubles(Half(1.5F), Half(3.0F));
  check_doubles(1.5, 3.0);
  check_doubles(7, 14);
  check_doubles(std::int64_t{1} << 40U, std::int64_t{1} << 41U);
  check_error([&] { check_doubles(true, true); }, Code::invalid_argument, {"bool"});

  Ranks ranks({0, 1});
  const Lines fetches = ranks.all_reduce();
  const Tensor empty(DType::float32, {0, 2});
  CHECK(observe(SimulatedGpu::several(2), ranks.graph, {{"x0", empty}, {"x1", empty}}, fetches).results[1].shape() ==
        Shape{0, 2});
}

TEST_CASE("ranks meet in each trip of a loop, whatever the order of their nodes") {
  const Arguments state{{"i", DType::int32}, {"a", DType::float32}, {"b", DType::float32}};
  Graph graph =
      graph_of({placeholder("x", {}),
                constant("0", Tensor::scalar(0)),
                {"loop", "While", {"0", "x", "x"}, {{"cond", FunctionName{"more"}}, {"body", FunctionName{"trip"}}}}});
  graph.add_function(function_of("more", state, {{"more", DType::boolean}}, {"less:z:0"},
                                 {constant("3", Tensor::scalar(3)), {"less", "Less", {"i", "3:output:0"}}}));
  graph.add_function(function_of("trip", state, state, {"next:z:0", "a_max:data:0", "b_total:z:0"},
                                 {constant("1", Tensor::scalar(1)),
                                  {"next", "AddV2", {"i", "1:output:0"}},
                                  on("/gpu:0", all_reduce_node("a_sum", "a", 2, "sum", "first")),
                                  on("/gpu:0", all_reduce_node("a_max", "a_sum:data:0", 2, "max", "second")),
                                  on("/gpu:1", all_reduce_node("b_max", "b", 2, "max", "second")),
                                  on("/gpu:1", all_reduce_node("b_sum", "b", 2, "sum", "first")),
                                  on("/gpu:1", {"b_total", "AddV2", {"b_sum:data:0", "b_max:data:0"}})}));
  const Observation seen = observe(any_four_gpus(), graph, {{"x", Tensor::scalar(1.0F)}}, {"loop:1", "loop:2"}, {});
  CHECK(seen.results[0].item<float>() == 18);  // (1, 1), (2, 4), (6, 12), (18, 36)
  CHECK(seen.results[1].item<float>() == 36);
}

TEST_CASE("a rank that is missing, differs or has failed is an error, and not a hang") {
  Ranks ranks({0, 1, 2});
  const Lines fetches = ranks.all_reduce();
  ranks.reduce("/gpu:3");
  ranks.graph.add(on("/gpu:0", all_reduce_node("early", "in0", 2, "sum", "circle")));
  ranks.graph.add(on("/gpu:1", all_reduce_node("late", "early", 2, "sum", "circle")));
  ranks.graph.add(on("/gpu:0", all_reduce_node("least", "in0", 2, "min", "mixed")));
  ranks.graph.add(on("/gpu:1", all_reduce_node("most", "in1", 2, "max", "mixed")));
  const std::vector<SimulatedGpu> gpus = any_four_gpus();
  const AnySession session = session_on(gpus, ranks.graph);
  check_error([&] { session.run(ranks.feeds, {"all0", "all2"}); }, Code::invalid_argument,
              {"\"all\" is for 3 ranks", "has 2"});
  check_error([&] { session.run(ranks.feeds, {"late"}); }, Code::invalid_argument, {"can never meet"});
  check_error([&] { session.run(ranks.feeds, {"least", "most"}); }, Code::invalid_argument, {"another reduction"});
  check_error([&] { session.run(ranks.feeds, {"reduce"}); }, Code::invalid_argument, {"none of its inputs", "GPU:3"});
  std::vector<Feed> ragged = ranks.feeds;
  ragged[1].value = random_floats({4});
  check_error([&] { session.run(ragged, fetches); }, Code::invalid_argument, {"one rank gives [3], and another [4]"});

  CHECK(elements<float>(session.run(ranks.feeds, fetches)[2]) == ranks.reduced("sum"));
  gpus[GENERATE(0, 2)].break_down();
  check_error([&] { session.run(ranks.feeds, fetches); }, Code::unavailable, {"broken down"});
}

TEST_CASE("without a GPU, NCCL's graphs have shapes and are written, and running them is NotFound") {
  Ranks ranks({0, 1});
  const Lines all = ranks.all_reduce();
  ranks.reduce("/gpu:0");
  const Lines readers = ranks.broadcast({"/gpu:0", "/cpu:0"});
  ranks.graph.add(constant("c", random_floats({4, 5})));
  ranks.graph.add(all_reduce_node("shaped", "c", 1, "sum", "alone"));
  const Graph graph = parse_graph_def(serialize_graph_def(ranks.graph));
  CHECK(ShapeRefiner<FewKernels>(graph).shape("shaped") == PartialShape{4, 5});
  check_error([&] { run_graph(graph, ranks.feeds, all); }, Code::not_found, {"NcclAllReduce", "runnel::cuda"});
  check_error([&] { run_graph(graph, ranks.feeds, {"reduce"}); }, Code::not_found, {"NcclReduce"});
  check_error([&] { run_graph(graph, ranks.feeds, readers); }, Code::not_found, {"_NcclBroadcastRecv"});
  check_error([&] { observe(SimulatedGpu::several(2), graph, ranks.feeds, readers); }, Code::not_found,
              {"CPU:0", "_NcclBroadcastRecv"});
}

TEST_CASE("the gradients of the sums are collectives too") {
  Ranks ranks = any_ranks();
  const Lines all = ranks.all_reduce();
  ranks.reduce(ranks.devices[0]);
  const Lines readers = ranks.broadcast(ranks.devices);
  ranks.graph.add(all_reduce_node("most", "in0", 1, "max", "alone"));
  GraphBuilder g(Model(ranks.graph), KernelSet<FewKernels, ops::NcclAllReduce, ops::NcclReduce, ops::NcclBroadcast>{});
  const auto values = [&](const Lines& names) {
    std::vector<Value> found;
    for (const std::string& name : names) found.push_back(g.tensor(name));
    return found;
  };
  const std::vector<Value> inputs = values(ranks.inputs);
  std::vector<Value> sums = gradients(values(all), inputs, inputs);
  sums.push_back(gradients(values(readers), inputs, {inputs[0]})[0]);
  const std::vector<Value> spread = gradients(values({"reduce"}), {inputs[0]}, inputs);
  Lines copies;
  for (std::size_t rank = 0; rank < spread.size(); ++rank) {
    const BuildScope scope = g.device_scope(ranks.devices[rank]);
    copies.push_back(apply_op("Identity", {spread[rank]}));
  }

  const AnySession session = session_on(SimulatedGpu::several(4), g.model().graph());
  for (const Tensor& sum : session.run(ranks.feeds, {sums.begin(), sums.end()}, all))
    CHECK(elements<float>(sum) == ranks.reduced("sum"));
  for (const Tensor& copy : session.run(ranks.feeds, copies))
    CHECK(elements<float>(copy) == std::vector<float>{1, 5, -2});
  check_error([&] { gradients(values({"most"}), {inputs[0]}, inputs); }, Code::not_found, {"\"max\""});
}

}  // namespace runnel::test
