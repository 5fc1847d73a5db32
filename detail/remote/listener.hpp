#pragma once

#include "responder.hpp"

#include <runnel/remote/server.hpp>

#include <functional>
#include <memory>
#include <string>

namespace runnel::detail::rpc {

/// What a listener serves. It is called by one thread at a time, which it must not hold up.
class Service {
 public:
  virtual ~Service() = default;

  virtual void dispatch_call(std::shared_ptr<ServerCall> server_call) = 0;
  /// Called every second or sooner.
  virtual void tick() = 0;
};

/// The sockets of a gRPC server. Any thread may call its members.
class Listener {
 public:
  Listener(boost::asio::io_context& io, const remote::ServerOptions& options, std::shared_ptr<Service> service);
  Listener(const Listener&) = delete;
  Listener(Listener&&) = delete;
  Listener& operator=(const Listener&) = delete;
  Listener& operator=(Listener&&) = delete;
  /// Drops all the connections, when `io` next runs.
  ~Listener();

  const std::string& target() const { return target_; }
  void shut_down(std::function<void()> done);

 private:
  class Connection;
  class Acceptor;

  std::shared_ptr<Acceptor> acceptor_;
  std::string target_;
};

}  // namespace runnel::detail::rpc
