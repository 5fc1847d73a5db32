#pragma once

// What the two files that use Boost.Asio have in common.

#include "address.hpp"

// Boost 1.74 uses std::exchange without including it.
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <netinet/tcp.h>

#include <array>
#include <cstddef>

namespace runnel::detail::rpc {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;

/// Room for one read.
using ReadBuffer = std::array<char, std::size_t{128} << 10U>;

/// It blocks, since Asio would start a thread to look a name up otherwise.
inline Tcp::resolver::results_type look_up(asio::io_context& io, const HostAndPort& address, Code if_unknown) {
  ErrorCode error;
  auto found =
      Tcp::resolver(io).resolve(address.host, std::to_string(address.port), Tcp::resolver::numeric_service, error);
  if (error) fail(if_unknown, "cannot find the host {}: {}", quote(address.host), error.message());
  return found;
}

/// Makes small messages leave at once, and gives up on a machine that is silent for half a minute. Errors are ignored:
/// a socket that refuses these options is broken, and its next read says so.
inline void tune_socket(int socket) {
  const auto set = [&](int level, int option, int value) { setsockopt(socket, level, option, &value, sizeof value); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
#ifdef TCP_KEEPIDLE
  set(IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 4);
#endif
}

}  // namespace runnel::detail::rpc
