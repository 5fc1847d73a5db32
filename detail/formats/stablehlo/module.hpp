// A StableHLO portable artifact: MLIR bytecode in the VHLO dialect, whose ops never change once they have a version.
#pragma once

#include "cursor.hpp"

#include <runnel/core/shape.hpp>
#include <runnel/core/tensor.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail::stablehlo {

/// With no more axes than this, an Einsum has a letter for each axis of two operands.
inline constexpr std::size_t most_axes = 26;

/// Each value of a module has a number of its own.
using ValueNumber = std::size_t;

struct Type {
  DType dtype;
  Dims dims{};  // with `unknown_dim` for a symbolic size
  /// A token only orders effects, so a boolean stands in for it.
  bool is_token = false;
};

struct Instruction;

/// Its last instruction is a "return".
struct Region {
  ValueNumber first_argument = 0;
  std::vector<std::size_t> argument_types;
  std::vector<Instruction> instructions;
};

struct Instruction {
  /// StableHLO's name for the op, such as "add". If that version of it is not known, this is its whole stored name.
  std::string_view op;
  std::vector<ValueNumber> operands{};
  ValueNumber first_result = 0;
  std::vector<std::size_t> result_types{};
  std::vector<Region> regions{};

  // Newer files store the attributes in the order of `attribute_names`, and older ones in a dictionary.
  std::string_view attribute_names{};
  std::optional<std::string_view> properties{};
  std::optional<std::size_t> dictionary{};
};

/// The tables to which a module's instructions refer by position. Entries are decoded only when they are used.
struct Tables {
  struct Entry {
    std::string_view dialect;
    std::string_view bytes;
  };

  std::vector<std::string_view> strings;
  std::vector<Entry> attributes;
  std::vector<Entry> types;

  std::string_view string(std::size_t position) const;
  Type type(std::size_t position) const;
};

/// One attribute. Each accessor fails if it is of another kind.
class Property {
 public:
  Property(const Tables& tables, std::size_t position) : tables_(&tables), position_(position) {}

  static std::optional<Property> find(const Tables& tables, const Instruction& instruction, std::string_view name);
  /// The value for a key, if this is a dictionary that has it.
  std::optional<Property> entry(std::string_view key) const;

  std::size_t position() const { return position_; }
  /// An integer, a boolean or the number of an enumerator.
  Index integer() const;
  /// The elements of a short tensor of integers or booleans.
  Dims integers() const;
  std::string_view text() const;
  std::vector<Property> list() const;
  /// The type of a tensor, and its elements. If they are stored as one that repeats, the tensor is that scalar.
  std::pair<Type, Tensor> tensor() const;

 private:
  const Tables* tables_;
  std::size_t position_;
};

/// It points into the bytes that it was read from.
struct Module {
  Tables tables;
  std::map<std::string_view, Region> functions;

  const Region& function(std::string_view name) const;
};

Module read_module(std::string_view bytes);

}  // namespace runnel::detail::stablehlo
