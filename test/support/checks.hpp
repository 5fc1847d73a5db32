#pragma once

#include "catch.hpp"

#include <runnel/core/error.hpp>
#include <runnel/core/function_ref.hpp>
#include <runnel/core/tensor.hpp>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::test {

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// The first way in which two tensors differ, or nothing. NaN equals NaN.
std::string difference(const Tensor& got, const Tensor& expected, Tolerance tolerance = {});

/// Checks that `action` throws an `Error` with this code, whose message has all of `parts`.
void check_error(FunctionRef<void()> action, Code code, std::initializer_list<std::string_view> parts);

/// float32 values in [-1, 1), which depend only on the seed.
Tensor random_floats(const Shape& shape, unsigned seed = 1);

template <Element T>
std::vector<T> elements(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

}  // namespace runnel::test

template <>
struct Catch::StringMaker<runnel::Shape> {
  static std::string convert(const runnel::Shape& shape) { return to_string(shape); }
};

template <>
struct Catch::StringMaker<runnel::PartialShape> {
  static std::string convert(const runnel::PartialShape& shape) { return to_string(shape); }
};
