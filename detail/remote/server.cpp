#include <runnel/remote/server.hpp>

#include "listener.hpp"
#include "master.hpp"

#include <condition_variable>
#include <mutex>
#include <optional>

namespace runnel::detail::rpc {

/// Has the host's pool do the master's work. Sockets and waiting tasks may outlive the server, so once it is closed it
/// touches nothing of the host's.
class Dispatcher final : public Service, public std::enable_shared_from_this<Dispatcher> {
 public:
  Dispatcher(remote::Server::MakeSession make_session, const remote::ServerOptions& options, PoolRef pool)
      : master_(std::in_place, std::move(make_session), options), pool_(pool) {}

  void dispatch_call(std::shared_ptr<ServerCall> server_call) override {
    if_open([&] {
      const Status status = status_of([&] {
        const Master::Method& method = Master::method_at(server_call->path);
        // CloseSession and Reset are what frees a pool that is full of endless steps, so they must not wait in it.
        constexpr std::size_t quickly_read = 4096;
        if (!method.is_quick || server_call->request.size() > quickly_read) {
          return submit([this, &method, server_call] { answer(method, *server_call); });
        }
        answer(method, *server_call);
        free_closed_sessions();
      });
      if (!status.ok()) server_call->answer({status});
    });
  }

  void tick() override {
    if_open([&] {
      master_->sessions().close_idle();
      free_closed_sessions();
    });
  }

  void close() {
    std::unique_lock lock(mutex_);
    is_open_ = false;
    // Work that has begun may yet open a session, but can run no step in it.
    master_->sessions().reset({});
    all_left_.wait(lock, [&] { return inside_ == 0; });
    master_.reset();
  }

 private:
  /// Calls `action` unless the server is closed. It throws only if there is no memory even for an error reply, and then
  /// the client is left to its own deadline.
  void if_open(FunctionRef<void()> action) noexcept {
    std::unique_lock lock(mutex_);
    if (!is_open_) return;
    ++inside_;
    lock.unlock();
    static_cast<void>(status_of(action));
    lock.lock();
    if (--inside_ == 0 && !is_open_) all_left_.notify_all();
  }

  bool is_open() {
    const std::scoped_lock lock(mutex_);
    return is_open_;
  }

  void submit(Task work) {
    pool_.submit(pool_.pool, [self = shared_from_this(), work = std::move(work)] { self->if_open(work); });
  }

  void answer(const Master::Method& method, ServerCall& server_call) {
    if (server_call.cancellation.stop_requested()) return;
    Response answer;
    answer.status = status_of([&] {
      answer.message = master_->call(method, server_call.request.message(), server_call.cancellation.get_token());
    });
    server_call.release_request();
    if (!is_open()) return;  // its client loses the connection, and so is not told that it has cancelled the step
    server_call.answer(std::move(answer));
  }

  void free_closed_sessions() {
    if (master_->sessions().has_closed()) submit([this] { master_->sessions().free_closed(); });
  }

  std::optional<Master> master_;
  PoolRef pool_;
  std::mutex mutex_;  // guards the members below
  std::condition_variable all_left_;
  bool is_open_ = true;
  int inside_ = 0;
};

namespace {

void check_limits(const remote::ServerOptions& options) {
  require(std::min({options.max_message_bytes, options.max_buffered_bytes, options.max_sessions,
                    options.max_connections}) > 0,
          "a server's limits on messages, sessions and connections must be above 0");
  require(std::min(options.idle_timeout, options.stall_timeout).count() > 0, "a server's timeouts must be above 0");
}

}  // namespace
}  // namespace runnel::detail::rpc

namespace runnel::remote {

class Server::Parts {
 public:
  Parts(boost::asio::io_context& io, MakeSession make_session, const ServerOptions& options, detail::PoolRef pool)
      : dispatcher(std::make_shared<detail::rpc::Dispatcher>(std::move(make_session), options, pool)),
        listener(io, options, dispatcher) {}

  std::shared_ptr<detail::rpc::Dispatcher> dispatcher;
  detail::rpc::Listener listener;
};

Server::Server(boost::asio::io_context& io, MakeSession make_session, const ServerOptions& options,
               detail::PoolRef pool) {
  require(bool(make_session), "a server needs a function that makes its sessions");
  detail::rpc::check_limits(options);
  parts_ = std::make_unique<Parts>(io, std::move(make_session), options, pool);
}

Server::~Server() { parts_->dispatcher->close(); }

const std::string& Server::target() const { return parts_->listener.target(); }

void Server::shut_down(std::function<void()> done) { parts_->listener.shut_down(std::move(done)); }

}  // namespace runnel::remote
