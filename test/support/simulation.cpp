#include "simulation.hpp"

#include <algorithm>

namespace runnel::test {

AnySession session_on(const std::vector<SimulatedGpu>& gpus, const Graph& graph, const Options& options) {
  using OnGpus = Session<Devices<std::vector<SimulatedGpu>>, InlineExecutor, testing::Kernels<FewKernels>>;
  return OnGpus(Model(graph), Devices(gpus), {}, options);
}

Copies Copies::made_by(const std::vector<SimulatedGpu>& gpus) {
  Copies copies;
  for (const SimulatedGpu& gpu : gpus) {
    const AcceleratorStats stats = gpu.stats();
    copies = {copies.uploads + stats.uploads, copies.downloads + stats.downloads,
              copies.between_peers + stats.peer_copies};
  }
  return copies;
}

Lines Observation::places() const {
  Lines lines;
  for (const Placement& step : placement) {
    if (step.op != "_Send" && step.op != "_Recv") lines.push_back(step.device + ' ' + step.node);
  }
  std::ranges::sort(lines);
  return lines;
}

const Placement& Observation::step_of(std::string_view node) const {
  const auto step = std::ranges::find(placement, node, &Placement::node);
  CAPTURE(node, places());
  REQUIRE(step != placement.end());
  return *step;
}

Observation observe(const std::vector<SimulatedGpu>& gpus, const Graph& graph, const std::vector<Feed>& feeds,
                    const Lines& fetches, const Options& options) {
  const AnySession session = session_on(gpus, graph, options);
  session.run(feeds, fetches);
  const Copies before = Copies::made_by(gpus);
  RunMetadata metadata;
  std::vector<Tensor> results = session.run(
      feeds, fetches, {}, {.metadata = &metadata, .trace_level = TraceLevel::none, .output_placement = true});
  const Copies after = Copies::made_by(gpus);
  return {
      std::move(results),
      std::move(metadata.placement),
      {after.uploads - before.uploads, after.downloads - before.downloads, after.between_peers - before.between_peers}};
}

Observation observe_as_on_cpu(const std::vector<SimulatedGpu>& gpus, const Graph& graph, const std::vector<Feed>& feeds,
                              const Lines& fetches, const Options& options) {
  Observation seen = observe(gpus, graph, feeds, fetches, options);
  const std::vector<Tensor> expected = session_on({}, graph, {.optimize = options.optimize}).run(feeds, fetches);
  for (std::size_t i = 0; i < fetches.size(); ++i) {
    CAPTURE(fetches[i]);
    CHECK(difference(seen.results[i], expected[i]) == "");
  }
  return seen;
}

}  // namespace runnel::test
