#include "exchange.hpp"

#include "check.hpp"
#include "reduce_rows.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

namespace runnel::detail {
namespace {

/// MPI counts in `int`.
constexpr std::size_t max_message_bytes = std::numeric_limits<int>::max();

}  // namespace

Buffer SpareBuffers::take(std::size_t bytes) {
  std::optional<Buffer> spare = buffers_.take(
      [bytes](const Buffer& buffer) { return buffer.size() >= bytes ? Misfit(buffer.size() - bytes) : Misfit(); });
  if (spare) return std::move(*spare);
  // The new buffer replaces the largest, so that there are never more than were once in use together.
  buffers_.take([bytes](const Buffer& buffer) { return Misfit(bytes - buffer.size()); });
  return Buffer(bytes);
}

ProcessGroup::Pending::Pending(const Channels& channels, SpareBuffers& spares, Contribution own, const void* input)
    : channels_(&channels), spares_(&spares), own_(std::move(own)), headers_(channels.size) {
  const bool reduces = own_.kind == Contribution::Kind::reduce;
  const bool gathers = own_.kind == Contribution::Kind::gather;
  if (own_.kind != Contribution::Kind::leave && !own_.is_on_device) {
    message_bytes_ = ceil_div<Index>(own_.shape.size(), reduces ? channels.size : 1) * size_of(own_.dtype);
  }
  if (message_bytes_ > 0 && message_bytes_ <= max_message_bytes) {
    const std::size_t bytes = message_bytes_ * (reduces || gathers ? channels.size : 1);
    data_ = spares.take(bytes);
    if (own_.kind != Contribution::Kind::receive) {
      std::memcpy(data_.data() + (gathers ? channels.rank * message_bytes_ : 0), input, own_bytes());
    }
    if (reduces) {
      std::memset(data_.data() + own_bytes(), 0, bytes - own_bytes());
      parts_ = spares.take(bytes);
    }
  }
  headers_[channels.rank] = RequestHeader::of(own_);
  check_mpi(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, headers_.data(), sizeof(RequestHeader), MPI_BYTE, channel(),
                           new_request()),
            "MPI_Iallgather");
}

void ProcessGroup::Pending::advance(Stage limit) {
  while (stage_ < limit) {
    for (; !requests_.empty(); requests_.pop_back()) {
      int is_complete = 0;
      check_mpi(MPI_Test(&requests_.back(), &is_complete, MPI_STATUS_IGNORE), "an exchange");
      if (is_complete == 0) return;
    }
    stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
    if (stage_ == Stage::scattering) begin_scattering();
    if (stage_ == Stage::gathering) begin_gathering();
  }
}

bool ProcessGroup::Pending::is_the_last() const {
  return stage_ > Stage::negotiating && std::ranges::any_of(headers_, &RequestHeader::leaves);
}

void ProcessGroup::Pending::begin_scattering() {
  try {
    sender_ = require_agreement(headers_);
    if (message_bytes_ > max_message_bytes) {
      fail(Code::resource_exhausted, "a message of {} bytes is above MPI's limit of {}", message_bytes_,
           max_message_bytes);
    }
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
  if (!has_data()) return;
  if (own_.kind == Contribution::Kind::reduce) {
    all_to_all(data_.data(), message_bytes_, parts_.data());
    const std::size_t own_part = channels_->rank * message_bytes_;
    std::memcpy(parts_.data() + own_part, data_.data() + own_part, message_bytes_);
  } else if (own_.kind != Contribution::Kind::gather) {
    check_mpi(MPI_Ibcast(data_.data(), static_cast<int>(message_bytes_), MPI_BYTE, sender_, channel(), new_request()),
              "MPI_Ibcast");
  }
}

void ProcessGroup::Pending::begin_gathering() {
  if (!has_data()) return;
  std::byte* const own_part = data_.data() + channels_->rank * message_bytes_;
  if (own_.kind == Contribution::Kind::reduce) {
    reduce_rows(own_, parts_.data(), static_cast<Index>(message_bytes_ / size_of(own_.dtype)), own_part);
  } else if (own_.kind != Contribution::Kind::gather) {
    return;
  }
  all_to_all(own_part, 0, data_.data());
}

void ProcessGroup::Pending::all_to_all(const std::byte* sent, std::size_t stride, std::byte* received) {
  // Over TCP, Open MPI sends up to 64 KB without first asking the receiver, whose answer could be a whole step away.
  constexpr std::size_t eager_limit = 60'000;
  constexpr std::size_t most_pieces = 64;
  const std::size_t piece = std::max(eager_limit, message_bytes_ / most_pieces);
  const int size = channels_->size;
  for (int distance = 1; distance < size; ++distance) {
    const int to = (channels_->rank + distance) % size;
    const int from = (channels_->rank + size - distance) % size;
    for (std::size_t done = 0; done < message_bytes_; done += piece) {
      const auto count = static_cast<int>(std::min(piece, message_bytes_ - done));
      check_mpi(MPI_Irecv(received + from * message_bytes_ + done, count, MPI_BYTE, from, 0, channel(), new_request()),
                "MPI_Irecv");
      check_mpi(MPI_Isend(sent + to * stride + done, count, MPI_BYTE, to, 0, channel(), new_request()), "MPI_Isend");
    }
  }
}

int ProcessGroup::Pending::collect(void* output) {
  if (has_data()) {
    std::memcpy(output, data_.data(), own_bytes() * (own_.kind == Contribution::Kind::gather ? channels_->size : 1));
  }
  spares_->give_back(std::exchange(data_, {}));
  spares_->give_back(std::exchange(parts_, {}));
  if (failure_) std::rethrow_exception(failure_);
  return sender_;
}

}  // namespace runnel::detail
