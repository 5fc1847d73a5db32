#include "channel.hpp"

#include "http2.hpp"
#include "sockets.hpp"

#include <runnel/core/status.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <optional>

namespace runnel::detail::rpc {

/// One connection, with an `io_context` that runs only inside its calls.
class Channel::Connection final : public Http2 {
 public:
  explicit Connection(HostAndPort address) : Http2(Side::client), address_(std::move(address)) {}

  /// It first reads what the server has said since the last call, which may be that it has closed.
  bool is_usable() {
    const Status status = status_of([&] {
      do {
        start_io();
      } while (io_.poll() > 0);
    });
    return status.ok() && !io_.stopped() && call_.is_closed && can_request();
  }

  /// Returns once the server has answered. If it throws, the connection is of no more use.
  void exchange(std::string_view path, Rope message, const ClientContext& context) {
    const auto stop = [this] { io_.stop(); };
    const std::stop_callback stops_with_run(context.run, stop);
    const std::stop_callback stops_with_session(context.session, stop);
    const bool has_timeout = context.timeout.count() > 0;
    const Time deadline = has_timeout ? now() + std::min(context.timeout, longest_wait) : Time::max();
    const auto wait = [&] {
      if ((has_timeout ? io_.run_one_until(deadline) : io_.run_one()) > 0) return;
      context.check();
      fail(Code::deadline_exceeded, "{} has not answered within the timeout of {} ms", address_.target(),
           static_cast<double>(context.timeout.count()) / 1e6);
    };

    if (!socket_.is_open()) connect(wait);
    call_ = {.request = std::move(message)};
    request({{":method", "POST"},
             {":scheme", "http"},
             {":path", path},
             {":authority", address_.text()},
             {"te", "trailers"},
             {"content-type", "application/grpc"},
             {"grpc-timeout", has_timeout ? encode_timeout(context.timeout) : ""}});
    while (!call_.has_ended) {
      start_io();
      wait();
    }
    call_.request = {};  // it may borrow the caller's tensors
  }

  /// Throws the server's error, if that is its answer.
  IncomingMessage take_reply() {
    if (call_.status == "0") return std::move(call_.reply);
    if (call_.status.empty()) fail(Code::unavailable, "{} has not answered in gRPC", address_.target());
    int number = 0;
    std::from_chars(call_.status.data(), call_.status.data() + call_.status.size(), number);
    throw Error(code_of(number), decode_status_message(call_.message));
  }

 private:
  struct Progress {
    Rope request{};
    IncomingMessage reply{};
    std::string status{};
    std::string message{};
    bool has_ended = false;
    bool is_closed = false;
  };

  void connect(FunctionRef<void()> wait) {
    ErrorCode error;
    for (const auto& entry : look_up(io_, address_, Code::unavailable)) {
      socket_.close(error);
      std::optional<ErrorCode> outcome;
      socket_.async_connect(entry.endpoint(), [&](ErrorCode result) { outcome = result; });
      while (!outcome) wait();
      error = *outcome;
      if (!error) return tune_socket(socket_.native_handle());
    }
    fail(Code::unavailable, "cannot connect to {}: {}", address_.target(), error.message());
  }

  [[noreturn]] void lose(std::string_view reason) const {
    fail(Code::unavailable, "the connection to {} is lost: {}", address_.target(), reason);
  }

  /// A write's error is left to the read, since a server that refuses early has still answered.
  void start_io() {
    if (!is_writing_) {
      const std::string_view bytes = output();
      if (bytes.empty() && is_over()) lose("the server has ended it, or does not speak HTTP/2");
      is_writing_ = !bytes.empty();
      if (is_writing_) {
        asio::async_write(socket_, asio::buffer(bytes),
                          [this](ErrorCode error, std::size_t) { is_writing_ = error.failed(); });
      }
    }
    if (std::exchange(is_reading_, true)) return;
    socket_.async_read_some(asio::buffer(read_buffer_), [this](ErrorCode error, std::size_t size) {
      if (error) lose(error == asio::error::eof ? "the server has closed it" : error.message());
      is_reading_ = false;
      receive({read_buffer_.data(), size});
    });
  }

  void on_header(StreamId /*stream*/, std::string_view name, std::string_view value) override {
    if (name == "grpc-status") call_.status = value;
    if (name == "grpc-message") call_.message = value;
    if (name == ":status" && value != "200") lose("the server has answered with the HTTP status " + quote(value));
    if (name == "content-type" && !value.starts_with("application/grpc")) lose("the server does not speak gRPC");
  }
  void on_data(StreamId /*stream*/, std::string_view bytes) override {
    call_.reply.append(bytes, largest_message, [](std::size_t /*more*/) {});
  }
  void on_end(StreamId /*stream*/) override { call_.has_ended = true; }
  void on_close(StreamId /*stream*/, std::string_view reason) override {
    call_.is_closed = true;
    if (!call_.has_ended) lose(detail::format("the server has dropped the call, with {}", reason));
  }
  Rope& body_of(StreamId /*stream*/) override { return call_.request; }

  HostAndPort address_;
  Progress call_;
  bool is_reading_ = false;
  bool is_writing_ = false;
  ReadBuffer read_buffer_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> never_out_of_work_{io_.get_executor()};
  asio::basic_stream_socket<Tcp, asio::io_context::executor_type> socket_{io_};
};

Channel::Channel(std::string_view target) : address_(HostAndPort::parse(target, target_scheme)) {}
Channel::~Channel() = default;

std::unique_ptr<Channel::Connection> Channel::idle_connection() {
  const std::scoped_lock lock(mutex_);
  while (!idle_.empty()) {
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    if (connection->is_usable()) return connection;
  }
  return std::make_unique<Connection>(address_);
}

IncomingMessage Channel::call(std::string_view path, Rope request, const ClientContext& context) try {
  context.check();
  std::unique_ptr<Connection> connection = idle_connection();
  connection->exchange(path, std::move(request).framed(largest_message, "the request"), context);
  IncomingMessage reply;
  const Status status = status_of([&] { reply = connection->take_reply(); });
  {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(connection));
  }
  if (!status.ok()) throw Error(*status.error());
  return reply;
} catch (const boost::system::system_error& error) {
  fail(Code::resource_exhausted, "cannot open a connection: {}", error.code().message());
}

}  // namespace runnel::detail::rpc
