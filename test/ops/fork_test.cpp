// Not among the tests of threads, since ThreadSanitizer does not support a fork beside other threads.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/data.hpp>
#include <runnel/runnel.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

namespace runnel::test {
namespace {

/// Whether `action` returns true in a child. One that hangs is ended by the alarm.
bool holds_in_child(FunctionRef<bool()> action) {
  const pid_t child = fork();
  require(child >= 0, "cannot fork");
  if (child == 0) {
    alarm(60);
    bool holds = false;
    static_cast<void>(detail::status_of([&] { holds = action(); }));
    _exit(holds ? 0 : 1);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

TEST_CASE("The child of a fork runs and destroys a session and its pool") {
  auto pool = std::make_unique<ThreadPool>(4);
  const Model model(graph_of({placeholder("x"),
                              {"a", "MatMul", {"x", "x"}},
                              {"b", "MatMul", {"x", "x"}, {{"transpose_b", true}}},
                              {"y", "Sub", {"a", "b"}}}));
  std::optional<AnySession> session(Session(model, ThreadPoolCpu(*pool), ParallelExecutor(*pool)));
  const Tensor x = random_floats({200, 200});
  for (int round = 0; round < 20; ++round) {
    const Tensor y = session->run(x);
    // The workers spin for a while after a run, and then sleep.
    if (round % 2 == 1) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    REQUIRE(holds_in_child([&] {
      const bool old_is_right = difference(session->run(x), y).empty();
      const bool new_is_right = difference(Session(model, ThreadPoolCpu(*pool)).run(x), y).empty();
      session.reset();
      pool.reset();
      return old_is_right && new_is_right;
    }));
  }
}

TEST_CASE("The child of a fork goes on with an iterator, or is told that it cannot") {
  auto pool = std::make_unique<ThreadPool>(2);
  std::atomic<Index> reached = 0;
  std::atomic<bool> may_go_on = false;
  const auto hold_at_two = [&](Index i) {
    for (reached = i; i == 2 && !may_go_on;) std::this_thread::yield();
    return i;
  };
  std::optional iterator(data::range(6).map(hold_at_two).prefetch(2).iterate(*pool));
  CHECK(iterator->next() == 0);
  while (reached < 2) std::this_thread::yield();
  CHECK(holds_in_child([&] {
    const Status status = detail::status_of([&] { iterator->next(); });
    iterator.reset();
    pool.reset();
    return !status.ok() && status.error()->code() == Code::failed_precondition;
  }));

  may_go_on = true;
  // The one worker takes this once it has nothing left to do for the iterator.
  std::atomic<bool> is_idle = false;
  pool->submit([&] { is_idle = true; });
  while (!is_idle) std::this_thread::yield();
  CHECK(holds_in_child([&] {
    Index expected = 1;
    while (iterator->next() == expected) ++expected;
    iterator.reset();
    pool.reset();
    return expected == 6;
  }));
  CHECK(iterator->next() == 1);
}

}  // namespace runnel::test
