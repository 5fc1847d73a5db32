#pragma once

#include "messages.hpp"
#include "served_session.hpp"

#include <runnel/remote/server.hpp>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {
class Files;
}  // namespace runnel::detail

namespace runnel::detail::rpc {

/// A server's sessions, and the variables that they share. Several threads may call its members at once.
class SessionTable {
 public:
  /// While one of these lives, its session is not idle.
  class Use {
   public:
    explicit Use(std::shared_ptr<ServedSession> served) : served_(std::move(served)) {}
    Use(const Use&) = delete;
    Use(Use&&) = delete;
    Use& operator=(const Use&) = delete;
    Use& operator=(Use&&) = delete;
    ~Use() { served_->last_use = now(); }

    ServedSession& operator*() const { return *served_; }
    ServedSession* operator->() const { return served_.get(); }

   private:
    std::shared_ptr<ServedSession> served_;
  };

  SessionTable(remote::Server::MakeSession make_session, const remote::ServerOptions& options);

  bool shares_variables() const { return shares_variables_; }
  /// Returns the new session's handle, which cannot be guessed.
  std::string open(Graph graph, const Config& config);
  Use use(std::string_view handle, Code if_unknown = Code::aborted);
  /// The devices that a new session would have.
  std::vector<DeviceInfo> devices() const;

  // These are quick: they cancel the sessions' steps, and leave the freeing to `free_closed`.
  void close(std::string_view handle);
  void close_idle();
  /// Closes all sessions, and drops the variables of these containers.
  void reset(const std::vector<std::string>& containers);

  bool has_closed();
  void free_closed();

 private:
  using Sessions = std::map<std::string, std::shared_ptr<ServedSession>, std::less<>>;
  using Container = std::map<std::string, Handle>;
  struct SharedVariables;

  void check_room() const;
  Sessions::iterator find(std::string_view handle, Code if_unknown);
  Sessions::iterator retire(Sessions::iterator entry);

  remote::Server::MakeSession make_session_;
  bool shares_variables_;
  std::size_t max_sessions_;
  std::chrono::nanoseconds idle_timeout_;
  std::shared_ptr<const Files> files_;
  std::shared_ptr<SharedVariables> variables_;

  std::mutex mutex_;  // guards the two members below
  Sessions sessions_;
  std::vector<std::shared_ptr<void>> closed_;
};

}  // namespace runnel::detail::rpc
