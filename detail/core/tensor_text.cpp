#include <runnel/core/tensor.hpp>

#include <runnel/core/nested_lists.hpp>
#include <runnel/detail/core/float8.hpp>

#include <cmath>

namespace runnel {
namespace {

std::string element_text(const Tensor& tensor, Index position) {
  if (dtypes::float8s.contains(tensor.dtype())) {
    return detail::text_of(detail::dispatch_any_float<float>(
        tensor.dtype(), [&]<class T>() { return static_cast<float>(static_cast<const T*>(tensor.data())[position]); }));
  }
  return dispatch<dtypes::all, std::string>(tensor.dtype(), [&]<class T>() -> std::string {
    const T& value = tensor.values<T>()[position];
    if constexpr (std::same_as<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::same_as<T, std::string>) {
      return detail::quote(value);
    } else if constexpr (detail::Complex<T>) {
      return detail::format("{}{}{}j", value.real(), std::signbit(value.imag()) ? "" : "+", value.imag());
    } else if constexpr (detail::HalfPrecision<T>) {
      return detail::text_of(static_cast<float>(value));
    } else {
      return detail::text_of(value);
    }
  });
}

struct ListWriter {
  const Shape& shape;
  FunctionRef<std::string(Index)> element;
  bool is_for_reading;
  std::string text{};

  void append_axis(int axis, Index first) {  // NOLINT(misc-no-recursion): as deep as the rank
    constexpr Index most_shown = 1000;
    constexpr Index edge = 3;
    if (axis == shape.rank()) {
      text += element(first);
      return;
    }
    const std::string separator = is_for_reading && axis + 1 < shape.rank() ? ",\n" + std::string(axis + 1, ' ') : ", ";
    text += '[';
    for (Index i = 0; i < shape[axis]; ++i) {
      if (i > 0) text += separator;
      if (is_for_reading && shape.size() > most_shown && shape[axis] > 2 * edge && i == edge) {
        text += "..." + separator;
        i = shape[axis] - edge;
      }
      append_axis(axis + 1, first + i * shape.size(axis + 1, shape.rank()));
    }
    text += ']';
  }
};

}  // namespace

std::string nested_lists(const Shape& shape, FunctionRef<std::string(Index)> element, ListLayout layout) {
  if (shape.size() == 0) return "[]";
  ListWriter writer{shape, element, layout == ListLayout::for_reading};
  writer.append_axis(0, 0);
  return std::move(writer.text);
}

std::string to_string(const Tensor& tensor) {
  return nested_lists(
      tensor.shape(), [&](Index position) { return element_text(tensor, position); }, ListLayout::for_reading);
}

}  // namespace runnel
