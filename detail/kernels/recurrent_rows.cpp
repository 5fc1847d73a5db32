#include "recurrent_rows.hpp"

#include <runnel/detail/kernels/list_target.hpp>

#include <algorithm>
#include <utility>

namespace runnel::detail {

void TakeRows::infer(Inference& op) {
  op.shape(1, 0);
  op.set_output({op.shape(3, 2)[0], op.shape(0, 3)[2]});
}

Launch TakeRows::bind(Binding& op) {
  return [items = op.shape(0), dtype = op.dtype(0), size = op.output_shape().size(),
          row_bytes = op.shape(0)[2] * size_of(op.dtype(0))](const Call& call) {
    const Index index = *call.input<std::int32_t>(1);
    require(index >= 0 && index < items[0], "the index {} is outside a list of {} items", index, items[0]);
    const Index row = index * items[1] + *call.input<Index>(2);
    copy_elements(dtype, call.input<std::byte>(0) + row * row_bytes, call.output(), size);
  };
}

void ZeroItems::infer(Inference& op) {
  internals(op).set_list(0, with_item(internals(op).list(0), {op.shape(1, 2)[0], op.attribute<Index>("width")}));
}

Launch ZeroItems::bind(Binding& op) {
  const Shape item{op.shape(1)[0], op.attribute<Index>("width")};
  return [item, target = ListTarget::existing(op, false), zeros = op.scratch<float>(item.size())](const Call& call) {
    TensorList& list = target(call);
    std::fill_n(call[zeros], item.size(), 0.0F);
    StopCheck stop = call.stop_check();
    for (Index i = 0; i < list.length(); ++i, stop.after(item.size() + 1))
      list.set(i, DType::float32, item, call[zeros]);
  };
}

void PutRows::infer(Inference& op) {
  op.shape(1, 0);
  op.shape(3, 2);
  internals(op).set_list(0, internals(op).list(0));
}

Launch PutRows::bind(Binding& op) {
  return [width = op.shape(3)[1], size = op.shape(3).size()](const Call& call) {
    const auto& list = object_as<TensorList>(*call.input<Handle>(0));
    auto* const item = static_cast<float*>(list.item(*call.input<std::int32_t>(1)).pointer);
    std::copy_n(call.input<float>(3), size, item + *call.input<Index>(2) * width);
    // No other step reads the input, and a copy would make the threads fight over the list's count of references.
    *call.output<Handle>() = std::move(*call.variable<Handle>(0));
  };
}

}  // namespace runnel::detail
