#pragma once

#include <runnel/core/error.hpp>

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace runnel::detail::rpc {

inline constexpr std::string_view target_scheme = "grpc://";

struct HostAndPort {
  std::string host;
  std::uint16_t port = 0;

  /// `prefix`, then HOST:PORT. An IPv6 address is in brackets.
  static HostAndPort parse(std::string_view text, std::string_view prefix = "") {
    const auto check = [&](bool holds) { require(holds, "{} is not of the form {}HOST:PORT", quote(text), prefix); };
    const std::size_t colon = text.rfind(':');
    check(text.starts_with(prefix) && colon != std::string_view::npos && colon > prefix.size());
    std::string_view host = text.substr(prefix.size(), colon - prefix.size());
    const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
    if (is_bracketed) host = host.substr(1, host.size() - 2);
    check(!host.empty() && (is_bracketed || host.find(':') == std::string_view::npos));
    HostAndPort address{std::string(host)};
    const auto [end, error] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), address.port);
    check(error == std::errc() && end == text.data() + text.size());
    return address;
  }

  std::string text() const {
    return detail::format(host.find(':') == std::string::npos ? "{}:{}" : "[{}]:{}", host, port);
  }
  std::string target() const { return std::string(target_scheme) + text(); }
};

}  // namespace runnel::detail::rpc
