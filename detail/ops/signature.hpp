#pragma once

#include <runnel/graph/attributes.hpp>
#include <runnel/ops/op.hpp>

#include <span>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// An op's inputs and outputs, from the text of its definition.
class Signature {
 public:
  explicit Signature(const OpDefinition& op);

  /// Checks the number and the dtypes of a node's inputs. What one side does not say is taken from the other: an
  /// absent attribute from the inputs, and an input of unknown dtype from the attributes.
  void match_inputs(Attributes& attributes, std::span<DType> inputs) const;

  /// `DType::invalid` where an attribute is absent.
  std::vector<DType> output_dtypes(const Attributes& attributes) const;

 private:
  struct Argument {
    std::string_view name;
    std::string_view count;  // an attribute, or empty for one tensor
    std::string_view type;   // an attribute, or the name of `fixed`
    DType fixed = DType::invalid;
    bool is_type_list = false;

    std::vector<DType> dtypes(const Attributes& attributes) const;
  };

  static std::vector<Argument> parse_side(std::string_view text);

  std::vector<Argument> inputs_;
  std::vector<Argument> outputs_;
  DTypeSet types_;
};

}  // namespace runnel::detail
