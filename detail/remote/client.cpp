#include "client.hpp"

#include "../session/model_parts.hpp"
#include "../session/names.hpp"

#include <runnel/io/graph_def.hpp>

#include <algorithm>
#include <set>

namespace runnel::detail::rpc {
namespace {

/// TensorFlow's server takes each fetch once.
Request without_repeated_fetches(Request names) {
  std::set<std::string> seen;
  std::erase_if(names.fetches, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

void record_metadata(std::string_view metadata, Time start, const RunOptions& options) {
  if (options.trace != nullptr) read_step_stats(metadata, start, *options.trace);
  if (options.metadata == nullptr) return;
  Trace steps;
  read_step_stats(metadata, now(), steps);
  options.metadata->step_stats = steps.events();
  options.metadata->partition_graphs = read_partition_graphs(metadata);
}

std::vector<Tensor> fetched_in(std::string_view reply, const std::vector<std::string>& fetches) {
  TensorReader reader(largest_message);
  std::map<std::string, std::pair<Tensor, bool>> values;  // each with whether it has been handed out
  for (const std::string_view tensor : repeated_field(reply, field::StepReply::tensor)) {
    const Feed named = reader.read_named(tensor);
    values[named.name].first = named.value;
  }
  std::vector<Tensor> results;
  for (const std::string& name : fetches) {
    auto& [value, is_taken] = values[name];
    if (!value) fail(Code::internal, "the server's reply lacks the fetch {}", quote(name));
    results.push_back(std::exchange(is_taken, true) ? value.clone() : value);
  }
  return results;
}

}  // namespace

Client::Client(std::string_view target, Model model, const Graph& graph, const remote::RemoteOptions& options)
    : channel_(target), options_(options), model_(std::move(model)) {
  using F = field::CreateRequest;
  const ModelParts& parts = parts_of(model_);
  const Config config{
      {.optimize = options.optimize, .timeout = options.timeout, .soft_placement = options.soft_placement},
      options.isolated.value_or(parts.checkpoint || parts.init || !parts.initializers.empty())};
  MessageWriter writer;
  writer.bytes(F::config, write_config(config)).bytes(F::target, target);
  if (!options.isolated.value_or(true)) writer.integer(F::needs_sharing, 1);
  Rope request(writer.finish());
  request.add(F::graph_def, Rope(serialize_graph_def(graph)));
  call("CreateSession", std::move(request), completed({}), [&](std::string_view reply) {
    handle_ = bytes_field(reply, field::session_handle);
    graph_version_ = number_field(reply, field::CreateReply::graph_version);
  });
}

Client::~Client() { close(); }

Model Client::model() const {
  const std::scoped_lock lock(mutex_);
  return model_;
}

Request Client::resolved(std::string_view signature, Request names) const {
  const Model whole = model();
  names = resolve_names(whole, signature.empty() ? whole.default_signature() : &whole.signature(signature),
                        std::move(names));
  for (std::vector<std::string>* tensors : {&names.feeds, &names.fetches}) {
    for (std::string& name : *tensors) {
      if (name.find(':') == std::string::npos) name += ":0";
    }
  }
  for (std::string& name : names.targets) name = std::string(TensorName::parse(name).node);
  return names;
}

MessageWriter Client::new_request() const {
  MessageWriter writer;
  writer.bytes(field::session_handle, handle_);
  return writer;
}

RunOptions Client::completed(RunOptions options) const {
  if (options.state != nullptr || options.workspace != nullptr || options.flush_denormals ||
      options.on_calling_thread || options.output_placement || options.results_on != nullptr) {
    fail(Code::unimplemented,
         "a remote run cannot take state, workspace, flush_denormals, on_calling_thread, output_placement or "
         "results_on");
  }
  if (options.timeout.count() <= 0) options.timeout = options_.timeout;
  if (options.trace == nullptr) options.trace = options_.trace;
  if (options.trace_level == TraceLevel::none) options.trace = nullptr;
  if (options.metadata != nullptr) *options.metadata = {};
  return options;
}

void Client::call(std::string_view method, Rope request, const RunOptions& options, ReadReply read) {
  Activity activity(options.trace, method, TraceCategory::remote);
  const std::size_t sent = request.size();
  const IncomingMessage reply =
      channel_.call(path_of(method), std::move(request), {options.timeout, options.stop_token, closing_.get_token()});
  activity.set_bytes(sent + reply.size());
  reading("the reply", Code::internal, [&] { read(reply.message()); });
}

void Client::call_best_effort(std::string_view method, FunctionRef<std::string()> request) noexcept {
  constexpr std::chrono::nanoseconds most = std::chrono::seconds(5);
  static_cast<void>(status_of([&] {
    const Activity activity(options_.trace, method, TraceCategory::remote);
    channel_.call(path_of(method), Rope(request()),
                  {options_.timeout.count() > 0 ? std::min(options_.timeout, most) : most});
  }));
}

std::vector<Tensor> Client::run_step(const Request& names, const std::vector<Feed>& feeds, const RunOptions& options,
                                     std::string_view partial_run) {
  using F = field::StepRequest;
  const RunOptions whole = completed(options);
  MessageWriter writer = new_request();
  write_names(writer, F::feed, without_repeated_fetches({{}, names.fetches, names.targets}));
  writer.bytes(F::options, write_run_options(whole)).integer(F::store_errors_in_response_body, 1);
  if (!partial_run.empty()) writer.bytes(F::partial_run_handle, partial_run);
  Rope request(writer.finish());
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    require(bool(feeds[i].value), "the feed {} has no tensor", quote(feeds[i].name));
    request.add(F::feed, write_named_tensor(names.feeds[i], feeds[i].value));
  }

  std::vector<Tensor> results;
  const Time start = now();
  call("RunStep", std::move(request), whole, [&](std::string_view reply) {
    record_metadata(bytes_field(reply, field::StepReply::metadata), start, whole);
    if (const std::int64_t code = number_field(reply, field::StepReply::status_code); code != 0) {
      throw Error(code_of(code), bytes_field(reply, field::StepReply::status_error_message));
    }
    results = fetched_in(reply, names.fetches);
  });
  return results;
}

std::string Client::set_up_partial_run(const Request& names) {
  MessageWriter writer = new_request();
  write_names(writer, field::SetupRequest::feed, names);
  std::string handle;
  call("PartialRunSetup", Rope(writer.finish()), completed({}),
       [&](std::string_view reply) { handle = bytes_field(reply, field::SetupReply::partial_run_handle); });
  return handle;
}

std::int64_t Client::make_callable(const Request& names) {
  MessageWriter options;
  write_names(options, field::CallableOptions::feed, names);
  std::int64_t handle = 0;
  call("MakeCallable", Rope(new_request().bytes(field::MakeCallableRequest::options, options.finish()).finish()),
       completed({}), [&](std::string_view reply) { handle = number_field(reply, field::MakeCallableReply::handle); });
  return handle;
}

std::vector<Tensor> Client::run_callable(std::int64_t handle, const std::vector<Tensor>& inputs,
                                         const RunOptions& options) {
  Rope request(new_request().integer(field::CallableRequest::handle, handle).finish());
  for (const Tensor& input : inputs) request.add(field::CallableRequest::feed, write_tensor(input));
  std::vector<Tensor> results;
  call("RunCallable", std::move(request), completed(options), [&](std::string_view reply) {
    TensorReader reader(largest_message);
    for (const std::string_view tensor : repeated_field(reply, field::CallableReply::fetch)) {
      results.push_back(reader.read(tensor, detail::format("fetch {}", results.size())));
    }
  });
  return results;
}

void Client::release_callable(std::int64_t handle) noexcept {
  if (closing_.stop_requested()) return;
  call_best_effort("ReleaseCallable",
                   [&] { return new_request().integer(field::CallableRequest::handle, handle).finish(); });
}

void Client::extend(const Graph& more) {
  using F = field::ExtendRequest;
  const std::scoped_lock one_at_a_time(extending_);
  Rope request(new_request().integer(F::current_graph_version, graph_version_).finish());
  request.add(F::graph_def, Rope(serialize_graph_def(more)));
  call("ExtendSession", std::move(request), completed({}),
       [&](std::string_view reply) { graph_version_ = number_field(reply, field::ExtendReply::new_graph_version); });

  const auto parts = std::make_shared<ModelParts>(parts_of(model()));
  for (const Node& node : more.nodes()) parts->graph.add(node);
  const std::scoped_lock lock(mutex_);
  model_ = model_of(parts);
}

std::vector<DeviceInfo> Client::list_devices() {
  std::vector<DeviceInfo> devices;
  call("ListDevices", Rope(new_request().finish()), completed({}), [&](std::string_view reply) {
    for (const std::uint32_t list : {field::DevicesReply::local_device, field::DevicesReply::remote_device}) {
      for (const std::string_view device : repeated_field(reply, list)) {
        devices.push_back({std::string(bytes_field(device, field::Device::name)),
                           std::string(bytes_field(device, field::Device::device_type)),
                           {},
                           0});
      }
    }
  });
  return devices;
}

void Client::close() noexcept {
  if (closing_.request_stop()) call_best_effort("CloseSession", [&] { return new_request().finish(); });
}

}  // namespace runnel::detail::rpc
