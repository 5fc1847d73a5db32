#pragma once

#include "../tensorflow/schema.hpp"

#include <runnel/core/error.hpp>

#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// How deeply messages may nest, as in protobuf's own readers. It bounds the stack that a file can take.
inline constexpr int max_message_depth = 100;

/// A protobuf message being read. protozero only asserts on wire types; a file must not be able to trip those.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  bool next() { return reader_.next(); }
  std::uint32_t field() const { return reader_.tag(); }
  void skip() { reader_.skip(); }

  std::string_view bytes() {
    expect(protozero::pbf_wire_type::length_delimited);
    const protozero::data_view view = reader_.get_view();
    return {view.data(), view.size()};
  }
  Message message() { return Message(bytes()); }

  /// One `std::int64_t`, `float` or `double`, or a fixed `std::uint32_t`.
  template <class T>
  T number() {
    if constexpr (std::same_as<T, float>) {
      expect(protozero::pbf_wire_type::fixed32);
      return reader_.get_float();
    } else if constexpr (std::same_as<T, double>) {
      expect(protozero::pbf_wire_type::fixed64);
      return reader_.get_double();
    } else if constexpr (std::same_as<T, std::uint32_t>) {
      expect(protozero::pbf_wire_type::fixed32);
      return reader_.get_fixed32();
    } else {
      expect(protozero::pbf_wire_type::varint);
      return reader_.get_int64();
    }
  }

  /// Appends a repeated field, which writers may or may not pack.
  template <class T>
  void append_numbers(std::vector<T>& list) {
    if (reader_.wire_type() != protozero::pbf_wire_type::length_delimited) {
      list.push_back(number<T>());
    } else if constexpr (std::floating_point<T>) {
      static_assert(std::endian::native == std::endian::little, "Protobuf's floats are copied as they lie.");
      const std::string_view packed = bytes();
      if (packed.size() % sizeof(T) != 0) throw protozero::invalid_length_exception();
      if (packed.empty()) return;
      list.resize(list.size() + packed.size() / sizeof(T));
      std::memcpy(list.data() + list.size() - packed.size() / sizeof(T), packed.data(), packed.size());
    } else {
      for (const T value : reader_.get_packed_int64()) list.push_back(value);
    }
  }

 private:
  void expect(protozero::pbf_wire_type type) const {
    if (reader_.wire_type() != type) fail(Code::data_loss, "field {} has the wrong wire type", field());
  }

  protozero::pbf_reader reader_;
};

/// Each value of a field of strings or of messages.
inline std::vector<std::string_view> repeated_field(std::string_view bytes, std::uint32_t field) {
  std::vector<std::string_view> values;
  for (Message message(bytes); message.next();) {
    if (message.field() == field) {
      values.push_back(message.bytes());
    } else {
      message.skip();
    }
  }
  return values;
}

/// The value of a string or a message, which is empty if it is absent.
inline std::string_view bytes_field(std::string_view bytes, std::uint32_t field) {
  std::string_view last;
  for (Message message(bytes); message.next();) {
    if (message.field() == field) {
      last = message.bytes();
    } else {
      message.skip();
    }
  }
  return last;
}

template <class T = std::int64_t>
T number_field(std::string_view bytes, std::uint32_t field, T if_absent = 0) {
  for (Message message(bytes); message.next();) {
    if (message.field() == field) {
      if_absent = message.number<T>();
    } else {
      message.skip();
    }
  }
  return if_absent;
}

/// An entry of a map whose keys are strings. All such entries number their fields alike.
struct MapEntry {
  std::string_view key;
  std::string_view value;

  explicit MapEntry(std::string_view bytes)
      : key(bytes_field(bytes, FieldsOf{Proto::string_entry}("key"))),
        value(bytes_field(bytes, FieldsOf{Proto::string_entry}("value"))) {}
};

/// Rethrows the exception being handled, and protozero's as DataLoss. `what` is like "a GraphDef".
[[noreturn]] inline void rethrow_as_damage(std::string_view what) {
  try {
    throw;
  } catch (const protozero::end_of_buffer_exception&) {
    fail(Code::data_loss, "the file is truncated, or is not {}: it ends inside a field", what);
  } catch (const protozero::exception& problem) {
    fail(Code::data_loss, "the file is damaged, or is not {}: {}", what, problem.what());
  }
}

}  // namespace runnel::detail
