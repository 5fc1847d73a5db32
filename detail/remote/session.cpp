#include <runnel/remote/session.hpp>

#include "../session/model_parts.hpp"
#include "../session/names.hpp"
#include "client.hpp"
#include "restore_run.hpp"

#include <runnel/session/requests.hpp>

#include <algorithm>

namespace runnel::detail::rpc {

struct Callable {
  Callable(std::shared_ptr<Client> its_client, Request its_names)
      : client(std::move(its_client)), names(std::move(its_names)), handle(client->make_callable(names)) {}
  Callable(const Callable&) = delete;
  Callable(Callable&&) = delete;
  Callable& operator=(const Callable&) = delete;
  Callable& operator=(Callable&&) = delete;
  ~Callable() { client->release_callable(handle); }

  std::shared_ptr<Client> client;
  Request names;
  std::int64_t handle;
};

namespace {

Request names_of(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                 const std::vector<std::string>& targets) {
  Request names{{}, fetches, targets};
  for (const Feed& feed : feeds) names.feeds.push_back(feed.name);
  return names;
}

/// TensorFlow's server refuses to return a fed tensor, so those fetches are answered here.
std::vector<Tensor> run_by_keys(Client& client, std::string_view signature, const std::vector<Feed>& feeds,
                                const std::vector<std::string>& fetches, const std::vector<std::string>& targets,
                                const RunOptions& options) {
  const Request names = client.resolved(signature, names_of(feeds, fetches, targets));
  const auto feed_of = [&](const std::string& name) {
    return std::ranges::find(names.feeds, name) - names.feeds.begin();
  };
  const auto is_fed = [&](const std::string& name) { return feed_of(name) < std::ssize(feeds); };
  Request asked = names;
  const bool has_echoes = std::erase_if(asked.fetches, is_fed) > 0;
  std::vector<Tensor> results;
  try {
    if (!has_echoes || !asked.fetches.empty() || !asked.targets.empty())
      results = client.run_step(asked, feeds, options);
  } catch (const Error& error) {
    const Model model = client.model();
    const SignatureDef* keys = signature.empty() ? model.default_signature() : &model.signature(signature);
    if (keys == nullptr) throw;
    detail::rethrow_with_keys(error, *keys);
  }
  for (std::ptrdiff_t i = 0; has_echoes && i < std::ssize(fetches); ++i) {
    const std::string& name = names.fetches[i];
    if (is_fed(name)) results.insert(results.begin() + i, copied_to(nullptr, feeds[feed_of(name)].value));
  }
  return results;
}

}  // namespace
}  // namespace runnel::detail::rpc

namespace runnel::remote {

using namespace detail::rpc;

std::vector<Tensor> RemotePartialRun::run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                                          const RunOptions& options) {
  require(client_ != nullptr && !has_ended(), "the partial run has ended: all its feeds and fetches were used");
  const Request names = client_->resolved(signature_, names_of(feeds, fetches, {}));
  std::vector<Tensor> results = client_->run_step(names, feeds, options, handle_);
  unused_names_ -= std::min(unused_names_, feeds.size() + fetches.size());
  return results;
}

std::vector<Tensor> RemoteCall::run(const std::vector<Tensor>& inputs, const RunOptions& options) const {
  require(callable_ != nullptr, "the call has been moved from");
  require(inputs.size() == callable_->names.feeds.size(), "the call has {} feeds, but {} were given",
          callable_->names.feeds.size(), inputs.size());
  std::vector<Tensor> results = callable_->client->run_callable(callable_->handle, inputs, options);
  if (results.size() != callable_->names.fetches.size()) {
    fail(Code::internal, "the call has {} fetches, but the server gave {}", callable_->names.fetches.size(),
         results.size());
  }
  return results;
}

RemoteSession::RemoteSession(std::string_view target, const Model& model, const RemoteOptions& options) {
  const RestoreRun restore = restore_run_of(model);
  client_ = std::make_shared<Client>(target, model, restore.graph, options);
  const auto run_once = [&](const std::vector<Feed>& feeds, const std::vector<std::string>& targets,
                            std::string_view purpose) {
    try {
      if (!targets.empty()) client_->run_step(names_of(feeds, {}, targets), feeds, {});
    } catch (...) {
      detail::rethrow_in(purpose);
    }
  };
  const detail::ModelParts& parts = detail::parts_of(model);
  run_once(restore.feeds, restore.targets, "restoring the model's variables");
  if (parts.has_default_init) {
    // The model never asked for these, so one that fails, such as for a lost vocabulary, fails only the runs that need
    // it.
    for (const std::string& node : parts.init->targets) {
      const Status status =
          detail::status_of([&] { run_once({}, {node}, "initialising the tables and local variables"); });
      if (!status.ok() && detail::is_fault_of_the_host(status.error()->code())) throw Error(*status.error());
    }
  } else if (parts.init) {
    run_once({}, parts.init->targets, "running the model's init op");
  }
  // One at a time, since TensorFlow's server would run them in any order.
  for (const std::string& node : parts.initializers) run_once({}, {node}, "initialising the variables");
}

Client& RemoteSession::client() const {
  require(client_ != nullptr, "the session has been moved from");
  return *client_;
}

std::vector<Tensor> RemoteSession::run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                                       const std::vector<std::string>& targets, const RunOptions& options) const {
  return run_by_keys(client(), {}, feeds, fetches, targets, options);
}

Tensor RemoteSession::run(const Tensor& input) const {
  const Request names = detail::only_names(client().model());
  return run({{names.feeds.front(), input}}, names.fetches).front();
}

std::vector<Tensor> RemoteSession::call(std::string_view signature, const std::vector<Feed>& feeds,
                                        const std::vector<std::string>& fetches,
                                        const std::vector<std::string>& targets, const RunOptions& options) const {
  client().model().signature(signature);  // here, an empty key is not the default one
  return run_by_keys(client(), signature, feeds, fetches, targets, options);
}

std::map<std::string, Tensor> RemoteSession::call(std::string_view signature, const std::vector<Feed>& feeds) const {
  const Request keys = default_request(client().model().signature(signature));
  std::map<std::string, Tensor> outputs;
  auto key = keys.fetches.begin();
  for (Tensor& value : call(signature, feeds, keys.fetches)) outputs.emplace(*key++, std::move(value));
  return outputs;
}

RemoteCall RemoteSession::prepare(const CallSpec& spec) const {
  Request names{{}, spec.fetches, spec.targets};
  for (const CallSpec::Feed& feed : spec.feeds) names.feeds.push_back(feed.name);
  return RemoteCall(std::make_shared<Callable>(client_, client().resolved(spec.signature, std::move(names))));
}

RemotePartialRun RemoteSession::partial_run(const Request& request, std::string_view signature) const {
  RemotePartialRun run;
  run.handle_ = client().set_up_partial_run(client().resolved(signature, request));
  run.client_ = client_;
  run.signature_ = signature;
  run.unused_names_ = request.feeds.size() + request.fetches.size();
  return run;
}

// NOLINTBEGIN(readability-make-member-function-const): they change the session, though not the handle
void RemoteSession::extend(const Graph& more) { client().extend(more); }
void RemoteSession::close() { client().close(); }
// NOLINTEND(readability-make-member-function-const)

std::vector<DeviceInfo> RemoteSession::list_devices() const { return client().list_devices(); }

void reset(std::string_view target, const std::vector<std::string>& containers, std::chrono::nanoseconds timeout) {
  detail::MessageWriter writer;
  for (const std::string& name : containers) writer.bytes(field::ResetRequest::container, name);
  Channel(target).call(path_of("Reset"), Rope(writer.finish()), {timeout});
}

}  // namespace runnel::remote
