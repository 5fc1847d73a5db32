#pragma once

// Needs the target runnel::remote.

#include <runnel/session/session.hpp>
#include <runnel/trace/trace.hpp>

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail::rpc {
class Client;
struct Callable;
}  // namespace runnel::detail::rpc

namespace runnel::remote {

struct RemoteOptions {
  // These three are as in `Options`. The timeout holds for every call, and counts its time on the network.
  bool optimize = true;
  std::chrono::nanoseconds timeout{};
  bool soft_placement = true;
  /// Whether its variables are its own. If not, it shares them by name with the server's other sessions, and a server
  /// that shares none refuses it. By default it shares where the server does, unless its model brings values for them,
  /// since those would replace the other sessions'.
  std::optional<bool> isolated{};
  /// Gets each call that has no trace of its own. It must outlive the session.
  Trace* trace = nullptr;
};

/// As `PartialRun`, on a server.
class RemotePartialRun {
 public:
  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                          const RunOptions& options = {});
  /// Whether all the feeds and fetches have been used.
  bool has_ended() const { return unused_names_ == 0; }

 private:
  friend class RemoteSession;
  RemotePartialRun() = default;

  std::shared_ptr<detail::rpc::Client> client_;
  std::string signature_;
  std::string handle_;
  std::size_t unused_names_ = 0;
};

/// A run whose names the server has already. Copies are cheap, and the last one releases it there.
class RemoteCall {
 public:
  /// Takes the feeds and gives the fetches by position. The server's steps are not traced.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const RunOptions& options = {}) const;

 private:
  friend class RemoteSession;
  explicit RemoteCall(std::shared_ptr<const detail::rpc::Callable> callable) : callable_(std::move(callable)) {}

  std::shared_ptr<const detail::rpc::Callable> callable_;
};

/// A session on a `Server` or on TensorFlow's, with the members of `AnySession`. It starts no thread, and several may
/// call it at once. A server that cannot be reached, or is lost, gives Unavailable; no call is ever sent twice.
///
///     const RemoteSession session("grpc://127.0.0.1:2222", load_model("model"));
///     const std::vector<Tensor> y = session.run({{"x", x}}, {"y"});
class RemoteSession {
 public:
  /// Sends the model's graph and its checkpoint's values, and runs its init op.
  RemoteSession(std::string_view target, const Model& model, const RemoteOptions& options = {});
  RemoteSession(const RemoteSession&) = delete;
  RemoteSession(RemoteSession&&) noexcept = default;
  RemoteSession& operator=(const RemoteSession&) = delete;
  RemoteSession& operator=(RemoteSession&&) noexcept = default;
  /// The server's session is closed once this, its calls and its partial runs are all gone.
  ~RemoteSession() = default;

  /// Of the options, those that stop or record a run apply. Any other that is set fails with Unimplemented.
  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                          const std::vector<std::string>& targets = {}, const RunOptions& options = {}) const;
  Tensor run(const Tensor& input) const;
  std::vector<Tensor> call(std::string_view signature, const std::vector<Feed>& feeds,
                           const std::vector<std::string>& fetches, const std::vector<std::string>& targets = {},
                           const RunOptions& options = {}) const;
  std::map<std::string, Tensor> call(std::string_view signature, const std::vector<Feed>& feeds) const;

  /// It fixes only the names, so the spec's shapes are not needed.
  RemoteCall prepare(const CallSpec& spec) const;
  RemotePartialRun partial_run(const Request& request, std::string_view signature = {}) const;
  void extend(const Graph& more);
  void close();
  /// Only their names and types are known.
  std::vector<DeviceInfo> list_devices() const;

 private:
  detail::rpc::Client& client() const;

  std::shared_ptr<detail::rpc::Client> client_;
};

/// Closes all the sessions of a server, and drops the shared variables of these containers, or else of the default one.
/// A Runnel server that shares no variables leaves its sessions as they are.
void reset(std::string_view target, const std::vector<std::string>& containers = {},
           std::chrono::nanoseconds timeout = {});

}  // namespace runnel::remote
