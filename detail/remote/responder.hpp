#pragma once

#include "budget.hpp"
#include "framing.hpp"
#include "http2.hpp"

#include <runnel/core/status.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace runnel::detail::rpc {

struct Response {
  Status status{};
  Rope message{};
};

/// A call that a server has received.
struct ServerCall {
  explicit ServerCall(std::shared_ptr<BufferBudget> budget) : reservation(std::move(budget)) {}

  /// Frees the request, so that its bytes leave room in the budget for its own reply.
  void release_request() {
    request = {};
    reservation.release();
  }

  BufferReservation reservation;
  std::string path;
  IncomingMessage request;
  /// Stopped when nobody waits for the answer any more.
  std::stop_source cancellation;
  /// Sends the response. Any thread may call it, once.
  std::function<void(Response)> answer;
};

/// gRPC's unary calls, on the server's end of one connection.
class Responder final : public Http2 {
 public:
  /// If there is a `refusal`, it answers the first call with that error, and ends the connection.
  Responder(std::size_t max_message_bytes, std::shared_ptr<BufferBudget> budget, std::optional<Error> refusal);

  /// The calls whose requests have arrived in full since it was last asked.
  std::vector<std::pair<StreamId, std::shared_ptr<ServerCall>>> take_received_calls() {
    return std::exchange(received_, {});
  }
  /// Does nothing if the client has gone, or has had another answer.
  void answer(StreamId stream, Response answer);

  /// The earliest deadline of an unanswered call, or `Time::max()` if there is none.
  Time next_deadline() const;
  void refuse_late_calls();
  /// Cancels and forgets all calls, once nothing more will be sent or received.
  void abandon_calls();

  bool has_calls() const { return !calls_.empty(); }
  /// Whether the client owes a first call or the rest of one, or has an answer to fetch.
  bool awaits_client() const;
  /// When a byte of a call last moved.
  Time last_progress() const { return last_progress_; }

 private:
  struct OpenCall {
    enum class Phase : std::uint8_t { receiving, running, sending };

    Phase phase = Phase::receiving;
    std::shared_ptr<ServerCall> server_call;  // while it is being received
    std::stop_source cancellation{std::nostopstate};
    bool is_grpc = false;
    Time deadline = Time::max();
    Rope reply;
    std::optional<BufferReservation> reply_reservation;
  };

  void on_begin(StreamId stream) override;
  void on_header(StreamId stream, std::string_view name, std::string_view value) override;
  void on_data(StreamId stream, std::string_view bytes) override;
  void on_end(StreamId stream) override;
  void on_close(StreamId stream, std::string_view reason) override;
  Rope& body_of(StreamId stream) override;

  /// Does `action` if the call is in that phase, and refuses the call if it fails.
  void advance(StreamId stream, OpenCall::Phase phase, FunctionRef<void(OpenCall&)> action);
  void refuse(StreamId stream, OpenCall& call, const Error& error);

  std::size_t max_message_bytes_;
  std::shared_ptr<BufferBudget> budget_;
  std::optional<Error> refusal_;
  std::map<StreamId, OpenCall> calls_;
  std::vector<std::pair<StreamId, std::shared_ptr<ServerCall>>> received_;
  bool has_been_called_ = false;
  Time last_progress_ = now();
};

}  // namespace runnel::detail::rpc
