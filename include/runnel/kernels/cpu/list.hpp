#pragma once

#include <runnel/detail/kernels/list_target.hpp>
#include <runnel/detail/kernels/variant_arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/list.hpp>

#include <algorithm>
#include <optional>

namespace runnel {
namespace detail {

inline const TensorList& input_list(const Call& call) { return object_as<TensorList>(*call.input<Handle>(0)); }

template <class Lazy = void>
void write_list_item(const Call& call, TensorList& list, Index index, DType dtype, const Shape& shape, Address data,
                     bool grows = false) {
  list.rules().sums ? add_to_item(call, list, index, dtype, shape, data) : list.set(index, dtype, shape, data, grows);
}

/// The rows of a tensor, one after another.
struct ListRows {
  DType dtype;
  Index count;
  Shape shape;
  std::size_t bytes = shape.size() * size_of(dtype);

  ListRows(DType element, const Shape& whole) : dtype(element), count(whole[0]), shape(erase_dim(whole.dims(), 0)) {}
};

inline Launch bind_list_creation(ListTarget target) {
  return [target = std::move(target)](const Call& call) { target(call); };
}

inline Launch bind_array_gradient(const Binding& op) {
  return [source = op.attribute<std::string>("source")](const Call& call) {
    auto& array = object_as<TensorList>(*call.input<Handle>(0));
    Handle& gradient = array.gradient(source);
    if (gradient == nullptr) {
      TensorList::Rules rules = array.rules();
      rules.sums = true;
      gradient = unused_array(call, rules.dtype);
      object_as<TensorList>(gradient).assign_zeros(array, rules);
    }
    *call.output<Handle>() = gradient;
    *call.output<float>(1) = 0;
  };
}

inline Launch bind_list_read(Binding& op) {
  return [dtype = op.output_dtype(), shape = op.output_shape(),
          memory = internals(op).output_on_device()](const Call& call) {
    input_list(call).get(*call.input<std::int32_t>(1), dtype, shape, {call.output(), memory});
  };
}

template <class Lazy = void>
Launch bind_list_write(Binding& op, ListTarget target, bool grows) {
  return [target = std::move(target), grows, dtype = op.dtype(2), shape = op.shape(2),
          memory = internals(op).input_on_device(2)](const Call& call) {
    write_list_item(call, target(call), *call.input<std::int32_t>(1), dtype, shape, {call.input(2), memory}, grows);
  };
}

inline Launch bind_list_push(Binding& op) {
  return [target = ListTarget::existing(op, false), dtype = op.dtype(1), shape = op.shape(1),
          memory = internals(op).input_on_device(1)](const Call& call) {
    TensorList& list = target(call);
    list.set(list.length(), dtype, shape, {call.input(1), memory}, true);
  };
}

inline Launch bind_list_pop(Binding& op) {
  return [target = ListTarget::existing(op, false), dtype = op.output_dtype(1), shape = op.output_shape(1),
          memory = internals(op).output_on_device(1)](const Call& call) {
    TensorList& list = target(call);
    require(list.length() > 0, "the list is empty");
    list.get(list.length() - 1, dtype, shape, {call.output(1), memory});
    list.resize(list.length() - 1);
  };
}

/// Stacks the items that the input `indices` names, or without that input, all the items in order.
inline Launch bind_list_gather(Binding& op, std::optional<int> indices) {
  return [rows = ListRows(op.output_dtype(), op.output_shape()), indices,
          memory = internals(op).output_on_device()](const Call& call) {
    const TensorList& list = input_list(call);
    require(indices || list.length() == rows.count, "the list must have {} items, but has {}", rows.count,
            list.length());
    std::size_t text = 0;
    StopCheck stop = call.stop_check();
    for (Index i = 0; i < rows.count; ++i) {
      stop.after(rows.shape.size() + 1);
      const Address row = Address(call.output(), memory) + i * rows.bytes;
      list.get(indices ? call.input<std::int32_t>(*indices)[i] : i, rows.dtype, rows.shape, row);
      if (rows.dtype == DType::string)
        list.budget.check_array(text += text_bytes(rows.dtype, row.pointer, rows.shape.size()), 1);
    }
  };
}

template <class Lazy = void>
Launch bind_list_scatter(Binding& op, ListTarget target, int tensor, std::optional<int> indices) {
  return [target = std::move(target), rows = ListRows(op.dtype(tensor), op.shape(tensor)), tensor, indices,
          memory = internals(op).input_on_device(tensor)](const Call& call) {
    TensorList& list = target(call);
    if (!indices) list.resize(rows.count);
    const bool grows = !target.is_array && !target.length_input;
    StopCheck stop = call.stop_check();
    for (Index i = 0; i < rows.count; ++i) {
      stop.after(rows.shape.size() + 1);
      write_list_item(call, list, indices ? call.input<std::int32_t>(*indices)[i] : i, rows.dtype, rows.shape,
                      Address(call.input(tensor), memory) + i * rows.bytes, grows);
    }
  };
}

template <class Lazy = void>
Launch bind_list_split(Binding& op, ListTarget target, int tensor, int lengths) {
  std::vector<Shape> shapes;
  for (const Index length : op.integers(lengths)) shapes.emplace_back(with_dim(op.shape(tensor).dims(), 0, length));
  return [target = std::move(target), shapes = std::move(shapes), dtype = op.dtype(tensor), tensor,
          memory = internals(op).input_on_device(tensor)](const Call& call) {
    TensorList& list = target(call);
    if (!target.is_array) list.resize(std::ssize(shapes));
    require(list.rules().grows || list.length() == std::ssize(shapes),
            "the array has {} items, but {} lengths are given", list.length(), shapes.size());
    const auto* next = call.input<std::byte>(tensor);
    for (Index i = 0; i < std::ssize(shapes); next += shapes[i++].size() * size_of(dtype))
      write_list_item(call, list, i, dtype, shapes[i], {next, memory});
  };
}

/// `item_shape` and `unset_lengths` are what the node knows of the shapes of items that are unset.
inline std::vector<Tensor> concat_list(const Evaluation& op, const PartialShape& item_shape,
                                       const Dims& unset_lengths) {
  const auto& list = object_as<TensorList>(handle_of(op.input(0)));
  const auto rows_of = [](const PartialShape& item) {
    require(item.rank() != 0, "a list of scalars cannot be concatenated");
    return row_shape(item);
  };
  const PartialShape& declared = list.rules().item_shape;
  PartialShape row = merge_shapes(rows_of(declared), rows_of(item_shape));
  const Index usual_length =
      merge_dims(declared.has_rank() ? declared[0] : unknown_dim, item_shape.has_rank() ? item_shape[0] : unknown_dim);
  const Reservation reservation = internals(op).budget().reserve_array(list.length(), 2 * sizeof(Index));
  StopCheck stop = op.stop_check();
  Dims lengths;
  Index total = 0;
  for (Index i = 0; i < list.length(); ++i, stop.after()) {
    const Shape* shape = list.shape_of(i);
    if (shape != nullptr) row = merge_shapes(row, rows_of(*shape));
    lengths.push_back(shape != nullptr ? (*shape)[0]
                                       : (i < std::ssize(unset_lengths) ? unset_lengths[i] : usual_length));
    require(is_known(lengths.back()), "item {} of the list is unset, and its length is not known", i);
    total = add_dims(total, lengths.back());
  }
  require(row.is_complete(), "no item of the list is set, and their rows are only known to be {}", row);

  Tensor joined = internals(op).budget().uninitialized(op.output_dtype(), insert_dim(row.dims(), 0, total));
  auto* next = static_cast<std::byte*>(joined.mutable_data());
  for (Index i = 0; i < list.length(); ++i) {
    const Shape shape = insert_dim(row.dims(), 0, lengths[i]);
    list.get(i, joined.dtype(), shape, next);
    next += shape.size() * size_of(joined.dtype());
    stop.after(shape.size() + 1);
  }
  return {joined, Tensor::of<Index>({list.length()}, lengths)};
}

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
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return bind_list_scatter(op, detail::ListTarget::fresh(op, 1), 0, std::nullopt);
  }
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
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return bind_list_scatter(op, detail::ListTarget::existing(op, false), 1, 2);
  }
};

template <>
struct Kernel<ops::TensorArrayScatterV3, Cpu> : detail::ServesEveryDevice {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return bind_list_scatter(op, detail::ListTarget::existing(op, true), 2, 1);
  }
};

template <>
struct Kernel<ops::TensorListSplit, Cpu> : detail::ServesEveryDevice {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return bind_list_split(op, detail::ListTarget::fresh(op, 1), 0, 2);
  }
};

template <>
struct Kernel<ops::TensorArraySplitV3, Cpu> : detail::ServesEveryDevice {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return bind_list_split(op, detail::ListTarget::existing(op, true), 1, 2);
  }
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
  template <class Lazy = void>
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
