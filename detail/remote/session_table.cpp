#include "session_table.hpp"

#include "../session/model_parts.hpp"
#include "../session/session_state.hpp"

#include <runnel/detail/ops/variable_object.hpp>

#include <random>

namespace runnel::detail::rpc {
namespace {

std::string random_handle() {
  std::random_device random;
  return detail::format("{}-{}-{}-{}", random(), random(), random(), random());
}

/// TensorFlow names its default container after the job.
std::string container_key(const std::string& name) { return name.empty() ? "localhost" : name; }

}  // namespace

struct SessionTable::SharedVariables {
  std::mutex mutex;
  std::map<std::string, Container> containers;

  /// Unrelated graphs often use the same names, so the dtype and the shape must agree too.
  Handle share(const std::string& container, Handle made) {
    if (made->what() != Variable::kind) return made;
    const Variable& variable = object_as<Variable>(made);
    const std::string key = detail::format("{} {} {}", variable.dtype(), variable.declared_shape(), variable.name());
    const std::scoped_lock lock(mutex);
    return containers[container_key(container)].try_emplace(key, std::move(made)).first->second;
  }
};

SessionTable::SessionTable(remote::Server::MakeSession make_session, const remote::ServerOptions& options)
    : make_session_(std::move(make_session)),
      shares_variables_(options.share_variables),
      max_sessions_(options.max_sessions),
      idle_timeout_(options.idle_timeout),
      variables_(std::make_shared<SharedVariables>()) {
  const auto files = std::make_shared<Files>();
  files->readable = real_folders(options.allow_read);
  files->writable = real_folders(options.allow_write);
  files_ = files;
}

void SessionTable::check_room() const {
  if (sessions_.size() < max_sessions_) return;
  fail(Code::resource_exhausted, "the server has its limit of {} sessions; close some", max_sessions_);
}

std::string SessionTable::open(Graph graph, const Config& config) {
  std::unique_lock lock(mutex_);
  check_room();
  lock.unlock();
  const Model model = model_of(std::make_shared<ModelParts>(ModelParts{.graph = std::move(graph), .files = files_}));
  const auto served =
      std::make_shared<ServedSession>(make_session_(model, config.options), !config.isolated && !shares_variables_);
  if (!config.isolated && shares_variables_) {
    state_of(served->session)->resources().states->share = std::bind_front(&SharedVariables::share, variables_);
  }
  const std::string handle = random_handle();
  lock.lock();
  check_room();
  return sessions_.emplace(handle, served).first->first;
}

SessionTable::Sessions::iterator SessionTable::find(std::string_view handle, Code if_unknown) {
  const auto found = sessions_.find(handle);
  if (found != sessions_.end()) return found;
  fail(if_unknown, "there is no session {}: it was closed or idle for {} s, or the server was reset or restarted",
       quote(handle), std::chrono::duration<double>(idle_timeout_).count());
}

SessionTable::Use SessionTable::use(std::string_view handle, Code if_unknown) {
  const std::scoped_lock lock(mutex_);
  return Use(find(handle, if_unknown)->second);
}

std::vector<DeviceInfo> SessionTable::devices() const { return make_session_(Model(Graph()), {}).list_devices(); }

SessionTable::Sessions::iterator SessionTable::retire(Sessions::iterator entry) {
  entry->second->session.close();
  closed_.push_back(entry->second);
  return sessions_.erase(entry);
}

void SessionTable::close(std::string_view handle) {
  const std::scoped_lock lock(mutex_);
  retire(find(handle, Code::aborted));
}

void SessionTable::close_idle() {
  const std::scoped_lock lock(mutex_);
  for (auto entry = sessions_.begin(); entry != sessions_.end();) {
    const bool is_idle = entry->second.use_count() == 1 && now() - entry->second->last_use.load() > idle_timeout_;
    entry = is_idle ? retire(entry) : std::next(entry);
  }
}

void SessionTable::reset(const std::vector<std::string>& containers) {
  const std::scoped_lock lock(mutex_, variables_->mutex);
  while (!sessions_.empty()) retire(sessions_.begin());
  for (const std::string& name : containers) {
    auto dropped = variables_->containers.extract(container_key(name));
    if (dropped) closed_.push_back(std::make_shared<Container>(std::move(dropped.mapped())));
  }
}

bool SessionTable::has_closed() {
  const std::scoped_lock lock(mutex_);
  return !closed_.empty();
}

void SessionTable::free_closed() {
  std::vector<std::shared_ptr<void>> closed;  // freed after the lock is released
  const std::scoped_lock lock(mutex_);
  closed.swap(closed_);
}

}  // namespace runnel::detail::rpc
