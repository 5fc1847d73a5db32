#include <runnel/detail/text/numbers.hpp>

#include "../core/number_range.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace runnel::detail {
namespace {

template <std::floating_point T>
bool parse_trimmed(std::string_view text, T& value) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value,
                                            is_hex ? std::chars_format::hex : std::chars_format::general);
  if (error == std::errc::invalid_argument || end != text.data() + text.size() || text.starts_with('-')) return false;
  if (error == std::errc::result_out_of_range) {
    value = spells_tiny_number(text, is_hex) ? 0 : std::numeric_limits<T>::infinity();
  }
  if (is_negative) value = -value;
  return true;
}

template <std::integral T>
bool parse_trimmed(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

std::string_view without_outer_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(ascii_spaces), text.size()));
  return text.substr(0, text.find_last_not_of(ascii_spaces) + 1);
}

bool parse_number_into(std::string_view text, DType dtype, void* values, Index position) {
  text = without_outer_spaces(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return dispatch<parsable_dtypes, bool>(
      dtype, [&]<class T>() { return parse_trimmed(text, static_cast<T*>(values)[position]); });
}

}  // namespace runnel::detail
