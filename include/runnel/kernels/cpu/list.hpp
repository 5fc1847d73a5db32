#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/list.hpp>

#include <optional>

namespace runnel {
namespace detail {

/// How a kernel gets the list that it fills or changes, which is then its output 0.
class ListTarget {
 public:
  /// A new list. Its items' shape is spelled by an input, and its length is read from another, if there is one.
  static ListTarget fresh(const Binding& op, int shape_input, std::optional<int> length_input = std::nullopt);
  /// Input 0: an array itself, and a list itself if nothing else holds it, or else its copy.
  static ListTarget existing(const Binding& op, bool is_array) { return {is_array, op.consumes(0)}; }

  TensorList& operator()(const Call& call) const;

  bool is_array = false;
  bool consumes = false;
  std::optional<TensorList::Rules> rules{};
  std::optional<int> length_input{};
};

/// One from the run's pool, to be reset.
Handle unused_list(const Call& call);
/// The same for an array or a stack. These change while others hold them, so one of handles could come to hold itself.
Handle unused_array(const Call& call, DType dtype);
/// An item that is unset counts as zeros.
void add_to_item(const Call& call, TensorList& list, Index index, DType dtype, const Shape& shape, Address data);

Launch bind_list_creation(ListTarget target);
Launch bind_array_gradient(const Binding& op);
Launch bind_list_read(Binding& op);
Launch bind_list_write(Binding& op, ListTarget target, bool grows);
Launch bind_list_push(Binding& op);
Launch bind_list_pop(Binding& op);
/// Without `indices`, all the items in order.
Launch bind_list_gather(Binding& op, std::optional<int> indices);
Launch bind_list_scatter(Binding& op, ListTarget target, int tensor, std::optional<int> indices);
Launch bind_list_split(Binding& op, ListTarget target, int tensor, int lengths);
/// The arguments tell what the node knows of the shapes of unset items.
std::vector<Tensor> concat_list(const Evaluation& op, const PartialShape& item_shape, const Dims& unset_lengths);
PartialShape item_shape_in(const Tensor& spelled);

inline const TensorList& input_list(const Call& call) { return object_as<TensorList>(*call.input<Handle>(0)); }

}  // namespace detail

template <>
struct Kernel<ops::EmptyTensorList, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    detail::ListTarget target = detail::ListTarget::fresh(op, 0);
    target.rules->most_items = op.integer(1);
    return bind_list_creation(std::move(target));
  }
};

template <>
struct Kernel<ops::TensorListReserve, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return bind_list_creation(detail::ListTarget::fresh(op, 0, 1)); }
};

template <>
struct Kernel<ops::TensorArrayV3, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    const detail::TensorList::Rules rules{.dtype = op.attribute<DType>("dtype"),
                                          .item_shape = op.attribute<PartialShape>("element_shape"),
                                          .grows = op.attribute<bool>("dynamic_size")};
    return bind_list_creation(detail::ListTarget{.is_array = true, .rules = rules, .length_input = 0});
  }
};

template <>
struct Kernel<ops::TensorArrayGradV3, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return detail::bind_array_gradient(op); }
};

template <>
struct Kernel<ops::TensorListFromTensor, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return bind_list_scatter(op, detail::ListTarget::fresh(op, 1), 0, std::nullopt); }
};

template <std::derived_from<ops::TensorListScatter> Op>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    const bool has_length = op.input_count() > 3 && op.integer(3) >= 0;
    return bind_list_scatter(op, detail::ListTarget::fresh(op, 2, has_length ? std::optional(3) : std::nullopt), 0, 1);
  }
};

template <>
struct Kernel<ops::TensorListScatterIntoExistingList, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return bind_list_scatter(op, detail::ListTarget::existing(op, false), 1, 2); }
};

template <>
struct Kernel<ops::TensorArrayScatterV3, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return bind_list_scatter(op, detail::ListTarget::existing(op, true), 2, 1); }
};

template <>
struct Kernel<ops::TensorListSplit, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return bind_list_split(op, detail::ListTarget::fresh(op, 1), 0, 2); }
};

template <>
struct Kernel<ops::TensorArraySplitV3, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return bind_list_split(op, detail::ListTarget::existing(op, true), 1, 2); }
};

template <class Op>
  requires std::derived_from<Op, detail::ListRead<Op::is_array>>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return detail::bind_list_read(op); }
};

template <class Op>
  requires std::derived_from<Op, detail::ListWrite<Op::is_array>>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    return bind_list_write(op, detail::ListTarget::existing(op, Op::is_array), Op::grows(op));
  }
};

template <class Op>
  requires std::derived_from<Op, detail::ListGather<Op::is_array>>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return detail::bind_list_gather(op, 1); }
};

template <class Op>
  requires std::derived_from<Op, detail::ListLength<Op::is_array>>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& /*op*/) {
    return [](const Call& call) {
      *call.output<std::int32_t>() = static_cast<std::int32_t>(detail::input_list(call).length());
    };
  }
};

template <>
struct Kernel<ops::TensorListStack, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return detail::bind_list_gather(op, std::nullopt); }
};

template <>
struct Kernel<ops::TensorListPushBack, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return detail::bind_list_push(op); }
};

template <>
struct Kernel<ops::TensorListPopBack, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return detail::bind_list_pop(op); }
};

template <>
struct Kernel<ops::TensorListResize, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    return [target = detail::ListTarget::existing(op, false)](const Call& call) {
      target(call).resize(*call.input<std::int32_t>(1));
    };
  }
};

template <>
struct Kernel<ops::TensorListElementShape, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const PartialShape& shape =
        detail::object_as<detail::TensorList>(detail::handle_of(op.input(0))).rules().item_shape;
    return {dispatch<dtypes::indices, Tensor>(op.output_dtype(), [&]<class T>() {
      return shape.has_rank() ? Tensor::of<T>({shape.rank()}, std::vector<T>(shape.dims().begin(), shape.dims().end()))
                              : Tensor::scalar(T{-1});
    })};
  }
};

template <>
struct Kernel<ops::TensorListConcat, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::concat_list(op, op.attribute<PartialShape>("element_shape"), {});
  }
};

template <>
struct Kernel<ops::TensorListConcatV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::concat_list(op, detail::item_shape_in(op.input(1)), detail::to_integers(op.input(2)));
  }
};

template <>
struct Kernel<ops::TensorArrayConcatV3, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto row = op.attribute<PartialShape>("element_shape_except0");
    return detail::concat_list(op, detail::stacked_shape(unknown_dim, row), {});
  }
};

}  // namespace runnel
