#include "difference.hpp"

#include "formatting.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

namespace runnel::cli {
namespace {

using Number = std::complex<double>;
using NumberAt = Number (*)(const void* elements, Index position);

NumberAt reader_of(DType dtype) {
  return dispatch<dtypes::inexact, NumberAt>(dtype, []<class T>() {
    return [](const void* elements, Index position) {
      const T value = static_cast<const T*>(elements)[position];
      if constexpr (dtypes::halves.contains(dtype_of<T>)) {
        return Number(static_cast<float>(value));
      } else {
        return Number(value);
      }
    };
  });
}

double distance_between(double got, double expected) {
  if (got == expected || (std::isnan(got) && std::isnan(expected))) return 0;
  return std::isfinite(got) && std::isfinite(expected) ? std::abs(got - expected)
                                                       : std::numeric_limits<double>::infinity();
}

/// The indices of an element, as text.
std::string place_of(Index position, const Shape& shape) {
  Dims place(shape.rank());
  for (int axis = shape.rank() - 1; axis >= 0; position /= shape[axis--]) place[axis] = position % shape[axis];
  return fmt::format("{}", place);
}

Difference between_floats(const Tensor& got, const Tensor& expected, double tolerance) {
  const NumberAt got_at = reader_of(got.dtype());
  const NumberAt expected_at = reader_of(expected.dtype());
  double largest_error = 0;
  double largest_size = 0;
  Index worst = 0;
  for (Index i = 0, size = got.size(); i < size; ++i) {
    const Number ours = got_at(got.data(), i);
    const Number theirs = expected_at(expected.data(), i);
    if (std::isfinite(std::abs(theirs))) largest_size = std::max(largest_size, std::abs(theirs));
    const double error =
        std::hypot(distance_between(ours.real(), theirs.real()), distance_between(ours.imag(), theirs.imag()));
    if (error <= largest_error) continue;
    largest_error = error;
    worst = i;
  }
  if (largest_error == 0) return {true, "equal"};
  const auto text_of = [](Number x) {
    return x.imag() == 0 ? fmt::format("{:.8g}", x.real()) : fmt::format("{:.8g}{:+.8g}i", x.real(), x.imag());
  };
  const double error = largest_error / largest_size;
  return {error <= tolerance,
          fmt::format("error {:.2g}, the most at {}: {} for {}", error, place_of(worst, got.shape()),
                      text_of(got_at(got.data(), worst)), text_of(expected_at(expected.data(), worst)))};
}

Difference between_exact(const Tensor& got, const Tensor& expected) {
  return dispatch<dtypes::all - dtypes::inexact, Difference>(storage_dtype(got.dtype()), [&]<class T>() -> Difference {
    const std::span<const T> ours = got.values<T>();
    const std::span<const T> theirs = expected.values<T>();
    const Index first = std::ranges::mismatch(ours, theirs).in1 - ours.begin();
    if (first == got.size()) return {true, "equal"};
    Index count = 0;
    for (std::size_t i = first; i < ours.size(); ++i) count += ours[i] != theirs[i] ? 1 : 0;
    return {false,
            fmt::format("{} of {} unequal, the first at {}: {} for {}", count, got.size(), place_of(first, got.shape()),
                        Tensor::scalar(ours[first]), Tensor::scalar(theirs[first]))};
  });
}

}  // namespace

Difference Difference::between(const Tensor& got, const Tensor& expected, std::optional<double> tolerance) {
  const bool are_floats = dtypes::inexact.contains(got.dtype()) && dtypes::inexact.contains(expected.dtype());
  if (got.shape() != expected.shape() || (!are_floats && storage_dtype(got.dtype()) != storage_dtype(expected.dtype())))
    return {false, fmt::format("{} {} was expected", expected.dtype(), expected.shape())};
  if (!are_floats) return between_exact(got, expected);
  const bool has_halves = dtypes::halves.contains(got.dtype()) || dtypes::halves.contains(expected.dtype());
  return between_floats(got, expected, tolerance.value_or(has_halves ? 2e-2 : 1e-4));
}

}  // namespace runnel::cli
