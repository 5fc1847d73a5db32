// How VHLO encodes its types and attributes. Each starts with a number that tells its kind.

#include "module.hpp"

#include "../../core/weight.hpp"

#include <runnel/detail/ops/fact.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace runnel::detail::stablehlo {
namespace {

enum class Kind : std::uint8_t {
  list = 1,
  boolean = 2,
  comparison_direction = 3,
  comparison_type = 4,
  dictionary = 6,
  fft_type = 7,
  integer = 9,
  rng_algorithm = 12,
  text = 14,
  tensor = 15,
  transpose = 16,
  other = 255,
};

const Tables::Entry& entry_at(const std::vector<Tables::Entry>& table, std::size_t position) {
  require(position < table.size(), "the module refers to a type or an attribute that it lacks");
  return table[position];
}

/// Returns the kind of an attribute and the rest of its bytes. MLIR's own dictionaries and strings, which hold the
/// attributes of older files, are laid out like VHLO's.
std::pair<Kind, Cursor> open_attribute(const Tables& tables, std::size_t position) {
  const Tables::Entry& entry = entry_at(tables.attributes, position);
  Cursor from(entry.bytes);
  const std::uint64_t code = from.number();
  if (entry.dialect == "vhlo" && code < 255) return {static_cast<Kind>(code), from};
  if (entry.dialect == "builtin" && (code == 1 || code == 2)) return {code == 1 ? Kind::dictionary : Kind::text, from};
  return {Kind::other, from};
}

Cursor open_attribute(const Tables& tables, std::size_t position, Kind wanted, std::string_view what) {
  const auto [kind, from] = open_attribute(tables, position);
  require(kind == wanted, "an attribute should be {}, but is of another kind", what);
  return from;
}

Cursor open_type(const Tables& tables, std::size_t position) {
  const Tables::Entry& entry = entry_at(tables.types, position);
  if (entry.dialect != "vhlo")
    fail(Code::unimplemented, "types of the dialect {} are not implemented", quote(entry.dialect));
  return Cursor(entry.bytes);
}

DType element_type(const Tables& tables, std::size_t position) {
  using enum DType;
  constexpr std::array by_code{boolean, invalid, bfloat16, float16, float32, float64, invalid,
                               invalid, invalid, int64,    invalid, int8,    int16,   int32,
                               int64,   invalid, uint8,    uint16,  uint32,  uint64};
  constexpr std::uint64_t complex_code = 1;
  Cursor from = open_type(tables, position);
  const std::uint64_t code = from.number();
  if (code == complex_code) {
    const std::uint64_t part = open_type(tables, from.number()).number();
    require(part == 4 || part == 5, "the parts of a complex number must be float32 or float64");
    return part == 4 ? complex64 : complex128;
  }
  if (code < by_code.size() && by_code[code] != invalid) return by_code[code];
  const std::map<std::uint64_t, std::string_view> names{
      {6, "f8E4M3FN"}, {7, "f8E5M2"}, {10, "i4"}, {15, "ui4"}, {24, "quant.uniform"}};
  fail(Code::unimplemented, "the element type {} is not implemented",
       names.contains(code) ? std::string(names.at(code)) : detail::format("with VHLO's code {}", code));
}

/// Booleans are stored as bits, or as one byte for all.
Tensor unpack_booleans(const Shape& shape, std::string_view bytes) {
  if (bytes.size() == 1 && (shape.size() > 8 || bytes[0] == '\0' || bytes[0] == '\xff'))
    return Tensor::scalar(bytes[0] != '\0');
  require(std::ssize(bytes) == (shape.size() / 8) + (shape.size() % 8 != 0 ? 1 : 0),
          "a constant of shape {} has {} bytes", shape, bytes.size());
  Tensor tensor = Tensor::uninitialized(DType::boolean, shape);
  const std::span<bool> values = tensor.mutable_values<bool>();
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = (static_cast<std::uint8_t>(bytes[i / 8]) >> i % 8 & 1) != 0;
  return tensor;
}

}  // namespace

std::string_view Tables::string(std::size_t position) const {
  require(position < strings.size(), "the module refers to string {}, which it lacks", position);
  return strings[position];
}

Type Tables::type(std::size_t position) const {
  enum : std::uint8_t { tensor = 20, tensor_with_encoding = 21, token = 22, tuple = 23 };
  Cursor from = open_type(*this, position);
  const std::uint64_t code = from.number();
  if (code == token) return {DType::boolean, {}, true};
  if (code == tuple) fail(Code::unimplemented, "tuples are not implemented");
  if (code != tensor && code != tensor_with_encoding)
    fail(Code::unimplemented, "only tensors of a known rank are implemented");
  if (code == tensor_with_encoding) from.number();  // upper bounds, which Runnel does not need
  const std::size_t rank = from.count();
  if (rank > most_axes) fail(Code::unimplemented, "a tensor has {} axes; at most {} are implemented", rank, most_axes);
  Dims dims(rank);
  for (Index& dim : dims) dim = std::max(from.signed_number(), unknown_dim);
  return {element_type(*this, from.number()), std::move(dims)};
}

std::optional<Property> Property::find(const Tables& tables, const Instruction& instruction, std::string_view name) {
  if (instruction.properties) {
    Cursor from(*instruction.properties);
    for (std::string_view names = instruction.attribute_names; !names.empty();) {
      const std::string_view first = names.substr(0, names.find(' '));
      const Property property(tables, from.number());
      if (first == name) return property;
      names.remove_prefix(std::min(names.size(), first.size() + 1));
    }
  }
  return instruction.dictionary ? Property(tables, *instruction.dictionary).entry(name) : std::nullopt;
}

std::optional<Property> Property::entry(std::string_view key) const {
  // Many instructions can share one dictionary, so a long one could make the search take quadratic time.
  constexpr std::size_t most_entries = 256;
  auto [kind, from] = open_attribute(*tables_, position_);
  if (kind != Kind::dictionary) return std::nullopt;
  const std::size_t count = from.count();
  require(count <= most_entries, "a dictionary has {} entries, which is over the limit of {}", count, most_entries);
  for (std::size_t i = 0; i < count; ++i) {
    const Property name(*tables_, from.number());
    const Property value(*tables_, from.number());
    if (name.text() == key) return value;
  }
  return std::nullopt;
}

Index Property::integer() const {
  auto [kind, from] = open_attribute(*tables_, position_);
  if (kind == Kind::integer)
    return size_of(element_type(*tables_, from.number())) == 1 ? from.byte() : from.signed_number();
  constexpr std::array enumerations{Kind::boolean,  Kind::comparison_direction, Kind::comparison_type,
                                    Kind::fft_type, Kind::rng_algorithm,        Kind::transpose};
  require(std::ranges::count(enumerations, kind) > 0, "an attribute should be an integer, but is of another kind");
  return static_cast<Index>(from.number());
}

Dims Property::integers() const {
  const auto [type, values] = tensor();
  const Index count = checked_size(type.dims);
  require(count <= Index{2 * most_axes}, "an attribute has {} numbers, which is too many", count);
  require(type.dtype == DType::boolean || dtypes::integers.contains(type.dtype), "an attribute should hold integers");
  const Dims stored = type.dtype == DType::boolean ? Dims(values.values<bool>().begin(), values.values<bool>().end())
                                                   : to_integers(values);
  return std::ssize(stored) == count ? stored : Dims(count, stored[0]);
}

std::string_view Property::text() const {
  return tables_->string(open_attribute(*tables_, position_, Kind::text, "a string").number());
}

std::vector<Property> Property::list() const {
  Cursor from = open_attribute(*tables_, position_, Kind::list, "a list");
  std::vector<Property> items;
  for (std::size_t left = std::min(from.count(), most_axes); left > 0; --left)
    items.emplace_back(*tables_, from.number());
  return items;
}

std::pair<Type, Tensor> Property::tensor() const {
  Cursor from = open_attribute(*tables_, position_, Kind::tensor, "a tensor");
  const Type type = tables_->type(from.number());
  const Shape shape(type.dims);
  const std::string_view bytes = from.blob();
  if (type.dtype == DType::boolean) return {type, unpack_booleans(shape, bytes)};
  const std::size_t element = size_of(type.dtype);
  const bool repeats = bytes.size() == element;
  require(repeats || (bytes.size() % element == 0 && std::cmp_equal(bytes.size() / element, shape.size())),
          "a {} constant of shape {} has {} bytes", type.dtype, shape, bytes.size());
  Tensor values = Tensor::uninitialized(type.dtype, repeats ? Shape() : shape);
  std::ranges::copy(bytes, static_cast<char*>(values.mutable_data()));
  return {type, Weight::wrap(values)};
}

}  // namespace runnel::detail::stablehlo
