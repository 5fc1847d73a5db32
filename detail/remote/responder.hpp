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

struct Answer {
  Status status{};
  Rope message{};
};

/// A call that a server has received.
struct Question {
  explicit Question(std::shared_ptr<Budget> budget) : charge(std::move(budget)) {}

  /// So that it does not count against its own reply.
  void release_request() {
    request = {};
    charge.release();
  }

  Charge charge;
  std::string path;
  Arrival request;
  /// Stopped when nobody waits for the answer any more.
  std::stop_source interest;
  /// Any thread may call it, once.
  std::function<void(Answer)> answer;
};

/// gRPC's unary calls, on the server's end of one connection.
class Responder final : public Http2 {
 public:
  /// With a refusal, it answers the first call with that, and ends.
  Responder(std::size_t max_message_bytes, std::shared_ptr<Budget> budget, std::optional<Error> refusal);

  /// Those that have become whole since it was last asked.
  std::vector<std::pair<StreamId, std::shared_ptr<Question>>> take_questions() { return std::exchange(whole_, {}); }
  /// Does nothing if the client has gone, or has had another answer.
  void answer(StreamId stream, Answer answer);

  /// `Time::max()` if there is none.
  Time next_deadline() const;
  void refuse_late_calls();
  /// For when nothing more will be sent or received.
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
    std::shared_ptr<Question> question;  // while it is being received
    std::stop_source interest{std::nostopstate};
    bool is_grpc = false;
    Time deadline = Time::max();
    Rope reply;
    std::optional<Charge> reply_charge;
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
  std::shared_ptr<Budget> budget_;
  std::optional<Error> refusal_;
  std::map<StreamId, OpenCall> calls_;
  std::vector<std::pair<StreamId, std::shared_ptr<Question>>> whole_;
  bool has_been_called_ = false;
  Time last_progress_ = now();
};

}  // namespace runnel::detail::rpc
