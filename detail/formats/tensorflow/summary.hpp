#pragma once

// Summary messages. Two of them, one after the other, are one with the values of both.

#include "../protobuf/message_writer.hpp"

#include <string>
#include <string_view>

namespace runnel::detail {

inline constexpr std::uint32_t summary_values = FieldsOf{Proto::summary}("value");
inline constexpr FieldsOf summary_field{Proto::summary_value};

/// The start of a value, to which its content is added.
inline MessageWriter tagged_value(std::string_view tag) {
  MessageWriter value;
  if (!tag.empty()) value.bytes(summary_field("tag"), tag);
  return value;
}

inline std::string encode_summary(std::string_view value) {
  return MessageWriter().bytes(summary_values, value).finish();
}

inline std::string encode_scalar_summary(std::string_view tag, float value) {
  return encode_summary(tagged_value(tag).real(summary_field("simple_value"), value).finish());
}

}  // namespace runnel::detail
