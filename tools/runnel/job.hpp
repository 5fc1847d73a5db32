#pragma once

#include "commands.hpp"

#include <runnel/runnel.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace runnel::cli {

/// Fails if a number among the flags is out of its range.
void check_flags(const RunFlags& flags);

/// A run of a session, local or remote, with the keys of a signature. A null signature is the default one.
template <class AnyKind, class... Arguments>
std::vector<Tensor> run_in(const AnyKind& session, const SignatureDef* signature, const Arguments&... arguments) {
  return signature == nullptr ? session.run(arguments...) : session.call(signature->key, arguments...);
}

using Runner = std::function<std::vector<Tensor>(const SignatureDef*, const std::vector<Feed>& feeds,
                                                 const std::vector<std::string>& fetches,
                                                 const std::vector<std::string>& targets, const RunOptions&)>;

/// A session on the server of `--remote`.
Runner remote_runner(const RunFlags& flags, const Model& model, const Options& options, Trace* trace);

/// A model with its threads, its session and its request, ready to run again and again.
class Job {
 public:
  /// Runs the `--init` nodes. The trace may be null.
  Job(const RunFlags& flags, Model model, std::vector<Feed> feeds, Trace* trace);

  std::vector<Tensor> run() const { return run(feeds_, fetches_, targets_, options_); }
  /// The same, and says where each step ran.
  std::vector<Tensor> run(std::vector<Placement>& placement) const;
  /// The same request, for the shapes of the feeds.
  PreparedCall prepare() const;
  /// What `AnySession::optimized_graph` gives, with the keys of the job's signature.
  Graph frozen_graph(const Request& request) const;

  const std::vector<Feed>& feeds() const { return feeds_; }
  const std::vector<std::string>& fetches() const { return fetches_; }
  const RunOptions& options() const { return options_; }

 private:
  void start_session(const RunFlags& flags, Trace* trace);
  Request endpoints() const;
  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                          const std::vector<std::string>& targets, const RunOptions& options) const;

  RunOptions options_;
  ThreadPool pool_;
  Model model_;
  const SignatureDef* signature_;  // null for the default one
  // A job has either a local session or a remote one.
  std::optional<AnySession> session_;
  Runner remote_;
  std::vector<Feed> feeds_;
  std::vector<std::string> fetches_;
  std::vector<std::string> targets_;
};

/// Checks the flags, and calls `work` with a trace if they ask for one. That is written even if the work fails, which
/// is when it is most wanted.
void with_trace(const RunFlags& flags, FunctionRef<void(Trace*)> work);

}  // namespace runnel::cli
