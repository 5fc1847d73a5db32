#pragma once

#include "channel.hpp"
#include "messages.hpp"

#include <runnel/remote/session.hpp>

#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail::rpc {

/// One session on a server. Several threads may call its members at once.
class Client {
 public:
  /// The session is made of `graph`, which has at least the model's nodes.
  Client(std::string_view target, Model model, const Graph& graph, const remote::RemoteOptions& options);
  Client(const Client&) = delete;
  Client(Client&&) = delete;
  Client& operator=(const Client&) = delete;
  Client& operator=(Client&&) = delete;
  ~Client();

  /// The model, with the nodes that `extend` has added.
  Model model() const;
  /// The names as the server needs them: with no keys, and each tensor spelt in one way. An empty signature is the
  /// default one.
  Request resolved(std::string_view signature, Request names) const;

  /// `names` are resolved, and have a feed for each of `feeds`.
  std::vector<Tensor> run_step(const Request& names, const std::vector<Feed>& feeds, const RunOptions& options,
                               std::string_view partial_run = {});
  std::string set_up_partial_run(const Request& names);

  std::int64_t make_callable(const Request& names);
  std::vector<Tensor> run_callable(std::int64_t handle, const std::vector<Tensor>& inputs, const RunOptions& options);
  void release_callable(std::int64_t handle) noexcept;

  void extend(const Graph& more);
  std::vector<DeviceInfo> list_devices();
  void close() noexcept;

 private:
  using ReadReply = FunctionRef<void(std::string_view reply)>;

  MessageWriter new_request() const;
  /// Fills in the session's timeout and trace where the options have none. Fails if one cannot apply on a server.
  RunOptions completed(RunOptions options) const;
  void call(std::string_view method, Rope request, const RunOptions& options, ReadReply read);
  /// For a call that frees something, which the server will also do in time if this fails.
  void call_best_effort(std::string_view method, FunctionRef<std::string()> request) noexcept;

  Channel channel_;
  remote::RemoteOptions options_;
  std::string handle_;
  std::stop_source closing_;

  std::mutex extending_;  // guards `graph_version_`
  std::int64_t graph_version_ = 0;
  mutable std::mutex mutex_;  // guards `model_`
  Model model_;
};

}  // namespace runnel::detail::rpc
