#pragma once

// All the fields and enum values that TensorFlow's model files can have, for the text parser. Every program that loads
// a model links the tables, so they hold small numbers and no pointers.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace runnel::detail {

enum class TextKind : std::uint8_t {
  int32,
  int64,
  uint32,
  uint64,
  sint64,
  fixed64,
  boolean,
  float32,
  float64,
  bytes,
  enumeration,
  message,
  /// A field that an earlier TensorFlow had. Protobuf skips its value.
  reserved,
};

struct TextType;

/// A field of a message, or a value of an enum.
struct TextMember {
  static constexpr std::size_t group_limit = 16;

  std::uint16_t name_offset = 0;
  std::uint16_t number = 0;
  TextKind kind = TextKind::int32;
  /// A message takes one value for each group but 0. The fields of a oneof share theirs.
  std::uint8_t group = 0;
  std::uint8_t type_index = 0;

  std::string_view name() const;
  bool is_repeated() const { return group == 0; }
  /// Of a field that holds a message or an enum.
  const TextType& type() const;
};

/// A message or an enum.
struct TextType {
  std::uint16_t name_offset = 0;
  std::uint16_t first_member = 0;
  std::uint16_t member_count = 0;

  /// By its name within the package tensorflow. This and the other searches give null if there is none.
  static const TextType* find(std::string_view name);

  std::string_view name() const;
  std::span<const TextMember> members() const;
  const TextMember* find_member(std::string_view name) const;
  const TextMember* nearest_member(std::string_view name, std::size_t most_edits) const;
  /// The end of the message for a name that is no member: the member that is near, or else all if they are few.
  std::string suggestion_for(std::string_view name) const;
};

}  // namespace runnel::detail
