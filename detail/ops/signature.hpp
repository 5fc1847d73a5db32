#pragma once

#include <runnel/graph/attributes.hpp>
#include <runnel/graph/function.hpp>
#include <runnel/ops/op.hpp>

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The dtype of each tensor of a function's argument or result, in a call with these attributes.
std::vector<DType> dtypes_of(const Function::Argument& argument, const Attributes& attributes);

/// The names that an op or a function gives its outputs, by which a function's body refers to them.
class OutputNames {
 public:
  void add(std::string_view name, std::size_t count) { groups_.emplace_back(name, count); }

  /// The outputs of this name. An empty name selects all the outputs, and so does any name if there is only one group
  /// of them.
  template <class T>
  std::span<T> select(std::span<T> outputs, std::string_view name) const {
    if (name.empty() || groups_.size() <= 1) return outputs;
    for (const auto& [known, count] : groups_) {
      if (known == name) return outputs.first(count);
      outputs = outputs.subspan(count);
    }
    fail(Code::invalid_argument, "it has no output named {}", quote(name));
  }

 private:
  std::vector<std::pair<std::string_view, std::size_t>> groups_;
};

/// An op's inputs and outputs, from the text of its definition.
class Signature {
 public:
  struct Input {
    DType dtype = DType::invalid;  // of a variable's elements; invalid if any will do
    bool is_reference = false;
    bool shows_value = false;  // the op sees a variable's value, not its handle
  };

  explicit Signature(const OpDefinition& op);

  /// Checks the number and the dtypes of a node's inputs. What one side does not say is taken from the other: an
  /// absent attribute from the inputs, and an input of unknown dtype from the attributes.
  void match_inputs(Attributes& attributes, std::span<DType> inputs) const;

  /// Describes each input of a node. The attributes must be ones that `match_inputs` has accepted.
  std::vector<Input> inputs(const Attributes& attributes) const;

  /// The dtype of each output, or `DType::invalid` where the attribute that gives it is absent.
  std::vector<DType> output_dtypes(const Attributes& attributes) const;
  /// The names of the outputs. It is empty unless the op has several.
  OutputNames output_names(const Attributes& attributes) const;
  /// "name:index", as a function's body refers to this output.
  std::string output_path(const Attributes& attributes, std::size_t port) const;
  bool returns_reference() const { return !outputs_.empty() && outputs_[0].is_reference; }

 private:
  struct Argument {
    std::string_view name;
    std::string_view count;  // an attribute, or empty for one tensor
    std::string_view type;   // an attribute, or the name of `fixed`
    DType fixed = DType::invalid;
    bool is_type_list = false;
    bool is_reference = false;
    bool shows_value = false;

    bool is_resource_variable() const { return shows_value && !is_reference; }
    std::vector<DType> dtypes(const Attributes& attributes) const;
  };

  static std::vector<Argument> parse_side(std::string_view text);
  void check_handles(const Argument& argument, std::span<const DType> dtypes) const;

  std::vector<Argument> inputs_;
  std::vector<Argument> outputs_;
  DTypeSet types_;
};

}  // namespace runnel::detail
