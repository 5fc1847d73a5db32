#pragma once

#include "record_log.hpp"

#include <runnel/trace/trace.hpp>

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace runnel::detail {

/// What a `Trace` holds. Recording copies no text: names and annotations are attached when the events are read.
class Recorder {
 public:
  /// A position in the trace. The events after it can be read without a look at those before it.
  struct Mark {
    std::size_t records;
    std::size_t annotations;
    std::vector<std::size_t> open_annotations;
  };

  explicit Recorder(std::size_t max_records) : max_records_(max_records) {}

  void add(const Record& record) noexcept;
  /// These three keep labels alive for the records that point to them.
  const TraceLabel& label(TraceCategory category, std::string_view name);
  const TraceLabel& keep(TraceLabel label);
  void keep(const std::shared_ptr<const std::vector<TraceLabel>>& labels);

  std::size_t begin_annotation(std::string_view text);
  void end_annotation(std::size_t number) noexcept;

  Mark mark() const;
  std::size_t dropped() const;
  /// From the mark on; with `caller`, only what was done for that thread.
  std::vector<TraceEvent> events(const Mark& from = {}, std::optional<std::thread::id> caller = {}) const;

 private:
  struct Labels {
    std::map<std::pair<TraceCategory, std::string>, TraceLabel> named;
    std::set<std::shared_ptr<const std::vector<TraceLabel>>> of_steps;
    std::deque<TraceLabel> added;
  };

  struct Span {
    std::string text;
    std::thread::id thread;
    Clock::time_point start;
    Clock::time_point end = Clock::time_point::max();
  };

  bool is_full() const { return records_.size() >= max_records_; }

  std::size_t max_records_;
  Clock::time_point origin_ = Clock::now();
  mutable std::mutex mutex_;
  RecordLog records_;
  std::size_t dropped_ = 0;
  std::vector<Span> annotations_;  // in the order of their starts
  std::vector<std::size_t> open_annotations_;
  std::shared_ptr<Labels> labels_ = std::make_shared<Labels>();  // shared with the events, which may outlive the trace
  TraceLabel unnamed_;  // the label of the records that a full trace is about to drop
};

}  // namespace runnel::detail
