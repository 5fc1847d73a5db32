#include "served_session.hpp"

#include "../session/session_state.hpp"

#include <algorithm>
#include <charconv>

namespace runnel::detail::rpc {

std::int64_t ServedSession::extend(const Graph& more, std::int64_t version) {
  const std::scoped_lock lock(extending_);
  if (version != graph_version_) {
    fail(Code::aborted, "the graph is at version {}, but the request extends version {}", graph_version_, version);
  }
  session.extend(more);
  return ++graph_version_;
}

std::string ServedSession::begin_partial_run(const Request& names) {
  auto stages = std::make_shared<Stages>(session.partial_run(names));
  const std::scoped_lock lock(mutex_);
  if (partial_runs_.size() >= max_handles) partial_runs_.erase(partial_runs_.begin());
  partial_runs_.emplace(next_handle_, std::move(stages));
  return std::to_string(next_handle_++);
}

std::vector<Tensor> ServedSession::run_stage(std::string_view handle, const std::vector<Feed>& feeds,
                                             const std::vector<std::string>& fetches, const RunOptions& options) {
  std::int64_t number = -1;
  std::from_chars(handle.data(), handle.data() + handle.size(), number);
  std::unique_lock lock(mutex_);
  const auto found = partial_runs_.find(number);
  require(found != partial_runs_.end(),
          "there is no partial run {}: all its feeds and fetches were used, a node failed, or it was the oldest of {}",
          quote(handle), max_handles);
  const std::shared_ptr<Stages> stages = found->second;
  lock.unlock();

  const std::scoped_lock one_stage_at_a_time(stages->mutex);
  std::vector<Tensor> results;
  const Status status = status_of([&] { results = stages->run.run(feeds, fetches, options); });
  lock.lock();
  if (stages->run.has_ended()) partial_runs_.erase(number);
  lock.unlock();
  if (!status.ok()) throw Error(*status.error());
  return results;
}

std::int64_t ServedSession::add_callable(Callable callable) {
  state_of(session)->runnable_program(nullptr, callable.names);  // so that a wrong name fails now
  const std::scoped_lock lock(mutex_);
  if (callables_.size() >= max_handles) {
    fail(Code::resource_exhausted, "the session has its limit of {} callables; release some", max_handles);
  }
  callables_.emplace(next_handle_, std::make_shared<Callable>(std::move(callable)));
  return next_handle_++;
}

std::shared_ptr<const ServedSession::Callable> ServedSession::callable(std::int64_t handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = callables_.find(handle);
  require(found != callables_.end(), "there is no callable {}: it was never made, or has been released", handle);
  return found->second;
}

void ServedSession::release_callable(std::int64_t handle) {
  const std::scoped_lock lock(mutex_);
  require(handle >= 0 && handle < next_handle_, "the callable {} was never made", handle);
  callables_.erase(handle);
}

void ServedSession::refuse_repeat(std::int64_t request_id) {
  if (request_id == 0) return;
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(recent_requests_, request_id) > 0) {
    fail(Code::aborted, "the same step was received twice, and may have run the first time");
  }
  recent_requests_.at(requests_seen_++ % recent_requests_.size()) = request_id;
}

}  // namespace runnel::detail::rpc
