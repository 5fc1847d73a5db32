#pragma once

// XLA's slices at a position that a run computes, which Keras uses for the caches of language models. A position is
// moved, if need be, so that the whole slice lies inside the tensor.

#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

inline void check_dynamic_slice(const Inference& op, const PartialShape& whole, const PartialShape& slice, int start) {
  require_type_among(op, "Tindices", dtypes::indices);
  const Index count = op.shape(start, 1)[0];
  if (!whole.has_rank()) return;
  common_length(count, whole.rank(), "start indices", "axes");
  if (!slice.has_rank()) return;
  const auto fits = [](Index part, Index all) { return !is_known(part) || !is_known(all) || part <= all; };
  require(std::ranges::equal(slice.dims(), whole.dims(), fits), "a slice of shape {} does not fit in {}", slice, whole);
}

}  // namespace detail

namespace ops {

struct XlaDynamicSlice {
  static constexpr std::string_view name = "XlaDynamicSlice";
  static constexpr std::string_view signature =
      "input: T, start_indices: Tindices, size_indices: Tindices -> output: T";
  static void infer(Inference& op) {
    op.shape(2, 1);
    op.set_output(op.shape_from_tensor(2));
    detail::check_dynamic_slice(op, op.shape(0), op.output_shape(), 1);
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("XlaDynamicUpdateSlice", {zeros_like(op.input(0)), op.dy(), op.input(1)}));
  }
};

struct XlaDynamicUpdateSlice {
  using passes = detail::PassList<detail::UpdateInPlace>;
  static constexpr std::string_view name = "XlaDynamicUpdateSlice";
  static constexpr std::string_view signature = "input: T, update: T, indices: Tindices -> output: T";
  static void infer(Inference& op) {
    detail::check_dynamic_slice(op, op.shape(0), op.shape(1), 2);
    op.set_output(op.shape(0));
  }
  static void gradient(auto& op) {
    const auto start = op.input(2);
    op.pass(0, op.make(name, {op.dy(), zeros_like(op.input(1)), start}));
    op.pass(1, op.make("XlaDynamicSlice", {op.dy(), start, shape_of(op.input(1), start.dtype())}));
  }
};

}  // namespace ops

namespace detail {
using DynamicSliceOps = OpList<ops::XlaDynamicSlice, ops::XlaDynamicUpdateSlice>;
}  // namespace detail
}  // namespace runnel
