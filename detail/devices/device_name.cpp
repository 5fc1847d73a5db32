#include "device_name.hpp"

#include <runnel/core/error.hpp>

#include <algorithm>
#include <charconv>

namespace runnel::detail {
namespace {

class DeviceNameParser {
 public:
  explicit DeviceNameParser(std::string_view text) : text_(text) {}

  DeviceName parse() {
    for (std::string_view rest = text_; !rest.empty();) {
      if (const std::string_view part = take_until(rest, '/'); !part.empty()) parse_part(part);
    }
    return name_;
  }

 private:
  static std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
  }

  void parse_part(std::string_view part) {
    std::string_view value = part;
    const std::string_view key = take_until(value, ':');
    if (key == "job") {
      name_.job = word(value);
    } else if (key == "replica") {
      name_.replica = number(value);
    } else if (key == "task") {
      name_.task = number(value);
    } else if (key == "device") {
      const bool has_index = value.find(':') != std::string_view::npos;
      name_.type = word(take_until(value, ':'));
      name_.index = has_index ? number(value) : std::nullopt;
    } else if (key == "cpu" || key == "CPU" || key == "gpu" || key == "GPU") {
      name_.type = key == "cpu" || key == "CPU" ? "CPU" : "GPU";
      name_.index = number(value);
    } else {
      refuse(part, "a job, a replica, a task or a device");
    }
  }

  std::optional<std::string> word(std::string_view value) const {
    if (value == "*") return std::nullopt;
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    const auto is_inner = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
    if (value.empty() || !is_letter(value[0]) || !std::ranges::all_of(value, is_inner)) refuse(value, "a name");
    return std::string(value);
  }

  std::optional<int> number(std::string_view value) const {
    if (value == "*") return std::nullopt;
    int result = 0;
    const auto [end, error] = std::from_chars(std::to_address(value.begin()), std::to_address(value.end()), result);
    if (error != std::errc() || end != std::to_address(value.end()) || value[0] == '-') refuse(value, "a number");
    return result;
  }

  [[noreturn]] void refuse(std::string_view found, std::string_view expected) const {
    fail(Code::invalid_argument, R"({} is not a device name such as "/device:GPU:0": {} is not {})", quote(text_),
         quote(found), expected);
  }

  std::string_view text_;
  DeviceName name_;
};

}  // namespace

DeviceName DeviceName::parse(std::string_view text) { return DeviceNameParser(text).parse(); }

void DeviceName::complete_from(const DeviceName& other) {
  if (!job) job = other.job;
  if (!replica) replica = other.replica;
  if (!task) task = other.task;
  if (!type) type = other.type;
  if (!index && (!other.type || type == other.type)) index = other.index;
}

bool DeviceName::agrees_with(const DeviceName& other) const {
  const auto agree = [](const auto& a, const auto& b) { return !a || !b || a == b; };
  return agree(job, other.job) && agree(replica, other.replica) && agree(task, other.task) && agree(type, other.type) &&
         agree(index, other.index);
}

std::string to_string(const DeviceName& name) {
  std::string text;
  if (name.job) text += "/job:" + *name.job;
  if (name.replica) text += "/replica:" + std::to_string(*name.replica);
  if (name.task) text += "/task:" + std::to_string(*name.task);
  if (name.type || name.index) {
    text += "/device:" + name.type.value_or("*") + ':' + (name.index ? std::to_string(*name.index) : "*");
  }
  return text;
}

}  // namespace runnel::detail
