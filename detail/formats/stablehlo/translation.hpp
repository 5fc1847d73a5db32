// Walks a module, inlining its calls, and hands each instruction to the translator of its op.
#pragma once

#include "module.hpp"
#include "operations.hpp"

#include <runnel/core/limits.hpp>

#include <map>
#include <span>
#include <string_view>
#include <unordered_map>

namespace runnel::detail::stablehlo {

/// The values of one call of a function, with those of the regions in it.
using Frame = std::unordered_map<ValueNumber, Array>;

class Translation {
 public:
  Translation(const Module& module, TermGraph& graph, const Limits& limits)
      : module_(&module), graph_(&graph), limits_(&limits) {}

  const Module& module() const { return *module_; }
  TermGraph& graph() const { return *graph_; }

  /// A region that is *lifted* is written for scalars, and is applied to each element of arrays of one shape.
  Arrays run(const Region& region, const Arrays& arguments, Frame& frame, bool is_lifted);
  /// Weights stay one tensor, however often their function is inlined.
  Array constant(const Property& value);

 private:
  Arrays translate(const Instruction& instruction, Arrays operands, Frame& frame, bool is_lifted);

  const Module* module_;
  TermGraph* graph_;
  const Limits* limits_;
  int depth_ = 0;
  std::map<std::size_t, Array> constants_;
};

/// An instruction, with its operands translated.
struct Site {
  Translation& translation;
  const Instruction& instruction;
  Arrays operands;
  Frame& frame;
  bool is_lifted;

  TermGraph& graph() const { return translation.graph(); }
  const Array& operator[](std::size_t position) const;
  /// Fails unless there are so many operands.
  const Arrays& exactly(std::size_t count) const;
  Arrays some(std::size_t first, std::size_t count) const;
  Type result_type(std::size_t position = 0) const;
  /// The shape of the first result, which must have no symbolic size.
  Sizes fixed_shape() const;

  std::optional<Property> find(std::string_view name) const;
  Property attribute(std::string_view name) const;
  Index integer(std::string_view name) const { return attribute(name).integer(); }
  Dims integers(std::string_view name) const { return attribute(name).integers(); }
  /// No numbers, if this version of the op lacks the attribute.
  Dims integers_if_any(std::string_view name) const { return find(name) ? integers(name) : Dims(); }

  const Region& region(std::size_t position) const;
  Arrays run(const Region& region, const Arrays& arguments) const {
    return translation.run(region, arguments, frame, is_lifted);
  }
  Arrays run_lifted(const Region& region, const Arrays& arguments) const {
    return translation.run(region, arguments, frame, true);
  }
  Computation computation(const Region& region) const;
  Arrays call(std::string_view function, const Arrays& arguments) const;
};

struct Translator {
  std::string_view name;
  Arrays (*translate)(const Site&);
};

using Translators = std::span<const Translator>;

Translators elementwise_translators();
Translators shape_translators();
Translators indexing_translators();
Translators reduction_translators();
Translators window_translators();
Translators product_translators();
Translators control_translators();
Translators sorting_translators();
Translators random_translators();

// What one family of ops needs of another.

Arrays custom_call(const Site& site);
/// The op of TensorFlow for a function that StableHLO lacks, such as "chlo.erf", or nothing.
std::string_view special_function(std::string_view name);
/// The `k` greatest elements along the last axis, and their positions.
Arrays top_k(const Array& x, const Size& k);
/// Signed integers that are ordered as the floats are in IEEE 754's total order. Integers are their own keys.
Term order_key(Term x);
/// Its attributes are operands, so that they can be symbolic.
Arrays dynamic_reduce_window(const Site& site, const Region& region);

/// The instruction of a region that gives a value, or null.
const Instruction* producer_in(const Region& region, ValueNumber value);

/// Writes a module as a function of `inputs`. `platforms` are those that it was exported for.
Function translate_module(std::string_view bytes, const std::vector<DType>& inputs, const std::vector<DType>& outputs,
                          const std::vector<std::string>& platforms, const Limits& limits);

}  // namespace runnel::detail::stablehlo
