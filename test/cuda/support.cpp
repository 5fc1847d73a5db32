#include "support.hpp"

#include <runnel/devices/devices.hpp>

#include <algorithm>
#include <array>
#include <iostream>

namespace runnel::test {
namespace {

/// Whether the node's value follows from shapes and constants alone.
bool is_shape_arithmetic(const Graph& graph, std::string_view name) {
  const Node* node = graph.find(name);
  if (node == nullptr) return false;
  if (std::ranges::count(std::array{"Const", "Rank", "Shape", "ShapeN", "Size"}, node->op) > 0) return true;
  return !node->inputs.empty() && std::ranges::all_of(node->inputs, [&](const std::string& input) {
    return is_shape_arithmetic(graph, detail::TensorName::parse(input).node);
  });
}

bool is_copy(const Placement& step) { return step.op == "_Send" || step.op == "_Recv"; }

}  // namespace

void skip(std::string_view reason) {
  std::cout << "SKIPPED: " << reason << std::endl;
  throw Catch::TestFailureException();  // which ends a test, and by itself fails nothing
}

cuda::Gpu gpu_or_skip(int ordinal, const cuda::GpuOptions& options) {
  if (ordinal >= cuda::Gpu::count()) skip(detail::format("there is no GPU {}", ordinal));
  return cuda::Gpu(ordinal, options);
}

std::vector<std::string> computed_on_host(const Graph& graph, const std::vector<Placement>& placement) {
  std::vector<std::string> steps;
  for (const Placement& step : placement) {
    if (!step.device.starts_with("GPU") && !is_copy(step) && !is_shape_arithmetic(graph, step.node)) {
      steps.push_back(detail::format("{} ({}): {}", step.node, step.op, step.reason));
    }
  }
  return steps;
}

std::vector<Placement> check_on_gpu(const cuda::Gpu& gpu, const Graph& graph, const std::vector<Feed>& feeds,
                                    const std::vector<std::string>& fetches, Tolerance tolerance,
                                    const Options& options) {
  const Model model(graph);
  const std::vector<Tensor> expected = Session(model, options).run(feeds, fetches);
  const Session session(model, Devices(gpu), InlineExecutor(), options);
  const auto check_run = [&](const RunOptions& how) {
    const std::vector<Tensor> got = session.run(feeds, fetches, {}, how);
    for (std::size_t i = 0; i < fetches.size(); ++i) {
      CAPTURE(fetches[i]);
      CHECK(difference(got[i], expected[i], tolerance) == "");
    }
  };

  RunMetadata metadata;
  check_run({.metadata = &metadata, .trace_level = TraceLevel::none, .output_placement = true});
  CHECK_FALSE(metadata.placement.empty());
  CHECK(computed_on_host(graph, metadata.placement) == std::vector<std::string>{});
  for (int repeat = 1; repeat <= 3; ++repeat) {
    CAPTURE(repeat);
    check_run({});
  }
  return metadata.placement;
}

}  // namespace runnel::test
