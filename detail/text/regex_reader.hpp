#pragma once

#include <runnel/core/error.hpp>

#include <runnel/detail/text/unicode.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace runnel::detail {

/// Reads the parts of a regular expression that stand for one character: literals, escapes and classes.
class RegexReader {
 public:
  explicit RegexReader(std::string_view pattern) : rest(pattern) {}

  bool take(std::string_view text) {
    const bool is_there = rest.starts_with(text);
    if (is_there) rest.remove_prefix(text.size());
    return is_there;
  }

  /// What comes before `end`, which is taken too.
  std::string_view take_through(std::string_view end) {
    const std::string_view before = rest.substr(0, rest.find(end));
    rest.remove_prefix(before.size());
    require(take(end), "a {} is missing", end);
    return before;
  }

  char32_t take_character() {
    require(!rest.empty(), "it ends too soon");
    const auto [code, length] = first_utf8_character(rest);
    require(code != Utf8Character::invalid, "it is not valid UTF-8");
    rest.remove_prefix(length);
    return code;
  }

  CharacterSet take_set(bool any_case) {
    if (take("[")) return take_brackets(any_case);
    if (std::optional<CharacterSet> named = take_escaped_class(any_case)) return *std::move(named);
    const char32_t code = take_literal();
    return adjusted({code, code}, any_case);
  }

  static CharacterSet adjusted(CharacterSet set, bool any_case, bool negated = false) {
    if (any_case) set = set.in_any_case();
    return negated ? set.complement() : set;
  }

  std::string_view rest;

 private:
  /// Each two bytes are the ends of a range.
  static CharacterSet ascii_set(std::string_view ranges) {
    CharacterSet set;
    for (; !ranges.empty(); ranges.remove_prefix(2))
      set.add({static_cast<char32_t>(ranges[0]), static_cast<char32_t>(ranges[1])});
    return set;
  }

  static CharacterSet posix_class(std::string_view name) {
    using namespace std::string_view_literals;
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 14> classes = {
        {{"alnum", "09AZaz"},
         {"alpha", "AZaz"},
         {"ascii", "\0\x7f"sv},
         {"blank", "\t\t  "},
         {"cntrl", "\0\x1f\x7f\x7f"sv},
         {"digit", "09"},
         {"graph", "!~"},
         {"lower", "az"},
         {"print", " ~"},
         {"punct", "!/:@[`{~"},
         {"space", "\t\r  "},
         {"upper", "AZ"},
         {"word", "09AZaz__"},
         {"xdigit", "09AFaf"}}};
    for (const auto& [known, ranges] : classes) {
      if (known == name) return ascii_set(ranges);
    }
    fail(Code::invalid_argument, "there is no class named {}", quote(name));
  }

  CharacterSet take_brackets(bool any_case) {
    const bool negated = take("^");
    CharacterSet set;
    do {
      require(!rest.empty(), "a ] is missing");
      if (rest.starts_with("[:") && rest.find(":]", 2) != std::string_view::npos) {
        take("[:");
        const bool others = take("^");
        set.add(adjusted(posix_class(take_through(":]")), any_case, others));
      } else if (const std::optional<CharacterSet> named = take_escaped_class(any_case)) {
        set.add(*named);
      } else {
        const char32_t first = take_literal();
        const char32_t last = !rest.starts_with("-]") && take("-") ? take_literal() : first;
        require(first <= last, "a range of characters runs backwards");
        set.add(adjusted({first, last}, any_case));
      }
    } while (!take("]"));
    return negated ? set.complement() : set;
  }

  std::optional<CharacterSet> take_escaped_class(bool any_case) {
    if (rest.size() < 2 || rest[0] != '\\' || std::string_view("dDsSwWpP").find(rest[1]) == std::string_view::npos) {
      return std::nullopt;
    }
    bool negated = rest[1] <= 'Z';
    const auto letter = static_cast<char>(negated ? rest[1] - 'A' + 'a' : rest[1]);
    rest.remove_prefix(2);
    if (letter != 'p') {
      return adjusted(letter == 's' ? ascii_set("\t\n\f\r  ") : posix_class(letter == 'd' ? "digit" : "word"), any_case,
                      negated);
    }
    std::string_view name = rest.substr(0, 1);
    if (take_character() == '{') {
      negated = negated != take("^");
      name = take_through("}");
    }
    const CharacterSet set = name == "Any" ? CharacterSet(0, last_code_point) : CharacterSet::of_category(name);
    if (set.empty()) {
      fail(name.size() > 2 ? Code::unimplemented : Code::invalid_argument,
           "{} is no general category, such as L or Lu; scripts are not implemented", quote(name));
    }
    return adjusted(set, any_case, negated);
  }

  char32_t take_literal() {
    if (!take("\\")) return take_character();
    const std::size_t octal_digits = std::min({rest.find_first_not_of("01234567"), rest.size(), std::size_t{3}});
    if (octal_digits > 1 || rest.starts_with('0')) return number(take_bytes(octal_digits), 8);
    if (take("x")) return number(take("{") ? take_through("}") : take_bytes(2), 16);
    const std::string_view escaped = rest.substr(0, 1);
    const char32_t code = take_character();
    if (const std::size_t control = std::string_view("afnrtv").find(escaped); control != std::string_view::npos) {
      return static_cast<char32_t>("\a\f\n\r\t\v"[control]);
    }
    if (code == 'C') fail(Code::unimplemented, "\\C is not implemented");
    require(code < 0x80 && !posix_class("alnum").contains(code), "a backslash cannot come before {}", quote(escaped));
    return code;
  }

  std::string_view take_bytes(std::size_t count) {
    require(count <= rest.size(), "it ends too soon");
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  static char32_t number(std::string_view digits, int base) {
    std::uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code, base);
    require(error == std::errc() && end == digits.data() + digits.size() && code <= last_code_point,
            "{} is not the number of a character", quote(digits));
    return code;
  }
};

}  // namespace runnel::detail
