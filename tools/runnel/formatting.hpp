#pragma once

// {fmt}, taught to print the library's types.

#include <runnel/core/tensor.hpp>
#include <runnel/io/quote.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>

namespace runnel::cli {

struct FormatsByToString : fmt::formatter<std::string_view> {
  auto format(const auto& value, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(to_string(value), context);
  }
};

}  // namespace runnel::cli

template <>
struct fmt::formatter<runnel::DType> : runnel::cli::FormatsByToString {};
template <>
struct fmt::formatter<runnel::Shape> : runnel::cli::FormatsByToString {};
template <>
struct fmt::formatter<runnel::PartialShape> : runnel::cli::FormatsByToString {};
template <>
struct fmt::formatter<runnel::Tensor> : runnel::cli::FormatsByToString {};
