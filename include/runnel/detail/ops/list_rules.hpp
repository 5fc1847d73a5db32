#pragma once

// What the TensorList and TensorArray ops have in common. A list is a value: an op that changes it gives a new one. An
// array is changed in place. Its handle carries what never changes, and its `flow`, the last input and the first
// output, what is known of its items.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/list_object.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <numeric>

namespace runnel::detail {

/// The shape that an `element_shape` input stands for: -1 is an unknown dimension or, as a scalar, an unknown rank.
inline PartialShape item_shape_of(const PartialShape& own_shape, const Elements& elements) {
  require(own_shape.rank() <= 1, "an element shape must be a vector, but its own shape is {}", own_shape);
  if (own_shape.rank() != 1 || std::ssize(elements) != own_shape[0]) return PartialShape::unknown();
  Dims dims;
  for (const std::optional<Index>& dim : elements) dims.push_back(std::max(dim.value_or(unknown_dim), unknown_dim));
  return dims;
}

inline PartialShape item_shape_from_tensor(Inference& op, int input) {
  return item_shape_of(op.shape(input), op.elements(input));
}

/// The shape of each row of a tensor.
inline PartialShape row_shape(const PartialShape& shape) {
  return shape.has_rank() ? erase_dim(shape.dims(), 0) : shape;
}

inline ListFact with_item(ListFact list, const PartialShape& item) {
  require(compatible(list.declared, item), "the list's items are {}, not {}", list.declared, item);
  list.items = list.items ? either_shape(*list.items, plain(item)) : plain(item);
  return list;
}

/// The base of the ops whose input 0 is a list or an array.
template <bool is_tensor_array>
struct ListOp : TakesVariantArrays {
  using passes = PassList<HoistFromLoops, SplitRecurrences, DelayListWrites, MarkConsumedLists>;
  static constexpr bool is_array = is_tensor_array;
  static constexpr bool stateful = is_array;
  static constexpr DTypeSet types = dtypes::all | DTypeSet{DType::variant};
  static constexpr VariantArrays variant_arrays = VariantArrays::after_the_list;

  static ListFact known_list(const Inference& op) {
    ListFact list = internals(op).list(0);
    if constexpr (is_array) {
      // In TensorFlow a flow only orders the ops, so a valid graph may pass the flow of another array here.
      const ListFact flow = internals(op).list(op.input_count() - 1);
      list.items = flow.length == list.length && flow.declared == list.declared ? flow.items : PartialShape::unknown();
    }
    return list;
  }
  /// The list itself. It may be read only while the op is being run, and not while it is planned.
  static const TensorList& actual_list(Inference& op) { return object_as<TensorList>(handle_of(*op.value(0))); }

  /// What the node says of the items' shape, in case they are unset: in its last input, or in an attribute.
  static PartialShape hint(Inference& op) {
    if (!is_array) return item_shape_from_tensor(op, op.input_count() - 1);
    return op.has_attribute("element_shape") ? plain(op.attribute<PartialShape>("element_shape"))
                                             : PartialShape::unknown();
  }

  /// The shape of any item, as far as it is known before a run.
  static PartialShape item_shape(Inference& op) {
    const ListFact list = known_list(op);
    const PartialShape shape = merge_shapes(list.declared, list.items.value_or(PartialShape::unknown()));
    return shape.is_complete() ? shape : merge_shapes(shape, hint(op));
  }

  /// Gives the output the shape of so many items. Variants of which nothing is known are scalars.
  static void set_stacked_output(Inference& op, Index count, const PartialShape& item) {
    op.set_output(
        stacked_shape(count, op.output_dtype() == DType::variant && !item.has_rank() ? PartialShape() : item));
  }

  static PartialShape actual_item_shape(Inference& op, Index index) {
    const Shape* stored = actual_list(op).shape_of(index);
    return stored != nullptr ? *stored : actual_list(op).common_shape({}, hint(op));
  }
};

template <bool is_array>
struct ListRead : ListOp<is_array> {
  static constexpr bool only_reads = true;
  static void infer(Inference& op) {
    op.shape(1, 0);
    op.set_output(internals(op).runs_now() ? ListRead::actual_item_shape(op, *op.integer(1))
                                           : ListRead::item_shape(op));
  }
};

template <bool is_array>
struct ListWrite : ListOp<is_array> {
  static bool grows(const NodeView& op) { return !is_array && op.attribute<bool>("resize_if_index_out_of_bounds"); }
  static void infer(Inference& op) {
    op.shape(1, 0);
    ListFact list = with_item(ListWrite::known_list(op), op.shape(2));
    if (grows(op)) list.length = unknown_dim;
    internals(op).set_list(0, list);
  }
};

template <bool is_array>
struct ListGather : ListOp<is_array> {
  static constexpr bool only_reads = true;
  static void infer(Inference& op) {
    const Index count = op.shape(1, 1)[0];
    ListGather::set_stacked_output(op, count,
                                   internals(op).runs_now()
                                       ? ListGather::actual_list(op).common_shape(*op.integers(1), ListGather::hint(op))
                                       : ListGather::item_shape(op));
  }
};

/// The rule of the ops that set the items at some indices to the rows of a tensor.
inline ListFact infer_list_scatter(Inference& op, ListFact list, int tensor, int indices, bool grows) {
  const PartialShape& shape = op.shape_of_rank_at_least(tensor, 1);
  require(!shape.has_rank() || compatible(shape[0], op.shape(indices, 1)[0]), "cannot scatter {} to {} indices", shape,
          op.shape(indices, 1)[0]);
  if (grows && is_known(list.length)) {
    const std::optional<Dims> known = op.vector(indices);
    if (!known) list.length = unknown_dim;
    for (const Index index : known.value_or(Dims())) list.length = std::max(list.length, index + 1);
  }
  op.leave_values_to_kernel();
  return with_item(list, row_shape(shape));
}

/// The rule of the ops that cut a tensor into items of given lengths.
inline ListFact infer_list_split(Inference& op, const ListFact& list, int tensor, int lengths) {
  const PartialShape& shape = op.shape_of_rank_at_least(tensor, 1);
  if (const std::optional<Dims> known = op.vector(lengths); known && shape.has_rank()) {
    require(std::ranges::all_of(*known, is_known) &&
                compatible(std::accumulate(known->begin(), known->end(), Index{0}, add_dims), shape[0]),
            "the lengths {} do not add up to the rows of {}", *known, shape);
  }
  return with_item(list, stacked_shape(unknown_dim, row_shape(shape)));
}

template <bool is_array>
struct ListLength : ListOp<is_array>, KnowsElements {
  static constexpr bool only_reads = true;
  static void infer(Inference& op) { op.set_output({}); }
  static SymbolicElements known_elements(Inference& op, int /*output*/) {
    const Index length = ListLength::known_list(op).length;
    return {is_known(length) ? SymbolicInteger{length} : SymbolicInteger{}};
  }
};

template <bool is_array>
struct ListConcat : ListOp<is_array> {
  static constexpr bool only_reads = true;
  static void infer(Inference& op) {
    const ListFact list = ListConcat::known_list(op);
    const PartialShape item = list.items.value_or(list.declared);
    if (item.rank() > 0) op.set_output(0, with_dim(item.dims(), 0, unknown_dim));
    op.set_output(1, {list.length});
  }
};

}  // namespace runnel::detail
