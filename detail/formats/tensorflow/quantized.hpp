#pragma once

// Runnel holds a quantised dtype as the plain integer of its size. So that a written graph can say what was read, the
// reader notes beside an attribute, or among a function's defaults for an argument, which of its dtypes were quantised.

#include <runnel/graph/attributes.hpp>

#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace runnel::detail {

inline constexpr std::array<std::pair<std::int64_t, DType>, 5> quantized_dtypes = {
    {{11, DType::int8}, {12, DType::uint8}, {13, DType::int32}, {15, DType::int16}, {16, DType::uint16}}};

inline constexpr std::string_view quantized_note = "_quantized:";

/// `numbers` are the DataTypes that the file gives for `name`, in order.
inline void note_quantized(Attributes& attributes, std::string_view name, const Dims& numbers) {
  if (std::ranges::find_first_of(quantized_dtypes, numbers, {}, &std::pair<std::int64_t, DType>::first) !=
      quantized_dtypes.end()) {
    attributes.set(std::string(quantized_note).append(name), numbers);
  }
}

/// The DataType to write for the dtype at `position` of `name`.
inline std::int64_t noted_number(const Attributes& attributes, std::string_view name, std::size_t position,
                                 DType dtype) {
  const auto* numbers = std::get_if<Dims>(attributes.find(std::string(quantized_note).append(name)));
  const bool was_quantized = numbers != nullptr && position < numbers->size() &&
                             std::ranges::count(quantized_dtypes, std::pair((*numbers)[position], dtype)) > 0;
  return was_quantized ? (*numbers)[position] : static_cast<std::int64_t>(dtype);
}

}  // namespace runnel::detail
