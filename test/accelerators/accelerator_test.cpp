#include "support/programs.hpp"
#include "support/simulation.hpp"

#include <limits>

namespace runnel::test {
namespace {

/// "y" is x after so many negations.
Graph negations(int count) {
  Graph graph = graph_of({placeholder("0")});
  for (int i = 1; i <= count; ++i) graph.add({i == count ? "y" : std::to_string(i), "Neg", {std::to_string(i - 1)}});
  return graph;
}

}  // namespace

TEST_CASE("feeds and fetches can stay in a device's memory") {
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(2, {.seed = GENERATE(0U, 1U)});
  const AnySession session = session_on(gpus, negations(2), {.optimize = false});
  const Tensor x = random_floats({5, 3});
  const Tensor there = gpus[0].upload(x);
  check_error([&] { there.values<float>(); }, Code::failed_precondition, {"to_host"});

  const Tensor y = session.run({{"0", there}}, {"y"}, {}, {.results_on = gpus.data()})[0];
  CHECK(gpus[0].holds(y));
  CHECK(Copies::made_by(gpus) == Copies{1, 0, 0});
  CHECK(difference(y.to_host(), x) == "");

  const std::vector<Tensor> moved = session.run({{"0", there}}, {"y", "0"}, {}, {.results_on = &gpus[1]});
  CHECK((gpus[1].holds(moved[0]) && gpus[1].holds(moved[1])));
  CHECK(difference(session.run({{"0", moved[1]}}, {"y"})[0], x) == "");

  const Tensor tail = gpus[0].borrow(DType::float32, {14}, static_cast<float*>(there.device_data()) + 1);
  CHECK(elements<float>(session.run({{"0", tail}}, {"y"})[0]) ==
        std::vector(x.values<float>().begin() + 1, x.values<float>().end()));

  const SimulatedGpu stranger;
  check_error([&] { session.run({{"0", stranger.upload(x)}}, {"y"}); }, Code::invalid_argument,
              {"\"0\"", "not one of the session's"});
  check_error([&] { session.run({{"0", x}}, {"y"}, {}, {.results_on = &stranger}); }, Code::invalid_argument,
              {"results_on"});
  check_error([&] { run_graph(negations(1), {{"0", there}}, {"y"}); }, Code::invalid_argument,
              {"not one of the session's"});
  check_error([&] { stranger.upload(Tensor::scalar(std::string("a"))); }, Code::invalid_argument, {"string"});
}

TEST_CASE("prepared calls, states and partial runs work on an accelerator") {
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(1, {.seed = GENERATE(0U, 1U)});
  const AnySession session = session_on(gpus, recurrence());
  const Tensor x = random_floats({3, 1, 2});
  const std::vector<Tensor> expected = run_graph(recurrence(), {{"x", x}}, {"y", "sum"}).results;
  session.run({}, {}, {"clear"});
  const PreparedCall call = session.prepare({{{"x", {up_to(4), 1, 2}}}, {"y", "sum"}});
  State state = call.make_state();
  std::vector<float> y(6);
  Tensor sum = gpus[0].upload(Tensor(DType::float32, {1, 2}));
  call.run({x}, {y, sum}, {.state = &state});
  CHECK(y == elements<float>(expected[0]));
  CHECK(gpus[0].holds(sum));
  CHECK(difference(sum.to_host(), expected[1]) == "");
  State copy = state;
  state.reset();
  y.assign(6, 0);
  Tensor on_host;
  call.run({x}, {y, on_host}, {.state = &copy});
  CHECK(y == elements<float>(expected[0]));
  CHECK(difference(on_host, expected[1]) == "");

  const AnySession chain = session_on(gpus, negations(4));
  PartialRun stages = chain.partial_run({{"0"}, {"2", "y"}});
  CHECK(difference(stages.run({{"0", x}}, {"2"})[0], x) == "");
  CHECK(difference(stages.run({}, {"y"})[0], x) == "");
}

TEST_CASE("a static plan is recorded once, and replayed") {
  const bool records = GENERATE(true, false);
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(1, {.records = records});
  const AnySession session = session_on(gpus, negations(6), {.optimize = false});
  for (unsigned run = 0; run < 10; ++run) {
    const Tensor x = random_floats({run % 2 == 0 ? 7 : 5000}, run);
    CHECK(difference(session.run({{"0", x}}, {"y"})[0], x) == "");
  }
  CHECK(gpus[0].stats().replays == (records ? 8 : 0));

  gpus[0].trim();  // which frees what the recordings name
  const Tensor x = random_floats({5000}, 99);
  CHECK(difference(session.run({{"0", x}}, {"y"})[0], x) == "");
}

TEST_CASE("a run past the memory limit fails, and the session goes on") {
  constexpr std::size_t limit = 1U << 20U;
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(1, {.memory_limit = limit});
  const AnySession session = session_on(gpus, negations(2), {.optimize = false});
  check_error([&] { session.run(random_floats({1 << 19})); }, Code::resource_exhausted, {"memory limit of 1048576"});
  for (Index size = 1000; size < 100'000; size += size / 3) {
    const Tensor x = random_floats({size});
    CHECK(difference(session.run(x), x) == "");
    CHECK(gpus[0].stats().bytes_reserved <= limit);
  }
}

TEST_CASE("a device's memory is freed with its last owner") {
  Tensor survivor;
  {
    const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(1);
    session_on(gpus, recurrence()).run({{"x", random_floats({3, 1, 2})}}, {"y", "sum"});
    CHECK(gpus[0].stats().bytes_in_use == 0);
    CHECK(gpus[0].stats().bytes_reserved > 0);
    gpus[0].trim();
    CHECK(gpus[0].stats().bytes_reserved == 0);
    survivor = gpus[0].upload(Tensor::scalar(3.0F));
  }
  CHECK(survivor.to_host().item<float>() == 3);
}

TEST_CASE("a check that fails on the device stops the writes behind it, and not the session") {
  const Attributes floats{{"dtype", DType::float32}};
  const Graph graph = graph_of({placeholder("x"),
                                {"v", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{}}}},
                                {"check", "CheckNumerics", {"x"}, {{"message", std::string("bad")}}},
                                {"set", "AssignVariableOp", {"v", "x", "^check"}},
                                {"set_checked", "AssignVariableOp", {"v", "check"}},
                                {"read", "ReadVariableOp", {"v"}, floats}});
  const AnySession session = session_on(SimulatedGpu::several(1, {.seed = GENERATE(0U, 1U)}), graph);
  const char* const write = GENERATE("set", "set_checked");
  session.run({{"x", Tensor::scalar(1.0F)}}, {}, {write});
  const std::vector<Feed> bad{{"x", Tensor::scalar(std::numeric_limits<float>::infinity())}};
  check_error([&] { session.run(bad, {}, {write}); }, Code::invalid_argument, {"\"check\" (CheckNumerics)", "bad"});
  CHECK(session.run({}, {"read"})[0].item<float>() == 1);
}

TEST_CASE("a timeout ends a loop on an accelerator") {
  const AnySession session = session_on(SimulatedGpu::several(1), recurrence());
  check_error(
      [&] {
        session.run({{"x", random_floats({100'000, 1, 2})}}, {"sum"}, {}, {.timeout = std::chrono::milliseconds(2)});
      },
      Code::deadline_exceeded, {"2 ms"});
  CHECK(elements<float>(session.run({{"x", Tensor::of<float>({2, 1, 2}, {1, 2, 3, 4})}}, {"sum"})[0]) ==
        std::vector<float>{4, 6});
}

}  // namespace runnel::test
