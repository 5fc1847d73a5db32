#pragma once

// The signatures of all of TensorFlow's ops, also of those that Runnel cannot run. They add 500 KB to a program that
// uses them.

#include <runnel/graph/attributes.hpp>
#include <runnel/graph/function.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel {

struct OpSchema {
  struct Argument : Function::Argument {
    bool is_reference = false;
  };

  struct AttributeSchema {
    std::string name;
    std::string type;  ///< as TensorFlow writes it, such as "shape" or "list(int)"
    std::optional<Attribute> default_value{};
    /// The least value of an integer, or the least length of a list.
    std::optional<Index> minimum{};
    /// A list of the strings or the dtypes that it may have.
    std::optional<Attribute> allowed_values{};
  };

  std::string name;
  std::vector<Argument> inputs{};
  std::vector<Argument> outputs{};
  std::vector<AttributeSchema> attributes{};
  bool is_stateful = false;
};

struct RegisteredOp {
  std::string_view name;
  std::string_view op_def;  ///< a binary OpDef

  OpSchema schema() const;
};

/// Sorted by name.
std::span<const RegisteredOp> tensorflow_ops();
/// Null if TensorFlow has no such op.
const RegisteredOp* find_tensorflow_op(std::string_view name);

}  // namespace runnel
