#include "probe.hpp"
#include "support/checks.hpp"
#include "support/programs.hpp"

#include <mutex>
#include <random>
#include <set>

namespace runnel::test {
namespace {

class CountingPool {
 public:
  int thread_count() const { return pool_.thread_count(); }
  void submit(Task task) {
    ++submitted_;
    pool_.submit(std::move(task));
  }
  int submitted() const { return submitted_; }

 private:
  std::atomic<int> submitted_ = 0;
  ThreadPool pool_{4};
};

/// Runs the ready steps in a random order on one thread, which finds a wrong memory plan without any luck in timing.
struct ShufflingExecutor {
  static constexpr bool overlaps_steps = true;
  unsigned seed;

  void execute(Execution& execution) const {
    std::mt19937 random(seed);
    std::vector<std::size_t> ready(execution.first_steps().begin(), execution.first_steps().end());
    while (!ready.empty()) {
      std::swap(ready[random() % ready.size()], ready.back());
      const std::size_t step = ready.back();
      ready.pop_back();
      execution.run_and_release(step, [&](std::size_t next) { ready.push_back(next); });
    }
  }
};

/// Products, elementwise ops that may work in place, views, and writes and reads of a variable, joined at random.
Graph tangle(unsigned seed, std::vector<std::string>& fetches) {
  std::mt19937 random(seed);
  const Attributes floats{{"dtype", DType::float32}};
  Graph graph = graph_of({placeholder("n0", {64, 64}),
                          constant("shape", Tensor::of<int>({2}, {64, 64})),
                          {"v", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{64, 64}}}},
                          {"effect0", "AssignVariableOp", {"v", "n0"}}});
  std::string effect = "^effect0";
  constexpr unsigned count = 80;
  for (unsigned i = 1; i < count; ++i) {
    const auto earlier = [&] { return "n" + std::to_string(i - 1 - random() % std::min(i, 1 + seed % 30)); };
    const std::string name = "n" + std::to_string(i);
    switch (random() % 7) {
      case 0: graph.add({name, "Neg", {earlier()}}); break;
      case 1: graph.add({name, "Sub", {earlier(), earlier()}}); break;
      case 2: graph.add({name, "Reshape", {earlier(), "shape"}}); break;
      case 3:
        graph.add({"add" + name, "AssignAddVariableOp", {"v", earlier(), effect}, floats});
        graph.add({name, "ReadVariableOp", {"v", "^add" + name}, floats});
        effect = '^' + name;
        break;
      default:
        graph.add({"product" + name, "MatMul", {earlier(), earlier()}});
        graph.add({name, "Tanh", {"product" + name}});
    }
    if (i % 9 == 8) fetches.push_back(name);
  }
  return graph;
}

}  // namespace

TEST_CASE("independent steps run side by side, and each chain stays on its thread") {
  Meeting meeting(3);
  std::mutex mutex;
  std::array<std::set<std::thread::id>, 3> threads;
  std::array<Probe::Action, 3> note;
  Graph graph = graph_of({placeholder("x")});
  for (std::size_t chain = 0; chain < 3; ++chain) {
    note[chain] = [&, chain](const Call&) {
      meeting.join();
      const std::scoped_lock lock(mutex);
      threads[chain].insert(std::this_thread::get_id());
    };
    for (int link = 0; link < 4; ++link) {
      graph.add(Probe::node(detail::format("c{}{}", chain, link),
                            link == 0 ? "x" : detail::format("c{}{}", chain, link - 1), note[chain]));
    }
  }
  ThreadPool pool(3);
  const ProbedSession session{Model(graph), ThreadPoolCpu(pool), ParallelExecutor(pool)};
  session.run({{"x", Tensor::scalar(1.0F)}}, {"c03", "c13", "c23"});
  CHECK(meeting.most_at_once() == 3);
  for (const auto& used : threads) CHECK(used.size() == 1);

  threads = {};
  session.run({{"x", Tensor::scalar(1.0F)}}, {"c03", "c13", "c23"}, {}, {.on_calling_thread = true});
  for (const auto& used : threads) CHECK(used == std::set{std::this_thread::get_id()});
}

TEST_CASE("cheap steps are never queued") {
  const Probe::Action nothing = [](const Call&) {};
  Graph graph = graph_of({placeholder("x"), Probe::node("big", "x", nothing), Probe::node("other", "x", nothing)});
  std::vector<std::string> fetches{"big"};
  for (int i = 0; i < 50; ++i)
    graph.add(Probe::node(fetches.emplace_back("small" + std::to_string(i)), "x", nothing, 10));
  CountingPool pool;
  const ProbedSession session{Model(graph), ThreadPoolCpu(pool), ParallelExecutor(pool)};
  session.run({{"x", Tensor::scalar(1.0F)}}, fetches);
  CHECK(pool.submitted() == 0);
  fetches.emplace_back("other");
  session.run({{"x", Tensor::scalar(1.0F)}}, fetches);
  CHECK(pool.submitted() == 1);
}

TEST_CASE("on one pool, a thread that waits for a step helps with its loop") {
  Meeting steps(2);
  Meeting loop(2);
  const std::thread::id caller = std::this_thread::get_id();
  const Probe::Action act = [&](const Call& call) {
    steps.join();
    if (std::this_thread::get_id() != caller) call.parallel_for(2, costly, [&](Index, Index) { loop.join(); });
  };
  ThreadPool pool(2);
  const ProbedSession session(
      Model(graph_of({placeholder("x"), Probe::node("a", "x", act), Probe::node("b", "x", act)})), ThreadPoolCpu(pool),
      ParallelExecutor(pool));
  session.run({{"x", Tensor::scalar(1.0F)}}, {"a", "b"});
  CHECK(loop.most_at_once() == 2);
}

TEST_CASE("steps that overlap give the results of steps in order") {
  ThreadPool pool(4);
  ThreadPool other(2);
  const std::vector<Feed> feeds{{"n0", random_floats({64, 64})}};
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    std::vector<std::string> fetches;
    const Model model(tangle(seed, fetches));
    const Options options{.optimize = seed % 2 == 0};
    const std::vector<Tensor> expected = SmallSession(model, options).run(feeds, fetches);
    const auto check = [&](const AnySession& session) {
      const std::vector<Tensor> results = session.run(feeds, fetches);
      for (std::size_t i = 0; i < results.size(); ++i) CHECK(difference(results[i], expected[i]) == "");
    };
    check(threaded_session(model, pool, options));
    check(ThreadedSession(model, ThreadPoolCpu(other), ParallelExecutor(pool), options));
    for (const unsigned order : {1U, 2U, 3U}) {
      check(Session<SingleThreadedCpu, ShufflingExecutor, FewKernels>(model, {}, {order}, options));
    }
  }
}

TEST_CASE("of several errors, a run gives the one that it would in order, and leaves a later loop") {
  std::atomic<bool> second_has_failed = false;
  const Probe::Action first = [&](const Call&) {
    eventually([&] { return second_has_failed.load(); });
    fail(Code::data_loss, "first");
  };
  const Probe::Action second = [&](const Call&) {
    second_has_failed = true;
    fail(Code::internal, "second");
  };
  Graph graph = counting();
  for (const Node& node : {placeholder("x"), Probe::node("a", "x", first), Probe::node("b", "x", second)})
    graph.add(node);
  ThreadPool pool(3);
  const ProbedSession session{Model(graph), ThreadPoolCpu(pool), ParallelExecutor(pool)};
  const std::vector<Feed> feeds{{"x", Tensor::scalar(1.0F)}, {"limit", Tensor::scalar(1)}, {"step", Tensor::scalar(0)}};
  check_error([&] { session.run(feeds, {"a", "b", "count"}); }, Code::data_loss, {"\"a\"", "first"});
}

}  // namespace runnel::test
