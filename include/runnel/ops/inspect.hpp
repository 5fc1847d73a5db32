#pragma once

// Ops that tell something about a tensor: its shape, or whether it is as it should be.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <cstdint>
#include <limits>

namespace runnel {
namespace detail {

/// An op whose outputs follow from its inputs' shapes. `known_elements` is all that its kernel needs.
struct ShapeQuery : TakesVariantArrays {
  static constexpr std::string_view signature = "input: T -> output: out_type";
  static constexpr DTypeSet types = dtypes::all | DTypeSet{DType::variant};
  static Attributes defaults() { return {{"out_type", DType::int32}}; }

  static SymbolicElements elements_of(const Dims& dims, DType dtype) {
    SymbolicElements elements;
    for (const Index dim : dims) {
      require(dtype != DType::int32 || dim <= std::numeric_limits<std::int32_t>::max(), "{} does not fit in int32",
              dim);
      elements.push_back(SymbolicInteger::of_dim(dim));
    }
    return elements;
  }
};

}  // namespace detail

namespace ops {

struct Shape : detail::ShapeQuery, detail::KnowsElements {
  static constexpr std::string_view name = "Shape";
  static Dims answer(const PartialShape& input) { return input.dims(); }
  static void infer(Inference& op) {
    for (int i = 0; i < op.input_count(); ++i) op.set_output(i, {Index{op.shape(i).rank()}});
  }
  static detail::SymbolicElements known_elements(Inference& op, int output) {
    return elements_of(answer(op.shape(output)), op.output_dtype());
  }
};

struct ShapeN : Shape {
  static constexpr std::string_view name = "ShapeN";
  static constexpr std::string_view signature = "input: N*T -> output: N*out_type";
};

struct Size : detail::ShapeQuery, detail::KnowsElements {
  static constexpr std::string_view name = "Size";
  static Dims answer(const PartialShape& input) { return {input.size()}; }
  static void infer(Inference& op) { op.set_output({}); }
  static detail::SymbolicElements known_elements(Inference& op, int /*output*/) {
    return elements_of(answer(op.shape(0)), op.output_dtype());
  }
};

struct Rank : detail::ShapeQuery, detail::KnowsElements {
  static constexpr std::string_view name = "Rank";
  static constexpr std::string_view signature = "input: T -> output: int32";
  static Dims answer(const PartialShape& input) { return {input.rank()}; }
  static void infer(Inference& op) { op.set_output({}); }
  static detail::SymbolicElements known_elements(Inference& op, int /*output*/) {
    return elements_of(answer(op.shape(0)), DType::int32);
  }
};

struct BroadcastArgs {
  static constexpr std::string_view name = "BroadcastArgs";
  static constexpr std::string_view signature = "s0: T, s1: T -> r0: T";
  static constexpr DTypeSet types = dtypes::indices;
  static void infer(Inference& op) {
    const Index first = op.shape(0, 1)[0];
    const Index second = op.shape(1, 1)[0];
    detail::broadcast(op.shape_from_tensor(0), op.shape_from_tensor(1));
    op.set_output({is_known(first) && is_known(second) ? std::max(first, second) : unknown_dim});
  }
};

struct CheckNumerics : detail::KeepsShape {
  static constexpr std::string_view name = "CheckNumerics";
  static constexpr std::string_view signature = "tensor: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static constexpr bool stateful = true;
  static void gradient(auto& op) { op.pass(0, op.make(name, {op.dy()}, op.attributes())); }
};

struct Assert {
  static constexpr std::string_view name = "Assert";
  static constexpr std::string_view signature = "condition: bool, data: T... ->";
  static constexpr bool stateful = true;
  static Attributes defaults() { return {{"summarize", 3}}; }
  static void infer(Inference& op) {
    require(op.shape(0).rank() <= 0, "the condition must be a scalar, but its shape is {}", op.shape(0));
  }
};

/// The seconds since the start of 1970.
struct Timestamp {
  static constexpr std::string_view name = "Timestamp";
  static constexpr std::string_view signature = "-> ts: float64";
  static constexpr bool stateful = true;
  static void infer(Inference& op) { op.set_output({}); }
};

}  // namespace ops

namespace detail {
using InspectOps = OpList<ops::Shape, ops::ShapeN, ops::Size, ops::Rank, ops::BroadcastArgs, ops::CheckNumerics,
                          ops::Assert, ops::Timestamp>;
}  // namespace detail
}  // namespace runnel
