#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/ops/op.hpp>

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

namespace runnel::detail {

/// Functions of a whole row. The first four give one element, and the others a row.
enum class RowFunction : std::uint8_t {
  sum,
  mean,
  maximum,
  minimum,
  softmax,
  log_softmax,
  /// `(x - mean) / sqrt(variance + parameter)`
  standardize,
};

/// A function that a formula applies.
struct Primitive {
  /// How the kernel's device computes it. Only that device's compiler knows the real type.
  using Routine = void (*)();

  /// The text is the name of an elementwise op that has only its `apply`.
  std::variant<std::string_view, Intrinsic, RowFunction> name{};
  Routine routine = nullptr;
  float parameter = 0;
  /// Two more of the CPU's loops, which a program so links only with the ops and dtypes that can use them: the
  /// interpreter of chains for the function's dtype and, if it has one, the loop of a product with the function.
  Routine chain = nullptr;
  Routine gate = nullptr;

  template <class Loop>
  static Routine erased(Loop* loop) {
    return reinterpret_cast<Routine>(loop);
  }
  template <class Pointer>
  Pointer routine_as() const {
    return reinterpret_cast<Pointer>(routine);
  }
};

/// One instruction of a formula, and the array that it gives. `x`, `y` and `condition` are the numbers of earlier
/// terms.
struct Term {
  enum class Kind : std::uint8_t {
    input,     ///< the step's input at `position`
    constant,  ///< `value`
    reshape,   ///< the elements of `x`
    slice,     ///< of each of the `rows` rows of `x`, the elements from `position` on
    unary,     ///< `function` of each element of `x`
    binary,    ///< `function` of `x` and `y`, which are broadcast as in NumPy
    select,    ///< `x` where `condition` is true and else `y`, all three broadcast
    row_wise,  ///< `function` of each of the `rows` rows of `x`
  };
  static constexpr int absent = -1;

  Kind kind = Kind::input;
  DType dtype = DType::float32;
  Shape shape{};
  int x = absent;
  int y = absent;
  int condition = absent;
  Primitive function{};
  Index rows = 0;
  Index position = 0;
  Tensor value{};

  bool is_given() const { return kind == Kind::input || kind == Kind::constant; }
  bool computes() const { return kind >= Kind::unary; }
  bool broadcasts() const { return kind == Kind::binary || kind == Kind::select; }
  std::array<int, 3> arguments() const { return {x, y, condition}; }
};

/// What a node, or a cluster of nodes, computes from inputs of known shapes. It says nothing of loops or memory, so
/// that each device can compile it in its own way. The functions that add a term return its number.
struct Formula {
  /// Of the terms that it computes. An input may have another dtype, which is then cast.
  static constexpr DTypeSet types = {DType::float32, DType::float64, DType::boolean};

  std::vector<Term> terms;
  std::vector<int> outputs;  // none if the node has no formula

  int add(Term term);
  int input(const Inference& op, int position);
  /// The same, read as if it had another shape of its size.
  int input(const Inference& op, int position, Shape shape);
  int constant(Tensor value);
  int apply(const Primitive& function, int x);
  int apply(const Primitive& function, int x, int y);
  int apply_to_rows(const Primitive& function, int x, Index rows, Shape result);

  /// Returns `make.operator()<T>()` for the type of `dtype`, if that is among both `allowed` and `types`.
  template <DTypeSet allowed, class Make>
  static Formula for_dtype(DType dtype, const Make& make) {
    constexpr DTypeSet both = allowed - (allowed - types);
    return both.contains(dtype) ? dispatch<both, Formula>(dtype, make) : Formula();
  }

  /// Of a node that applies a function to each element of input 0.
  static Formula of_map(const Inference& op, const Primitive& function);
  /// Of a node that chooses between inputs 1 and 2 by input 0, which is read as if it had the shape `condition`.
  static Formula of_select(const Inference& op, const Primitive& function, Shape condition);
  /// Of a node whose output is input 0 under another shape.
  static Formula of_view(const Inference& op);
  /// Of a node that combines all its inputs, from the left.
  static Formula of_fold(const Inference& op, const Primitive& function);
  /// Of a node that applies a function to each of `rows` equal parts of input 0.
  static Formula of_rows(const Inference& op, const Primitive& function, Index rows);
  /// Of a node whose outputs lie side by side along an axis of an input.
  static Formula of_split(const Inference& op, int input, Index axis);
  /// Of a node whose output is a box in input 0. There is none unless the box is whole along all axes but one.
  static Formula of_box(const Inference& op, const Dims& corner, const Dims& counts);
};

/// The base of a fused op whose node states the shapes of its outputs.
struct FusedOp {
  static constexpr std::string_view signature = "inputs: T... -> outputs: T...";
  static constexpr const char* shapes_attribute = "_output_shapes";

  /// What stands in those shapes for a size that is an input's.
  static constexpr Index size_of_input(int input, int axis) {
    return unknown_dim - 1 - (Index{input} * max_rank + axis);
  }

  static void infer(Inference& op) {
    int output = 0;
    for (const PartialShape& shape : op.attribute<std::vector<PartialShape>>(shapes_attribute)) {
      Dims dims = shape.dims();
      for (Index& dim : dims) {
        if (is_known(dim)) continue;
        const Index code = size_of_input(0, 0) - dim;
        const PartialShape& source = op.shape(static_cast<int>(code / max_rank));
        dim = source.has_rank() ? source[static_cast<int>(code % max_rank)] : unknown_dim;
      }
      op.set_output(output++, std::move(dims));
    }
  }
};

/// The op of all clusters. An accelerator's kernel finds the formula in the node's epilogue. There, an input or an
/// output may be stored in half precision although its term is float32.
struct ClusterOp : FusedOp {
  static constexpr std::string_view name = "_Cluster";
};

}  // namespace runnel::detail
