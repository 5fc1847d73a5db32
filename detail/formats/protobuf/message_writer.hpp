#pragma once

#include "../tensorflow/schema.hpp"

#include <runnel/core/error.hpp>

#include <protozero/pbf_writer.hpp>

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace runnel::detail {

/// A protobuf message being written. A nested one is written first, and added as bytes: protozero's own nesting drops
/// an empty message, such as the shape of a scalar.
class MessageWriter {
 public:
  MessageWriter& bytes(std::uint32_t field, std::string_view value) {
    if (bytes_.size() + value.size() >= std::numeric_limits<std::int32_t>::max()) {
      fail(Code::resource_exhausted, "a protobuf message cannot hold 2 GiB or more");
    }
    protozero::pbf_writer(bytes_).add_bytes(field, value.data(), value.size());
    return *this;
  }
  MessageWriter& integer(std::uint32_t field, std::int64_t value) {
    protozero::pbf_writer(bytes_).add_int64(field, value);
    return *this;
  }
  MessageWriter& fixed32(std::uint32_t field, std::uint32_t value) {
    protozero::pbf_writer(bytes_).add_fixed32(field, value);
    return *this;
  }
  MessageWriter& fixed64(std::uint32_t field, std::uint64_t value) {
    protozero::pbf_writer(bytes_).add_fixed64(field, value);
    return *this;
  }
  MessageWriter& real(std::uint32_t field, float value) {
    protozero::pbf_writer(bytes_).add_float(field, value);
    return *this;
  }
  MessageWriter& real(std::uint32_t field, double value) {
    protozero::pbf_writer(bytes_).add_double(field, value);
    return *this;
  }
  MessageWriter& reals(std::uint32_t field, std::span<const double> values) {
    protozero::pbf_writer(bytes_).add_packed_double(field, values.begin(), values.end());
    return *this;
  }

  std::string finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// An entry of a map whose keys are strings.
inline std::string encode_entry(std::string_view key, std::string_view value) {
  constexpr FieldsOf field{Proto::string_entry};
  return MessageWriter().bytes(field("key"), key).bytes(field("value"), value).finish();
}

}  // namespace runnel::detail
