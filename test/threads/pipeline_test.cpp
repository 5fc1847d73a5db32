#include "probe.hpp"
#include "support/checks.hpp"
#include "support/datasets.hpp"

#include <future>
#include <set>

namespace runnel::test {
namespace {

using data::range;

/// Later arguments tend to finish first.
Index uneven_identity(Index i) {
  std::this_thread::sleep_for(std::chrono::microseconds(60 * (3 - i % 4)));
  return i;
}

/// Keeps its tasks until the test runs them.
struct PostponingPool {
  int thread_count() const { return threads; }
  void submit(Task task) { tasks.push_back(std::move(task)); }
  void run_all() {
    for (const Task& task : std::exchange(tasks, {})) task();
  }

  int threads = 2;
  std::vector<Task> tasks{};
};

}  // namespace

TEST_CASE("a pipeline gives the same sequence on any pool, and on none") {
  const auto inner = range(40).parallel_map(uneven_identity).shuffle(8, 3).repeat().prefetch(3).take(45).repeat(2);
  const auto pipeline = zip(inner, range(1000).parallel_map(failing_at({17}), 2).prefetch())
                            .map_and_batch([](Index a, Index b) { return uneven_identity(a) + 100 * b; }, 7)
                            .prefetch();
  const std::string expected = transcript(pipeline);
  CHECK(std::ranges::count(expected, '[') == 12);
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    CHECK(transcript(pipeline, pool) == expected);
  }
  std::tuple<NeverRuns, RunsAtOnce, Refuses> pools;
  CHECK(transcript(pipeline, std::get<0>(pools)) == expected);
  CHECK(transcript(pipeline, std::get<1>(pools)) == expected);
  CHECK(transcript(pipeline, std::get<2>(pools)) == expected);
}

TEST_CASE("a parallel interleave keeps the order, and iterators on several threads share a cache") {
  const auto part = [](Index i) { return range(10 * i, 10 * i + i % 5).map(uneven_identity); };
  const std::string expected = transcript(range(12).interleave(part, 3, 2).repeat(2));
  const auto pipeline = range(12).parallel_interleave(part, 3, 2).cache().repeat(2).prefetch();
  ThreadPool pool(4);
  std::future<std::string> other = std::async(std::launch::async, [&] { return transcript(pipeline, pool); });
  CHECK(transcript(pipeline, pool) == expected);
  CHECK(other.get() == expected);
}

TEST_CASE("map-and-batch has TensorFlow's order, errors and remainder") {
  ThreadPool pool(GENERATE(1, 4));
  const auto slow = [](const auto& function) { return [=](Index i) { return function(uneven_identity(i)); }; };
  const auto good = slow(failing_at({}));
  CHECK(transcript(range(7).map_and_batch(good, 3), pool) == "[0,1,2] [3,4,5] [6]");
  CHECK(transcript(range(7).map_and_batch(good, 3, data::Remainder::drop), pool) == "[0,1,2] [3,4,5]");
  CHECK(transcript(range(4).map_and_batch(good, 2), pool) == "[0,1] [2,3]");
  CHECK(transcript(range(0).map_and_batch(good, 2), pool).empty());
  CHECK(transcript(range(10).map_and_batch(slow(failing_at({5, 7})), 4), pool) == "[0,1,2,3] (bad 5) [8,9]");
  CHECK(transcript(range(6).map(failing_at({1})).map_and_batch(good, 3), pool) == "(bad 1) [3,4,5]");

  const auto reshaped = slow([](Index i) { return Tensor::of<Index>(i == 0 ? Shape{2} : Shape{1, 2}, {i, i}); });
  CHECK(transcript(range(3).map_and_batch(reshaped, 3), pool) == "[[0,0],[1,1],[2,2]]");
  const auto growing = slow([](Index i) { return Tensor(DType::int64, {std::min<Index>(i, 2)}); });
  CHECK(transcript(range(4).map_and_batch(growing, 3), pool) ==
        "(cannot batch component 0: it is int64 [0] in row 0, but int64 [1] in row 1) [[0,0]]");
}

TEST_CASE("calls run on as many threads as they are allowed, the consumer's too, even behind a prefetch") {
  ThreadPool pool(3);
  const Index calls = GENERATE(Index{1}, Index{2}, Index{64}, data::automatic);
  const int expected = calls == 1 || calls == 2 ? static_cast<int>(calls) : 3;
  Meeting meeting(expected);
  // After the first batch, a thread of the pool is the one that reads for the prefetch.
  const auto meet = [&](Index i) {
    if (i >= 24) meeting.join();
    return i;
  };
  const std::string all = transcript(range(48).map_and_batch(meet, 6, data::Remainder::keep, calls).prefetch(1), pool);
  CHECK(all == transcript(range(48).batch(6)));
  CHECK(meeting.most_at_once() == expected);
}

TEST_CASE("the pool works ahead until the buffer is full, and never after the iterator has gone") {
  int made = 0;
  const auto count = [&](Index /*i*/) { return ++made; };
  const auto made_after_one = [&](const auto& dataset) {
    made = 0;
    PostponingPool pool;
    {
      data::Iterator iterator = dataset.iterate(pool);
      CHECK(pool.tasks.empty());
      iterator.next();
      pool.run_all();
      iterator.next();
      CHECK(pool.tasks.size() == 1);
    }
    pool.run_all();
    return made;
  };
  CHECK(made_after_one(range(1000).map(count).prefetch(5)) == 1 + 5);
  CHECK(made_after_one(range(1000).parallel_map(count)) == 1 + 4);
  CHECK(made_after_one(range(1000).map_and_batch(count, 10)) == 10 + 20);
}

TEST_CASE("each of two prefetches gets a worker, though neither has started when the other asks") {
  PostponingPool pool{.threads = 4};
  data::Iterator iterator = zip(range(9).prefetch(), range(9).prefetch()).iterate(pool);
  iterator.next();
  CHECK(pool.tasks.size() == 2);
}

TEST_CASE("a search that never ends stops with its token, or with its iterator") {
  ThreadPool pool(3);
  std::atomic<Index> tried = 0;
  const auto only_the_first = [&](Index /*i*/) { return tried++ == 0; };
  const auto search = range(5).repeat().parallel_map(std::negate()).filter(only_the_first).prefetch();
  std::stop_source stop;
  data::Iterator iterator = search.iterate(pool, {.stop_token = stop.get_token()});
  CHECK(iterator.next() == 0);
  REQUIRE(eventually([&] { return tried > 100; }));
  if (GENERATE(false, true)) {
    std::future<void> stopping = std::async(std::launch::async, [&] { stop.request_stop(); });
    check_error([&] { iterator.next(); }, Code::cancelled, {"asked to stop"});
  }
  iterator = range(0).iterate();
  const Index last = tried;
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  CHECK(tried == last);
}

TEST_CASE("threads that share an iterator get each element once") {
  ThreadPool pool(3);
  data::Iterator iterator = range(2000).parallel_map([](Index i) { return i; }).prefetch().iterate(pool);
  const auto sum = [&] {
    Index total = 0;
    for (const Index i : iterator) total += i;
    return total;
  };
  std::future<Index> other = std::async(std::launch::async, sum);
  const Index own = sum();
  CHECK(own + other.get() == 1999 * 1000);
}

TEST_CASE("a trace shows each stage, and the calls on their threads") {
  ThreadPool pool(2);
  Meeting meeting(2);
  const auto meet = [&](Index i) {
    meeting.join();
    return i;
  };
  Trace trace;
  data::IteratorOptions options{.trace = &trace};
  CHECK(transcript(range(4).map_and_batch(meet, 2).prefetch(), pool, options) == "[0,1] [2,3]");
  std::multiset<std::string> names;
  std::set<int> threads;
  for (const TraceEvent& event : trace.events()) {
    CHECK(event.label->category == TraceCategory::dataset);
    names.insert(event.label->name);
    if (event.label->name == "call") threads.insert(event.thread);
  }
  CHECK(names.count("range") == 5);
  CHECK(names.count("call") == 4);
  CHECK(names.count("map_and_batch") == 3);
  CHECK(names.count("prefetch") == 3);
  CHECK(threads.size() == 2);
}

}  // namespace runnel::test
