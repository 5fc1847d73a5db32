#include "probe.hpp"
#include "support/checks.hpp"
#include "support/programs.hpp"
#include "support/simulation.hpp"

#include <map>
#include <random>

namespace runnel::test {
namespace {

using namespace std::chrono_literals;

/// Products side by side, a check that fails on NaN, two loops that fill lists, a counter, and a loop that may not end.
Model busy_model() {
  Graph graph = recurrence();
  const Graph loop = counting();
  for (const Node& node : loop.nodes()) graph.add(node);
  for (const auto& [name, function] : loop.functions()) graph.add_function(*function);
  const Attributes floats{{"dtype", DType::float32}};
  for (const Node& node :
       std::vector<Node>{placeholder("image"),
                         constant("v", random_floats({96, 96})),
                         constant("w", random_floats({96, 96}, 2)),
                         {"a", "MatMul", {"image", "v"}},
                         {"b", "MatMul", {"image", "w"}},
                         {"both", "Sub", {"a", "b"}},
                         {"checked", "CheckNumerics", {"both"}, {{"message", std::string("bad")}}},
                         constant("one", Tensor::scalar(1.0F)),
                         constant("none", Tensor::scalar(0.0F)),
                         {"runs", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{}}}},
                         {"start", "AssignVariableOp", {"runs", "none"}},
                         {"tally", "AssignAddVariableOp", {"runs", "one", "^checked", "^count"}, floats},
                         {"read", "ReadVariableOp", {"runs"}, floats}}) {
    graph.add(node);
  }
  return Model(graph);
}

/// One thread's share of the runs. Catch's checks are not for threads, so it only counts.
class Client {
 public:
  Client(const AnySession& session, const AnySession& reference, unsigned seed)
      : session_(&session), reference_(&reference), random_(seed) {}

  void run(Trace& trace) {
    enum class Fate : std::uint8_t { succeeds, is_cancelled, times_out, fails };
    const auto fate = static_cast<Fate>(random_() % 4);
    Tensor image = random_floats({static_cast<Index>(40 + 8 * (random_() % 4)), 96}, random_());
    if (fate == Fate::fails) image.mutable_values<float>()[7] = std::numeric_limits<float>::quiet_NaN();
    const bool is_endless = fate == Fate::is_cancelled || fate == Fate::times_out;
    const std::vector<Feed> feeds{{"image", image},
                                  {"x", random_floats({static_cast<Index>(1 + random_() % 5), 1, 2}, random_())},
                                  {"limit", Tensor::scalar(20)},
                                  {"step", Tensor::scalar(is_endless ? 0 : 1)}};
    const std::chrono::microseconds delay(1 + random_() % 2000);
    const std::stop_source stop;
    const std::jthread canceller([&] {
      if (fate != Fate::is_cancelled) return;
      std::this_thread::sleep_for(delay);
      stop.request_stop();
    });
    const RunOptions options{.timeout = fate == Fate::times_out ? delay : 0us,
                             .stop_token = stop.get_token(),
                             .trace = random_() % 4 == 0 ? &trace : nullptr};
    std::vector<Tensor> results;
    const Status status =
        detail::status_of([&] { results = session_->run(feeds, {"checked", "y"}, {"tally"}, options); });
    const std::map<Fate, Code> codes{{Fate::is_cancelled, Code::cancelled},
                                     {Fate::times_out, Code::deadline_exceeded},
                                     {Fate::fails, Code::invalid_argument}};
    if (!status.ok() || fate != Fate::succeeds) {
      const bool is_expected = !status.ok() && codes.contains(fate) && codes.at(fate) == status.error()->code();
      if (!is_expected) surprises += status.ok() ? "a success" : status.error()->what();
      return;
    }
    ++successes;
    const std::vector<Tensor> expected = reference_->run(feeds, {"checked", "y"});
    surprises += difference(results[0], expected[0]) + difference(results[1], expected[1]);
  }

  int successes = 0;
  std::string surprises;

 private:
  const AnySession* session_;
  const AnySession* reference_;
  std::mt19937 random_;
};

std::vector<Feed> endless() { return {{"limit", Tensor::scalar(1)}, {"step", Tensor::scalar(0)}}; }

}  // namespace

TEST_CASE("eight threads share a session, through cancellations, timeouts and errors") {
  const Model model = busy_model();
  ThreadPool pool(3);
  const auto on_gpus = [&] {
    const auto device_for = [](const Node& node) { return node.name.size() % 2 == 0 ? "/gpu:0" : "/gpu:1"; };
    return session_on(SimulatedGpu::several(2), model.graph(), {.device_for = device_for});
  };
  const int kind = GENERATE(0, 1, 2);
  AnySession session = kind == 0 ? SmallSession(model) : (kind == 1 ? threaded_session(model, pool) : on_gpus());
  const SmallSession reference(model);
  session.run({}, {}, {"start"});
  Trace trace(10'000);
  std::vector<Client> clients;
  for (unsigned seed = 0; seed < 8; ++seed) clients.emplace_back(session, reference, seed);
  {
    std::vector<std::jthread> threads;
    for (Client& client : clients) {
      threads.emplace_back([&] {
        for (int i = 0; i < 40; ++i) client.run(trace);
      });
    }
    session.extend(graph_of({{"negated", "Neg", {"read"}}}));
    trace.events();
  }
  int successes = 0;
  for (const Client& client : clients) {
    CHECK(client.surprises == "");
    successes += client.successes;
  }
  CHECK(successes > 40);
  CHECK(session.run({}, {"negated"})[0].item<float>() == static_cast<float>(-successes));
}

TEST_CASE("streams share a prepared call, each with its own state") {
  const SmallSession session(busy_model());
  session.run({}, {}, {"start"});
  const PreparedCall call = session.prepare({{{"x", {up_to(4), 1, 2}}}, {"sum"}});
  std::vector<Tensor> inputs;
  std::vector<Tensor> sums(8);
  for (unsigned i = 0; i < sums.size(); ++i) inputs.push_back(random_floats({1 + i % 4, 1, 2}, i));
  {
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      threads.emplace_back([&, i] {
        State state = call.make_state();
        for (int run = 0; run < 200; ++run) call.run({inputs[i]}, {sums[i]}, {.state = &state});
      });
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i)
    CHECK(difference(sums[i], session.run({{"x", inputs[i]}}, {"sum"})[0]) == "");
}

TEST_CASE("a workspace and a state refuse a second run at once") {
  Workspace workspace;
  State state;
  const ProbedSession* session = nullptr;
  const std::vector<Feed> feeds{{"x", Tensor::scalar(1.0F)}};
  const Probe::Action again = [&](const Call&) {
    check_error([&] { session->run(feeds, {"x"}, {}, {.workspace = &workspace}); }, Code::failed_precondition,
                {"workspace is in use"});
    check_error([&] { session->run(feeds, {"x"}, {}, {.state = &state}); }, Code::failed_precondition,
                {"state is in use"});
  };
  ThreadPool pool(1);
  const ProbedSession probed(Model(graph_of({placeholder("x"), Probe::node("y", "x", again)})), ThreadPoolCpu(pool),
                             ParallelExecutor(pool));
  session = &probed;
  probed.run(feeds, {"y"}, {}, {.state = &state, .workspace = &workspace});
}

TEST_CASE("closing a session cancels its runs, and all later ones") {
  SmallSession session{Model(counting())};
  const PreparedCall call = session.prepare({{{"limit"}, {"step"}}, {"count"}});
  PartialRun partial = session.partial_run({{"limit", "step"}, {"count"}});
  const std::jthread closer([&] {
    std::this_thread::sleep_for(5ms);
    session.close();
    session.close();
  });
  const auto check_cancelled = [](const auto& action) { check_error(action, Code::cancelled, {"closed"}); };
  check_cancelled([&] { session.run(endless(), {"count"}); });
  check_cancelled([&] { session.run({}, {"zero"}); });
  check_cancelled([&] { call.run({}, {}); });
  check_cancelled([&] { partial.run({}, {}); });
  check_cancelled([&] { session.prepare({.fetches = {"zero"}}); });
  check_cancelled([&] { session.partial_run({.fetches = {"zero"}}); });
  check_cancelled([&] { session.extend({}); });
}

TEST_CASE("a timeout ends an endless loop, and a run's own comes before the session's") {
  const SmallSession session(Model(counting()), {.timeout = 3ms});
  check_error([&] { session.run(endless(), {"count"}); }, Code::deadline_exceeded, {"3 ms"});
  check_error([&] { session.run(endless(), {"count"}, {}, {.timeout = 7ms}); }, Code::deadline_exceeded, {"7 ms"});
  check_error([&] { session.run(endless(), {"count"}, {}, {.timeout = -1ms}); }, Code::deadline_exceeded, {"3 ms"});
  const std::vector<Feed> finite{{"limit", Tensor::scalar(100'000)}, {"step", Tensor::scalar(1)}};
  CHECK(session.run(finite, {"count"}, {}, {.timeout = std::chrono::nanoseconds::max()})[0].item<int>() == 100'000);
}

}  // namespace runnel::test
