#include <runnel/kernels/cpu/list.hpp>

#include "../runtime/list_pool.hpp"
#include "../runtime/run_control.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

void write_item(const Call& call, TensorList& list, Index index, DType dtype, const Shape& shape, Address data,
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

}  // namespace

Handle unused_list(const Call& call) {
  const RunContext& context = call.context();
  return context.lists->take(context.overlaps_steps, context.control->limits.budget);
}

Handle unused_array(const Call& call, DType dtype) {
  Handle array = unused_list(call);
  if (dtypes::handles.contains(dtype)) {
    object_as<TensorList>(array).is_listed = true;
    call.context().control->limits.holders->add(array);
  }
  return array;
}

PartialShape item_shape_in(const Tensor& spelled) {
  const Dims dims = to_integers(spelled);
  return item_shape_of(spelled.shape(), {dims.begin(), dims.end()});
}

ListTarget ListTarget::fresh(const Binding& op, int shape_input, std::optional<int> length_input) {
  const DType dtype = op.attribute<DType>("element_dtype");
  return {.rules = {{dtype, item_shape_in(op.value(shape_input))}}, .length_input = length_input};
}

TensorList& ListTarget::operator()(const Call& call) const {
  if (is_array) *call.output<float>(rules ? 1 : 0) = 0;
  if (is_array && !rules) return object_as<TensorList>(*call.input<Handle>(0));
  Handle& output = *call.output<Handle>();
  output.reset();
  if (rules) {
    output = is_array ? unused_array(call, rules->dtype) : unused_list(call);
    object_as<TensorList>(output).reset(*rules, length_input ? *call.input<std::int32_t>(*length_input) : 0);
  } else if (Handle& input = *call.variable<Handle>(0); consumes && ListPool::is_sole(input)) {
    output = std::move(input);
  } else {
    output = unused_list(call);
    object_as<TensorList>(output).assign(object_as<TensorList>(input));
    if (consumes) input.reset();
  }
  return object_as<TensorList>(output);
}

Launch bind_list_creation(ListTarget target) {
  return [target = std::move(target)](const Call& call) { target(call); };
}

Launch bind_array_gradient(const Binding& op) {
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

Launch bind_list_read(Binding& op) {
  return [dtype = op.output_dtype(), shape = op.output_shape(), memory = op.output_on_device()](const Call& call) {
    input_list(call).get(*call.input<std::int32_t>(1), dtype, shape, {call.output(), memory});
  };
}

Launch bind_list_write(Binding& op, ListTarget target, bool grows) {
  return [target = std::move(target), grows, dtype = op.dtype(2), shape = op.shape(2),
          memory = op.input_on_device(2)](const Call& call) {
    write_item(call, target(call), *call.input<std::int32_t>(1), dtype, shape, {call.input(2), memory}, grows);
  };
}

Launch bind_list_push(Binding& op) {
  return [target = ListTarget::existing(op, false), dtype = op.dtype(1), shape = op.shape(1),
          memory = op.input_on_device(1)](const Call& call) {
    TensorList& list = target(call);
    list.set(list.length(), dtype, shape, {call.input(1), memory}, true);
  };
}

Launch bind_list_pop(Binding& op) {
  return [target = ListTarget::existing(op, false), dtype = op.output_dtype(1), shape = op.output_shape(1),
          memory = op.output_on_device(1)](const Call& call) {
    TensorList& list = target(call);
    require(list.length() > 0, "the list is empty");
    list.get(list.length() - 1, dtype, shape, {call.output(1), memory});
    list.resize(list.length() - 1);
  };
}

Launch bind_list_gather(Binding& op, std::optional<int> indices) {
  return [rows = ListRows(op.output_dtype(), op.output_shape()), indices,
          memory = op.output_on_device()](const Call& call) {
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

Launch bind_list_scatter(Binding& op, ListTarget target, int tensor, std::optional<int> indices) {
  return [target = std::move(target), rows = ListRows(op.dtype(tensor), op.shape(tensor)), tensor, indices,
          memory = op.input_on_device(tensor)](const Call& call) {
    TensorList& list = target(call);
    if (!indices) list.resize(rows.count);
    const bool grows = !target.is_array && !target.length_input;
    StopCheck stop = call.stop_check();
    for (Index i = 0; i < rows.count; ++i) {
      stop.after(rows.shape.size() + 1);
      write_item(call, list, indices ? call.input<std::int32_t>(*indices)[i] : i, rows.dtype, rows.shape,
                 Address(call.input(tensor), memory) + i * rows.bytes, grows);
    }
  };
}

Launch bind_list_split(Binding& op, ListTarget target, int tensor, int lengths) {
  std::vector<Shape> shapes;
  for (const Index length : op.integers(lengths)) shapes.emplace_back(with_dim(op.shape(tensor).dims(), 0, length));
  return [target = std::move(target), shapes = std::move(shapes), dtype = op.dtype(tensor), tensor,
          memory = op.input_on_device(tensor)](const Call& call) {
    TensorList& list = target(call);
    if (!target.is_array) list.resize(std::ssize(shapes));
    require(list.rules().grows || list.length() == std::ssize(shapes),
            "the array has {} items, but {} lengths are given", list.length(), shapes.size());
    const auto* next = call.input<std::byte>(tensor);
    for (Index i = 0; i < std::ssize(shapes); next += shapes[i++].size() * size_of(dtype))
      write_item(call, list, i, dtype, shapes[i], {next, memory});
  };
}

std::vector<Tensor> concat_list(const Evaluation& op, const PartialShape& item_shape, const Dims& unset_lengths) {
  const auto& list = object_as<TensorList>(handle_of(op.input(0)));
  const auto rows_of = [](const PartialShape& item) {
    require(item.rank() != 0, "a list of scalars cannot be concatenated");
    return row_shape(item);
  };
  const PartialShape& declared = list.rules().item_shape;
  PartialShape row = merge_shapes(rows_of(declared), rows_of(item_shape));
  const Index usual_length =
      merge_dims(declared.has_rank() ? declared[0] : unknown_dim, item_shape.has_rank() ? item_shape[0] : unknown_dim);
  const Reservation room = op.budget().reserve_array(list.length(), 2 * sizeof(Index));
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

  Tensor joined = op.budget().uninitialized(op.output_dtype(), insert_dim(row.dims(), 0, total));
  auto* next = static_cast<std::byte*>(joined.mutable_data());
  for (Index i = 0; i < list.length(); ++i) {
    const Shape shape = insert_dim(row.dims(), 0, lengths[i]);
    list.get(i, joined.dtype(), shape, next);
    next += shape.size() * size_of(joined.dtype());
    stop.after(shape.size() + 1);
  }
  return {joined, Tensor::of<Index>({list.length()}, lengths)};
}

}  // namespace runnel::detail
