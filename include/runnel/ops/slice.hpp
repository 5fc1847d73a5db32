#pragma once

// Ops that take parts out of a tensor.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/strided_slice_spec.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>

namespace runnel {
namespace ops {

struct Slice {
  using passes = detail::PassList<detail::FoldWeights>;
  static constexpr std::string_view name = "Slice";
  static constexpr std::string_view signature = "input: T, begin: Index, size: Index -> output: T";
  static void infer(Inference& op) {
    const PartialShape lists = detail::merge_shapes(op.shape(1, 1), op.shape(2, 1));
    const PartialShape input =
        is_known(lists[0]) && !op.shape(0).has_rank() ? PartialShape::of_rank(lists[0]) : op.shape(0);
    const detail::Elements begin = op.elements(1);
    const detail::Elements size = op.elements(2);
    if (!input.has_rank()) return;
    require(compatible(lists[0], input.rank()), "begin and size have {} elements, but the input's shape is {}",
            lists[0], input);
    Dims dims(input.rank(), unknown_dim);
    for (int axis = 0; axis < input.rank() && !size.empty(); ++axis) {
      dims[axis] = extent(input[axis], begin.empty() ? std::nullopt : begin[axis], size[axis]);
    }
    op.set_output(dims);
    // If the size is known, the kernel can read the start during the run. A loop that slides a window is then bound
    // only once.
    if (!begin.empty() && std::ranges::all_of(size, [](const auto& count) { return count.has_value(); }))
      op.leave_values_to_kernel();
  }
  static void gradient(auto& op) {
    const auto before = op.input(1);
    const auto after = shape_of(op.input(), before.dtype()) - shape_of(op.output(), before.dtype()) - before;
    op.pass(0, op.make("Pad", {op.dy(), op.make("Pack", {before, after}, {{"axis", 1}})}));
  }

 private:
  static Index extent(Index dim, std::optional<Index> begin, std::optional<Index> size) {
    const Index first = begin.value_or(0);
    const Index count = size.value_or(-1);
    require(first >= 0 && count >= -1 && (!is_known(dim) || (first <= dim && count <= dim - first)),
            "a slice of size {} from {} does not fit in a dimension of {}", count, first, dim);
    if (count != -1 || !size || !begin) return count;
    return is_known(dim) ? dim - first : (first == 0 ? dim : unknown_dim);
  }
};

struct StridedSlice : detail::KnowsElements {
  using passes = detail::PassList<detail::FoldWeights>;
  static constexpr std::string_view name = "StridedSlice";
  static constexpr std::string_view signature = "input: T, begin: Index, end: Index, strides: Index -> output: T";
  static Attributes defaults() {
    return {{"begin_mask", 0}, {"end_mask", 0}, {"ellipsis_mask", 0}, {"new_axis_mask", 0}, {"shrink_axis_mask", 0}};
  }
  static void infer(Inference& op) {
    const auto spec = known_spec(op);
    if (!spec) return;
    op.set_output(spec->output);
    // The kernel can read a single index during the run, so a loop that steps through an axis is bound only once.
    const auto is_settled = [](const auto& axis) { return axis.is_known || axis.index_at; };
    if (std::ranges::all_of(spec->axes, is_settled)) op.leave_values_to_kernel();
  }
  static detail::SymbolicElements known_elements(Inference& op, int /*output*/) {
    const auto spec = known_spec(op);
    const auto input =
        op.shape(0).rank() == 1 ? detail::internals(op).symbolic_elements(0) : detail::SymbolicElements();
    if (!spec || input.empty() || !spec->axes[0].is_known) return {};
    detail::SymbolicElements picked;
    for (Index i = 0; i < spec->axes[0].count; ++i) {
      picked.push_back(input[spec->axes[0].first + i * spec->axes[0].step]);
    }
    return picked;
  }
  static std::optional<detail::StridedSliceSpec> known_spec(Inference& op) { return known_spec(op, op.shape(0)); }
  static std::optional<detail::StridedSliceSpec> known_spec(Inference& op, const PartialShape& whole) {
    const Index count = detail::merge_shapes(op.shape(1, 1), detail::merge_shapes(op.shape(2, 1), op.shape(3, 1)))[0];
    std::array lists = {op.elements(1), op.elements(2), op.elements(3)};
    // The lists are equally long, so one of them tells the result's rank even if the length of another is unknown.
    for (detail::Elements& list : lists) list.resize(std::max({lists[0].size(), lists[1].size(), lists[2].size()}));
    const auto has_all = [count](const detail::Elements& list) { return std::ssize(list) == count; };
    if (!whole.has_rank() || !std::ranges::all_of(lists, has_all)) return std::nullopt;
    return detail::StridedSliceSpec(op, whole, lists[0], lists[1], lists[2]);
  }
  static void gradient(auto& op) {
    const auto whole = shape_of(op.input(), op.input(1).dtype());
    op.pass(0, op.make("StridedSliceGrad", {whole, op.input(1), op.input(2), op.input(3), op.dy()}, op.attributes()));
  }
};

struct Split {
  using passes = detail::PassList<detail::FoldWeights>;
  static constexpr std::string_view name = "Split";
  static constexpr std::string_view signature = "split_dim: int32, value: T -> output: num_split*T";
  static void infer(Inference& op) {
    require(op.output_count() > 0, "num_split cannot be 0");
    op.shape(0, 0);
    const std::optional<Index> split_dim = op.integer(0);
    PartialShape part = detail::only_rank(op.shape(1));
    if (split_dim && part.has_rank()) {
      const int axis = detail::normalize_axis(*split_dim, part.rank());
      part = detail::with_dim(op.shape(1).dims(), axis, detail::divide_dim(op.shape(1)[axis], op.output_count()));
    }
    for (int i = 0; i < op.output_count(); ++i) op.set_output(i, part);
  }
  static void gradient(auto& op) { op.pass(1, concat(op.all_dys(), op.input(0))); }
};

struct SplitV {
  using passes = detail::PassList<detail::FoldWeights>;
  static constexpr std::string_view name = "SplitV";
  static constexpr std::string_view signature = "value: T, size_splits: Tlen, split_dim: int32 -> output: num_split*T";
  static void infer(Inference& op) {
    require(op.output_count() > 0, "num_split cannot be 0");
    const PartialShape& value = op.shape(0);
    const std::optional<Dims> sizes = op.vector(1);
    const std::optional<Index> split_dim = op.integer(2);
    for (int i = 0; i < op.output_count(); ++i) op.set_output(i, detail::only_rank(value));
    if (!value.has_rank() || !split_dim || !sizes) return;
    const int axis = detail::normalize_axis(*split_dim, value.rank());
    require(std::ssize(*sizes) == op.output_count(), "the sizes {} are not {} in number", *sizes, op.output_count());
    const auto wildcards = std::ranges::count(*sizes, -1);
    require(wildcards <= 1 && std::ranges::min(*sizes) >= -1, "the sizes {} may have one -1, and nothing lower",
            *sizes);
    Index total = 0;
    for (const Index size : *sizes) total = detail::add_dims(total, std::max<Index>(size, 0));
    require(!is_known(value[axis]) || (wildcards == 1 ? total <= value[axis] : total == value[axis]),
            "the sizes {} do not add up to axis {} of {}", *sizes, axis, value);
    const Index rest = is_known(value[axis]) ? value[axis] - total : unknown_dim;
    for (int i = 0; i < op.output_count(); ++i) {
      op.set_output(i, detail::with_dim(value.dims(), axis, (*sizes)[i] == -1 ? rest : (*sizes)[i]));
    }
  }
  static void gradient(auto& op) { op.pass(0, concat(op.all_dys(), op.input(2))); }
};

struct Unpack : detail::KnowsElements, detail::TakesVariantArrays {
  static constexpr std::string_view name = "Unpack";
  static constexpr std::string_view signature = "value: T -> output: num*T";
  static constexpr DTypeSet types = dtypes::all | DTypeSet{DType::variant};
  static Attributes defaults() { return {{"axis", 0}}; }
  static void infer(Inference& op) {
    const PartialShape& value = op.shape(0);
    if (!value.has_rank()) return;
    const int axis = detail::normalize_axis(op.attribute<Index>("axis"), value.rank());
    require(compatible(value[axis], op.output_count()), "axis {} of {} is not of size {}", axis, value,
            op.output_count());
    for (int i = 0; i < op.output_count(); ++i) op.set_output(i, detail::erase_dim(value.dims(), axis));
  }
  static detail::SymbolicElements known_elements(Inference& op, int output) {
    if (op.shape(0).rank() != 1) return {};
    const detail::SymbolicElements input = detail::internals(op).symbolic_elements(0);
    if (input.empty()) return {};
    return {input[output]};
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("Pack", op.all_dys(), {{"axis", op.template attribute<Index>("axis")}}));
  }
};

struct MatrixBandPart {
  static constexpr std::string_view name = "MatrixBandPart";
  static constexpr std::string_view signature = "input: T, num_lower: Tindex, num_upper: Tindex -> band: T";
  static constexpr DTypeSet types = dtypes::numbers | dtypes::booleans;
  static void infer(Inference& op) {
    const PartialShape& input = op.shape_of_rank_at_least(0, 2);
    for (const int side : {1, 2}) {
      op.shape(side, 0);
      const Index width = op.integer(side).value_or(0);
      const Index dim = input.has_rank() ? input[input.rank() - 3 + side] : unknown_dim;
      require(!is_known(dim) || width <= dim, "a band of {} diagonals does not fit in {}", width, input);
    }
    op.set_output(input);
  }
  static void gradient(auto& op) { op.pass(0, op.make(name, {op.dy(), op.input(1), op.input(2)})); }
};

}  // namespace ops

namespace detail {
using SliceOps = OpList<ops::Slice, ops::StridedSlice, ops::Split, ops::SplitV, ops::Unpack, ops::MatrixBandPart>;
}  // namespace detail
}  // namespace runnel
