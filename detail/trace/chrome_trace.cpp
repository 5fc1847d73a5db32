#include <runnel/trace/trace.hpp>

#include "../files/file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace runnel {
namespace {

/// A row of the timeline: a thread of the host, or an accelerator's stream.
struct ChromeRow {
  int process;
  int thread;
};

bool is_on_stream(const TraceLabel& label) {
  return label.category == TraceCategory::device_kernel || label.category == TraceCategory::device_copy;
}

nlohmann::json chrome_event(const TraceEvent& event, ChromeRow row) {
  const TraceLabel& label = *event.label;
  const auto microseconds = [](std::chrono::nanoseconds time) { return static_cast<double>(time.count()) / 1000; };
  nlohmann::json arguments = nlohmann::json::object();
  // As in TensorFlow's timeline, a step is shown by its op, which gives all of one kind one colour.
  const std::string shown = label.nodes.empty() ? label.name : label.ops();
  for (const TraceLabel::Node& node : label.nodes) arguments["nodes"].push_back(node.name);
  if (!label.nodes.empty()) arguments["name"] = label.name;
  if (!label.function.empty()) arguments["function"] = label.function;
  if (!label.device.empty()) arguments["device"] = label.device;
  if (!event.annotation.empty()) arguments["annotation"] = event.annotation;
  if (event.bytes > 0) arguments["bytes"] = event.bytes;
  if (label.operations > 0) arguments["operations"] = label.operations;
  return {{"ph", "X"},
          {"cat", to_string(label.category)},
          {"name", shown},
          {"pid", row.process},
          {"tid", row.thread + 1},
          {"ts", microseconds(event.start)},
          {"dur", microseconds(event.duration)},
          {"args", arguments}};
}

nlohmann::json chrome_name(std::string_view what, ChromeRow row, const std::string& name) {
  return {{"ph", "M"}, {"name", what}, {"pid", row.process}, {"tid", row.thread + 1}, {"args", {{"name", name}}}};
}

}  // namespace

std::string to_chrome_trace(const Trace& trace) {
  // An event at a time, since a million of them as one JSON value would take gigabytes.
  std::string text = R"({"displayTimeUnit":"ns","traceEvents":[)";
  const auto append = [&](std::string_view before, const nlohmann::json& event) {
    text.append(before).append(event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  };
  const std::vector<TraceEvent> events = trace.events();
  append("\n", chrome_name("process_name", {1, 0}, "Runnel"));
  const int threads = events.empty() ? 0 : std::ranges::max(events, {}, &TraceEvent::thread).thread + 1;
  for (int thread = 0; thread < threads; ++thread) {
    append(",\n", chrome_name("thread_name", {1, thread}, "thread " + std::to_string(thread)));
  }
  std::map<std::string, ChromeRow> streams;
  for (const TraceEvent& event : events) {
    ChromeRow row{1, event.thread};
    if (is_on_stream(*event.label)) {
      const auto [stream, is_new] =
          streams.try_emplace(event.label->device, ChromeRow{2, threads + static_cast<int>(streams.size())});
      row = stream->second;
      if (is_new) append(",\n", chrome_name("thread_name", row, event.label->device + " stream"));
    }
    append(",\n", chrome_event(event, row));
  }
  if (!streams.empty()) append(",\n", chrome_name("process_name", {2, threads}, "Accelerators"));
  append("\n],\"otherData\":", {{"dropped_events", trace.dropped_events()}});
  return text + "}\n";
}

void write_chrome_trace(const std::filesystem::path& path, const Trace& trace) {
  detail::write_file(path, {to_chrome_trace(trace)});
}

}  // namespace runnel
