#include "conversion.hpp"

#include <runnel/io/quote.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <complex>
#include <limits>

namespace runnel::cli {
namespace {

using WideNumber = std::complex<long double>;

constexpr DTypeSet convertible = dtypes::numbers | dtypes::booleans | dtypes::quantized;

template <class T>
concept ComplexNumber = requires(T value) { value.imag(); };

template <class T>
concept HalfNumber = requires(T value) { value.bits; };

template <class T>
WideNumber widened(const T& value) {
  if constexpr (HalfNumber<T>) {
    return static_cast<float>(value);
  } else if constexpr (ComplexNumber<T>) {
    return {value.real(), value.imag()};
  } else {
    return static_cast<long double>(value);
  }
}

/// Nothing if `T` cannot hold the value.
template <class T>
std::optional<T> narrowed(WideNumber value) {
  const long double real = value.real();
  if constexpr (ComplexNumber<T>) {
    const auto parts =
        std::pair(narrowed<typename T::value_type>(real), narrowed<typename T::value_type>(value.imag()));
    return parts.first && parts.second ? std::optional(T(*parts.first, *parts.second)) : std::nullopt;
  } else if constexpr (std::integral<T>) {
    const bool fits = real >= std::numeric_limits<T>::min() && real <= std::numeric_limits<T>::max();
    return fits && value == WideNumber(std::trunc(real)) ? std::optional(static_cast<T>(real)) : std::nullopt;
  } else {
    const T result(static_cast<std::conditional_t<HalfNumber<T>, float, T>>(real));
    const bool overflows = std::isinf(widened(result).real()) && !std::isinf(real);
    return value.imag() == 0 && !overflows ? std::optional(result) : std::nullopt;
  }
}

Dims position_in(const Shape& shape, Index flat) {
  Dims position(shape.rank());
  for (int axis = shape.rank(); axis-- > 0; flat /= shape[axis]) position[axis] = flat % shape[axis];
  return position;
}

[[noreturn]] void refuse_element(const Tensor& source, Index flat, std::string_view fault) {
  const std::string place =
      source.shape().rank() > 0 ? " at " + to_string(Shape(position_in(source.shape(), flat))) : "";
  fail(Code::invalid_argument, "the value {}{} {}", element_text(source, flat), place, fault);
}

Tensor filled_from(const Tensor& source, DType dtype, FunctionRef<WideNumber(Index)> value_at) {
  Tensor result = Tensor::uninitialized(dtype, source.shape());
  dispatch<convertible>(dtype, [&]<class T>() {
    for (Index i = 0; T & element : result.mutable_values<T>()) {
      const std::optional<T> value = narrowed<T>(value_at(i));
      if (!value) refuse_element(source, i, "does not fit " + to_string(dtype));
      element = *value;
      ++i;
    }
  });
  return result;
}

template <class T>
std::optional<long double> parse_as(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional<long double>(value) : std::nullopt;
}

}  // namespace

std::optional<long double> parse_number(std::string_view text) {
  const auto is_same_letter = [](unsigned char given, char lower) { return std::tolower(given) == lower; };
  for (const std::string_view word : {"false", "true"}) {
    if (std::ranges::equal(text, word, is_same_letter)) return word == "true";
  }
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto whole = parse_as<std::uint64_t>(text)) return whole;
  if (const auto whole = parse_as<std::int64_t>(text); whole && *whole != 0) return whole;
  return parse_as<double>(text);
}

Tensor converted(const Tensor& numbers, DType dtype) {
  const DType given = numbers.dtype();
  if (storage_dtype(given) == storage_dtype(dtype) || !convertible.contains(given) || !convertible.contains(dtype))
    return numbers;
  return dispatch<convertible, Tensor>(given, [&]<class T>() {
    return filled_from(numbers, dtype, [values = numbers.values<T>()](Index i) { return widened(values[i]); });
  });
}

Tensor parsed(const Tensor& texts, DType dtype) {
  if (!convertible.contains(dtype)) return texts;
  return filled_from(texts, dtype, [&](Index i) {
    const std::optional<long double> number = parse_number(texts.values<std::string>()[i]);
    if (!number) refuse_element(texts, i, "is not a number that a float64 can hold");
    return WideNumber(*number);
  });
}

std::string element_text(const Tensor& tensor, Index position) {
  if (tensor.dtype() == DType::string) return quote(tensor.values<std::string>()[position]);
  const auto* const elements = static_cast<const std::byte*>(tensor.data());
  return to_string(Tensor::borrow(tensor.dtype(), {}, elements + position * size_of(tensor.dtype())));
}

Tensor first_fit(const Tensor& tensor, const PartialShape& input, std::initializer_list<Shape> shapes) {
  for (const Shape& shape : shapes) {
    if (shape.size() == tensor.size() && compatible(shape, input)) return tensor.reshaped(shape);
  }
  return tensor;
}

}  // namespace runnel::cli
