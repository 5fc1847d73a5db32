// What only the stand-ins can tell: how much is launched and compiled, and in which form the libraries get their work.

#include "counts.hpp"

#include "../layer_support.hpp"
#include "../lstm_network.hpp"
#include "../training_cases.hpp"
#include "faults.hpp"

namespace runnel::test {
namespace {

int count_during(const std::atomic<int>& count, FunctionRef<void()> action) {
  const int before = count;
  action();
  return count - before;
}

/// The launches of a run, once it has settled.
int launches_of(FunctionRef<void()> run) {
  for (int warm = 0; warm < 3; ++warm) run();
  return count_during(emulation::counts().launches, run);
}

TEST_CASE("A new sequence length compiles nothing") {
  const TrainingCase net = transformer_training(5);
  const Value update = minimize(net.loss, Adam{});
  const Session session(net.g.model(), Devices(gpu_or_skip()));
  const auto compilations_for = [&](Index length) {
    return count_during(emulation::counts().compilations, [&] {
      const std::vector<Feed> batch = transformer_training(length).batch;
      session.run(batch, {net.loss});
      session.run(batch, {net.loss}, {update});
    });
  };
  CHECK(compilations_for(9) > 0);
  // The plan that only reads the variables takes them for constants, until it has seen them change a few times.
  for (int round = 0; round < 4; ++round) compilations_for(9);
  for (const Index length : {10, 17, 32, 40, 70}) {
    CAPTURE(length);
    CHECK(compilations_for(length) == 0);
  }
}

TEST_CASE("All the trips of an LSTM are one launch") {
  const cuda::Gpu gpu = gpu_or_skip();
  const auto launches_for = [&](int trips) {
    const OpCases lstm = lstm_network(DType::float32, trips);
    const Model model(lstm.graph);
    const Session session(model, Devices(gpu));
    const Tensor expected = Session(model).run(lstm.feeds, lstm.fetches)[0];
    return launches_of(
        [&] { CHECK(difference(session.run(lstm.feeds, lstm.fetches)[0], expected, {1e-5, 1e-5}) == ""); });
  };
  // The others copy the input and the two first states up, put the input in order of time, and copy the result down.
  CHECK(launches_for(4) == 6);
  CHECK(launches_for(100) == 6);
  CHECK(launches_for(500) <= 9);  // a recording holds about a thousand kernels
}

TEST_CASE("A training step is a few launches") {
  const TrainingCase net = resnet_training();
  const Value update = minimize(net.loss, Momentum{});
  const Session session(net.g.model(), Devices(gpu_or_skip()));
  CHECK(launches_of([&] { session.run(net.batch, {net.loss}, {update}); }) <= 5);
}

TEST_CASE("cuBLASLt takes a bias and a ReLU, unless that would drop a NaN") {
  for (const bool keeps_nan : {true, false}) {
    CAPTURE(keeps_nan);
    emulation::faults().relu_keeps_nan = keeps_nan;
    const cuda::Gpu gpu = gpu_or_skip();
    OpCases dense;
    const std::string x = dense.fed(layers::with_special_values(layers::small_integers({9, 70}, 1)));
    const std::string product = dense.step("MatMul", {x, dense.fixed(layers::small_integers({70, 8}, 2))});
    dense.result("Relu", {dense.step("BiasAdd", {product, dense.fixed(layers::small_integers({8}, 3))})});
    dense.check(gpu);
    const Session session(Model(dense.graph), Devices(gpu));
    CHECK(launches_of([&] { session.run(dense.feeds, dense.fetches); }) == (keeps_nan ? 3 : 4));
  }
}

TEST_CASE("cuDNN gets the channels last only for tensor cores") {
  const Attributes attributes{{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}};
  const auto has_channels_first = [&](DType dtype, bool allow_tf32) {
    const layers::Layer layer{"Conv2D", attributes, layers::small_integers({1, 6, 6, 3}, 1, dtype),
                              layers::small_integers({3, 3, 3, 3}, 2, dtype)};
    return count_during(emulation::counts().calls_with_channels_first,
                        [&] { layer.check(gpu_or_skip(0, {.allow_tf32 = allow_tf32})); }) > 0;
  };
  CHECK(has_channels_first(DType::float32, false));
  CHECK_FALSE(has_channels_first(DType::float32, true));
  CHECK_FALSE(has_channels_first(DType::float16, false));
}

TEST_CASE("With the precision bfloat16, the libraries get bfloat16 in both passes") {
  const cuda::Gpu gpu = gpu_or_skip();
  const TrainingCase net = example_training(2);
  const Value update = minimize(net.loss, Adam{});
  const auto calls_in = [&](Precision precision) {
    const Session session(net.g.model(), Devices(gpu), InlineExecutor(), {.precision = precision});
    const auto step = [&] { session.run(net.batch, {}, {update}, {.trace_level = TraceLevel::none}); };
    step();
    Trace trace;  // so that each call is made, and not replayed
    return count_during(emulation::counts().calls_in_bfloat16,
                        [&] { session.run(net.batch, {}, {update}, {.trace = &trace}); });
  };
  CHECK(calls_in(Precision::float32) == 0);
  // The first layer needs no gradient for its images, and those of the last are too small for the library.
  CHECK(calls_in(Precision::bfloat16) >= 8);
}

}  // namespace
}  // namespace runnel::test
