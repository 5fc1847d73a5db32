#pragma once

#include <runnel/data.hpp>

#include <set>
#include <string>

namespace runnel::test {

/// An element like "3" or "[0,1]", an error's message in brackets, or nothing at the end.
template <class T>
std::string next_as_text(data::Iterator<T>& iterator) {
  try {
    const std::optional<T> element = iterator.next();
    std::string text = element ? detail::text_of(*element) : "";
    std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
    return text;
  } catch (const Error& error) {
    return '(' + std::string(error.message()) + ')';
  }
}

/// All of a dataset, iterated with these arguments.
template <class T, class... Arguments>
std::string transcript(const data::Dataset<T>& dataset, Arguments&... arguments) {
  data::Iterator<T> iterator = dataset.iterate(arguments...);
  std::string all = next_as_text(iterator);
  for (std::string text; !(text = next_as_text(iterator)).empty();) all += ' ' + text;
  return all;
}

/// The identity, but for these arguments.
inline auto failing_at(std::set<Index> bad) {
  return [bad = std::move(bad)](Index i) {
    require(!bad.contains(i), "bad {}", i);
    return i;
  };
}

}  // namespace runnel::test
