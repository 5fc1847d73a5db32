#include "checks.hpp"

#include <cmath>
#include <complex>
#include <random>

namespace runnel::test {
namespace {

template <class T>
bool close(const T& got, const T& expected, Tolerance tolerance) {
  if constexpr (detail::HalfPrecision<T>) {
    return close(static_cast<float>(got), static_cast<float>(expected), tolerance);
  } else if constexpr (detail::Complex<T>) {
    tolerance.absolute += std::isfinite(std::abs(expected)) ? tolerance.relative * std::abs(expected) : 0;
    return close(got.real(), expected.real(), {0, tolerance.absolute}) &&
           close(got.imag(), expected.imag(), {0, tolerance.absolute});
  } else if constexpr (std::floating_point<T>) {
    if (!std::isfinite(expected)) return got == expected || (std::isnan(got) && std::isnan(expected));
    return std::abs(double{got} - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
  } else {
    return got == expected;
  }
}

}  // namespace

std::string difference(const Tensor& got, const Tensor& expected, Tolerance tolerance) {
  if (got.dtype() != expected.dtype() || got.shape() != expected.shape()) {
    return detail::format("got {} {}, expected {} {}", got.dtype(), got.shape(), expected.dtype(), expected.shape());
  }
  return dispatch<dtypes::all, std::string>(storage_dtype(got.dtype()), [&]<class T>() -> std::string {
    for (Index i = 0; i < got.size(); ++i) {
      const T& ours = got.values<T>()[i];
      const T& theirs = expected.values<T>()[i];
      if (!close(ours, theirs, tolerance)) {
        return detail::format("element {} is {}, expected {}", i, Tensor::scalar(ours), Tensor::scalar(theirs));
      }
    }
    return "";
  });
}

void check_error(FunctionRef<void()> action, Code code, std::initializer_list<std::string_view> parts) {
  try {
    action();
  } catch (const Error& error) {
    INFO(error.what());
    CHECK(to_string(error.code()) == to_string(code));
    for (const std::string_view part : parts) {
      CAPTURE(part);
      CHECK(error.message().find(part) != std::string_view::npos);
    }
    return;
  }
  FAIL_CHECK(detail::format("expected {} with {}, but nothing was thrown", code, parts));
}

Tensor random_floats(const Shape& shape, unsigned seed) {
  std::mt19937 bits(seed);
  Tensor tensor = Tensor::uninitialized(DType::float32, shape);
  for (float& value : tensor.mutable_values<float>()) value = static_cast<float>(bits() >> 8U) * 0x1p-23F - 1;
  return tensor;
}

}  // namespace runnel::test
