#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace runnel {

class Trace;

namespace detail {
class Recorder;
inline Recorder& recorder_of(const Trace& trace);
}  // namespace detail

/// TensorFlow's levels, with the same numbers. From `hardware` on, the device's `Tracer` runs too.
enum class TraceLevel : std::uint8_t { none, software, hardware, full };

enum class TraceCategory : std::uint8_t {
  host,      ///< the program's own
  run,       ///< one whole run
  planning,  ///< a run met new names or new shapes
  op,
  loop,  ///< a While; the steps of its trips lie inside it
  call,  ///< a recursive function; all others are inlined
  task,  ///< one thread's part of an op
  copy,  ///< the host's part in moving a tensor between two memories
  dataset,
  remote,
  // What an accelerator did, and when, as its `Tracer` reports.
  device_kernel,
  device_copy,
};

std::string_view to_string(TraceCategory category);

/// What an event is about. All the events of one step share it.
struct TraceLabel {
  struct Node {
    std::string name;
    std::string op;
  };

  TraceCategory category = TraceCategory::host;
  std::string name{};
  /// For a step: its node, then those that were fused into it.
  std::vector<Node> nodes{};
  /// The function whose body has that node, if any.
  std::string function{};
  /// Floating-point or integer operations; 0 if the kernel does not count them.
  double operations = 0;
  /// Where it ran, such as "GPU:0". Empty in a session that has one CPU and nothing else.
  std::string device{};

  /// Those of the nodes, as in "MatMul + BiasAdd + Relu"; of many, only the first few.
  std::string ops() const;
};

struct TraceEvent {
  std::shared_ptr<const TraceLabel> label;
  /// The `Annotation`s around it, the outermost first, joined by "::".
  std::string annotation;
  /// Threads are numbered from 0 as the trace meets them.
  int thread = 0;
  /// Since the trace was made.
  std::chrono::nanoseconds start{};
  std::chrono::nanoseconds duration{};
  /// What a step gave, or what an activity reported.
  std::size_t bytes = 0;
};

/// A timeline. Any number of threads, sessions and runs may write to one, and read it meanwhile.
///
///     Trace trace;
///     session.run(feeds, fetches, {}, {.trace = &trace});
///     write_chrome_trace("run.json", trace);
class Trace {
 public:
  static constexpr std::size_t default_max_events = std::size_t{1} << 20U;

  /// Events past the limit are counted, and not kept.
  explicit Trace(std::size_t max_events = default_max_events);
  Trace(const Trace&) = delete;
  Trace(Trace&&) = delete;
  Trace& operator=(const Trace&) = delete;
  Trace& operator=(Trace&&) = delete;
  ~Trace();

  /// Adds an event whose times are known only afterwards, as those of an accelerator's work are.
  void add(TraceLabel label, std::chrono::steady_clock::time_point start, std::chrono::steady_clock::time_point end,
           std::size_t bytes = 0);

  /// Those that have ended, in the order of their starts.
  std::vector<TraceEvent> events() const;
  std::size_t dropped_events() const;

 private:
  friend detail::Recorder& detail::recorder_of(const Trace& trace);

  std::unique_ptr<detail::Recorder> recorder_;
};

inline detail::Recorder& detail::recorder_of(const Trace& trace) { return *trace.recorder_; }

/// Times its own scope. With no trace it does nothing.
///
///     const Activity decoding(&trace, "decode");
class Activity {
 public:
  Activity(Trace* trace, std::string_view name, TraceCategory category = TraceCategory::host) : trace_(trace) {
    if (trace_ != nullptr) begin(name, category);
  }
  Activity(const Activity&) = delete;
  Activity(Activity&&) = delete;
  Activity& operator=(const Activity&) = delete;
  Activity& operator=(Activity&&) = delete;
  ~Activity() {
    if (trace_ != nullptr) end();
  }

  void set_bytes(std::size_t bytes) { bytes_ = bytes; }

 private:
  void begin(std::string_view name, TraceCategory category);
  void end() noexcept;

  Trace* trace_;
  const TraceLabel* label_ = nullptr;
  std::chrono::steady_clock::time_point start_;
  std::size_t bytes_ = 0;
};

/// Times nothing, but marks all that this thread begins in its scope, and all that other threads do for those runs.
///
///     const Annotation request(&trace, "request 17");
class Annotation {
 public:
  Annotation(Trace* trace, std::string_view text);
  Annotation(const Annotation&) = delete;
  Annotation(Annotation&&) = delete;
  Annotation& operator=(const Annotation&) = delete;
  Annotation& operator=(Annotation&&) = delete;
  ~Annotation();

 private:
  Trace* trace_;
  std::size_t number_ = 0;
};

/// What a device adds to a trace by itself. One lives for each run that is traced at the hardware level or above. A CPU
/// has nothing to add, so there those levels mean software.
template <class Device>
struct Tracer {
  Tracer(const Device& /*device*/, Trace& /*trace*/) {}
};

/// The trace in the JSON that Perfetto and chrome://tracing open.
std::string to_chrome_trace(const Trace& trace);
void write_chrome_trace(const std::filesystem::path& path, const Trace& trace);

}  // namespace runnel
