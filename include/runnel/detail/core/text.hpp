#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

namespace runnel::detail {

/// Writes a `float` or a `double`.
template <std::floating_point T>
std::string number_text(T number);

template <class T>
[[gnu::cold]] std::string text_of(const T& value);

template <class Range>
[[gnu::cold]] std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(text_of(item));
    before = separator;
  }
  return text;
}

template <class T>
std::string text_of(const T& value) {
  if constexpr (std::convertible_to<T, std::string_view>) {
    return std::string(std::string_view(value));
  } else if constexpr (std::integral<T>) {
    return std::to_string(value);
  } else if constexpr (std::floating_point<T>) {
    return number_text(value);
  } else if constexpr (requires { to_string(value); }) {
    return std::string(to_string(value));
  } else {
    return '[' + join(value) + ']';
  }
}

/// A borrowed argument of `format`. It keeps the cold paths small.
class Printable {
 public:
  template <class T>
  explicit Printable(const T& value)
      : value_(&value), print_([](const void* erased) { return text_of(*static_cast<const T*>(erased)); }) {}

  std::string text() const { return print_(value_); }

 private:
  const void* value_;
  std::string (*print_)(const void*);
};

std::string format_list(std::string_view pattern, std::initializer_list<Printable> arguments);

struct Formatter {
  template <class... Arguments>
  std::string operator()(std::string_view pattern, const Arguments&... arguments) const {
    return format_list(pattern, {Printable(arguments)...});
  }
};

/// Replaces each `{}` of the pattern with the next argument, and a doubled brace with a single one. It is an object,
/// since a call of a function with a `std::string` would also find `std::format`, and be ambiguous.
inline constexpr Formatter format;

/// Text from a user or a file in double quotes, with control characters and invalid UTF-8 escaped.
std::string quote(std::string_view text);

}  // namespace runnel::detail
