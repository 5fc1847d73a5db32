#pragma once

// One gRPC message on its way out or in, and the headers that go with it.

#include <runnel/core/function_ref.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/buffer.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail::rpc {

using Time = std::chrono::steady_clock::time_point;
inline Time now() { return std::chrono::steady_clock::now(); }

/// Longer than any wait, and short enough to add to the present.
inline constexpr std::chrono::nanoseconds longest_wait = std::chrono::hours(24 * 365 * 100);
/// No protobuf reader takes more.
inline constexpr std::size_t largest_message = std::numeric_limits<std::int32_t>::max();

/// A protobuf message in pieces, so that large tensors are sent from where they lie.
class Rope {
 public:
  Rope() = default;
  explicit Rope(std::string bytes) { append(std::move(bytes)); }
  /// The elements of a tensor of numbers, on the host.
  static Rope of_elements(const Tensor& tensor);

  /// Adds a field of bytes, or a nested message.
  Rope& add(std::uint32_t field, Rope value);
  /// The message after gRPC's prefix. It fails if it is above the limit.
  Rope framed(std::size_t limit, std::string_view what) &&;

  /// The number of bytes that have not been taken yet.
  std::size_t size() const { return size_; }
  /// Moves bytes from the front until the room is full or there are no more, and returns how many.
  std::size_t take(std::span<std::uint8_t> room);

 private:
  struct Piece {
    std::string own{};
    Tensor shared{};

    std::string_view bytes() const;
  };

  void append(std::string bytes);
  void append(Rope more);

  std::vector<Piece> pieces_;
  std::size_t size_ = 0;
  std::size_t next_piece_ = 0;
  std::size_t next_byte_ = 0;
};

/// The one message of a request or a reply, as it arrives. Its memory grows with what has come, so that a sender cannot
/// take much by only announcing it.
class IncomingMessage {
 public:
  /// `reserve` is told before each allocation how many more bytes will be held.
  void append(std::string_view bytes, std::size_t limit, FunctionRef<void(std::size_t)> reserve);
  /// Fails unless the whole message has arrived.
  std::string_view message() const;
  std::size_t size() const { return size_; }

 private:
  void read_prefix(std::size_t limit);

  std::array<char, 5> prefix_{};
  std::size_t prefix_size_ = 0;
  std::size_t announced_ = 0;
  Buffer buffer_;
  std::size_t size_ = 0;
};

/// The code of a gRPC status other than OK. gRPC and TensorFlow number them alike.
inline Code code_of(std::int64_t number) {
  return number >= 1 && number <= static_cast<int>(Code::unauthenticated) ? static_cast<Code>(number) : Code::unknown;
}

/// The value of the header grpc-message, cut to the length that clients accept.
std::string encode_status_message(std::string_view text);
std::string decode_status_message(std::string_view text);

/// The value of the header grpc-timeout.
std::string encode_timeout(std::chrono::nanoseconds timeout);
std::chrono::nanoseconds decode_timeout(std::string_view text);

}  // namespace runnel::detail::rpc
