#include <runnel/graph/attributes.hpp>

#include <array>

namespace runnel {

Attributes::Attributes(std::initializer_list<Map::value_type> entries) : entries_(entries) {}

void Attributes::set(std::string name, Attribute value) {
  entries_.insert_or_assign(std::move(name), std::move(value));
}

const Attribute* Attributes::find(std::string_view name) const {
  const auto entry = entries_.find(name);
  return entry == entries_.end() ? nullptr : &entry->second;
}

const Attribute& Attributes::readable(std::string_view name) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) fail(Code::invalid_argument, "the attribute {} is missing", name);
  if (const auto* unreadable = std::get_if<UnreadableAttribute>(attribute)) {
    fail(unreadable->code, "the attribute {}: {}", name, unreadable->reason);
  }
  return *attribute;
}

void Attributes::wrong_kind(std::string_view name, std::size_t wanted) const {
  static constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kinds = {
      "a bool",           "an integer",        "a float",           "a string",
      "a dtype",          "a shape",           "a tensor",          "a list of integers",
      "a list of floats", "a list of bools",   "a list of strings", "a list of dtypes",
      "a list of shapes", "a list of tensors", "a function",        "a list of functions",
      "a placeholder",    "unreadable"};
  fail(Code::invalid_argument, "the attribute {} must be {}, but is {}", name, kinds.at(wanted),
       kinds.at(readable(name).index()));
}

namespace detail {
namespace {

template <class T>
std::size_t heap_bytes([[maybe_unused]] const T& value) {
  if constexpr (std::same_as<T, PartialShape>) {
    return heap_bytes(value.dims());
  } else if constexpr (requires { value.name; }) {
    return value.name.size();
  } else if constexpr (std::ranges::range<T>) {
    using Item = typename T::value_type;
    std::size_t bytes = value.size() * sizeof(Item);
    if constexpr (std::is_class_v<Item>) {
      for (const Item& item : value) bytes += heap_bytes(item);
    }
    return bytes;
  } else {
    return 0;
  }
}

}  // namespace

std::size_t bytes_held_by(const Attribute& attribute) {
  return std::visit([](const auto& value) { return heap_bytes(value); }, attribute);
}

}  // namespace detail
}  // namespace runnel
