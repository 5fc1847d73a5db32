#pragma once

// Matrix products.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/einsum_gradient.hpp>
#include <runnel/detail/ops/einsum_spec.hpp>
#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/ops/op.hpp>

#include <array>
#include <optional>
#include <vector>

namespace runnel {
namespace detail {

inline constexpr DTypeSet product_types = dtypes::inexact | dtypes::indices | DTypeSet{DType::int16};

/// Such an op has `flags`, the attributes that transpose each operand; if it `conjugates`, they do that too.
struct MatrixProduct {
  using passes = PassList<FuseEpilogues>;
  static constexpr DTypeSet types = product_types;

  static Dims matrix_dims(const PartialShape& a, const PartialShape& b, bool transpose_a, bool transpose_b) {
    const auto from_end = [](const PartialShape& shape, bool last) { return shape[shape.rank() - (last ? 1 : 2)]; };
    require(compatible(from_end(a, !transpose_a), from_end(b, transpose_b)), "cannot multiply {}{} by {}{}", a,
            transpose_a ? " transposed" : "", b, transpose_b ? " transposed" : "");
    return {from_end(a, transpose_a), from_end(b, !transpose_b)};
  }

  static void pass_to_factors(auto& op, const std::array<const char*, 2>& flags, bool conjugates) {
    const auto times = [&](const auto& x, bool transpose_x, const auto& y, bool transpose_y) {
      if (!is_complex_value(x)) return matmul(x, y, {transpose_x, transpose_y});
      return op.make(conjugates ? "BatchMatMulV2" : "MatMul", {x, y},
                     {{flags[0], transpose_x}, {flags[1], transpose_y}});
    };
    const bool transpose_a = op.template attribute<bool>(flags[0]);
    const bool transpose_b = op.template attribute<bool>(flags[1]);
    const auto a = conjugates ? op.input(0) : conj(op.input(0));
    const auto b = conjugates ? op.input(1) : conj(op.input(1));
    op.pass_summed(0, transpose_a ? times(b, transpose_b, op.dy(), true) : times(op.dy(), false, b, !transpose_b));
    op.pass_summed(1, transpose_b ? times(op.dy(), true, a, transpose_a) : times(a, !transpose_a, op.dy(), false));
  }
};

template <bool broadcasts>
struct BatchProduct : MatrixProduct {
  using passes = PassList<FuseAttention, JoinProjections, FuseEpilogues>;
  static constexpr std::string_view signature = "x: T, y: T -> output: T";
  static constexpr std::array flags = {"adj_x", "adj_y"};
  static constexpr bool conjugates = true;
  static Attributes defaults() { return {{"adj_x", false}, {"adj_y", false}}; }
  static void infer(Inference& op) {
    const PartialShape& a = op.shape_of_rank_at_least(0, 2);
    const PartialShape& b = op.shape_of_rank_at_least(1, 2);
    if (!a.has_rank() || !b.has_rank()) {
      if (!broadcasts && (a.has_rank() || b.has_rank()))
        op.set_output(PartialShape::of_rank(std::max(a.rank(), b.rank())));
      return;
    }
    const PartialShape batch_a = slice_dims(a.dims(), 0, a.rank() - 2);
    const PartialShape batch_b = slice_dims(b.dims(), 0, b.rank() - 2);
    const PartialShape batch = broadcasts ? broadcast(batch_a, batch_b) : merge_shapes(batch_a, batch_b);
    op.set_output(join_dims(batch.dims(), matrix_dims(a, b, op.attribute<bool>("adj_x"), op.attribute<bool>("adj_y"))));
  }
  static void gradient(auto& op) { pass_to_factors(op, flags, conjugates); }
};

}  // namespace detail

namespace ops {

struct MatMul : detail::MatrixProduct, detail::KeepsRowsApart {
  static constexpr std::string_view name = "MatMul";
  static constexpr std::string_view signature = "a: T, b: T -> product: T";
  static constexpr std::array flags = {"transpose_a", "transpose_b"};
  static constexpr bool conjugates = false;
  static Attributes defaults() { return {{"transpose_a", false}, {"transpose_b", false}}; }
  static bool keeps_rows_apart(const detail::NodeView& op) { return !op.attribute<bool>("transpose_a"); }
  static void infer(Inference& op) {
    op.set_output(matrix_dims(op.shape(0, 2), op.shape(1, 2), op.attribute<bool>("transpose_a"),
                              op.attribute<bool>("transpose_b")));
  }
  static void gradient(auto& op) { pass_to_factors(op, flags, conjugates); }
};

struct BatchMatMul : detail::BatchProduct<false> {
  static constexpr std::string_view name = "BatchMatMul";
};

struct BatchMatMulV2 : detail::BatchProduct<true> {
  using passes =
      detail::PassList<detail::FoldReshapes, detail::FuseAttention, detail::JoinProjections, detail::FuseEpilogues>;
  static constexpr std::string_view name = "BatchMatMulV2";
};

/// Its operands may be narrower than its result.
struct BatchMatMulV3 : detail::BatchProduct<true> {
  static constexpr std::string_view name = "BatchMatMulV3";
  static constexpr std::string_view signature = "x: Ta, y: Tb -> output: Tout";
};

struct Einsum {
  using passes =
      detail::PassList<detail::FuseAttention, detail::JoinProjections, detail::BandProducts, detail::FuseEpilogues>;
  static constexpr std::string_view name = "Einsum";
  static constexpr std::string_view signature = "inputs: N*T -> output: T";
  static constexpr DTypeSet types = detail::product_types;
  static void infer(Inference& op) {
    if (const std::optional<detail::EinsumSpec> spec = spec_of(op)) return op.set_output(spec->dims_of(spec->output));
    auto equation = op.attribute<std::string>("equation");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    if (arrow != std::string::npos && equation.find('.', arrow) == std::string::npos)
      op.set_output(PartialShape::of_rank(static_cast<Index>(equation.size() - arrow - 2)));
  }

  /// None while a rank is unknown. An epilogue's operands may follow the equation's.
  template <class View>
  static std::optional<detail::EinsumSpec> spec_of(const View& op) {
    std::vector<PartialShape> shapes;
    const auto count = op.has_attribute("N") ? op.template attribute<Index>("N") : op.input_count();
    for (int i = 0; i < count; ++i) {
      if (!shapes.emplace_back(op.shape(i)).has_rank()) return std::nullopt;
    }
    return detail::EinsumSpec(op.template attribute<std::string>("equation"), shapes);
  }
  static void gradient(auto& op) { detail::pass_through_einsum(op); }
};

}  // namespace ops

namespace detail {
using MatMulOps = OpList<ops::MatMul, ops::BatchMatMul, ops::BatchMatMulV2, ops::BatchMatMulV3, ops::Einsum>;
}  // namespace detail
}  // namespace runnel
