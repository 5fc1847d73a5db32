#pragma once

// A server for one test, a small model for it, and clients that misbehave.

#include "../../detail/remote/channel.hpp"
#include "../../detail/remote/messages.hpp"
#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"

#include <runnel/remote/server.hpp>
#include <runnel/remote/session.hpp>

// Boost 1.74 uses std::exchange without including it.
#include <utility>

#include <boost/asio/io_context.hpp>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <thread>

namespace runnel::test {

using namespace std::chrono_literals;
using remote::RemoteSession;

/// Whether it comes true within a time that only a fault takes.
inline bool eventually(FunctionRef<bool()> holds) {
  const auto end = std::chrono::steady_clock::now() + 30s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

/// On a free port of loopback. Two threads run its `io_context`, so that its strand is tested too.
class TestServer {
 public:
  /// `watch` is shown each session that it makes.
  explicit TestServer(const remote::ServerOptions& options = {}, int workers = 4,
                      std::function<void(const AnySession&)> watch = {})
      : pool_(workers + 1) {
    const auto make_session = [watch = std::move(watch)](const Model& model, const Options& asked) {
      SmallSession session(model, asked);
      if (watch) watch(session);
      return session;
    };
    server_.emplace(io_, *this, make_session, options);
    target_ = server_->target();
    for (std::thread& thread : threads_) thread = std::thread([this] { io_.run(); });
  }
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;
  ~TestServer() { destroy(); }

  const std::string& target() const { return target_; }
  remote::Server& server() { return *server_; }
  void destroy() {
    server_.reset();
    wait_until_out_of_work();
  }
  void wait_until_out_of_work() {
    for (std::thread& thread : threads_) thread.joinable() ? thread.join() : void();
  }
  /// Waits until so many calls are in the pool.
  bool reaches(int calls) const {
    return eventually([&] { return calls_ == calls; });
  }

  int thread_count() const { return pool_.thread_count(); }
  void submit(Task task) {
    ++calls_;
    pool_.submit([this, task = std::move(task)] {
      task();
      --calls_;
    });
  }

 private:
  std::atomic<int> calls_ = 0;
  ThreadPool pool_;
  boost::asio::io_context io_;
  std::optional<remote::Server> server_;
  std::string target_;
  std::array<std::thread, 2> threads_;
};

inline const char* setting(const char* name) { return std::getenv(name); }  // NOLINT(concurrency-mt-unsafe)

/// The server that RUNNEL_SERVER names, which may be TensorFlow's, or else a new one with these options.
class AnyServer {
 public:
  explicit AnyServer(const remote::ServerOptions& options = {})
      : target_(setting("RUNNEL_SERVER") != nullptr ? setting("RUNNEL_SERVER") : own_.emplace(options).target()) {
    remote::reset(target_);
  }
  const std::string& target() const { return target_; }

 private:
  std::optional<TestServer> own_;
  std::string target_;
};

inline Node of_floats(std::string name, std::string op, std::vector<std::string> inputs) {
  const char* attribute = op.ends_with("VariableOp") ? "dtype" : "T";
  return {std::move(name), std::move(op), std::move(inputs), {{attribute, DType::float32}}};
}

/// y = -x, and z = y + more. "start" sets the variable w to 0, "train" moves it halfway to x, and "read" is its value.
inline Graph sample_graph(const std::string& container = "") {
  const Attributes variable{{"dtype", DType::float32},
                            {"shape", PartialShape{}},
                            {"shared_name", std::string("w")},
                            {"container", container}};
  return graph_of({placeholder("x"),
                   placeholder("more"),
                   of_floats("y", "Neg", {"x"}),
                   of_floats("z", "AddV2", {"y", "more"}),
                   {"w", "VarHandleOp", {}, variable},
                   constant("none", Tensor::scalar(0.0F)),
                   constant("half", Tensor::scalar(0.5F)),
                   of_floats("start", "AssignVariableOp", {"w", "none"}),
                   of_floats("read", "ReadVariableOp", {"w"}),
                   of_floats("gap", "Sub", {"x", "read"}),
                   of_floats("change", "Mul", {"gap", "half"}),
                   of_floats("train", "AssignAddVariableOp", {"w", "change"})});
}

inline float negated_by(const RemoteSession& session, float x) {
  return session.run({{"x", Tensor::scalar(x)}}, {"y"})[0].item<float>();
}

/// For `counting()`.
inline std::vector<Feed> endless_feeds() { return {{"limit", Tensor::scalar(1)}, {"step", Tensor::scalar(0)}}; }

/// Does something on a thread of its own.
class Meanwhile {
 public:
  explicit Meanwhile(std::function<void()> action)
      : thread_([this, action = std::move(action)] { status_ = detail::status_of(action); }) {}

  /// Waits for it, and throws what it threw.
  void finish() {
    thread_.join();
    if (!status_.ok()) throw Error(*status_.error());
  }

 private:
  Status status_;
  std::jthread thread_;
};

/// Speaks the protocol without a session's care.
class BareClient {
 public:
  explicit BareClient(const std::string& target) : channel_(target) {}

  std::string call(std::string_view method, std::string request) {
    return std::string(
        channel_.call(detail::rpc::path_of(method), detail::rpc::Rope(std::move(request)), {}).message());
  }
  /// Returns the start of any request to the new session.
  detail::MessageWriter open(const Graph& graph) {
    const std::string reply =
        call("CreateSession", detail::MessageWriter().bytes(1, serialize_graph_def(graph)).finish());
    return detail::MessageWriter().bytes(1, detail::bytes_field(reply, 1));
  }

 private:
  detail::rpc::Channel channel_;
};

inline std::string step_request(detail::MessageWriter session, const std::vector<Feed>& feeds, std::string_view fetch) {
  using F = detail::rpc::field::StepRequest;
  detail::rpc::Rope rope(session.bytes(F::fetch, fetch).finish());
  for (const auto& [name, value] : feeds) rope.add(F::feed, detail::rpc::write_named_tensor(name, value));
  std::vector<std::uint8_t> bytes(rope.size());
  rope.take(bytes);
  return {bytes.begin(), bytes.end()};
}

/// A connection to loopback whose HTTP/2 is written by hand, and which reads only when it is told to.
class RawClient {
 public:
  explicit RawClient(const std::string& target) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(detail::rpc::HostAndPort::parse(target, "grpc://").port);
    const timeval patience{30, 0};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    require(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "cannot connect");
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { close(socket_); }

  void send(std::string_view bytes) const { ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  /// A RunStep that announces so many bytes, and ends if `message` has them all.
  void begin_step(std::string_view message, std::size_t announced, std::string_view timeout = "1H") const {
    constexpr char data = 0, headers = 1, settings = 4, end_stream = 1, end_headers = 4;
    const auto header = [](std::string_view name, std::string_view value) {
      return detail::format("{}{}{}{}", big_endian(name.size(), 2), name, big_endian(value.size(), 1), value);
    };
    send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings, 0, 0, ""));
    send(frame(headers, end_headers, 1,
               header(":method", "POST") + header(":scheme", "http") + header(":authority", "test") +
                   header(":path", detail::rpc::path_of("RunStep")) + header("content-type", "application/grpc") +
                   header("grpc-timeout", timeout)));
    const std::string body = big_endian(announced, 5).append(message);
    for (std::size_t at = 0; at < body.size(); at += 16384) send(frame(data, 0, 1, body.substr(at, 16384)));
    if (message.size() >= announced) send(frame(data, end_stream, 1, ""));
  }
  void step(std::string_view message, std::string_view timeout = "1H") const {
    begin_step(message, message.size(), timeout);
  }

  /// Reads all that comes, and tells whether the server then closed the connection.
  bool is_dropped() const {
    std::array<char, 4096> bytes{};
    ssize_t size = 1;
    while (size > 0) size = recv(socket_, bytes.data(), bytes.size(), 0);
    return size == 0 || errno == ECONNRESET;
  }

 private:
  static std::string big_endian(std::size_t number, int bytes) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
    return text;
  }
  static std::string frame(char type, char flags, int stream, const std::string& payload) {
    return big_endian(payload.size(), 3) + type + flags + big_endian(stream, 4) + payload;
  }

  int socket_;
};

}  // namespace runnel::test
