#pragma once

#include <runnel/core/error.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace runnel::detail::rpc {

/// Counts the bytes of the messages that a server holds: in all, and for one of its connections.
struct BufferBudget {
  std::size_t limit;
  std::shared_ptr<std::atomic<std::size_t>> of_server;
  std::atomic<std::size_t> of_connection = 0;
};

/// One message's part of a budget. Only the thread that serves the connections adds to it, and any may end it.
class BufferReservation {
 public:
  explicit BufferReservation(std::shared_ptr<BufferBudget> budget) : budget_(std::move(budget)) {}
  BufferReservation(const BufferReservation&) = delete;
  BufferReservation(BufferReservation&&) = delete;
  BufferReservation& operator=(const BufferReservation&) = delete;
  BufferReservation& operator=(BufferReservation&&) = delete;
  ~BufferReservation() { release(); }

  void release() {
    budget_->of_connection -= bytes_;
    *budget_->of_server -= std::exchange(bytes_, 0);
  }

  void add(std::size_t bytes) {
    // An eighth is kept for small messages, so that large ones never keep a tiny step out.
    constexpr std::size_t small = std::size_t{64} << 10U;
    const std::size_t limit = budget_->limit;
    if (budget_->of_connection + bytes > limit / 2) {
      fail(Code::resource_exhausted, "this connection's messages would take more than its limit of {} bytes",
           limit / 2);
    }
    if (*budget_->of_server + bytes > (bytes_ + bytes <= small ? limit : limit - limit / 8)) {
      fail(Code::resource_exhausted, "the server is too near its limit of {} bytes for the messages under way", limit);
    }
    bytes_ += bytes;
    budget_->of_connection += bytes;
    *budget_->of_server += bytes;
  }

 private:
  std::shared_ptr<BufferBudget> budget_;
  std::size_t bytes_ = 0;
};

}  // namespace runnel::detail::rpc
