#pragma once

#include "../core/object_pool.hpp"
#include "agreement.hpp"

#include <runnel/detail/core/buffer.hpp>

#include <mpi.h>

#include <array>
#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

namespace runnel::detail {

/// A communicator for each stage of an exchange. So each sees the exchanges in their order, even if a later one gets
/// through its first stage while an earlier one is in its third.
struct Channels {
  int rank = 0;
  int size = 0;
  std::array<MPI_Comm, 3> of_stage{};
};

/// Keeps the memory of past exchanges, since new pages cost more than the copies into them.
class SpareBuffers {
 public:
  Buffer take(std::size_t bytes);
  void give_back(Buffer buffer) {
    if (buffer.size() > 0) buffers_.add(std::move(buffer));
  }

 private:
  ObjectPool<Buffer> buffers_;
};

/// One exchange, as a sequence of MPI's nonblocking calls.
///
/// In a reduction, each rank merges one part of the tensor, and then hands that to all. This moves as few bytes as a
/// ring does, and unlike MPI_Iallreduce it takes 16-bit floats, keeps NaN, and promises every rank the same bits.
class ProcessGroup::Pending {
 public:
  /// The ranks compare their headers; each is sent the part that it merges, or the broadcast; each sends its part to
  /// all.
  enum class Stage : std::uint8_t { negotiating, scattering, gathering, done };

  Pending(const Channels& channels, SpareBuffers& spares, Contribution own, const void* input);

  /// Goes as far as it can without waiting, but not past `limit`.
  void advance(Stage limit);
  Stage stage() const { return stage_; }
  const Contribution& own() const { return own_; }
  bool has_failed() const { return failure_ != nullptr; }
  /// Whether it has turned out that some rank takes part in no more exchanges.
  bool is_the_last() const;

  /// Once it is done, gives the result or the error. Returns the sender.
  int collect(void* output);

 private:
  void begin_scattering();
  void begin_gathering();
  /// Sends each other rank the part at `stride` times its number, and receives its part likewise, with no gaps.
  void all_to_all(const std::byte* sent, std::size_t stride, std::byte* received);
  MPI_Request* new_request() { return &requests_.emplace_back(MPI_REQUEST_NULL); }
  MPI_Comm channel() const { return channels_->of_stage.at(static_cast<std::size_t>(stage_)); }
  bool has_data() const { return !failure_ && data_.size() > 0; }
  std::size_t own_bytes() const { return own_.shape.size() * size_of(own_.dtype); }

  const Channels* channels_;
  SpareBuffers* spares_;
  Contribution own_;
  std::vector<RequestHeader> headers_;
  std::size_t message_bytes_ = 0;
  Buffer data_;   // the input, and in the end the result
  Buffer parts_;  // every rank's copy of the part that this rank merges
  Stage stage_ = Stage::negotiating;
  std::vector<MPI_Request> requests_;  // MPI's calls that this stage still waits for
  int sender_ = 0;
  std::exception_ptr failure_;
};

}  // namespace runnel::detail
