#pragma once

#include <runnel/graph/attributes.hpp>

#include <protozero/pbf_reader.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace runnel::detail {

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

  /// One `std::int64_t`, `float` or `double`.
  template <class T>
  T number() {
    if constexpr (std::same_as<T, float>) {
      expect(protozero::pbf_wire_type::fixed32);
      return reader_.get_float();
    } else if constexpr (std::same_as<T, double>) {
      expect(protozero::pbf_wire_type::fixed64);
      return reader_.get_double();
    } else {
      expect(protozero::pbf_wire_type::varint);
      return reader_.get_int64();
    }
  }

  /// Appends a repeated field, which writers may or may not pack.
  template <class T>
  void append_numbers(std::vector<T>& list) {
    const auto append = [&](const auto& range) {
      for (const T value : range) list.push_back(value);
    };
    if (reader_.wire_type() != protozero::pbf_wire_type::length_delimited) {
      list.push_back(number<T>());
    } else if constexpr (std::same_as<T, float>) {
      append(reader_.get_packed_float());
    } else if constexpr (std::same_as<T, double>) {
      append(reader_.get_packed_double());
    } else {
      append(reader_.get_packed_int64());
    }
  }

 private:
  void expect(protozero::pbf_wire_type type) const {
    if (reader_.wire_type() != type) fail(Code::data_loss, "field {} has the wrong wire type", field());
  }

  protozero::pbf_reader reader_;
};

/// A DataType. TensorFlow 1's reference types become the types that they refer to.
DType dtype_from_number(std::int64_t number);

/// A TensorShapeProto.
PartialShape parse_shape(Message message);

/// A TensorProto, or why it cannot be held. It may list only its first elements, and the last of those then repeats;
/// the bytes so made are taken from `expansion_budget`.
Attribute parse_tensor(Message message, std::size_t& expansion_budget);

}  // namespace runnel::detail
