#pragma once

// TensorFlow 2's TensorList, and TensorFlow 1's TensorArray.

#include <runnel/detail/ops/list_rules.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/structure.hpp>

namespace runnel {
namespace detail {

/// The length that an input asks for. If it is not known yet, the kernel reads it during the run, and need not be bound
/// again.
inline Index requested_length(Inference& op, int input) {
  const std::optional<Index> length = op.integer(input);
  require(length.value_or(0) >= 0, "a list cannot have {} items", length.value_or(0));
  op.leave_values_to_kernel();
  return length.value_or(unknown_dim);
}

// The gradient of a list is a list, in which an unset item stands for zeros.

/// A list of unset items that is as long as the list in input 0.
auto list_of_zeros(auto& op, const auto& item_shape) {
  const auto length = op.make("TensorListLength", {op.input(0)});
  return op.make("TensorListReserve", {item_shape, length}, {{"element_dtype", op.output().dtype()}});
}

/// The gradient of a tensor whose rows became the items at these indices.
auto gradient_rows(auto& op, const auto& indices, const auto& tensor) {
  const auto row = slice(shape_of(tensor), Dims{1}, Dims{-1});
  return op.make("TensorListGather", {op.dy(), indices, row}, {{"element_dtype", tensor.dtype()}});
}

/// For gradient rules: the shape of the items that are cut from `rows`, or joined into them.
auto shape_of_pieces(const auto& op, const auto& rows) {
  return op.make("ConcatV2", {Dims{-1}, slice(shape_of(rows), Dims{1}, Dims{-1}), 0});
}

}  // namespace detail

namespace ops {

struct EmptyTensorList : detail::ListOp<false> {
  static constexpr std::string_view name = "EmptyTensorList";
  static constexpr std::string_view signature = "element_shape: shape_type, max_num_elements: int32 -> handle: variant";
  static void infer(Inference& op) {
    op.integer(1);
    detail::internals(op).set_list(0, {0, detail::item_shape_from_tensor(op, 0), std::nullopt});
  }
};

struct TensorListReserve : detail::ListOp<false> {
  static constexpr std::string_view name = "TensorListReserve";
  static constexpr std::string_view signature = "element_shape: shape_type, num_elements: int32 -> handle: variant";
  static void infer(Inference& op) {
    const Index length = detail::requested_length(op, 1);
    detail::internals(op).set_list(0, {length, detail::item_shape_from_tensor(op, 0), std::nullopt});
  }
};

struct TensorListFromTensor : detail::ListOp<false>, detail::HasListRole<detail::ListRole::cuts_tensor> {
  static constexpr std::string_view name = "TensorListFromTensor";
  static constexpr std::string_view signature =
      "tensor: element_dtype, element_shape: shape_type -> output_handle: variant";
  static constexpr detail::VariantArrays variant_arrays = detail::VariantArrays::everywhere;
  static void infer(Inference& op) {
    const PartialShape shape = detail::plain(op.shape_of_rank_at_least(0, 1));
    const detail::ListFact list{shape.has_rank() ? shape[0] : unknown_dim, detail::item_shape_from_tensor(op, 1),
                                std::nullopt};
    detail::internals(op).set_list(0, with_item(list, detail::row_shape(shape)));
  }
  static void gradient(auto& op) {
    const auto row = slice(shape_of(op.input()), Dims{1}, Dims{-1});
    op.pass(0, op.make("TensorListStack", {op.dy(), row}, {{"element_dtype", op.input().dtype()}}));
  }
};

struct TensorListScatter : detail::ListOp<false> {
  static constexpr std::string_view name = "TensorListScatter";
  static constexpr std::string_view signature =
      "tensor: element_dtype, indices: int32, element_shape: shape_type -> output_handle: variant";
  static constexpr detail::VariantArrays variant_arrays = detail::VariantArrays::everywhere;
  static void infer(Inference& op) {
    // With a length of -1, the list is just long enough for the largest index.
    const std::optional<Index> least = op.input_count() > 3 ? op.integer(3) : 0;
    detail::ListFact list{least ? std::max<Index>(*least, 0) : unknown_dim, PartialShape::unknown(), std::nullopt};
    list = infer_list_scatter(op, list, 0, 1, true);
    list.declared = detail::item_shape_from_tensor(op, 2);
    detail::internals(op).set_list(0, list);
  }
  static void gradient(auto& op) { op.pass(0, detail::gradient_rows(op, op.input(1), op.input(0))); }
};

struct TensorListScatterV2 : TensorListScatter {
  static constexpr std::string_view name = "TensorListScatterV2";
  static constexpr std::string_view signature =
      "tensor: element_dtype, indices: int32, element_shape: shape_type, num_elements: int32 -> output_handle: variant";
};

struct TensorListSplit : detail::ListOp<false> {
  static constexpr std::string_view name = "TensorListSplit";
  static constexpr std::string_view signature =
      "tensor: element_dtype, element_shape: shape_type, lengths: int64 -> output_handle: variant";
  static void infer(Inference& op) {
    const Index length = detail::plain(op.shape(2, 1))[0];
    detail::internals(op).set_list(
        0, detail::infer_list_split(op, detail::ListFact{length, detail::item_shape_from_tensor(op, 1), std::nullopt},
                                    0, 2));
  }
  static void gradient(auto& op) {
    const auto item = detail::shape_of_pieces(op, op.input());
    op.pass(0, op.make("TensorListConcatV2", {op.dy(), item, op.input(2)}, {{"element_dtype", op.input().dtype()}}));
  }
};

struct TensorListGetItem : detail::ListRead<false>, detail::HasListRole<detail::ListRole::reads_item> {
  static constexpr std::string_view name = "TensorListGetItem";
  static constexpr std::string_view signature =
      "input_handle: variant, index: int32, element_shape: int32 -> item: element_dtype";
  static void gradient(auto& op) {
    const auto zeros = detail::list_of_zeros(op, shape_of(op.dy()));
    op.pass(0, op.make("TensorListSetItem", {zeros, op.input(1), op.dy()}));
  }
};

struct TensorListSetItem : detail::ListWrite<false> {
  static constexpr std::string_view name = "TensorListSetItem";
  static constexpr std::string_view signature =
      "input_handle: variant, index: int32, item: element_dtype -> output_handle: variant";
  static Attributes defaults() { return {{"resize_if_index_out_of_bounds", false}}; }
  static void gradient(auto& op) {
    const auto item = op.input(2);
    const auto dx =
        op.make("TensorListGetItem", {op.dy(), op.input(1), shape_of(item)}, {{"element_dtype", item.dtype()}});
    op.pass(2, dx);
    const auto rest = op.make(name, {op.dy(), op.input(1), zeros_like(dx)});
    const bool may_grow = op.template attribute<bool>("resize_if_index_out_of_bounds");
    op.pass(0, may_grow ? op.make("TensorListResize", {rest, op.make("TensorListLength", {op.input(0)})}) : rest);
  }
};

struct TensorListPushBack : detail::ListOp<false> {
  static constexpr std::string_view name = "TensorListPushBack";
  static constexpr std::string_view signature =
      "input_handle: variant, tensor: element_dtype -> output_handle: variant";
  static void infer(Inference& op) {
    detail::ListFact list = with_item(detail::internals(op).list(0), op.shape(1));
    list.length = detail::add_dims(list.length, 1);
    detail::internals(op).set_list(0, list);
  }
  static void gradient(auto& op) {
    const auto item = op.input(1);
    const auto rest = op.make("TensorListPopBack", {op.dy(), shape_of(item)}, {{"element_dtype", item.dtype()}});
    op.pass(0, rest);
    op.pass(1, rest.output(1));
  }
};

struct TensorListPopBack : detail::ListOp<false> {
  static constexpr std::string_view name = "TensorListPopBack";
  static constexpr std::string_view signature =
      "input_handle: variant, element_shape: int32 -> output_handle: variant, tensor: element_dtype";
  static void infer(Inference& op) {
    detail::ListFact list = detail::internals(op).list(0);
    if (detail::internals(op).runs_now()) list.length = actual_list(op).length();
    require(list.length != 0, "the list is empty");
    list.length = is_known(list.length) ? list.length - 1 : unknown_dim;
    detail::internals(op).set_list(0, list);
    op.set_output(1, detail::internals(op).runs_now() ? actual_item_shape(op, list.length) : item_shape(op));
  }
  static void gradient(auto& op) { op.pass(0, op.make("TensorListPushBack", {op.dy(0), op.dy(1)})); }
};

struct TensorListStack : detail::ListOp<false> {
  static constexpr std::string_view name = "TensorListStack";
  static constexpr std::string_view signature = "input_handle: variant, element_shape: int32 -> tensor: element_dtype";
  static Attributes defaults() { return {{"num_elements", -1}}; }
  static void infer(Inference& op) {
    const Index expected = std::max(op.attribute<Index>("num_elements"), unknown_dim);
    const Index length =
        detail::internals(op).runs_now() ? actual_list(op).length() : detail::internals(op).list(0).length;
    require(compatible(length, expected), "the list must have {} items, but has {}", expected, length);
    set_stacked_output(op, detail::merge_dims(length, expected),
                       detail::internals(op).runs_now() ? actual_list(op).common_shape({}, hint(op)) : item_shape(op));
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("TensorListFromTensor", {op.dy(), slice(shape_of(op.dy()), Dims{1}, Dims{-1})}));
  }
};

struct TensorListGather : detail::ListGather<false> {
  static constexpr std::string_view name = "TensorListGather";
  static constexpr std::string_view signature =
      "input_handle: variant, indices: int32, element_shape: int32 -> values: element_dtype";
  static void gradient(auto& op) {
    const auto length = op.make("TensorListLength", {op.input(0)});
    const auto rows = op.make("UnsortedSegmentSum", {op.dy(), op.input(1), length});
    op.pass(0, op.make("TensorListFromTensor", {rows, slice(shape_of(rows), Dims{1}, Dims{-1})}));
  }
};

struct TensorListScatterIntoExistingList : detail::ListOp<false> {
  static constexpr std::string_view name = "TensorListScatterIntoExistingList";
  static constexpr std::string_view signature =
      "input_handle: variant, tensor: element_dtype, indices: int32 -> output_handle: variant";
  static void infer(Inference& op) {
    detail::internals(op).set_list(0, infer_list_scatter(op, detail::internals(op).list(0), 1, 2, true));
  }
  static void gradient(auto& op) {
    const auto rows = detail::gradient_rows(op, op.input(2), op.input(1));
    op.pass(1, rows);
    const auto rest = op.make(name, {op.dy(), zeros_like(rows), op.input(2)});
    op.pass(0, op.make("TensorListResize", {rest, op.make("TensorListLength", {op.input(0)})}));
  }
};

struct TensorListResize : detail::ListOp<false> {
  static constexpr std::string_view name = "TensorListResize";
  static constexpr std::string_view signature = "input_handle: variant, size: int32 -> output_handle: variant";
  static void infer(Inference& op) {
    detail::ListFact list = detail::internals(op).list(0);
    list.length = detail::requested_length(op, 1);
    detail::internals(op).set_list(0, list);
  }
  static void gradient(auto& op) { op.pass(0, op.make(name, {op.dy(), op.make("TensorListLength", {op.input(0)})})); }
};

struct TensorListLength : detail::ListLength<false> {
  static constexpr std::string_view name = "TensorListLength";
  static constexpr std::string_view signature = "input_handle: variant -> length: int32";
};

struct TensorListElementShape : detail::ListOp<false> {
  static constexpr std::string_view name = "TensorListElementShape";
  static constexpr std::string_view signature = "input_handle: variant -> element_shape: shape_type";
  static void infer(Inference& op) {
    if (const PartialShape declared = detail::internals(op).list(0).declared; declared.has_rank())
      op.set_output({Index{declared.rank()}});
  }
};

struct TensorListConcat : detail::ListConcat<false> {
  static constexpr std::string_view name = "TensorListConcat";
  static constexpr std::string_view signature = "input_handle: variant -> tensor: element_dtype, lengths: int64";
  static Attributes defaults() { return {{"element_shape", PartialShape::unknown()}}; }
  static void gradient(auto& op) {
    op.pass(0, op.make("TensorListSplit", {op.dy(), detail::shape_of_pieces(op, op.dy()), op.output(1)}));
  }
};

struct TensorListConcatV2 : detail::ListConcat<false> {
  static constexpr std::string_view name = "TensorListConcatV2";
  static constexpr std::string_view signature =
      "input_handle: variant, element_shape: shape_type, leading_dims: int64 -> tensor: element_dtype, lengths: int64";
  static void gradient(auto& op) { TensorListConcat::gradient(op); }
};

struct TensorArrayV3 : detail::ListOp<true> {
  static constexpr std::string_view name = "TensorArrayV3";
  static constexpr std::string_view signature = "size: int32 -> handle: resource, flow: float32";
  static Attributes defaults() { return {{"element_shape", PartialShape::unknown()}, {"dynamic_size", false}}; }
  static void infer(Inference& op) {
    const Index length = detail::requested_length(op, 0);
    const detail::ListFact empty{op.attribute<bool>("dynamic_size") ? unknown_dim : length, hint(op), std::nullopt};
    detail::internals(op).set_list(0, empty);
    detail::internals(op).set_list(1, empty);
  }
};

struct TensorArrayReadV3 : detail::ListRead<true> {
  static constexpr std::string_view name = "TensorArrayReadV3";
  static constexpr std::string_view signature = "handle: resource, index: int32, flow_in: float32 -> value: dtype";
};

struct TensorArrayWriteV3 : detail::ListWrite<true> {
  static constexpr std::string_view name = "TensorArrayWriteV3";
  static constexpr std::string_view signature =
      "handle: resource, index: int32, value: T, flow_in: float32 -> flow_out: float32";
};

struct TensorArrayGatherV3 : detail::ListGather<true> {
  static constexpr std::string_view name = "TensorArrayGatherV3";
  static constexpr std::string_view signature = "handle: resource, indices: int32, flow_in: float32 -> value: dtype";
};

struct TensorArrayScatterV3 : detail::ListOp<true> {
  static constexpr std::string_view name = "TensorArrayScatterV3";
  static constexpr std::string_view signature =
      "handle: resource, indices: int32, value: T, flow_in: float32 -> flow_out: float32";
  static void infer(Inference& op) {
    detail::internals(op).set_list(0, infer_list_scatter(op, known_list(op), 2, 1, false));
  }
};

struct TensorArraySplitV3 : detail::ListOp<true> {
  static constexpr std::string_view name = "TensorArraySplitV3";
  static constexpr std::string_view signature =
      "handle: resource, value: T, lengths: int64, flow_in: float32 -> flow_out: float32";
  static void infer(Inference& op) {
    detail::internals(op).set_list(0, detail::infer_list_split(op, known_list(op), 1, 2));
  }
};

struct TensorArrayConcatV3 : detail::ListConcat<true> {
  static constexpr std::string_view name = "TensorArrayConcatV3";
  static constexpr std::string_view signature = "handle: resource, flow_in: float32 -> value: dtype, lengths: int64";
  static Attributes defaults() { return {{"element_shape_except0", PartialShape::unknown()}}; }
};

struct TensorArraySizeV3 : detail::ListLength<true> {
  static constexpr std::string_view name = "TensorArraySizeV3";
  static constexpr std::string_view signature = "handle: resource, flow_in: float32 -> size: int32";
};

/// An array of zeros that adds up what is written to it. Nodes with the same `source` get the same one.
struct TensorArrayGradV3 : detail::ListOp<true> {
  static constexpr std::string_view name = "TensorArrayGradV3";
  static constexpr std::string_view signature =
      "handle: resource, flow_in: float32 -> grad_handle: resource, flow_out: float32";
  static void infer(Inference& op) {
    detail::internals(op).set_list(0, detail::internals(op).list(0));
    detail::internals(op).set_list(1, known_list(op));
  }
};

/// It does nothing, since an array is freed when the run that made it ends.
struct TensorArrayCloseV3 : detail::Structural<detail::Role::control> {
  static constexpr std::string_view name = "TensorArrayCloseV3";
  static constexpr std::string_view signature = "handle: resource ->";
};

}  // namespace ops

namespace detail {
using ListOps = OpList<ops::EmptyTensorList, ops::TensorListReserve, ops::TensorListFromTensor, ops::TensorListScatter,
                       ops::TensorListScatterV2, ops::TensorListSplit, ops::TensorListGetItem, ops::TensorListSetItem,
                       ops::TensorListPushBack, ops::TensorListPopBack, ops::TensorListStack, ops::TensorListGather,
                       ops::TensorListScatterIntoExistingList, ops::TensorListResize, ops::TensorListLength,
                       ops::TensorListElementShape, ops::TensorListConcat, ops::TensorListConcatV2, ops::TensorArrayV3,
                       ops::TensorArrayReadV3, ops::TensorArrayWriteV3, ops::TensorArrayGatherV3,
                       ops::TensorArrayScatterV3, ops::TensorArraySplitV3, ops::TensorArrayConcatV3,
                       ops::TensorArraySizeV3, ops::TensorArrayGradV3, ops::TensorArrayCloseV3>;
}  // namespace detail
}  // namespace runnel
