#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

namespace runnel {

/// Writes scalars for TensorBoard to plot. Several threads may use one writer.
///
///     EventWriter events("logs/run1");
///     events.scalar("loss", step, loss);
class EventWriter {
 public:
  /// Makes the folder if need be, and a new event file in it.
  explicit EventWriter(const std::filesystem::path& folder);
  EventWriter(const EventWriter&) = delete;
  EventWriter& operator=(const EventWriter&) = delete;
  EventWriter(EventWriter&& other) noexcept;
  EventWriter& operator=(EventWriter&& other) noexcept;
  ~EventWriter();

  const std::filesystem::path& file() const;

  /// The value is in the file, as a float32, when this returns. If the disk is full it fails, and the next call writes
  /// what was left. The tag must be UTF-8.
  void scalar(std::string_view tag, std::int64_t step, double value);

  /// Returns when all the values would survive a loss of power too.
  void sync();

 private:
  struct Output;
  Output& output() const;

  std::unique_ptr<Output> output_;
};

}  // namespace runnel
