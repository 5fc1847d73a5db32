#include <runnel/detail/text/unicode.hpp>

#include "unicode_data.hpp"

#include <algorithm>
#include <span>

namespace runnel::detail {
namespace {

std::string_view category_of_stretch(std::size_t stretch) {
  return unicode_data::category_names.substr(2 * stretch, 2);
}

std::string_view general_category(char32_t code) {
  const auto& starts = unicode_data::category_starts;
  return category_of_stretch(std::ranges::upper_bound(starts, code) - starts.begin() - 1);
}

void append_in_case(std::string& text, char32_t code, std::span<const unicode_data::CaseRun> runs,
                    std::span<const unicode_data::CaseExpansion> expansions) {
  const auto expansion = std::ranges::lower_bound(expansions, code, {}, &unicode_data::CaseExpansion::code);
  if (expansion != expansions.end() && expansion->code == code) {
    for (const char32_t part : expansion->result) {
      if (part != 0) append_utf8(text, part);
    }
    return;
  }
  const auto run = std::ranges::lower_bound(runs, code, {}, &unicode_data::CaseRun::last);
  const bool changes = run != runs.end() && code >= run->first && (code - run->first) % run->step == 0;
  append_utf8(text, changes ? code + run->shift : code);
}

/// Whether the nearest character in a direction has a case, looking past accents and apostrophes.
bool is_beside_cased_letter(std::u32string_view codes, std::ptrdiff_t position, int direction) {
  for (position += direction; position >= 0 && position < std::ssize(codes); position += direction) {
    const std::string_view category = general_category(codes[position]);
    const bool is_ignorable =
        category == "Mn" || category == "Me" || category == "Cf" || category == "Lm" || category == "Sk" ||
        std::u32string_view(U"'.:\u00b7\u0387\u2018\u2019").find(codes[position]) != std::u32string_view::npos;
    if (!is_ignorable) return category == "Lu" || category == "Ll" || category == "Lt";
  }
  return false;
}

}  // namespace

std::string utf8_in_case(std::string_view text, bool upper) {
  std::u32string codes;
  codes.reserve(text.size());
  while (!text.empty()) {
    const auto [code, length] = first_utf8_character(text);
    codes += code == Utf8Character::invalid ? U'\ufffd' : code;
    text.remove_prefix(length);
  }
  std::string result;
  result.reserve(codes.size());
  const char32_t first_changed = upper ? 'a' : 'A';
  for (std::ptrdiff_t i = 0; i < std::ssize(codes); ++i) {
    if (codes[i] < 0x80) {  // most of any text in Latin letters, which needs no search of the tables
      result += static_cast<char>(codes[i] - first_changed < 26 ? codes[i] ^ ('a' ^ 'A') : codes[i]);
    } else if (upper) {
      append_in_case(result, codes[i], unicode_data::upper_runs, unicode_data::upper_expansions);
    } else if (codes[i] == U'\u03a3' && is_beside_cased_letter(codes, i, -1) && !is_beside_cased_letter(codes, i, 1)) {
      append_utf8(result, U'\u03c2');  // sigma has another form at the end of a word
    } else {
      append_in_case(result, codes[i], unicode_data::lower_runs, unicode_data::lower_expansions);
    }
  }
  return result;
}

CharacterSet CharacterSet::of_category(std::string_view name) {
  const auto& starts = unicode_data::category_starts;
  CharacterSet set;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (name.empty() || !category_of_stretch(i).starts_with(name) || category_of_stretch(i) == "Cn") continue;
    set.ranges_.push_back({starts[i], i + 1 < starts.size() ? starts[i + 1] - 1 : last_code_point});
  }
  set.merge_ranges();
  return set;
}

bool CharacterSet::contains(char32_t code) const {
  const auto range = std::ranges::lower_bound(ranges_, code, {}, &Range::last);
  return range != ranges_.end() && range->first <= code;
}

void CharacterSet::add(const CharacterSet& other) {
  ranges_.insert(ranges_.end(), other.ranges_.begin(), other.ranges_.end());
  merge_ranges();
}

CharacterSet CharacterSet::complement() const {
  CharacterSet others;
  char32_t next = 0;
  for (const auto [first, last] : ranges_) {
    if (first > next) others.ranges_.push_back({next, first - 1});
    next = last + 1;
  }
  if (next <= last_code_point) others.ranges_.push_back({next, last_code_point});
  return others;
}

CharacterSet CharacterSet::in_any_case() const {
  constexpr char32_t dotless_i = 0x131;  // its capital is I, but only Turkish takes them for one letter
  CharacterSet set = *this;
  const auto add_partners = [&](std::span<const unicode_data::CaseRun> runs) {
    CharacterSet partners;
    for (const auto& [first, last, step, shift] : runs) {
      for (char32_t code = first; code <= last && code != dotless_i; code += step) {
        const char32_t partner = code + shift;
        if (set.contains(code) != set.contains(partner)) {
          partners.ranges_.insert(partners.ranges_.end(), {{code, code}, {partner, partner}});
        }
      }
    }
    set.add(partners);
  };
  // A letter can have three forms, such as the two small sigmas and their capital.
  add_partners(unicode_data::upper_runs);
  add_partners(unicode_data::lower_runs);
  add_partners(unicode_data::upper_runs);
  return set;
}

void CharacterSet::merge_ranges() {
  std::ranges::sort(ranges_, {}, &Range::first);
  std::size_t kept = 0;
  for (const Range range : ranges_) {
    if (kept > 0 && range.first <= ranges_[kept - 1].last + 1) {
      ranges_[kept - 1].last = std::max(ranges_[kept - 1].last, range.last);
    } else {
      ranges_[kept++] = range;
    }
  }
  ranges_.resize(kept);
}

}  // namespace runnel::detail
