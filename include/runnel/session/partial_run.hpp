#pragma once

#include <runnel/executors/request.hpp>
#include <runnel/executors/run_options.hpp>

#include <memory>
#include <string>
#include <vector>

namespace runnel {

class AnySession;

namespace detail {
class PartialRunState;
}  // namespace detail

/// One run in stages, so that the program can compute a later feed from an earlier fetch. No node runs twice.
///
///     PartialRun run = session.partial_run({.feeds = {"a", "b"}, .fetches = {"f", "g"}});
///     const Tensor f = run.run({{"a", a}}, {"f"})[0];
///     const Tensor g = run.run({{"b", decide(f)}}, {"g"})[0];
class PartialRun {
 public:
  PartialRun(const PartialRun&) = delete;
  PartialRun(PartialRun&& other) noexcept;
  PartialRun& operator=(const PartialRun&) = delete;
  PartialRun& operator=(PartialRun&& other) noexcept;
  ~PartialRun();

  /// Each feed and fetch of the request can be used once. A target runs as soon as it has its feeds. A wrong name, or a
  /// fetch that needs a later feed, fails with InvalidArgument and changes nothing. The options are those of this
  /// stage alone, and its results are always on the host.
  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                          const RunOptions& options = {});

  /// Whether all the feeds and fetches have been used, or a node has failed.
  bool has_ended() const { return state_ == nullptr; }

 private:
  friend class AnySession;

  explicit PartialRun(std::unique_ptr<detail::PartialRunState> state);

  std::unique_ptr<detail::PartialRunState> state_;
};

}  // namespace runnel
