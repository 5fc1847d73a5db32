#pragma once

// Checks nodes against the signatures of TensorFlow's ops, which also tell of the ops that Runnel cannot run.

#include "status.hpp"

#include <runnel/io/op_schema.hpp>

#include <span>
#include <vector>

namespace runnel::libtensorflow {

/// Null if TensorFlow has no such op. It lasts as long as the process.
const OpSchema* registered_schema(std::string_view op);
OpSchema schema_of(const Function& function);
[[noreturn]] void refuse_unknown_op(std::string_view op, Code code);

inline bool is_list(const Function::Argument& argument) {
  return !argument.count_attribute.empty() || !argument.dtype_list_attribute.empty();
}

/// The dtypes of the tensors that one argument stands for.
std::vector<DType> dtypes_of(const Function::Argument& argument, const Attributes& attributes);
/// How many tensors the argument of this name stands for.
int length_of(std::span<const OpSchema::Argument> arguments, std::string_view name, const Attributes& attributes);

/// Sets the attributes that the tensors of an argument tell, unless they are set already.
void infer_attributes(const Function::Argument& argument, std::span<const DType> dtypes, Attributes& attributes);

/// The types of a node's tensors. Those of references are 100 higher.
struct Ports {
  std::vector<TF_DataType> inputs;
  std::vector<TF_DataType> outputs;
};

/// Adds the attributes that follow from the inputs and those that have defaults, and checks all. An input whose dtype
/// is `DType::invalid` fits anything.
Ports complete_attributes(const OpSchema& schema, std::span<const DType> inputs, Attributes& attributes);

inline constexpr unsigned reference_offset = 100;
inline DType value_dtype(TF_DataType type) { return static_cast<DType>(type % reference_offset); }

struct AttributeKind {
  TF_AttrType type;
  bool is_list;
};

/// An empty list does not tell what it is a list of, and counts as one of integers.
AttributeKind kind_of(const Attribute& value);
/// What the op declares. Nothing if it has no such attribute.
std::optional<AttributeKind> declared_kind(const OpSchema& schema, std::string_view name);
/// -1 if it is no list.
Index list_size(const Attribute& value);

}  // namespace runnel::libtensorflow
