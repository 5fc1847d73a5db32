#include <runnel/train/events.hpp>

#include "../files/durable.hpp"
#include "../formats/protobuf/message_writer.hpp"
#include "../formats/tensorflow/record_frame.hpp"
#include "../formats/tensorflow/summary.hpp"
#include "utf8_name.hpp"

#include <fcntl.h>

#include <chrono>
#include <mutex>

namespace runnel {
namespace detail {
namespace {

std::chrono::microseconds time_since_1970() {
  return std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch());
}

/// TensorBoard reads a folder's files in the order of their names.
std::string new_event_file_name(const LockedFolder& folder) {
  constexpr std::int64_t million = 1'000'000;
  for (std::int64_t time = time_since_1970().count();; ++time) {
    const std::string six_digits = std::to_string(million + time % million).substr(1);
    std::string name = detail::format("events.out.tfevents.{}.{}", time / million, six_digits);
    if (!folder.has(name)) return name;
  }
}

std::string encode_event(std::int64_t step, std::uint32_t kind, std::string_view content) {
  constexpr FieldsOf field{Proto::event};
  return MessageWriter()
      .real(field("wall_time"), std::chrono::duration<double>(time_since_1970()).count())
      .integer(field("step"), step)
      .bytes(kind, content)
      .finish();
}

}  // namespace
}  // namespace detail

struct EventWriter::Output {
  explicit Output(const std::filesystem::path& path) : file(path, O_WRONLY | O_CREAT | O_EXCL) {}

  void write(std::string_view event) {
    const std::scoped_lock lock(mutex);
    detail::append_record(unwritten, event);
    file.write(unwritten);
  }

  detail::Descriptor file;
  std::mutex mutex;
  std::string unwritten;  // the rest of a failed write; a reader could not get past half a record
};

EventWriter::EventWriter(const std::filesystem::path& folder) {
  using namespace detail;
  const LockedFolder locked(folder, LockedFolder::Use::writing);
  output_ = std::make_unique<Output>(locked.path() / new_event_file_name(locked));
  output_->write(encode_event(0, FieldsOf{Proto::event}("file_version"), "brain.Event:2"));
  locked.sync();
}

EventWriter::EventWriter(EventWriter&& other) noexcept = default;
EventWriter& EventWriter::operator=(EventWriter&& other) noexcept = default;
EventWriter::~EventWriter() = default;

EventWriter::Output& EventWriter::output() const {
  if (!output_) fail(Code::failed_precondition, "the EventWriter was moved from");
  return *output_;
}

const std::filesystem::path& EventWriter::file() const { return output().file.path(); }

void EventWriter::scalar(std::string_view tag, std::int64_t step, double value) {
  using namespace detail;
  require_utf8_name("a scalar's tag", tag);
  const std::string summary = encode_scalar_summary(tag, static_cast<float>(value));
  output().write(encode_event(step, FieldsOf{Proto::event}("summary"), summary));
}

void EventWriter::sync() {
  Output& out = output();
  const std::scoped_lock lock(out.mutex);
  out.file.write(out.unwritten);
  out.file.sync();
}

}  // namespace runnel
