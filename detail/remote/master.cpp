#include "master.hpp"

#include "../formats/tensorflow/model_message.hpp"

#include <algorithm>
#include <array>

namespace runnel::detail::rpc {
namespace {

constexpr std::string_view how_to_share =
    "this server keeps each session's variables apart; to share them, start it with --share-variables, or set "
    "ServerOptions::share_variables";

/// It looks at the message, since the code is FailedPrecondition or NotFound, as many other errors' are.
bool is_about_unset_variable(const Error& error) {
  const std::string_view message = error.message();
  return message.find(" is not initialised", message.find("the variable ")) != std::string_view::npos;
}

std::string_view handle_in(std::string_view request) { return bytes_field(request, field::session_handle); }

std::string host_of(const AnySession& session) {
  const std::vector<DeviceInfo> devices = session.list_devices();
  return std::ranges::find(devices, "CPU", &DeviceInfo::type)->name;
}

}  // namespace

const Master::Method& Master::method_at(std::string_view path) {
  static constexpr std::array<Method, 10> methods = {{{"RunStep", &Master::run_step},
                                                      {"RunCallable", &Master::run_callable},
                                                      {"CreateSession", &Master::create_session},
                                                      {"ExtendSession", &Master::extend_session},
                                                      {"PartialRunSetup", &Master::partial_run_setup},
                                                      {"MakeCallable", &Master::make_callable},
                                                      {"ListDevices", &Master::list_devices},
                                                      {"ReleaseCallable", &Master::release_callable, true},
                                                      {"CloseSession", &Master::close_session, true},
                                                      {"Reset", &Master::reset, true}}};
  for (const Method& method : methods) {
    if (path.starts_with(service_path) && path.substr(service_path.size()) == method.name) return method;
  }
  fail(Code::unimplemented, "there is no method {}: this server has only those of {}", quote(path), service_path);
}

Rope Master::call(const Method& method, std::string_view request, const std::stop_token& stop) {
  Activity activity(trace_, method.name, TraceCategory::remote);
  Rope reply;
  reading("the request", Code::invalid_argument, [&] { reply = (this->*method.body)(request, stop); });
  activity.set_bytes(request.size() + reply.size());
  return reply;
}

Rope Master::create_session(std::string_view request, const std::stop_token& /*stop*/) {
  using F = field::CreateRequest;
  if (number_field(request, F::needs_sharing) != 0 && !sessions_.shares_variables()) {
    fail(Code::failed_precondition, "the session asks to share its variables, but {}", how_to_share);
  }
  Config config = read_config(bytes_field(request, F::config));
  config.options.limits = limits_;
  const std::string handle = sessions_.open(parse_graph_part(bytes_field(request, F::graph_def), limits_), config);
  return Rope(MessageWriter().bytes(field::session_handle, handle).finish());
}

Rope Master::extend_session(std::string_view request, const std::stop_token& /*stop*/) {
  using F = field::ExtendRequest;
  const SessionTable::Use served = sessions_.use(handle_in(request));
  const std::int64_t version = served->extend(parse_graph_part(bytes_field(request, F::graph_def), limits_),
                                              number_field(request, F::current_graph_version));
  return Rope(MessageWriter().integer(field::ExtendReply::new_graph_version, version).finish());
}

Rope Master::partial_run_setup(std::string_view request, const std::stop_token& /*stop*/) {
  const std::string handle =
      sessions_.use(handle_in(request))->begin_partial_run(read_names(request, field::SetupRequest::feed));
  return Rope(MessageWriter().bytes(field::SetupReply::partial_run_handle, handle).finish());
}

std::string Master::run_with_options(const ServedSession& served, RunOptions asked, const std::stop_token& stop,
                                     FunctionRef<void(const RunOptions&)> run) const {
  RunMetadata metadata;
  const bool wants_steps = asked.trace_level != TraceLevel::none;
  const bool wants_metadata = wants_steps || asked.output_partition_graphs;
  asked.stop_token = stop;
  if (wants_metadata) asked.metadata = &metadata;
  // The client's statistics must not depend on how full the server's trace is.
  if (!wants_steps && trace_ != nullptr) {
    asked.trace = trace_;
    asked.trace_level = TraceLevel::software;
  }
  const Time start = now();
  try {
    run(asked);
  } catch (const Error& error) {
    if (!served.is_denied_sharing || !is_about_unset_variable(error)) throw;
    fail(error.code(), "{}. If another session has set it: {}", error.message(), how_to_share);
  }
  if (!wants_metadata) return "";
  if (!wants_steps) metadata.step_stats.clear();
  for (const TraceEvent& event : metadata.step_stats) {
    if (trace_ != nullptr)
      trace_->add(*event.label, start + event.start, start + event.start + event.duration, event.bytes);
  }
  return write_metadata(metadata, host_of(served.session));
}

Rope Master::step_reply(std::string_view request, const std::stop_token& stop) {
  using F = field::StepRequest;
  const SessionTable::Use served = sessions_.use(handle_in(request));
  served->refuse_repeat(number_field(request, F::request_id));
  TensorReader reader(max_message_bytes_);
  std::vector<Feed> feeds;
  for (const std::string_view feed : repeated_field(request, F::feed)) feeds.push_back(reader.read_named(feed));
  const std::vector<std::string> fetches = strings_field(request, F::fetch);
  const std::string_view partial_run = bytes_field(request, F::partial_run_handle);

  std::vector<Tensor> results;
  const RunOptions asked = read_run_options(bytes_field(request, F::options));
  std::string metadata = run_with_options(*served, asked, stop, [&](const RunOptions& options) {
    results = partial_run.empty() ? served->session.run(feeds, fetches, strings_field(request, F::target), options)
                                  : served->run_stage(partial_run, feeds, fetches, options);
  });
  Rope reply;
  for (std::size_t i = 0; i < results.size(); ++i) {
    reply.add(field::StepReply::tensor, write_named_tensor(fetches[i], results[i]));
  }
  if (!metadata.empty()) reply.add(field::StepReply::metadata, Rope(std::move(metadata)));
  return reply;
}

Rope Master::run_step(std::string_view request, const std::stop_token& stop) try {
  return step_reply(request, stop);
} catch (const Error& error) {
  if (number_field(request, field::StepRequest::store_errors_in_response_body) == 0) throw;
  return Rope(MessageWriter()
                  .integer(field::StepReply::status_code, static_cast<std::int64_t>(error.code()))
                  .bytes(field::StepReply::status_error_message, as_utf8(error.message()))
                  .finish());
}

Rope Master::close_session(std::string_view request, const std::stop_token& /*stop*/) {
  sessions_.close(handle_in(request));
  return {};
}

Rope Master::list_devices(std::string_view request, const std::stop_token& /*stop*/) {
  const std::string_view handle = handle_in(request);
  MessageWriter writer;
  for (const DeviceInfo& device :
       handle.empty() ? sessions_.devices() : sessions_.use(handle, Code::invalid_argument)->session.list_devices()) {
    writer.bytes(field::DevicesReply::local_device, MessageWriter()
                                                        .bytes(field::Device::name, device.name)
                                                        .bytes(field::Device::device_type, device.type)
                                                        .finish());
  }
  return Rope(writer.finish());
}

Rope Master::reset(std::string_view request, const std::stop_token& /*stop*/) {
  std::vector<std::string> containers = strings_field(request, field::ResetRequest::container);
  if (containers.empty()) containers.emplace_back();
  // The request does not say whose sessions are meant. Where nothing is shared, they may all be other clients'.
  if (sessions_.shares_variables()) sessions_.reset(containers);
  return {};
}

Rope Master::make_callable(std::string_view request, const std::stop_token& /*stop*/) {
  using F = field::CallableOptions;
  const SessionTable::Use served = sessions_.use(handle_in(request));
  const std::string_view options = bytes_field(request, field::MakeCallableRequest::options);
  for (const std::uint32_t unsupported : {F::tensor_connection, F::feed_devices, F::fetch_devices}) {
    if (repeated_field(options, unsupported).empty()) continue;
    fail(Code::unimplemented, "a callable's tensor_connection, feed_devices and fetch_devices are not implemented");
  }
  const std::int64_t handle =
      served->add_callable({read_names(options, F::feed), read_run_options(bytes_field(options, F::run_options))});
  return Rope(MessageWriter().integer(field::MakeCallableReply::handle, handle).finish());
}

Rope Master::run_callable(std::string_view request, const std::stop_token& stop) {
  using F = field::CallableRequest;
  const SessionTable::Use served = sessions_.use(handle_in(request));
  served->refuse_repeat(number_field(request, F::request_id));
  const std::shared_ptr<const ServedSession::Callable> callable = served->callable(number_field(request, F::handle));
  const Request& names = callable->names;
  const std::vector<std::string_view> values = repeated_field(request, F::feed);
  require(values.size() == names.feeds.size(), "the callable has {} feeds, but {} were given", names.feeds.size(),
          values.size());
  TensorReader reader(max_message_bytes_);
  std::vector<Feed> feeds;
  for (std::size_t i = 0; i < values.size(); ++i)
    feeds.push_back({names.feeds[i], reader.read(values[i], names.feeds[i])});

  Rope reply;
  std::string metadata = run_with_options(*served, callable->options, stop, [&](const RunOptions& options) {
    for (const Tensor& result : served->session.run(feeds, names.fetches, names.targets, options)) {
      reply.add(field::CallableReply::fetch, write_tensor(result));
    }
  });
  if (!metadata.empty()) reply.add(field::CallableReply::metadata, Rope(std::move(metadata)));
  return reply;
}

Rope Master::release_callable(std::string_view request, const std::stop_token& /*stop*/) {
  sessions_.use(handle_in(request))->release_callable(number_field(request, field::CallableRequest::handle));
  return {};
}

}  // namespace runnel::detail::rpc
