#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>

#include <string_view>

namespace runnel::detail {

inline constexpr std::string_view ascii_spaces = " \t\n\v\f\r";

std::string_view without_outer_spaces(std::string_view text);

inline constexpr DTypeSet parsable_dtypes = {DType::float32, DType::float64, DType::int32,
                                             DType::int64,   DType::uint32,  DType::uint64};

/// Parses `text` into `values[position]`, and returns whether it is a valid number of that dtype.
bool parse_number_into(std::string_view text, DType dtype, void* values, Index position);

}  // namespace runnel::detail
