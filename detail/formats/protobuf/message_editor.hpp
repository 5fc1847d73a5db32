#pragma once

#include "message.hpp"
#include "message_writer.hpp"

#include <runnel/core/function_ref.hpp>

#include <string>
#include <string_view>

namespace runnel::detail {

/// Changes the strings and nested messages of a protobuf message. All else keeps its bytes, whether or not Runnel's
/// schema has it.
class MessageEditor {
 public:
  explicit MessageEditor(std::string_view message) : bytes_(message) {}

  MessageEditor& add(std::uint32_t field, std::string_view value) {
    bytes_ += MessageWriter().bytes(field, value).finish();
    return *this;
  }
  template <class Values>
  MessageEditor& add_all(std::uint32_t field, const Values& values) {
    for (const auto& value : values) add(field, value);
    return *this;
  }

  MessageEditor& remove_if(std::uint32_t field, FunctionRef<bool(std::string_view value)> goes) {
    std::string kept;
    for (protozero::pbf_reader reader(bytes_); reader.length() > 0;) {
      const char* const start = reader.data().data();
      reader.next();
      const bool is_of_field = reader.tag() == field;
      reader.skip();
      const std::string_view whole(start, reader.data().data());
      if (!is_of_field || !goes(bytes_field(whole, field))) kept += whole;
    }
    bytes_ = std::move(kept);
    return *this;
  }
  MessageEditor& remove(std::uint32_t field) {
    return remove_if(field, [](std::string_view /*value*/) { return true; });
  }
  MessageEditor& set(std::uint32_t field, std::string_view value) { return remove(field).add(field, value); }

  /// These two are for a map whose keys are strings.
  MessageEditor& remove_entry(std::uint32_t field, std::string_view key) {
    return remove_if(field, [&](std::string_view entry) { return MapEntry(entry).key == key; });
  }
  MessageEditor& set_entry(std::uint32_t field, std::string_view key, std::string_view value) {
    return remove_entry(field, key).add(field, encode_entry(key, value));
  }

  std::string finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// The value of a key in a map. Empty if it is absent.
inline std::string_view entry_of(std::string_view message, std::uint32_t field, std::string_view key) {
  for (const std::string_view encoded : repeated_field(message, field)) {
    if (const MapEntry entry(encoded); entry.key == key) return entry.value;
  }
  return {};
}

}  // namespace runnel::detail
