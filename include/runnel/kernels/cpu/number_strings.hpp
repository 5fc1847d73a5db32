#pragma once

// Numbers as decimal text, whatever the host's locale.

#include <runnel/detail/text/numbers.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/text_coding.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

inline std::string decimal_text(double value, std::chars_format notation, int precision) {
  std::array<char, 48> usual_room;
  const auto [end, error] =
      std::to_chars(usual_room.data(), usual_room.data() + usual_room.size(), value, notation, precision);
  if (error == std::errc()) return {usual_room.data(), end};
  constexpr std::size_t besides_decimals = 320;
  std::string room(besides_decimals + precision, ' ');
  return {room.data(), std::to_chars(room.data(), room.data() + room.size(), value, notation, precision).ptr};
}

/// What AsString's attributes ask for, which is one conversion of printf.
class NumberFormat {
 public:
  explicit NumberFormat(const Binding& op)
      : width_(op.attribute<Index>("width")), fill_(op.attribute<std::string>("fill")) {
    constexpr Index most = 1 << 20;
    const bool scientific = op.attribute<bool>("scientific");
    const bool shortest = op.attribute<bool>("shortest");
    const auto precision = op.attribute<Index>("precision");
    const bool is_inexact = dtypes::inexact.contains(op.dtype(0));
    require(is_inexact || (!scientific && !shortest && precision < 0),
            "precision, scientific and shortest do not apply to {}", op.dtype(0));
    require(!scientific || !shortest, "scientific and shortest cannot both be set");
    require(fill_.size() <= 1 && fill_.find_first_not_of(" +-0#") == std::string::npos, "the fill cannot be {}",
            quote(fill_));
    require(width_ <= most && precision <= most, "the width and the precision can be at most {}", most);
    if (fill_ == "#" && is_inexact) fail(Code::unimplemented, "the fill \"#\" is not implemented");
    if (scientific || shortest) notation_ = scientific ? std::chars_format::scientific : std::chars_format::general;
    internals(op).budget().check_array(op.shape(0).size(), 2 * std::max({width_, precision, Index{0}}));
    if (precision >= 0) precision_ = static_cast<int>(precision);
  }

  template <class T>
  std::string operator()(const T& value) const {
    if constexpr (std::same_as<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::same_as<T, std::string>) {
      return padded(value);
    } else if constexpr (Complex<T>) {
      return detail::format("({},{})", (*this)(value.real()), (*this)(value.imag()));
    } else if constexpr (HalfPrecision<T>) {
      return (*this)(static_cast<float>(value));
    } else if constexpr (std::integral<T>) {
      return finished(std::to_string(value), std::is_signed_v<T>);
    } else {
      return finished(decimal_text(value, notation_, precision_), true);
    }
  }

 private:
  std::size_t missing(const std::string& text) const { return std::max(width_, std::ssize(text)) - text.size(); }

  std::string padded(std::string text) const { return text.insert(fill_ == "-" ? text.size() : 0, missing(text), ' '); }

  std::string finished(std::string number, bool is_signed) const {
    if (fill_.empty() && std::ssize(number) >= width_) return number;
    const bool is_negative = number.starts_with('-');
    const bool is_finite = number.find('n') == std::string::npos;
    if (is_signed && !is_negative && (fill_ == "+" || fill_ == " ")) number = fill_ + number;
    if (fill_ == "0" && is_finite) number.insert(is_negative ? 1 : 0, missing(number), '0');
    return padded(std::move(number));
  }

  Index width_;
  std::string fill_;
  std::chars_format notation_ = std::chars_format::fixed;
  int precision_ = 6;
};

/// A number with `digits10` digits if those read back as the same number, and else with `max_digits10`.
template <std::floating_point T>
std::string round_trip_text(T value) {
  std::string text = decimal_text(value, std::chars_format::general, std::numeric_limits<T>::digits10);
  T read = 0;
  if (parse_number_into(text, dtype_of<T>, &read, 0) && read == value) return text;
  return decimal_text(value, std::chars_format::general, std::numeric_limits<T>::max_digits10);
}

inline std::string c_string_literal(std::string_view bytes) {
  std::string text = "\"";
  for (const char byte : bytes) {
    if (const std::size_t named = std::string_view("\n\r\t\"'\\").find(byte); named != std::string_view::npos) {
      text += {'\\', "nrt\"'\\"[named]};
    } else if (const auto code = static_cast<unsigned char>(byte); code < ' ' || code == 0x7f) {
      text += detail::format("\\{}{}{}", code / 64, code / 8 % 8, code % 8);
    } else {
      text += byte;
    }
  }
  return text + '"';
}

template <class Lazy = void>
std::string element_as_text(const Tensor& tensor, Index position) {
  return dispatch<dtypes::all, std::string>(tensor.dtype(), [&]<class T>() -> std::string {
    const T& value = tensor.values<T>()[position];
    if constexpr (std::same_as<T, std::string>) {
      return c_string_literal(value);
    } else if constexpr (Complex<T>) {
      return "?";
    } else if constexpr (HalfPrecision<T>) {
      return round_trip_text(static_cast<float>(value));
    } else if constexpr (std::integral<T>) {
      return std::to_string(value);
    } else {
      return round_trip_text(value);
    }
  });
}

/// Appends a tensor as text, with only `edge` items at each end of every axis.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the rank
template <class Lazy = void>
void append_tensor_summary(std::string& text, const Tensor& tensor, Index edge, int axis, Index first,
                           const MemoryBudget& budget, StopCheck& stop) {
  budget.check_array(text.size(), 1);
  stop.after();
  const Shape& shape = tensor.shape();
  if (axis == shape.rank()) {
    text += element_as_text(tensor, first);
    return;
  }
  if (shape.size() == 0) {
    text += "[]";
    return;
  }
  const int inner_axes = shape.rank() - axis - 1;
  const std::string gap = inner_axes == 0 ? " " : std::string(inner_axes, '\n') + std::string(axis + 1, ' ');
  text += '[';
  for (Index i = 0; i < shape[axis]; ++i) {
    if (i == edge && shape[axis] - edge > edge) {
      text += gap + "...";
      i = shape[axis] - edge - 1;
      continue;
    }
    if (i > 0) text += gap;
    append_tensor_summary(text, tensor, edge, axis + 1, first + i * shape.size(axis + 1, shape.rank()), budget, stop);
  }
  text += ']';
}

}  // namespace detail

template <>
struct Kernel<ops::AsString, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return [dtype = op.dtype(0), size = op.shape(0).size(), text_of = detail::NumberFormat(op)](const Call& call) {
      dispatch<dtypes::all>(dtype, [&]<class T>() {
        StopCheck stop = call.stop_check();
        for (Index i = 0; i < size; ++i) {
          const std::string& text = call.output<std::string>()[i] = text_of(call.input<T>(0)[i]);
          stop.after(std::ssize(text) + 1);
        }
      });
    };
  }
};

template <>
struct Kernel<ops::StringToNumber, Cpu> {
  static Launch bind(Binding& op) {
    detail::require_type_among(op, "out_type", detail::parsable_dtypes);
    return [dtype = op.output_dtype(), size = op.shape(0).size()](const Call& call) {
      StopCheck stop = call.stop_check();
      for (Index i = 0; i < size; ++i, stop.after()) {
        const std::string& text = call.input<std::string>(0)[i];
        if (!detail::parse_number_into(text, dtype, call.output(), i))
          fail(Code::invalid_argument, "{} is not a valid {}", detail::quote(text), dtype);
      }
    };
  }
};

template <>
struct Kernel<ops::StringFormat, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto pattern = op.attribute<std::string>("template");
    const auto placeholder = op.attribute<std::string>("placeholder");
    const auto edge = op.attribute<Index>("summarize");
    require(!placeholder.empty(), "the placeholder cannot be empty");
    std::string text;
    std::string_view rest = pattern;
    StopCheck stop = op.stop_check();

    for (int input = 0; input <= op.input_count(); ++input) {
      const std::size_t next = rest.find(placeholder);
      require((next == std::string_view::npos) == (input == op.input_count()),
              "the template {} must have {} placeholders", detail::quote(pattern), op.input_count());
      text += rest.substr(0, next);
      if (input == op.input_count()) break;
      detail::append_tensor_summary(text, op.input(input), edge < 0 ? op.input(input).size() : edge, 0, 0,
                                    detail::internals(op).budget(), stop);
      rest.remove_prefix(next + placeholder.size());
    }
    return {Tensor::scalar(text)};
  }
};

template <>
struct Kernel<ops::PrintV2, Cpu> {
  static Launch bind(Binding& op) {
    const auto stream = op.attribute<std::string>("output_stream");
    if (!stream.starts_with("file://")) return {};
    return [stream](const Call& /*call*/) {
      fail(Code::permission_denied, "a model may not print to {}", detail::quote(stream));
    };
  }
};

}  // namespace runnel
