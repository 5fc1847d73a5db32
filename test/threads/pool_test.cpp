#include "probe.hpp"
#include "support/checks.hpp"

#include <runnel/session/async.hpp>

#include <future>
#include <limits>
#include <stdexcept>
#include <vector>

namespace runnel::test {
namespace {

/// The most threads that a session puts into one loop, when the loop waits for `expected`.
class ThreadCounter {
 public:
  explicit ThreadCounter(int threads)
      : meeting_(threads),
        pool_(threads),
        session_(Model(graph_of({placeholder("x"), Probe::node("y", "x", count_)})), ThreadPoolCpu(pool_),
                 ParallelExecutor(pool_)) {}

  int most_threads() {
    session_.run(Tensor::scalar(1.0F));
    CHECK(session_.list_devices().at(0).thread_count == pool_.thread_count());
    return meeting_.most_at_once();
  }

 private:
  Meeting meeting_;
  Probe::Action count_ = [this](const Call& call) {
    call.parallel_for(64, costly, [&](Index, Index) { meeting_.join(); });
  };
  ThreadPool pool_;
  ProbedSession session_;
};

Model two_products() {
  return Model(graph_of({placeholder("x"),
                         constant("v", random_floats({200, 200})),
                         constant("w", random_floats({200, 200}, 2)),
                         {"a", "MatMul", {"x", "v"}},
                         {"b", "MatMul", {"x", "w"}},
                         {"y", "Mul", {"a", "b"}}}));
}

template <class P>
void check_runs_on(P& pool) {
  const Model model = two_products();
  const Tensor x = random_floats({100, 200}, 3);
  CHECK(difference(threaded_session(model, pool).run(x), SmallSession(model).run(x)) == "");
}

static_assert(Pool<ThreadPool> && Pool<NeverRuns> && !Pool<int>);

}  // namespace

TEST_CASE("a pool runs every task before it ends, also those that tasks submit") {
  for (const int threads : {1, 2, 5}) {
    std::atomic<int> done = 0;
    {
      ThreadPool pool(threads);
      for (int i = 0; i < 100; ++i) pool.submit([&] { pool.submit([&] { ++done; }); });
    }
    CHECK(done == 100);
  }
  check_error([] { ThreadPool(0); }, Code::invalid_argument, {"from 1 to 1024", "not 0"});
}

TEST_CASE("a pool's worker takes tasks in the order in which they came") {
  std::vector<int> order;
  {
    ThreadPool pool(2);
    for (int i = 0; i < 1000; ++i) pool.submit([&order, i] { order.push_back(i); });
  }
  CHECK(order.size() == 1000);
  CHECK(std::ranges::is_sorted(order));
}

TEST_CASE("a pool that has gone to sleep wakes for a task") {
  ThreadPool pool(3);
  for (int round = 1; round <= 3; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    Meeting meeting(3);
    ThreadPoolCpu(pool).parallel_for(3, costly, [&](Index, Index) { meeting.join(); });
    CHECK(meeting.most_at_once() == 3);
  }
}

TEST_CASE("a loop covers each item once, and a cheap one stays whole") {
  ThreadPool pool(GENERATE(2, 4, 20));
  const ThreadPoolCpu device(pool);
  for (const Index count : {0, 1, 2, 3, 17, 1000, 100'003}) {
    std::vector<int> visits(count);
    device.parallel_for(count, costly, [&](Index first, Index last) {
      std::for_each(visits.begin() + first, visits.begin() + last, [](int& n) { ++n; });
    });
    CHECK(std::ranges::count(visits, 1) == count);
  }
  int calls = 0;
  device.parallel_for(1000, {10}, [&](Index, Index) { ++calls; });
  CHECK(calls == 1);
  check_error([&] { device.parallel_for(8, costly, [](Index, Index) { fail(Code::internal, "oh"); }); }, Code::internal,
              {"oh"});
}

TEST_CASE("sessions of 1 and 4 threads keep their counts, in whichever order they were made") {
  const int first_count = GENERATE(1, 4);
  ThreadCounter first(first_count);
  ThreadCounter second(5 - first_count);
  CHECK(first.most_threads() == first_count);
  CHECK(second.most_threads() == 5 - first_count);
  CHECK(first.most_threads() == first_count);
}

TEST_CASE("a run started from inside a pool of one worker finishes") {
  ThreadPool pool(2);
  const Model model = two_products();
  const Tensor x = random_floats({100, 200}, 3);
  std::future<std::vector<Tensor>> y = run_async(pool, threaded_session(model, pool), {{{"x", x}}, {"y"}});
  CHECK(difference(y.get()[0], SmallSession(model).run(x)) == "");
}

TEST_CASE("a run finishes whatever its pool does with tasks") {
  NeverRuns never;
  check_runs_on(never);
  RunsAtOnce at_once;
  check_runs_on(at_once);
  Refuses refuses;
  check_runs_on(refuses);
}

TEST_CASE("a run can flush denormals on all its threads, which then have their modes back") {
  const auto flushes = [] {
    const volatile float tiny = std::numeric_limits<float>::denorm_min();
    return std::bit_cast<unsigned>(tiny * 2) == 0;
  };
  std::atomic<int> flushing = 0;
  const Probe::Action look = [&](const Call& call) {
    Meeting meeting(3);
    call.parallel_for(3, costly, [&](Index, Index) {
      meeting.join();
      flushing += flushes() ? 1 : 0;
    });
  };
  ThreadPool pool(3);
  const ProbedSession session(
      Model(graph_of({placeholder("x"), Probe::node("probe", "x", look), {"y", "AddV2", {"probe", "x"}}})),
      ThreadPoolCpu(pool), ParallelExecutor(pool));
  const std::vector<Feed> feeds{{"x", Tensor::scalar(1e-40F)}};
  CHECK(session.run(feeds, {"y"}, {}, {.flush_denormals = true})[0].item<float>() == 0);
  CHECK(flushing == 3);
  CHECK(session.run(feeds, {"y"})[0].item<float>() > 0);
  CHECK(flushing == 3);
}

TEST_CASE("an asynchronous run gives its results or its error, and its timeout counts the wait") {
  const SmallSession session(two_products());
  const Tensor x = random_floats({1, 200});
  std::future<std::vector<Tensor>> late;
  Status reported;
  std::vector<Tensor> given;
  {
    std::atomic<bool> is_open = false;
    ThreadPool pool(2);
    pool.submit([&] { eventually([&] { return is_open.load(); }); });
    late = run_async(pool, session, {{{"x", x}}, {"y"}, {}, {.timeout = std::chrono::milliseconds(1)}});
    run_async(pool, session, {.fetches = {"y"}},
              [&](const Status& status, const auto& /*results*/) { reported = status; });
    run_async(pool, session, {{{"x", x}}, {"y"}}, [&](const Status& /*status*/, auto y) { given = std::move(y); });
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    is_open = true;
  }
  check_error([&] { late.get(); }, Code::deadline_exceeded, {"1 ms"});
  REQUIRE_FALSE(reported.ok());
  CHECK(reported.error()->code() == Code::invalid_argument);
  CHECK(difference(given.at(0), session.run(x)) == "");
}

}  // namespace runnel::test
