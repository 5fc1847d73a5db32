#pragma once

#include "../protobuf/message.hpp"
#include "tensor_proto.hpp"

#include <runnel/graph/function.hpp>

namespace runnel::detail {

/// An input or an output of an OpDef, which describes an op or a function.
inline Function::Argument parse_arg_def(std::string_view bytes) {
  constexpr FieldsOf field{Proto::arg_def};
  const auto text = [&](std::uint32_t number) { return std::string(bytes_field(bytes, number)); };
  return {text(field("name")), dtype_from_number(number_field(bytes, field("type"))), text(field("type_attr")),
          text(field("number_attr")), text(field("type_list_attr"))};
}

}  // namespace runnel::detail
