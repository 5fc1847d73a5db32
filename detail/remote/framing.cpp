#include "framing.hpp"

#include <protozero/varint.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace runnel::detail::rpc {
namespace {

/// Copying fewer bytes is cheaper than keeping them apart.
constexpr std::size_t smallest_piece = 4096;

constexpr std::array<std::pair<char, std::chrono::nanoseconds>, 6> timeout_units = {
    {{'n', std::chrono::nanoseconds(1)},
     {'u', std::chrono::microseconds(1)},
     {'m', std::chrono::milliseconds(1)},
     {'S', std::chrono::seconds(1)},
     {'M', std::chrono::minutes(1)},
     {'H', std::chrono::hours(1)}}};

}  // namespace

std::string_view Rope::Piece::bytes() const {
  return shared ? std::string_view(static_cast<const char*>(shared.data()), shared.byte_size()) : own;
}

Rope Rope::of_elements(const Tensor& tensor) {
  Piece piece{.shared = tensor};
  if (tensor.byte_size() < smallest_piece) return Rope(std::string(piece.bytes()));
  Rope rope;
  rope.pieces_.push_back(std::move(piece));
  rope.size_ = tensor.byte_size();
  return rope;
}

void Rope::append(std::string bytes) {
  size_ += bytes.size();
  if (pieces_.empty() || pieces_.back().shared || std::max(bytes.size(), pieces_.back().own.size()) >= smallest_piece) {
    pieces_.push_back({std::move(bytes)});
  } else {
    pieces_.back().own += bytes;
  }
}

void Rope::append(Rope more) {
  for (Piece& piece : more.pieces_) {
    if (piece.shared) {
      size_ += piece.shared.byte_size();
      pieces_.push_back(std::move(piece));
    } else {
      append(std::move(piece.own));
    }
  }
}

Rope& Rope::add(std::uint32_t field, Rope value) {
  constexpr std::uint32_t length_delimited = 2;
  std::string head;
  protozero::write_varint(std::back_inserter(head), field << 3U | length_delimited);
  protozero::write_varint(std::back_inserter(head), value.size());
  append(std::move(head));
  append(std::move(value));
  return *this;
}

Rope Rope::framed(std::size_t limit, std::string_view what) && {
  if (size_ > limit) {
    fail(Code::resource_exhausted, "{} has {} bytes, which is above the limit of {} for a message", what, size_, limit);
  }
  std::string prefix(1, '\0');  // not compressed
  for (const unsigned shift : {24U, 16U, 8U, 0U}) prefix += static_cast<char>(size_ >> shift);
  Rope whole(std::move(prefix));
  whole.append(std::move(*this));
  return whole;
}

std::size_t Rope::take(std::span<std::uint8_t> room) {
  std::size_t taken = 0;
  while (taken < room.size() && next_piece_ < pieces_.size()) {
    const std::string_view rest = pieces_[next_piece_].bytes().substr(next_byte_);
    const std::size_t count = std::min(rest.size(), room.size() - taken);
    std::memcpy(room.data() + taken, rest.data(), count);
    taken += count;
    next_byte_ += count;
    if (count < rest.size()) continue;
    pieces_[next_piece_++] = {};
    next_byte_ = 0;
  }
  size_ -= taken;
  return taken;
}

void IncomingMessage::read_prefix(std::size_t limit) {
  if (prefix_[0] != 0) fail(Code::unimplemented, "compressed messages are not implemented");
  for (const char byte : std::span(prefix_).subspan(1)) announced_ = announced_ << 8U | static_cast<std::uint8_t>(byte);
  if (announced_ > limit) {
    fail(Code::resource_exhausted, "the message has {} bytes, which is above the limit of {}", announced_, limit);
  }
}

void IncomingMessage::append(std::string_view bytes, std::size_t limit, FunctionRef<void(std::size_t)> reserve) {
  for (; prefix_size_ < prefix_.size() && !bytes.empty(); bytes.remove_prefix(1)) {
    prefix_.at(prefix_size_++) = bytes.front();
    if (prefix_size_ == prefix_.size()) read_prefix(limit);
  }
  if (bytes.empty()) return;
  const std::size_t needed = size_ + bytes.size();
  if (needed > announced_) fail(Code::internal, "there are more bytes than the message's {}", announced_);
  if (needed > buffer_.size()) {
    // The sizes are fractions of the announced one, so that all the growing together copies only a small part of it.
    constexpr std::size_t growth = 16;
    std::size_t capacity = announced_;
    while (capacity / growth >= std::max(needed, smallest_piece)) capacity /= growth;
    reserve(capacity - buffer_.size());
    Buffer larger(capacity);
    std::copy_n(buffer_.data(), size_, larger.data());
    buffer_ = std::move(larger);
  }
  std::memcpy(buffer_.data() + size_, bytes.data(), bytes.size());
  size_ = needed;
}

std::string_view IncomingMessage::message() const {
  if (prefix_size_ < prefix_.size()) fail(Code::internal, "the call has no message");
  if (size_ < announced_) fail(Code::internal, "the message ends after {} of its {} bytes", size_, announced_);
  return size_ == 0 ? "" : std::string_view(reinterpret_cast<const char*>(buffer_.data()), size_);
}

std::string encode_status_message(std::string_view text) {
  constexpr std::size_t most_bytes = 3072;
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<std::uint8_t>(letter);
    const bool continues_character = (byte & 0xC0U) == 0x80;
    if (encoded.size() >= most_bytes && !continues_character) return encoded + "...";
    if (byte >= ' ' && byte <= '~' && byte != '%') {
      encoded += letter;
    } else {
      encoded += {'%', digits[byte / 16], digits[byte % 16]};
    }
  }
  // HTTP/2 allows no space at either end of a header.
  if (encoded.ends_with(' ')) encoded.replace(encoded.size() - 1, 1, "%20");
  if (encoded.starts_with(' ')) encoded.replace(0, 1, "%20");
  return encoded;
}

std::string decode_status_message(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    std::uint8_t byte = 0;
    const bool is_escape =
        text.size() >= 3 && text[0] == '%' && std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

std::string encode_timeout(std::chrono::nanoseconds timeout) {
  constexpr std::int64_t largest_count = 99'999'999;
  const auto count_in = [&](const auto& unit) { return ceil_div(timeout.count(), unit.second.count()); };
  // Any number of nanoseconds fits in hours.
  const auto& unit = *std::ranges::find_if(timeout_units, [&](const auto& u) { return count_in(u) <= largest_count; });
  return std::to_string(count_in(unit)) + unit.first;
}

std::chrono::nanoseconds decode_timeout(std::string_view text) {
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  for (const auto& [letter, unit] : timeout_units) {
    if (error != std::errc() || text.substr(end - text.data()) != std::string_view(&letter, 1)) continue;
    return unit * std::min<std::int64_t>(count, longest_wait / unit);
  }
  fail(Code::invalid_argument, "{} is not a value of grpc-timeout", quote(text));
}

}  // namespace runnel::detail::rpc
