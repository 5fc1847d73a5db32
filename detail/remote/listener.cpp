#include "listener.hpp"

#include "sockets.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <set>

namespace runnel::detail::rpc {
namespace {

// One strand has all the sockets of a server, so that the host may run `io` on any number of threads.
using Strand = asio::strand<asio::io_context::executor_type>;
using StrandSocket = asio::basic_stream_socket<Tcp, Strand>;
using StrandTimer = asio::basic_waitable_timer<Time::clock, asio::wait_traits<Time::clock>, Strand>;

/// How long a connection is left alone after its last call, when it is no longer wanted.
constexpr std::chrono::seconds grace(1);

}  // namespace

/// The listening socket, and the connections that it has accepted.
class Listener::Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(asio::io_context& io, const remote::ServerOptions& options, std::shared_ptr<Service> service);

  const remote::ServerOptions& options() const { return options_; }
  Service& service() const { return *service_; }
  const Strand& strand() const { return strand_; }
  std::string target() const {
    return HostAndPort{socket_acceptor_.local_endpoint().address().to_string(),
                       socket_acceptor_.local_endpoint().port()}
        .target();
  }

  // These run on the strand.
  void tick();
  void shut_down(std::function<void()> done);
  void close();
  void forget(const std::shared_ptr<Connection>& connection);

 private:
  void accept();
  void admit(StrandSocket socket);
  void make_room();
  void finish_if_empty();
  /// A copy, since a connection that closes leaves the set.
  std::vector<std::shared_ptr<Connection>> all() const { return {connections_.begin(), connections_.end()}; }

  remote::ServerOptions options_;
  std::shared_ptr<Service> service_;
  Strand strand_;
  asio::basic_socket_acceptor<Tcp, Strand> socket_acceptor_{strand_};
  StrandTimer ticks_{strand_};
  bool is_accepting_ = false;
  std::set<std::shared_ptr<Connection>> connections_;
  std::shared_ptr<std::atomic<std::size_t>> buffered_bytes_ = std::make_shared<std::atomic<std::size_t>>(0);
  std::vector<std::function<void()>> when_done_;
};

/// Moves bytes between a socket and its `Responder`. Its acceptor outlives any use of it.
class Listener::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Acceptor& acceptor, StrandSocket socket, std::shared_ptr<BufferBudget> budget,
             std::optional<Error> refusal)
      : acceptor_(&acceptor),
        socket_(std::move(socket)),
        deadline_(acceptor.strand()),
        responder_(std::min(acceptor.options().max_message_bytes, largest_message), std::move(budget),
                   std::move(refusal)) {}

  void start() {
    tune_socket(socket_.native_handle());
    act([&] { read(); });
  }

  void go_away() {
    act([&] { responder_.go_away(); });
  }

  void close() {
    if (!socket_.is_open()) return;
    ErrorCode ignored;
    socket_.close(ignored);
    deadline_.cancel();
    responder_.abandon_calls();
    acceptor_->forget(shared_from_this());
  }

  /// It is `Time::max()` while the connection is in use.
  Time idle_since() const { return responder_.has_calls() || is_writing_ ? Time::max() : responder_.last_progress(); }

  void close_if_overdue() {
    const std::chrono::nanoseconds quiet = now() - responder_.last_progress();
    if (has_shut_down_writing_) {
      if (quiet > grace) close();
    } else if (responder_.awaits_client()) {
      if (quiet > acceptor_->options().stall_timeout) close();
    } else if (is_writing_) {  // during a long step, this may be just the answer to a ping
      if (now() - write_began_ > acceptor_->options().stall_timeout) close();
    } else if (!responder_.has_calls() && quiet > acceptor_->options().idle_timeout) {
      go_away();
    }
  }

 private:
  /// Calls `action`, and then sends what the responder has to send. A failure closes only this connection.
  void act(FunctionRef<void()> action) {
    if (!socket_.is_open()) return;
    const Status status = status_of([&] {
      action();
      watch_deadlines();
      write();
    });
    if (!status.ok()) close();
  }

  void read() {
    socket_.async_read_some(asio::buffer(read_buffer_), [self = shared_from_this()](ErrorCode error, std::size_t size) {
      if (error) return self->close();
      self->act([&] {
        if (!self->has_shut_down_writing_) self->responder_.receive({self->read_buffer_.data(), size});
        for (auto& [stream, server_call] : self->responder_.take_received_calls())
          self->dispatch_call(stream, std::move(server_call));
        self->read();
      });
    });
  }

  void dispatch_call(StreamId stream, std::shared_ptr<ServerCall> server_call) {
    // It owns nothing of Asio's, since a task in the host's pool may outlive `io`.
    server_call->answer = [acceptor = acceptor_->weak_from_this(), connection = weak_from_this(),
                           stream](Response answer) {
      const std::shared_ptr<Acceptor> alive = acceptor.lock();
      if (!alive) return;
      asio::post(alive->strand(), [connection, stream, answer = std::move(answer)]() mutable {
        if (const auto self = connection.lock()) self->act([&] { self->responder_.answer(stream, std::move(answer)); });
      });
    };
    acceptor_->service().dispatch_call(std::move(server_call));
  }

  void write() {
    if (is_writing_ || has_shut_down_writing_) return;
    const std::string_view bytes = responder_.output();
    if (bytes.empty()) return responder_.is_over() ? stop_writing() : void();
    asio::async_write(socket_, asio::buffer(bytes), [self = shared_from_this()](ErrorCode error, std::size_t) {
      self->is_writing_ = false;
      error ? self->close() : self->act([] {});
    });
    is_writing_ = true;
    write_began_ = now();
  }

  /// Closing while the client still sends would reset the connection, and lose what the system has yet to deliver.
  void stop_writing() {
    has_shut_down_writing_ = true;
    socket_.shutdown(StrandSocket::shutdown_send);
    responder_.abandon_calls();  // some are left if the client has broken the protocol
  }

  void watch_deadlines() {
    const Time next = responder_.next_deadline();
    if (next >= watched_) return;
    deadline_.expires_at(watched_ = next);
    deadline_.async_wait([self = shared_from_this()](ErrorCode cancelled) {
      if (cancelled) return;
      self->watched_ = Time::max();
      self->act([&] { self->responder_.refuse_late_calls(); });
    });
  }

  Acceptor* acceptor_;
  StrandSocket socket_;
  StrandTimer deadline_;
  Time watched_ = Time::max();
  Responder responder_;
  bool is_writing_ = false;
  Time write_began_{};
  bool has_shut_down_writing_ = false;
  ReadBuffer read_buffer_;
};

Listener::Acceptor::Acceptor(asio::io_context& io, const remote::ServerOptions& options,
                             std::shared_ptr<Service> service)
    : options_(options), service_(std::move(service)), strand_(io.get_executor()) {
  const Tcp::endpoint endpoint = *look_up(io, HostAndPort::parse(options.listen), Code::invalid_argument).begin();
  if (!endpoint.address().is_loopback() && !options.allow_network) {
    fail(Code::permission_denied,
         "{} is not a loopback address, and the protocol has no authentication; to let all who can reach it run any "
         "graph here, use --allow-network, or ServerOptions::allow_network",
         quote(options.listen));
  }
  try {
    socket_acceptor_.open(endpoint.protocol());
    socket_acceptor_.set_option(asio::socket_base::reuse_address(true));
    socket_acceptor_.bind(endpoint);
    socket_acceptor_.listen();
  } catch (const boost::system::system_error& error) {
    fail(Code::unavailable, "cannot listen on {}: {}", quote(options.listen), error.code().message());
  }
}

/// After an error, such as a lack of file descriptors, the next tick tries again.
void Listener::Acceptor::accept() {
  if (is_accepting_ || !socket_acceptor_.is_open()) return;
  socket_acceptor_.async_accept([self = shared_from_this()](ErrorCode error, StrandSocket socket) {
    self->is_accepting_ = false;
    if (error || !self->socket_acceptor_.is_open()) return;
    static_cast<void>(status_of([&] {
      self->admit(std::move(socket));
      self->accept();
    }));
  });
  is_accepting_ = true;
}

void Listener::Acceptor::admit(StrandSocket socket) {
  // This many connections are accepted above the limit, only so that their clients get an error that says why.
  constexpr std::size_t max_refused = 64;
  const std::size_t limit = options_.max_connections;
  if (connections_.size() >= limit) make_room();
  std::optional<Error> refusal;
  if (connections_.size() >= limit) {
    if (connections_.size() - limit >= max_refused) return;
    refusal.emplace(Code::resource_exhausted, detail::format("the server has its limit of {} connections", limit));
  }
  std::shared_ptr<BufferBudget> budget(new BufferBudget{options_.max_buffered_bytes, buffered_bytes_});
  const auto connection = std::make_shared<Connection>(*this, std::move(socket), std::move(budget), std::move(refusal));
  connections_.insert(connection);
  connection->start();
}

/// Closes the connection that has been idle longest. Its sessions stay, and its client connects again when it has to.
void Listener::Acceptor::make_room() {
  const std::shared_ptr<Connection> idlest = std::ranges::min(connections_, {}, &Connection::idle_since);
  if (idlest->idle_since() < now() - grace) idlest->close();
}

void Listener::Acceptor::tick() {
  static_cast<void>(status_of([&] {  // if memory runs out, the next tick tries again
    accept();
    for (const std::shared_ptr<Connection>& connection : all()) connection->close_if_overdue();
    service_->tick();
  }));
  if (!socket_acceptor_.is_open() && connections_.empty()) return;
  const std::chrono::nanoseconds shortest = std::min(options_.idle_timeout, options_.stall_timeout);
  ticks_.expires_after(std::clamp<std::chrono::nanoseconds>(shortest / 4, std::chrono::milliseconds(1), grace));
  ticks_.async_wait([self = shared_from_this()](ErrorCode cancelled) {
    if (!cancelled) self->tick();
  });
}

void Listener::Acceptor::shut_down(std::function<void()> done) {
  if (done) when_done_.push_back(std::move(done));
  ErrorCode ignored;
  socket_acceptor_.close(ignored);
  for (const std::shared_ptr<Connection>& connection : all()) connection->go_away();
  finish_if_empty();
}

void Listener::Acceptor::close() {
  when_done_.clear();
  shut_down({});
  for (const std::shared_ptr<Connection>& connection : all()) connection->close();
}

void Listener::Acceptor::forget(const std::shared_ptr<Connection>& connection) {
  connections_.erase(connection);
  finish_if_empty();
}

void Listener::Acceptor::finish_if_empty() {
  if (socket_acceptor_.is_open() || !connections_.empty()) return;
  ticks_.cancel();
  for (std::function<void()>& done : std::exchange(when_done_, {})) asio::post(strand_, std::move(done));
}

Listener::Listener(asio::io_context& io, const remote::ServerOptions& options, std::shared_ptr<Service> service)
    : acceptor_(std::make_shared<Acceptor>(io, options, std::move(service))), target_(acceptor_->target()) {
  asio::post(acceptor_->strand(), [acceptor = acceptor_] { acceptor->tick(); });
}

Listener::~Listener() {
  // Without memory even for this, the sockets stay open until `io` is destroyed.
  static_cast<void>(status_of([&] { asio::post(acceptor_->strand(), [acceptor = acceptor_] { acceptor->close(); }); }));
}

void Listener::shut_down(std::function<void()> done) {
  asio::post(acceptor_->strand(),
             [acceptor = acceptor_, done = std::move(done)]() mutable { acceptor->shut_down(std::move(done)); });
}

}  // namespace runnel::detail::rpc
