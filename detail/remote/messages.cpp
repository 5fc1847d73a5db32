#include "messages.hpp"

#include <runnel/detail/text/unicode.hpp>
#include "../formats/tensorflow/model_message.hpp"
#include "../formats/tensorflow/tensor_proto.hpp"

#include <runnel/io/graph_def.hpp>

#include <algorithm>
#include <map>

namespace runnel::detail::rpc {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::nanoseconds;

/// The `opt_level` that turns TensorFlow's rewrites off.
constexpr std::int64_t level_zero = -1;

/// Any number from a message, as a duration that can be added to another.
template <class Unit>
nanoseconds bounded(std::int64_t count) {
  return Unit(std::clamp<std::int64_t>(count, 0, longest_wait / Unit(1)));
}

std::int64_t whole_milliseconds(nanoseconds timeout) {
  return std::chrono::ceil<milliseconds>(std::clamp(timeout, nanoseconds(0), longest_wait)).count();
}

/// As TensorFlow's timeline reads it. `start` counts from the epoch.
std::string write_node_stats(const TraceEvent& event, nanoseconds start, bool is_on_stream) {
  using F = field::NodeStats;
  const TraceLabel& label = *event.label;
  const auto micros = [](nanoseconds time) { return time / microseconds(1); };
  return MessageWriter()
      .bytes(F::node_name, as_utf8(is_on_stream ? label.name + ':' + label.ops() : label.name))
      .bytes(F::timeline_label, as_utf8(detail::format("{} = {}()", label.name, label.ops())))
      .integer(F::thread_id, event.thread)
      .integer(F::scheduled_micros, micros(start))
      .integer(F::all_start_micros, micros(start))
      .integer(F::op_end_rel_micros, micros(event.duration))
      .integer(F::all_end_rel_micros, micros(event.duration))
      .integer(F::scheduled_nanos, start.count())
      .integer(F::all_start_nanos, start.count())
      .integer(F::op_end_rel_nanos, event.duration.count())
      .integer(F::all_end_rel_nanos, event.duration.count())
      .finish();
}

struct ServedStep {
  TraceLabel label;
  nanoseconds start;
  nanoseconds end;

  ServedStep(std::string_view stats, std::string_view device) {
    using F = field::NodeStats;
    const auto time = [&](std::uint32_t in_nanos, std::uint32_t in_micros) {
      const std::int64_t nanos = number_field(stats, in_nanos);
      return nanos != 0 ? bounded<nanoseconds>(nanos) : bounded<microseconds>(number_field(stats, in_micros));
    };
    start = time(F::all_start_nanos, F::all_start_micros);
    end = start + time(F::all_end_rel_nanos, F::all_end_rel_micros);
    const std::string name(bytes_field(stats, F::node_name));
    const std::string_view text = bytes_field(stats, F::timeline_label);
    const std::size_t equals = text.find(" = ");
    const std::string_view call = equals == std::string_view::npos ? name : text.substr(equals + 3);
    label = {.category = TraceCategory::op,
             .name = name,
             .nodes = {{name, std::string(call.substr(0, call.find('(')))}},
             .device = std::string(device)};
  }
};

}  // namespace

void reading(std::string_view what, Code code, FunctionRef<void()> read) try {
  read();
} catch (const protozero::exception& problem) {
  fail(code, "{} is not the protobuf message that it should be: {}", what, problem.what());
}

std::vector<std::string> strings_field(std::string_view bytes, std::uint32_t field) {
  const std::vector<std::string_view> views = repeated_field(bytes, field);
  return {views.begin(), views.end()};
}

void write_names(MessageWriter& writer, std::uint32_t first, const Request& names) {
  for (const std::string& name : names.feeds) writer.bytes(first, name);
  for (const std::string& name : names.fetches) writer.bytes(first + 1, name);
  for (const std::string& name : names.targets) writer.bytes(first + 2, name);
}

Request read_names(std::string_view bytes, std::uint32_t first) {
  return {strings_field(bytes, first), strings_field(bytes, first + 1), strings_field(bytes, first + 2)};
}

Rope write_tensor(const Tensor& tensor) {
  constexpr FieldsOf field{Proto::tensor};
  const DType dtype = tensor.dtype();
  if (!dtypes::all.contains(dtype)) fail(Code::unimplemented, "a {} tensor cannot be sent", dtype);
  MessageWriter writer;
  writer.integer(field("dtype"), static_cast<std::int64_t>(dtype));
  writer.bytes(field("tensor_shape"), encode_shape(tensor.shape()));
  if (dtype == DType::string) {
    for (const std::string& text : tensor.values<std::string>()) writer.bytes(field("string_val"), text);
  }
  Rope message(writer.finish());
  if (dtype != DType::string && tensor.size() > 0) {
    message.add(field("tensor_content"), Rope::of_elements(tensor.to_host()));
  }
  return message;
}

Rope write_named_tensor(std::string_view name, const Tensor& tensor) {
  Rope message(MessageWriter().bytes(field::NamedTensor::name, name).finish());
  message.add(field::NamedTensor::tensor, write_tensor(tensor));
  return message;
}

Tensor TensorReader::read(std::string_view bytes, std::string_view name) {
  const Attribute parsed = parse_tensor(Message(bytes), budget_);
  if (const auto* tensor = std::get_if<Tensor>(&parsed)) return *tensor;
  const auto& [code, reason] = std::get<UnreadableAttribute>(parsed);
  if (code == Code::resource_exhausted) {
    fail(code, "the tensor {} is too large for the memory, or for the limit of {} bytes", quote(name), limit_);
  }
  fail(code, "the tensor {} cannot be read: {}", quote(name), reason);
}

Feed TensorReader::read_named(std::string_view bytes) {
  const std::string_view name = bytes_field(bytes, field::NamedTensor::name);
  return {std::string(name), read(bytes_field(bytes, field::NamedTensor::tensor), name)};
}

std::string write_config(const Config& config) {
  using F = field::Config;
  MessageWriter writer;
  writer.integer(F::allow_soft_placement, config.options.soft_placement ? 1 : 0)
      .integer(F::operation_timeout_in_ms, whole_milliseconds(config.options.timeout))
      .integer(F::isolate_session_state, config.isolated ? 1 : 0);
  if (config.options.optimize) return writer.finish();
  const std::string level = MessageWriter().integer(field::OptimizerOptions::opt_level, level_zero).finish();
  const std::string rewriter = MessageWriter().integer(field::RewriterConfig::disable_meta_optimizer, 1).finish();
  MessageWriter graph_options;
  graph_options.bytes(field::GraphOptions::optimizer_options, level)
      .bytes(field::GraphOptions::rewrite_options, rewriter);
  return writer.bytes(F::graph_options, graph_options.finish()).finish();
}

Config read_config(std::string_view bytes) {
  using F = field::Config;
  require(number_field(bytes, F::use_per_session_threads) == 0 &&
              repeated_field(bytes, F::session_inter_op_thread_pool).empty(),
          "a remote session cannot have threads of its own: leave out use_per_session_threads and "
          "session_inter_op_thread_pool");
  if (!bytes_field(bytes, F::cluster_def).empty()) {
    fail(Code::unimplemented, "cluster_def is not implemented: this server has no workers but itself");
  }
  const std::string_view optimizer =
      bytes_field(bytes_field(bytes, F::graph_options), field::GraphOptions::optimizer_options);
  return {{.optimize = number_field(optimizer, field::OptimizerOptions::opt_level) != level_zero,
           .timeout = bounded<milliseconds>(number_field(bytes, F::operation_timeout_in_ms)),
           .soft_placement = number_field(bytes, F::allow_soft_placement) != 0},
          number_field(bytes, F::isolate_session_state) != 0};
}

std::string write_run_options(const RunOptions& options) {
  using F = field::RunOptions;
  const bool keeps_record = options.trace != nullptr || options.metadata != nullptr;
  return MessageWriter()
      .integer(F::trace_level, keeps_record ? static_cast<std::int64_t>(options.trace_level) : 0)
      .integer(F::timeout_in_ms, whole_milliseconds(options.timeout))
      .integer(F::output_partition_graphs, options.output_partition_graphs && options.metadata != nullptr ? 1 : 0)
      .finish();
}

RunOptions read_run_options(std::string_view bytes) {
  using F = field::RunOptions;
  constexpr auto highest = static_cast<std::int64_t>(TraceLevel::full);
  return {
      .timeout = bounded<milliseconds>(number_field(bytes, F::timeout_in_ms)),
      .trace_level = static_cast<TraceLevel>(std::clamp<std::int64_t>(number_field(bytes, F::trace_level), 0, highest)),
      .output_partition_graphs = number_field(bytes, F::output_partition_graphs) != 0};
}

std::string write_metadata(const RunMetadata& metadata, std::string_view host) {
  nanoseconds end{};
  for (const TraceEvent& event : metadata.step_stats) end = std::max(end, event.start + event.duration);
  const nanoseconds origin = std::chrono::system_clock::now().time_since_epoch() - end;

  std::map<std::string, MessageWriter> devices;
  for (const TraceEvent& event : metadata.step_stats) {
    const TraceLabel& label = *event.label;
    std::string device(host);
    if (!label.device.empty()) device = detail::format("{}/device:{}", host.substr(0, host.rfind('/')), label.device);
    const bool is_on_stream = label.category >= TraceCategory::device_kernel;
    devices[is_on_stream ? device + "/stream:all" : device].bytes(
        field::DeviceStats::node_stats, write_node_stats(event, origin + event.start, is_on_stream));
  }
  MessageWriter stats;
  for (auto& [name, device] : devices) {
    stats.bytes(field::StepStats::dev_stats, device.bytes(field::DeviceStats::device, name).finish());
  }
  MessageWriter writer;
  if (!devices.empty()) writer.bytes(field::RunMetadata::step_stats, stats.finish());
  for (const Graph& graph : metadata.partition_graphs) {
    writer.bytes(field::RunMetadata::partition_graphs, serialize_graph_def(graph));
  }
  return writer.finish();
}

void read_step_stats(std::string_view metadata, Time start, Trace& trace) {
  std::vector<ServedStep> steps;
  for (const std::string_view device :
       repeated_field(bytes_field(metadata, field::RunMetadata::step_stats), field::StepStats::dev_stats)) {
    const std::string_view name = bytes_field(device, field::DeviceStats::device);
    for (const std::string_view node : repeated_field(device, field::DeviceStats::node_stats)) {
      steps.emplace_back(node, name);
    }
  }
  if (steps.empty()) return;
  const nanoseconds first = std::ranges::min_element(steps, {}, &ServedStep::start)->start;
  const nanoseconds last = std::ranges::max_element(steps, {}, &ServedStep::end)->end;
  const Time origin = start + std::max((now() - start - (last - first)) / 2, nanoseconds(0));
  for (ServedStep& step : steps) {
    trace.add(std::move(step.label), origin + (step.start - first), origin + (step.end - first));
  }
}

std::vector<Graph> read_partition_graphs(std::string_view metadata) {
  std::vector<Graph> graphs;
  for (const std::string_view graph : repeated_field(metadata, field::RunMetadata::partition_graphs)) {
    graphs.push_back(parse_graph_part(graph));
  }
  return graphs;
}

std::string as_utf8(std::string_view text) {
  constexpr char32_t replacement = 0xfffd;
  std::string valid;
  while (!text.empty()) {
    const auto [code, length] = first_utf8_character(text);
    append_utf8(valid, code == Utf8Character::invalid ? replacement : code);
    text.remove_prefix(length);
  }
  return valid;
}

}  // namespace runnel::detail::rpc
