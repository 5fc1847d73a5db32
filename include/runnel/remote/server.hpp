#pragma once

// Needs the target runnel::remote.

#include <runnel/devices/pool.hpp>
#include <runnel/session/session.hpp>
#include <runnel/trace/trace.hpp>

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace boost::asio {
class io_context;
}  // namespace boost::asio

namespace runnel::remote {

struct ServerOptions {
  /// HOST:PORT. With port 0 the system chooses one.
  std::string listen = "127.0.0.1:0";
  /// Whether HOST may be other than loopback. The protocol has no authentication and no encryption.
  bool allow_network = false;
  /// As in `LoadOptions`. Without any, a graph can touch no file.
  std::vector<std::filesystem::path> allow_read{};
  std::vector<std::filesystem::path> allow_write{};
  /// For each session, and its graph.
  Limits limits{};
  /// Whether sessions share their variables by name, as on TensorFlow's server, unless they ask to be isolated. Shared
  /// variables stay until they are reset. Otherwise each session has its own, which go when it is closed.
  bool share_variables = false;

  // Past any of these four, a call fails with ResourceExhausted.

  /// Of one request or reply.
  std::size_t max_message_bytes = std::size_t{1} << 30U;
  /// Of all the requests and replies that are under way. One connection may hold half.
  std::size_t max_buffered_bytes = std::size_t{4} << 30U;
  std::size_t max_sessions = 1024;
  std::size_t max_connections = 512;

  /// A session or a connection that goes unused for this long is closed.
  std::chrono::nanoseconds idle_timeout = std::chrono::hours(1);
  /// So is a connection that stops for this long in the middle of sending or receiving.
  std::chrono::nanoseconds stall_timeout = std::chrono::seconds(30);

  /// Gets each call, and the steps inside it. It must outlive the server.
  Trace* trace = nullptr;
};

/// TensorFlow's master service, for `RemoteSession` and `tf.compat.v1.Session("grpc://...")`. It starts no thread:
/// those that run `io` move its bytes, and `pool` does its calls. Both must outlive it.
///
///     boost::asio::io_context io;
///     ThreadPool pool(5);
///     const auto make_session = [](const Model& model, const Options& options) { return Session(model, options); };
///     const Server server(io, pool, make_session);
///     io.run();
class Server {
 public:
  /// Makes a client's session, with any policies. Several threads may call it at once.
  using MakeSession = std::function<AnySession(const Model&, const Options&)>;

  /// It listens from now on.
  template <Pool P>
  Server(boost::asio::io_context& io, P& pool, MakeSession make_session, const ServerOptions& options = {})
      : Server(io, std::move(make_session), options, detail::PoolRef::to(pool)) {}
  Server(const Server&) = delete;
  Server(Server&&) = delete;
  Server& operator=(const Server&) = delete;
  Server& operator=(Server&&) = delete;
  /// Cancels the steps that are running, and waits for them to stop. The sockets close when `io` next runs.
  ~Server();

  /// What a client connects to, such as "grpc://127.0.0.1:2222".
  const std::string& target() const;

  /// Takes no more calls, and answers those that it has. Then it calls `done` on a thread of `io`, and leaves `io` no
  /// work. Any thread may call it.
  void shut_down(std::function<void()> done = {});

 private:
  class Parts;

  Server(boost::asio::io_context& io, MakeSession make_session, const ServerOptions& options, detail::PoolRef pool);

  std::unique_ptr<Parts> parts_;
};

}  // namespace runnel::remote
