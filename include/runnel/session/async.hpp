#pragma once

// Runs that their caller does not wait for. They are not in <runnel/runnel.hpp>, since <future> is slow to compile.

#include <runnel/core/status.hpp>
#include <runnel/devices/pool.hpp>
#include <runnel/session/session.hpp>

#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace runnel {

/// The arguments of `Session::run` or, with a signature, of `Session::call`. The timeout counts the wait in the pool.
struct AsyncRun {
  std::vector<Feed> feeds{};
  std::vector<std::string> fetches{};
  std::vector<std::string> targets{};
  RunOptions options{};
  std::string signature{};
};

namespace detail {

/// A run to call later. It keeps the session alive, and its timeout counts from now.
std::function<std::vector<Tensor>()> deferred_run(const AnySession& session, AsyncRun run);

}  // namespace detail

/// Has the pool do the run. Borrowed feeds, and what the options point to, must outlive it; the session need not.
///
///     std::future<std::vector<Tensor>> y = run_async(pool, session, {.feeds = {{"x", x}}, .fetches = {"y"}});
template <Pool P>
std::future<std::vector<Tensor>> run_async(P& pool, const AnySession& session, AsyncRun run) {
  const auto task =
      std::make_shared<std::packaged_task<std::vector<Tensor>()>>(detail::deferred_run(session, std::move(run)));
  std::future<std::vector<Tensor>> results = task->get_future();
  pool.submit([task] { (*task)(); });
  return results;
}

/// The same, and then calls `done` on the pool's thread, with no results after a failure. `done` must not throw.
template <Pool P>
void run_async(P& pool, const AnySession& session, AsyncRun run,
               std::function<void(const Status&, std::vector<Tensor>)> done) {
  pool.submit([compute = detail::deferred_run(session, std::move(run)), done = std::move(done)] {
    std::vector<Tensor> results;
    const Status status = detail::status_of([&] { results = compute(); });
    done(status, std::move(results));
  });
}

}  // namespace runnel
