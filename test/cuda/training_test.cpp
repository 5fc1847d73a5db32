#include "training_cases.hpp"

#include <set>

namespace runnel::test {
namespace {

/// Takes some steps on the GPU and on the CPU. Only the batch may go up, and only the loss come down. `on_host` has the
/// ops that the host runs, apart from the copies and the arithmetic on shapes and counts.
void check_training(const cuda::Gpu& gpu, const TrainingCase& net, const Optimizer& optimizer,
                    const std::set<std::string>& on_host) {
  const Value update = minimize(net.loss, optimizer);
  const Session expected(net.g.model());
  const Session session(net.g.model(), Devices(gpu));
  const auto check_step = [&](const RunOptions& options) {
    const Tensor loss = session.run(net.batch, {net.loss}, {update}, options)[0];
    CHECK(difference(loss, expected.run(net.batch, {net.loss}, {update})[0], {1e-3, 1e-4}) == "");
  };
  RunMetadata metadata;
  check_step({.metadata = &metadata, .trace_level = TraceLevel::none, .output_placement = true});
  std::set<std::string> found;
  for (const Placement& step : metadata.placement) {
    const bool is_copy = step.op == "_Send" || step.op == "_Recv";
    if (step.device != "GPU:0" && !is_copy && !step.reason.starts_with("shape arithmetic")) found.insert(step.op);
  }
  CHECK(found == on_host);

  constexpr std::size_t steps = 3;
  const AcceleratorStats before = gpu.stats();
  for (std::size_t step = 0; step < steps; ++step) check_step({});
  CHECK(gpu.stats().uploads - before.uploads == steps * net.batch.size());
  CHECK(gpu.stats().downloads - before.downloads == steps);
  CHECK(gpu.stats().replays > before.replays);
}

/// Adam and dropout count their steps on the host, and give the count to a kernel as its argument.
std::set<std::string> ops_that_count() { return {"ResourceCountUpTo"}; }

}  // namespace

TEST_CASE("a whole step of the training example stays on the GPU") {
  check_training(gpu_or_skip(), example_training(2), Adam{}, ops_that_count());
}

TEST_CASE("a whole training step of a ResNet block stays on the GPU") {
  const cuda::Gpu gpu = gpu_or_skip();
  check_training(gpu, resnet_training(), Momentum{.learning_rate = 0.05}, {});
  check_training(gpu, resnet_training(), RmsProp{}, {});
}

TEST_CASE("a whole training step of a transformer layer stays on the GPU") {
  const cuda::Gpu gpu = gpu_or_skip();
  check_training(gpu, transformer_training(5), Sgd{.learning_rate = 0.1}, ops_that_count());
  check_training(gpu, transformer_training(7), AdamW{}, ops_that_count());
}

}  // namespace runnel::test
