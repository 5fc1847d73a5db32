#include "recorder.hpp"

#include <algorithm>
#include <array>
#include <new>

namespace runnel {
namespace detail {

void Recorder::add(const Record& record) noexcept {
  const std::scoped_lock lock(mutex_);
  try {
    is_full() ? void(++dropped_) : records_.push_back(record);
  } catch (const std::bad_alloc&) {
    ++dropped_;
  }
}

const TraceLabel& Recorder::label(TraceCategory category, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  if (is_full()) return unnamed_;
  return labels_->named.try_emplace({category, std::string(name)}, TraceLabel{category, std::string(name)})
      .first->second;
}

const TraceLabel& Recorder::keep(TraceLabel label) {
  const std::scoped_lock lock(mutex_);
  return is_full() ? unnamed_ : labels_->added.emplace_back(std::move(label));
}

void Recorder::keep(const std::shared_ptr<const std::vector<TraceLabel>>& labels) {
  const std::scoped_lock lock(mutex_);
  if (!is_full()) labels_->of_steps.insert(labels);
}

std::size_t Recorder::begin_annotation(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  if (is_full() || annotations_.size() >= max_records_) return max_records_;
  annotations_.push_back({std::string(text), std::this_thread::get_id(), Clock::now()});
  return open_annotations_.emplace_back(annotations_.size() - 1);
}

void Recorder::end_annotation(std::size_t number) noexcept {
  const std::scoped_lock lock(mutex_);
  if (number < annotations_.size()) annotations_[number].end = Clock::now();
  std::erase(open_annotations_, number);
}

Recorder::Mark Recorder::mark() const {
  const std::scoped_lock lock(mutex_);
  return {records_.size(), annotations_.size(), open_annotations_};
}

std::size_t Recorder::dropped() const {
  const std::scoped_lock lock(mutex_);
  return dropped_;
}

std::vector<TraceEvent> Recorder::events(const Mark& from, std::optional<std::thread::id> caller) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Record> ordered;
  for (std::size_t i = from.records; i < records_.size(); ++i) {
    if (!caller || records_[i].on_behalf_of == *caller) ordered.push_back(records_[i]);
  }
  // Of two that start together, the longer holds the other.
  std::ranges::sort(
      ordered, [](const Record& a, const Record& b) { return a.start != b.start ? a.start < b.start : a.end > b.end; });

  std::vector<TraceEvent> events;
  events.reserve(ordered.size());
  std::map<std::thread::id, int> numbers;
  std::map<std::thread::id, std::vector<const Span*>> open;
  for (const std::size_t number : from.open_annotations)
    open[annotations_[number].thread].push_back(&annotations_[number]);
  auto next = annotations_.begin() + static_cast<std::ptrdiff_t>(from.annotations);
  for (const Record& record : ordered) {
    for (; next != annotations_.end() && next->start <= record.start; ++next) open[next->thread].push_back(&*next);
    std::vector<const Span*>& around = open[record.on_behalf_of];
    std::erase_if(around, [&](const Span* span) { return span->end < record.start; });
    std::string annotation;
    for (const Span* span : around) annotation.append(span == around.front() ? "" : "::").append(span->text);
    const int thread = numbers.try_emplace(record.thread, static_cast<int>(numbers.size())).first->second;
    events.push_back({{labels_, record.label},
                      std::move(annotation),
                      thread,
                      record.start - origin_,
                      record.end - record.start,
                      record.bytes});
  }
  return events;
}

}  // namespace detail

std::string_view to_string(TraceCategory category) {
  static constexpr std::array<std::string_view, 12> names = {"host",    "run",    "planning",      "op",
                                                             "loop",    "call",   "task",          "copy",
                                                             "dataset", "remote", "device_kernel", "device_copy"};
  return names.at(static_cast<std::size_t>(category));
}

std::string TraceLabel::ops() const {
  constexpr std::size_t most = 6;
  std::string text;
  for (std::size_t i = 0; i < std::min(nodes.size(), most); ++i) text.append(i > 0 ? " + " : "").append(nodes[i].op);
  return nodes.size() > most ? text + " + " + std::to_string(nodes.size() - most) + " more" : text;
}

Trace::Trace(std::size_t max_events) : recorder_(std::make_unique<detail::Recorder>(max_events)) {}
Trace::~Trace() = default;

void Trace::add(TraceLabel label, detail::Clock::time_point start, detail::Clock::time_point end, std::size_t bytes) {
  recorder_->add({&recorder_->keep(std::move(label)), start, std::max(start, end), bytes});
}

std::vector<TraceEvent> Trace::events() const { return recorder_->events(); }
std::size_t Trace::dropped_events() const { return recorder_->dropped(); }

void Activity::begin(std::string_view name, TraceCategory category) {
  label_ = &detail::recorder_of(*trace_).label(category, name);
  start_ = detail::Clock::now();
}

void Activity::end() noexcept { detail::recorder_of(*trace_).add({label_, start_, detail::Clock::now(), bytes_}); }

Annotation::Annotation(Trace* trace, std::string_view text) : trace_(trace) {
  if (trace_ != nullptr) number_ = detail::recorder_of(*trace_).begin_annotation(text);
}

Annotation::~Annotation() {
  if (trace_ != nullptr) detail::recorder_of(*trace_).end_annotation(number_);
}

}  // namespace runnel
