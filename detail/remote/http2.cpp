#include "http2.hpp"

#include <nghttp2/nghttp2.h>

#include <array>
#include <utility>
#include <vector>

namespace runnel::detail::rpc {
namespace {

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// nghttp2 wants pointers that are not const, but it only copies the texts.
std::vector<nghttp2_nv> header_fields(std::initializer_list<std::pair<std::string_view, std::string_view>> headers) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> fields;
  for (const auto& [name, value] : headers) {
    if (!value.empty()) fields.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  return fields;
}

bool ends_stream(const nghttp2_frame& frame) {
  const bool has_flag = frame.hd.type == NGHTTP2_DATA || frame.hd.type == NGHTTP2_HEADERS;
  return has_flag && (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

struct Http2::Callbacks {
  static int guarded(void* user, FunctionRef<void(Http2&)> action) noexcept {
    Http2& self = *static_cast<Http2*>(user);
    try {
      action(self);
      return 0;
    } catch (...) {
      self.failure_ = std::current_exception();
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  }

  static int begin(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    return guarded(user, [&](Http2& self) { self.on_begin(frame->hd.stream_id); });
  }

  static int header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name,
                    std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/,
                    void* user) {
    return guarded(user, [&](Http2& self) {
      self.on_header(frame->hd.stream_id, as_text(name, name_size), as_text(value, value_size));
    });
  }

  static int data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, StreamId stream, const std::uint8_t* bytes,
                  std::size_t size, void* user) {
    return guarded(user, [&](Http2& self) { self.on_data(stream, as_text(bytes, size)); });
  }

  static int received(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    return ends_stream(*frame) ? guarded(user, [&](Http2& self) { self.on_end(frame->hd.stream_id); }) : 0;
  }

  /// A client that has its answer need not send the rest of its request.
  static int sent(nghttp2_session* session, const nghttp2_frame* frame, void* user) {
    const StreamId stream = frame->hd.stream_id;
    if (!ends_stream(*frame) || nghttp2_session_get_stream_remote_close(session, stream) != 0) return 0;
    return guarded(user, [&](Http2& self) {
      self.check(nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_NO_ERROR));
    });
  }

  static int closed(nghttp2_session* /*session*/, StreamId stream, std::uint32_t error, void* user) {
    return guarded(user, [&](Http2& self) { self.on_close(stream, nghttp2_http2_strerror(error)); });
  }

  static ssize_t read_body(nghttp2_session* session, StreamId stream, std::uint8_t* room, std::size_t size,
                           std::uint32_t* flags, nghttp2_data_source* /*source*/, void* user) {
    std::size_t taken = 0;
    const int failure = guarded(user, [&](Http2& self) {
      Rope& body = self.body_of(stream);
      taken = body.take({room, size});
      if (body.size() > 0) return;
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (self.side_ == Side::client) return;
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const std::vector trailers = header_fields({{"grpc-status", "0"}});
      self.check(nghttp2_submit_trailer(session, stream, trailers.data(), trailers.size()));
    });
    return failure != 0 ? failure : static_cast<ssize_t>(taken);
  }

  static constexpr nghttp2_data_provider body{{}, read_body};
};

Http2::Http2(Side side) : side_(side), session_(nullptr, nghttp2_session_del) {
  nghttp2_session_callbacks* callbacks = nullptr;
  check(nghttp2_session_callbacks_new(&callbacks));
  const std::unique_ptr<nghttp2_session_callbacks, void (*)(nghttp2_session_callbacks*)> owner(
      callbacks, nghttp2_session_callbacks_del);
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, Callbacks::begin);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::received);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::closed);
  if (side == Side::server) nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, Callbacks::sent);
  nghttp2_session* session = nullptr;
  check((side == Side::server ? nghttp2_session_server_new : nghttp2_session_client_new)(&session, callbacks, this));
  session_.reset(session);

  // Whoever receives a message sets the limits on it, so flow control need never hold a sender up.
  constexpr std::int32_t window = 1 << 30;
  constexpr std::array<nghttp2_settings_entry, 4> settings = {{{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
                                                               {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_streams},
                                                               {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window},
                                                               {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, 1 << 22}}};
  check(nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings.data(), settings.size()));
  check(nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, window));
}

void Http2::check(std::int64_t result) {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (result == NGHTTP2_ERR_NOMEM) throw std::bad_alloc();
  if (result < 0) fail(Code::unavailable, "HTTP/2 has failed: {}", nghttp2_strerror(static_cast<int>(result)));
}

void Http2::receive(std::string_view bytes) {
  check(nghttp2_session_mem_recv(session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
}

std::string_view Http2::output() {
  constexpr std::size_t enough = std::size_t{200} << 10U;  // for one system call, and still in the cache
  output_.clear();
  while (output_.size() < enough) {
    const std::uint8_t* frame = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session_.get(), &frame);
    check(size);
    if (size == 0) break;
    output_ += as_text(frame, size);
  }
  return output_;
}

void Http2::go_away() {
  const StreamId last = nghttp2_session_get_last_proc_stream_id(session_.get());
  check(nghttp2_submit_goaway(session_.get(), NGHTTP2_FLAG_NONE, last, NGHTTP2_NO_ERROR, nullptr, 0));
}

bool Http2::is_over() const {
  return nghttp2_session_want_read(session_.get()) == 0 && nghttp2_session_want_write(session_.get()) == 0;
}

bool Http2::can_request() const { return nghttp2_session_check_request_allowed(session_.get()) != 0; }

void Http2::request(Headers headers) {
  const std::vector fields = header_fields(headers);
  check(nghttp2_submit_request(session_.get(), nullptr, fields.data(), fields.size(), &Callbacks::body, nullptr));
}

void Http2::respond(StreamId stream, Headers headers, bool has_body) {
  const std::vector fields = header_fields(headers);
  check(nghttp2_submit_response(session_.get(), stream, fields.data(), fields.size(),
                                has_body ? &Callbacks::body : nullptr));
}

}  // namespace runnel::detail::rpc
