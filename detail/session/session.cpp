#include <runnel/session/session.hpp>

#include "../executors/run.hpp"
#include "names.hpp"
#include "preparation.hpp"
#include "session_state.hpp"

#include <runnel/session/async.hpp>

#include <algorithm>

namespace runnel {
namespace detail {

std::shared_ptr<Plan> SessionState::plan_for(const SignatureDef* signature, std::span<const Feed> feeds,
                                             std::span<const std::string> fetches, std::span<const std::string> targets,
                                             const RunControl* run) {
  const auto fits = [](const Feed& feed, const Program::Input& input) {
    return !feed.value || detail::fits(feed.value.shape(), input.declared_shape);
  };
  const auto matches = [&](const NamedPlan& named) {
    return named.signature == signature && std::ranges::equal(fetches, named.names.fetches) &&
           std::ranges::equal(targets, named.names.targets) &&
           std::ranges::equal(feeds, named.names.feeds, {}, &Feed::name) && named.plan.is_current() &&
           (checks_feed_shapes_ || std::ranges::equal(feeds, named.plan.program().feeds, fits));
  };
  std::shared_ptr<NamedPlan> named =
      plans_.get(matches, [&] { return new_plan(signature, feeds, fetches, targets, run); });
  Plan* const plan = &named->plan;
  return {std::move(named), plan};
}

std::vector<Tensor> SessionState::run(const SignatureDef* signature, std::span<const Feed> feeds,
                                      std::span<const std::string> fetches, std::span<const std::string> targets,
                                      const RunOptions& options, std::optional<Deadline> deadline) {
  RunScope scope(limits(), options, deadline);
  std::shared_ptr<Plan> plan = plan_for(signature, feeds, fetches, targets, &scope.control());
  const std::optional<StepGate::Pass> pass = pass_gate(*plan, scope.control());
  if (pass && !plan->is_current()) plan = plan_for(signature, feeds, fetches, targets, &scope.control());
  try {
    return run_on_tensors(*plan, [feeds](std::size_t i) -> const Tensor& { return feeds[i].value; }, scope.control());
  } catch (const Error& error) {
    if (signature == nullptr) throw;
    rethrow_with_keys(error, *signature);
  }
}

std::function<std::vector<Tensor>()> deferred_run(const AnySession& session, AsyncRun run) {
  const Deadline deadline(detail::state_of(session)->limits(), run.options);
  return [state = detail::state_of(session), run = std::move(run), deadline] {
    return state->run(state->signature(run.signature), run.feeds, run.fetches, run.targets, run.options, deadline);
  };
}

}  // namespace detail

AnySession::AnySession(Model model, detail::KernelTable kernels, detail::Engine engine, const Options& options)
    : state_(std::make_shared<detail::SessionState>(std::move(model), std::move(kernels), std::move(engine), options)) {
}

const std::shared_ptr<detail::SessionState>& AnySession::state() const {
  require(state_ != nullptr, "the session has been moved from");
  return state_;
}

std::vector<Tensor> AnySession::run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                                    const std::vector<std::string>& targets, const RunOptions& options) const {
  return state()->run(state()->signature({}), feeds, fetches, targets, options);
}

Tensor AnySession::run(const Tensor& input) const {
  const Request& names = state()->only_names();
  const Feed feed{names.feeds.front(), input};
  return state_->run(state_->signature({}), {&feed, 1}, names.fetches, {}, {}).front();
}

std::vector<Tensor> AnySession::call(std::string_view signature, const std::vector<Feed>& feeds,
                                     const std::vector<std::string>& fetches, const std::vector<std::string>& targets,
                                     const RunOptions& options) const {
  return state()->run(&state()->model().signature(signature), feeds, fetches, targets, options);
}

std::map<std::string, Tensor> AnySession::call(std::string_view signature, const std::vector<Feed>& feeds) const {
  std::vector<std::string> keys;
  for (const TensorInfo& output : state()->model().signature(signature).outputs) keys.push_back(output.key);
  std::vector<Tensor> values = call(signature, feeds, keys);
  std::map<std::string, Tensor> outputs;
  for (std::size_t i = 0; i < keys.size(); ++i) outputs.emplace(std::move(keys[i]), std::move(values[i]));
  return outputs;
}

PreparedCall AnySession::prepare(const CallSpec& spec) const {
  Workspace own;
  return prepare(spec, own);
}

PreparedCall AnySession::prepare(const CallSpec& spec, Workspace& workspace) const {
  return PreparedCall(std::make_shared<detail::Preparation>(state(), spec, detail::scratchpad_of(workspace)));
}

// NOLINTBEGIN(readability-make-member-function-const): they change the session, though not the handle
void AnySession::extend(const Graph& more) { state()->extend(more); }

void AnySession::close() {
  state()->limits().is_closed = true;
  state()->limits().closing.request_stop();
}
// NOLINTEND(readability-make-member-function-const)

std::vector<DeviceInfo> AnySession::list_devices() const {
  const detail::Engine& engine = state()->resources().engine;
  std::vector<DeviceInfo> list;
  for (const detail::DeviceSet::Device& device : engine.devices().all()) {
    const int threads = device.accelerator != nullptr ? 0 : std::max(device.thread_count, engine.executor_threads());
    list.push_back({to_string(device.name), std::string(device.type), device.instructions, threads});
  }
  return list;
}

const std::shared_ptr<detail::SessionState>& detail::state_of(const AnySession& session) { return session.state(); }

}  // namespace runnel
