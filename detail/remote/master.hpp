#pragma once

#include "framing.hpp"
#include "session_table.hpp"

#include <stop_token>
#include <string_view>

namespace runnel::detail::rpc {

/// The methods of TensorFlow's master service, from the bytes of a request to those of its reply. Several threads may
/// call them at once.
class Master {
 public:
  struct Method {
    std::string_view name;
    Rope (Master::*body)(std::string_view request, const std::stop_token& stop);
    /// Whether it computes nothing and waits for nothing.
    bool is_quick = false;
  };

  Master(remote::Server::MakeSession make_session, const remote::ServerOptions& options)
      : sessions_(std::move(make_session), options),
        max_message_bytes_(options.max_message_bytes),
        limits_(options.limits),
        trace_(options.trace) {}

  /// The method at a gRPC path. It fails with Unimplemented if there is none.
  static const Method& method_at(std::string_view path);
  Rope call(const Method& method, std::string_view request, const std::stop_token& stop);

  SessionTable& sessions() { return sessions_; }

 private:
  Rope create_session(std::string_view request, const std::stop_token& stop);
  Rope extend_session(std::string_view request, const std::stop_token& stop);
  Rope partial_run_setup(std::string_view request, const std::stop_token& stop);
  Rope run_step(std::string_view request, const std::stop_token& stop);
  Rope close_session(std::string_view request, const std::stop_token& stop);
  Rope list_devices(std::string_view request, const std::stop_token& stop);
  Rope reset(std::string_view request, const std::stop_token& stop);
  Rope make_callable(std::string_view request, const std::stop_token& stop);
  Rope run_callable(std::string_view request, const std::stop_token& stop);
  Rope release_callable(std::string_view request, const std::stop_token& stop);

  Rope step_reply(std::string_view request, const std::stop_token& stop);
  /// Calls `run` with the client's options completed, and returns the RunMetadata that they ask for.
  std::string run_with_options(const ServedSession& served, RunOptions asked, const std::stop_token& stop,
                               FunctionRef<void(const RunOptions&)> run) const;

  SessionTable sessions_;
  std::size_t max_message_bytes_;
  Limits limits_;
  Trace* trace_;
};

}  // namespace runnel::detail::rpc
