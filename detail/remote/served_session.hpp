#pragma once

#include "framing.hpp"

#include <runnel/session/session.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

namespace runnel::detail::rpc {

/// A client's session, with all that the client has handles to. Several threads may call its members at once.
class ServedSession {
 public:
  /// A session has at most this many callables, and as many partial runs.
  static constexpr std::size_t max_handles = 1024;

  struct Callable {
    Request names;
    RunOptions options;
  };

  ServedSession(AnySession its_session, bool is_denied)
      : session(std::move(its_session)), is_denied_sharing(is_denied) {}

  /// Returns the new version.
  std::int64_t extend(const Graph& more, std::int64_t version);

  /// Clients do not say when they give a partial run up, so at the limit the oldest is dropped.
  std::string begin_partial_run(const Request& names);
  std::vector<Tensor> run_stage(std::string_view handle, const std::vector<Feed>& feeds,
                                const std::vector<std::string>& fetches, const RunOptions& options);

  std::int64_t add_callable(Callable callable);
  std::shared_ptr<const Callable> callable(std::int64_t handle);
  void release_callable(std::int64_t handle);

  /// TensorFlow's client sends a step again if it loses the connection. That fails here, so that it runs only once.
  void refuse_repeat(std::int64_t request_id);

  AnySession session;
  /// Whether TensorFlow's server would share its variables, and this one does not.
  const bool is_denied_sharing;
  std::atomic<Time> last_use = now();

 private:
  struct Stages {
    explicit Stages(PartialRun its_run) : run(std::move(its_run)) {}

    std::mutex mutex;
    PartialRun run;
  };

  std::mutex extending_;  // guards `graph_version_`
  std::int64_t graph_version_ = 0;

  std::mutex mutex_;  // guards the members below
  std::int64_t next_handle_ = 0;
  std::map<std::int64_t, std::shared_ptr<Stages>> partial_runs_;
  std::map<std::int64_t, std::shared_ptr<const Callable>> callables_;
  std::array<std::int64_t, 256> recent_requests_{};
  std::size_t requests_seen_ = 0;
};

}  // namespace runnel::detail::rpc
