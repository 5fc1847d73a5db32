#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace runnel::detail {

/// A device, or a request for one, as TensorFlow spells it. A part that is absent fits any device.
struct DeviceName {
  std::optional<std::string> job{};
  std::optional<int> replica{};
  std::optional<int> task{};
  std::optional<std::string> type{};
  std::optional<int> index{};

  /// Takes "/job:N/replica:I/task:I/device:TYPE:I" with any of its parts, in any order and with `*` for any value; the
  /// old "/cpu:0" and "/gpu:0"; and Python's "GPU:0".
  static DeviceName parse(std::string_view text);

  /// Takes from `other` the parts that it lacks.
  void complete_from(const DeviceName& other);
  /// Whether no part has two different values in them.
  bool agrees_with(const DeviceName& other) const;

  friend bool operator==(const DeviceName&, const DeviceName&) = default;
};

std::string to_string(const DeviceName& name);

}  // namespace runnel::detail
