// `runnel serve`, and the session of `runnel run --remote`.

#include "job.hpp"

#include <runnel/remote/server.hpp>
#include <runnel/remote/session.hpp>

// Boost 1.74 uses std::exchange without including it.
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

namespace runnel::cli {
namespace {

/// Limits the memory of the process. Past the limit an allocation fails, and with it one call, where the system would
/// otherwise kill the whole server.
void limit_memory(std::optional<std::size_t> given) {
  const auto physical = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const std::size_t bytes = given.value_or(physical / 4 * 3);
  rlimit limit{};
  if (bytes == 0 || getrlimit(RLIMIT_DATA, &limit) != 0) return;
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, bytes);
  if (setrlimit(RLIMIT_DATA, &limit) != 0) fail(Code::failed_precondition, "cannot limit memory to {} bytes", bytes);
}

ThreadPool pool_of(int threads) try { return ThreadPool(threads); } catch (const Error& error) {
  if (error.code() != Code::resource_exhausted) throw;
  fail(error.code(), "{}; their stacks count against --max-memory, so raise that, or lower --calls", error.message());
}

void serve_until_signal(const RunFlags& flags, const ServeFlags& serving, Trace* trace) {
  remote::ServerOptions options = serving.options;
  options.allow_read = flags.load.allow_read;
  options.allow_write = flags.load.allow_write;
  options.trace = trace;

  limit_memory(serving.max_memory);
  boost::asio::io_context io;
  ThreadPool threads = pool_of(flags.threads);
  ThreadPool calls = pool_of(serving.calls + 1);  // a pool counts its caller, which here only moves bytes
  const auto make_session = [&](const Model& model, Options asked) {
    asked.optimize = asked.optimize && !flags.no_optimize;
    asked.precision = flags.precision;
    return flags.program.make_session({flags, model, threads, asked});
  };
  make_session(Model(Graph()), {});  // so that a missing device fails now
  remote::Server server(io, calls, make_session, options);

  boost::asio::signal_set signals(io, SIGTERM, SIGINT);
  signals.async_wait([&](const boost::system::error_code& /*error*/, int /*signal*/) {
    signals.clear();  // a second one ends the program at once
    server.shut_down();
  });
  std::cout << "listening on " << server.target() << std::endl;
  while (!io.stopped()) {
    try {
      io.run();
    } catch (const std::bad_alloc&) {
      std::cerr << "warning: out of memory\n";
    }
  }
}

}  // namespace

void serve(const RunFlags& flags, const ServeFlags& serving) {
  require(serving.calls >= 1 && serving.calls < ThreadPool::max_threads, "--calls must be from 1 to {}, but is {}",
          ThreadPool::max_threads - 1, serving.calls);
  with_trace(flags, [&](Trace* trace) { serve_until_signal(flags, serving, trace); });
}

Runner remote_runner(const RunFlags& flags, const Model& model, const Options& options, Trace* trace) {
  const auto session = std::make_shared<remote::RemoteSession>(
      flags.remote, model,
      remote::RemoteOptions{options.optimize, options.timeout, options.soft_placement, flags.isolate, trace});
  return [session](const SignatureDef* signature, const auto&... arguments) {
    return run_in(*session, signature, arguments...);
  };
}

}  // namespace runnel::cli
