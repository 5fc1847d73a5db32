#pragma once

#include <runnel/core/tensor.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace runnel::cli {

/// The number that all of the text spells, where true is 1 and false is 0. A long double holds every 64-bit integer.
std::optional<long double> parse_number(std::string_view text);

/// The same numbers in another dtype. A float may round; any other change of a value is refused, with its position. If
/// the dtype is not known, or either is not of numbers, the tensor is returned for the session to judge.
Tensor converted(const Tensor& numbers, DType dtype);

/// The same from a tensor of strings that spell numbers.
Tensor parsed(const Tensor& texts, DType dtype);

/// One element, as `to_string` of a tensor shows it.
std::string element_text(const Tensor& tensor, Index position);

/// The tensor under the first of these shapes that has as many elements and that the input takes; else as it is.
Tensor first_fit(const Tensor& tensor, const PartialShape& input, std::initializer_list<Shape> shapes);

}  // namespace runnel::cli
