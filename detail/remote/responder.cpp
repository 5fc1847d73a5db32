#include "responder.hpp"

#include <algorithm>

namespace runnel::detail::rpc {

Responder::Responder(std::size_t max_message_bytes, std::shared_ptr<BufferBudget> budget, std::optional<Error> refusal)
    : Http2(Side::server),
      max_message_bytes_(max_message_bytes),
      budget_(std::move(budget)),
      refusal_(std::move(refusal)) {}

void Responder::abandon_calls() {
  for (auto& [stream, call] : calls_) call.cancellation.request_stop();
  calls_.clear();
}

void Responder::advance(StreamId stream, OpenCall::Phase phase, FunctionRef<void(OpenCall&)> action) {
  const auto found = calls_.find(stream);
  if (found == calls_.end() || found->second.phase != phase) return;
  last_progress_ = now();
  const Status status = status_of([&] { action(found->second); });
  if (!status.ok()) refuse(stream, found->second, *status.error());
}

void Responder::refuse(StreamId stream, OpenCall& call, const Error& error) {
  call.phase = OpenCall::Phase::sending;
  call.server_call.reset();
  call.cancellation.request_stop();
  last_progress_ = now();
  respond(stream,
          {{":status", "200"},
           {"content-type", "application/grpc"},
           {"grpc-status", std::to_string(static_cast<int>(error.code()))},
           {"grpc-message", encode_status_message(error.message())}},
          false);
}

void Responder::on_begin(StreamId stream) {
  has_been_called_ = true;
  OpenCall& call = calls_[stream];
  call.server_call = std::make_shared<ServerCall>(budget_);
  call.cancellation = call.server_call->cancellation;
}

void Responder::on_header(StreamId stream, std::string_view name, std::string_view value) {
  advance(stream, OpenCall::Phase::receiving, [&](OpenCall& call) {
    constexpr std::size_t longest_path = 256;
    if (name == ":path") call.server_call->path = value.substr(0, longest_path);
    if (name == "content-type") call.is_grpc = value.starts_with("application/grpc");
    if (name == "grpc-timeout") call.deadline = now() + decode_timeout(value);
  });
}

void Responder::on_data(StreamId stream, std::string_view bytes) {
  advance(stream, OpenCall::Phase::receiving, [&](OpenCall& call) {
    if (refusal_ || !call.is_grpc) return;
    ServerCall& server_call = *call.server_call;
    server_call.request.append(bytes, max_message_bytes_, [&](std::size_t more) { server_call.reservation.add(more); });
  });
}

void Responder::on_end(StreamId stream) {
  advance(stream, OpenCall::Phase::receiving, [&](OpenCall& call) {
    if (refusal_) throw Error(*refusal_);
    if (!call.is_grpc) fail(Code::unimplemented, "this server speaks only gRPC");
    // Calls that are given up at once may still wait in the pool, so even an empty one has a cost.
    constexpr std::size_t overhead = 1024;
    call.server_call->reservation.add(overhead);
    received_.emplace_back(stream, std::move(call.server_call));
    call.phase = OpenCall::Phase::running;
  });
  if (refusal_) go_away();
}

void Responder::on_close(StreamId stream, std::string_view /*reason*/) {
  const auto found = calls_.find(stream);
  if (found == calls_.end()) return;
  found->second.cancellation.request_stop();
  calls_.erase(found);
}

Rope& Responder::body_of(StreamId stream) {
  last_progress_ = now();
  return calls_.at(stream).reply;
}

void Responder::answer(StreamId stream, Response answer) {
  advance(stream, OpenCall::Phase::running, [&](OpenCall& call) {
    if (!answer.status.ok()) throw Error(*answer.status.error());
    call.reply_reservation.emplace(budget_);
    Rope reply = std::move(answer.message).framed(max_message_bytes_, "the reply");
    call.reply_reservation->add(reply.size());
    call.reply = std::move(reply);
    respond(stream, {{":status", "200"}, {"content-type", "application/grpc"}}, true);
    call.phase = OpenCall::Phase::sending;
  });
}

Time Responder::next_deadline() const {
  Time next = Time::max();
  for (const auto& [stream, call] : calls_) {
    if (call.phase != OpenCall::Phase::sending) next = std::min(next, call.deadline);
  }
  return next;
}

void Responder::refuse_late_calls() {
  for (auto& [stream, call] : calls_) {
    if (call.phase == OpenCall::Phase::sending || call.deadline > now()) continue;
    refuse(stream, call, Error(Code::deadline_exceeded, "the call has passed its deadline"));
  }
}

bool Responder::awaits_client() const {
  return !has_been_called_ ||
         std::ranges::any_of(calls_, [](const auto& call) { return call.second.phase != OpenCall::Phase::running; });
}

}  // namespace runnel::detail::rpc
