#pragma once

#include "framing.hpp"

#include <cstdint>
#include <exception>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

struct nghttp2_session;

namespace runnel::detail::rpc {

using StreamId = std::int32_t;

/// One end of an HTTP/2 connection, through nghttp2. It has no socket: it is given bytes, and asked for some.
class Http2 {
 public:
  static constexpr std::uint32_t max_streams = 128;

  Http2(const Http2&) = delete;
  Http2(Http2&&) = delete;
  Http2& operator=(const Http2&) = delete;
  Http2& operator=(Http2&&) = delete;
  virtual ~Http2() = default;

  /// Fails with Unavailable if the connection cannot go on.
  void receive(std::string_view bytes);
  /// The next bytes to send, which stay until it is called again. Empty if there are none for now.
  std::string_view output();

  /// Tells the other end to begin no more streams.
  void go_away();
  /// Whether nothing more will be sent or received.
  bool is_over() const;

 protected:
  enum class Side : std::uint8_t { client, server };
  using Headers = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  explicit Http2(Side side);

  bool can_request() const;
  void request(Headers headers);
  void respond(StreamId stream, Headers headers, bool has_body);

  virtual void on_begin(StreamId /*stream*/) {}
  virtual void on_header(StreamId stream, std::string_view name, std::string_view value) = 0;
  virtual void on_data(StreamId stream, std::string_view bytes) = 0;
  /// The other end has sent all of its request or reply.
  virtual void on_end(StreamId stream) = 0;
  virtual void on_close(StreamId stream, std::string_view reason) = 0;
  /// What is left to send of a stream's message. A server's body is followed by the trailer of a success.
  virtual Rope& body_of(StreamId stream) = 0;

 private:
  struct Callbacks;

  void check(std::int64_t result);

  Side side_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  std::exception_ptr failure_;  // what a callback threw, since no exception may pass through nghttp2's C
  std::string output_;
};

}  // namespace runnel::detail::rpc
