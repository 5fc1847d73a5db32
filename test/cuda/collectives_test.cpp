#include "op_cases.hpp"

#include <algorithm>
#include <array>

namespace runnel::test {
namespace {

/// A session's GPUs, by CUDA's numbers.
std::vector<cuda::Gpu> gpus_or_skip(std::initializer_list<int> ordinals) {
  std::vector<cuda::Gpu> gpus;
  for (const int ordinal : ordinals) gpus.push_back(gpu_or_skip(ordinal));
  return gpus;
}

/// Rank R has "inR" on its device: the fed "xR" negated, as the dtype under test.
class RankGraph {
 public:
  RankGraph(std::vector<cuda::Gpu> gpus, DType dtype) : gpus_(std::move(gpus)) {
    for (int rank = 0; rank < count(); ++rank) {
      graph_.add(placeholder(name("x", rank)));
      add(rank, {name("negated", rank), "Neg", {name("x", rank)}});
      add(rank, {name("in", rank), "Cast", {name("negated", rank)}, {{"DstT", dtype}}});
    }
  }

  static std::string name(std::string_view stem, int rank) { return detail::format("{}{}", stem, rank); }
  int count() const { return static_cast<int>(gpus_.size()); }
  void add(int rank, Node node) { graph_.add(on(name("/gpu:", rank), std::move(node))); }

  /// The rank reads this tensor, and must find the result in it.
  void read(int rank, const std::string& source) {
    add(rank, {name("wide", rank), "Cast", {source}, {{"DstT", DType::float32}}});
    add(rank, {fetches_.emplace_back(name("y", rank)), "Neg", {name("wide", rank)}});
  }

  /// The result is the reduction of the inputs of the ranks from `first` on. The later runs reuse the communicator.
  void check(std::string_view reduction, int first = 0) const {
    const Session session(Model{graph_}, Devices(gpus_), InlineExecutor(), {.soft_placement = false});
    for (int run = 0; run < 3; ++run) {
      std::vector<Feed> feeds;
      std::vector<float> expected(size);
      for (int rank = 0; rank < count(); ++rank) {
        std::vector<float> x(size);
        for (int i = 0; i < size; ++i) {
          const auto value = static_cast<float>((i * (rank + 2) + run + rank) % 7 - 3);  // exact in every dtype
          x[i] = -value;
          if (rank >= first) expected[i] = -(rank == first ? value : fold(reduction, -expected[i], value));
        }
        feeds.push_back({name("x", rank), Tensor::of<float>({size}, x)});
      }
      for (const Tensor& y : session.run(feeds, fetches_)) CHECK(elements<float>(y) == expected);
    }
  }

 private:
  static constexpr int size = 1001;

  static float fold(std::string_view reduction, float x, float y) {
    if (reduction == "sum") return x + y;
    if (reduction == "prod") return x * y;
    return reduction == "min" ? std::min(x, y) : std::max(x, y);
  }

  std::vector<cuda::Gpu> gpus_;
  Graph graph_;
  std::vector<std::string> fetches_;
};

void check_all_reduce(RankGraph ranks, const std::string& reduction) {
  const Attributes attributes{{"reduction", reduction}, {"num_devices", ranks.count()}, {"shared_name", "all"}};
  for (int rank = 0; rank < ranks.count(); ++rank) {
    ranks.add(rank, {RankGraph::name("all", rank), "NcclAllReduce", {RankGraph::name("in", rank)}, attributes});
    ranks.read(rank, RankGraph::name("all", rank));
  }
  ranks.check(reduction);
}

void check_reduce(RankGraph ranks, const std::string& reduction) {
  Node reduce{"reduce", "NcclReduce", {}, {{"reduction", reduction}, {"num_devices", ranks.count()}}};
  for (int rank = 0; rank < ranks.count(); ++rank) reduce.inputs.push_back(RankGraph::name("in", rank));
  const int root = ranks.count() / 2;
  ranks.add(root, std::move(reduce));
  ranks.read(root, "reduce");
  ranks.check(reduction);
}

void check_broadcast(RankGraph ranks) {
  const int root = ranks.count() - 1;
  ranks.add(root, {"broadcast", "NcclBroadcast", {RankGraph::name("in", root)}});
  for (int rank = 0; rank < ranks.count(); ++rank) ranks.read(rank, "broadcast");
  ranks.check("sum", root);
}

// Each session makes a communicator, which can take a second, so the dtypes share out the reductions.
void check_collectives(const std::vector<cuda::Gpu>& gpus) {
  const std::array<std::pair<DType, std::string>, 5> cases{{{DType::float32, "sum"},
                                                            {DType::float16, "prod"},
                                                            {DType::float64, "min"},
                                                            {DType::int32, "max"},
                                                            {DType::int64, "sum"}}};
  for (const auto& each : cases) {
    INFO(detail::format("{} of {}", each.second, each.first));
    check_all_reduce({gpus, each.first}, each.second);
    check_reduce({gpus, each.first}, each.second);
  }
  check_broadcast({gpus, DType::float32});
  check_broadcast({gpus, DType::int64});
}

TEST_CASE("Collectives run with one rank", "[nccl]") { check_collectives(gpus_or_skip({0})); }

TEST_CASE("Collectives run with GPU 0 listed twice", "[nccl]") { check_collectives(gpus_or_skip({0, 0})); }

TEST_CASE("Collectives run between two GPUs", "[nccl]") { check_collectives(gpus_or_skip({0, 1})); }

TEST_CASE("Collectives run between two GPUs that are each listed twice", "[nccl]") {
  check_collectives(gpus_or_skip({1, 0, 0, 1}));
}

TEST_CASE("A collective keeps NaN and sums halves in float32, wherever its ranks are", "[nccl]") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const bool has_two_gpus = GENERATE(false, true);
  const std::vector gpus = has_two_gpus ? gpus_or_skip({0, 0, 1}) : gpus_or_skip({0, 0, 0});
  const auto check = [&](const std::string& reduction, DType dtype, const std::vector<float>& expected) {
    // In float16, 2048 + 1 rounds to 2048.
    const std::vector<std::vector<float>> inputs{{2048, nan, 1, -3, -1}, {1, 1, 2, nan, -2}, {1, 2, nan, 4, -0.5}};
    Graph graph;
    std::vector<Feed> feeds;
    std::vector<std::string> fetches;
    for (int rank = 0; rank < 3; ++rank) {
      feeds.push_back({RankGraph::name("x", rank), floats_as(dtype, Tensor::of<float>({5}, inputs[rank]))});
      graph.add(placeholder(feeds.back().name, {5}, dtype));
      graph.add(
          on(RankGraph::name("/gpu:", rank), {fetches.emplace_back(RankGraph::name("y", rank)),
                                              "NcclAllReduce",
                                              {feeds.back().name},
                                              {{"reduction", reduction}, {"num_devices", 3}, {"shared_name", "all"}}}));
    }
    CAPTURE(has_two_gpus, reduction, to_string(dtype));
    for (const Tensor& y : Session(Model(graph), Devices(gpus)).run(feeds, fetches))
      CHECK(difference(y, floats_as(dtype, Tensor::of<float>({5}, expected))) == "");
  };
  check("sum", DType::float16, {2050, nan, nan, nan, -3.5});
  check("max", DType::float16, {2048, nan, nan, nan, -0.5});
  check("min", DType::float32, {1, nan, nan, nan, -2});
  check("max", DType::float64, {2048, nan, nan, nan, -0.5});
}

TEST_CASE("Two ranks of an all-reduce may be on one device, and a run must need both", "[nccl]") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Attributes attributes{{"reduction", "sum"}, {"num_devices", 2}, {"shared_name", "all"}};
  const Graph graph =
      graph_of({placeholder("a"), placeholder("b"), on("/gpu:0", {"y", "NcclAllReduce", {"a"}, attributes}),
                on("/gpu:0", {"z", "NcclAllReduce", {"b"}, attributes})});
  const Session session(Model{graph}, Devices(gpu));
  const std::vector<Feed> feeds = {{"a", Tensor::of<float>({2}, {1, 2})}, {"b", Tensor::of<float>({2}, {10, 20})}};
  check_error([&] { session.run(feeds, {"y"}); }, Code::invalid_argument, {"2 ranks"});
  for (const Tensor& sum : session.run(feeds, {"y", "z"})) CHECK(elements<float>(sum) == std::vector<float>{11, 22});
}

TEST_CASE("A communicator refuses what NCCL would hang or crash on, and goes on", "[nccl]") {
  const cuda::Gpu gpu = gpu_or_skip();
  check_error([&] { Collectives<cuda::Gpu>({gpu, cuda::Gpu(0)}); }, Code::invalid_argument, {"two ranks on GPU 0"});

  Collectives<cuda::Gpu> communicator({gpu});
  const Tensor input = gpu.upload(Tensor::of<float>({2}, {1, 2}));
  const Tensor output = gpu.upload(Tensor(DType::float32, {2}));
  const std::array buffers{Collective::Buffers{input.device_data(), output.device_data()}};
  check_error([&] { communicator.launch({.count = 2}); }, Code::invalid_argument, {"0 ranks"});
  check_error([&] { communicator.launch({.count = 2, .root = 1, .ranks = buffers}); }, Code::invalid_argument,
              {"no rank 1"});
  check_error([&] { communicator.launch({.dtype = DType::uint8, .count = 2, .ranks = buffers}); }, Code::unimplemented,
              {"uint8"});
  communicator.launch({.count = 2, .ranks = buffers});
  CHECK(elements<float>(output.to_host()) == std::vector<float>{1, 2});
}

}  // namespace
}  // namespace runnel::test
