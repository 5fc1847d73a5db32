#pragma once

// Writes an op whose role is `composed` as a function, which the planner and the builder then inline like any other.

#include "signature.hpp"

#include <runnel/core/function_ref.hpp>
#include <runnel/core/limits.hpp>
#include <runnel/graph/function.hpp>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {
namespace composing {

/// A tensor within a composition. Its shape is not known there.
struct Expr {
  Composition* owner = nullptr;
  std::size_t depth = 0;  // how many loops and branches lie around it
  std::string source{};   // as the input of a node names it
  DType dtype = DType::invalid;
};

using Exprs = std::vector<Expr>;

}  // namespace composing

struct CompositionSurroundings {
  const Graph& library;
  const Limits& limits;
  /// The value of each input that is a constant, and no tensor for the others.
  std::vector<Tensor> constants;
};

/// What an op's `compose` sees. expressions.hpp has operators and short names for the commonest ops.
class Composition {
 public:
  using Expr = composing::Expr;
  using Exprs = composing::Exprs;

  template <class T>
  T attribute(std::string_view name) const {
    return attributes_->get<T>(name);
  }
  /// Those of these attributes that the node has, to hand on to another op.
  Attributes attributes(std::initializer_list<std::string_view> names) const;
  /// A string attribute. It fails with Unimplemented unless that has one of the known values.
  std::string choice(std::string_view name, std::initializer_list<std::string_view> known) const;

  const Limits& limits() const { return surroundings_->limits; }
  const Graph& library() const { return surroundings_->library; }
  /// The elements of an input of integers. It fails with Unimplemented unless that is a constant.
  Dims constant_integers(std::size_t position, std::string_view name) const;
  const Exprs& inputs() const { return inputs_; }
  const Expr& input(std::size_t position) const { return inputs_.at(position); }
  const std::vector<DType>& output_dtypes() const { return output_dtypes_; }
  void set_outputs(Exprs outputs) { outputs_ = std::move(outputs); }

  /// Adds a node whose outputs have these dtypes. The dtypes of its inputs need no attributes.
  Exprs add(std::string_view op, const Exprs& inputs, Attributes attributes, const std::vector<DType>& dtypes);
  Expr constant(const Tensor& value);

  /// Replaces the values with `trip(i, values)` for each `i` below `count`, an int32. A trip may use any tensor from
  /// around the loop.
  Exprs repeat(const Expr& count, const Exprs& values, FunctionRef<Exprs(const Expr&, const Exprs&)> trip);
  /// Gives `changed()` if the condition holds, and else the values as they are.
  Exprs change_if(const Expr& condition, const Exprs& values, FunctionRef<Exprs()> changed);

 private:
  friend FunctionName composed_function(const OpDefinition&, const Signature&, const Attributes&,
                                        const CompositionSurroundings&);

  /// A function that is being written, with what its caller is to pass for each argument.
  struct Body {
    Function function;
    Exprs passed{};
  };

  Composition(std::string_view op, const Attributes& attributes, const CompositionSurroundings& surroundings)
      : op_(op), attributes_(&attributes), surroundings_(&surroundings) {}

  /// Starts a function within the present one, and returns its arguments.
  Exprs open(const Exprs& passed);
  Expr add_argument(std::size_t depth, const Expr& passed);
  /// The tensor as the function at this depth sees it, which may take a new argument.
  Expr seen_from(std::size_t depth, const Expr& tensor);
  void add_results(const Exprs& results);
  FunctionName close();

  std::string_view op_;
  const Attributes* attributes_;
  const CompositionSurroundings* surroundings_;
  Exprs inputs_;
  Exprs outputs_;
  std::vector<DType> output_dtypes_;
  std::vector<Body> bodies_;  // the outermost first
};

}  // namespace runnel::detail
