#pragma once

#include "address.hpp"
#include "framing.hpp"

#include <chrono>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string_view>
#include <vector>

namespace runnel::detail::rpc {

/// What can end a call before its answer.
struct ClientContext {
  /// There is no timeout unless it is positive.
  std::chrono::nanoseconds timeout{};
  std::stop_token run{};
  std::stop_token session{};

  void check() const {
    if (session.stop_requested()) fail(Code::cancelled, "the session has been closed");
    if (run.stop_requested()) fail(Code::cancelled, "the run was asked to stop");
  }
};

/// A gRPC client. Each call has a connection to itself, and the calling thread does its work. So calls never wait for
/// each other, and dropping its connection is all that it takes to cancel one.
class Channel {
 public:
  explicit Channel(std::string_view target);
  Channel(const Channel&) = delete;
  Channel(Channel&&) = delete;
  Channel& operator=(const Channel&) = delete;
  Channel& operator=(Channel&&) = delete;
  ~Channel();

  IncomingMessage call(std::string_view path, Rope request, const ClientContext& context);

 private:
  class Connection;

  std::unique_ptr<Connection> idle_connection();

  HostAndPort address_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace runnel::detail::rpc
