#include "movement_plan.hpp"

#include <utility>

namespace runnel::detail::nvidia {

Launch bind_moves(Binding& op, const std::vector<Move>& moves, Index scratch_size) {
  struct Copy {
    DeviceCopy run;
    int from;
    int to;
  };
  const DType dtype = op.output_dtype();
  std::vector<Copy> copies;
  std::vector<bool> is_read(op.input_count());
  for (const auto& [sizes, from, to] : moves) {
    const std::optional<DeviceCopy> copy = DeviceCopy::of(dtype, sizes, from.layout, to.layout);
    if (!copy) return op.decline();
    if (Shape(sizes).size() == 0) continue;
    copies.push_back({*copy, from.operand, to.operand});
    if (from.operand >= 0 && from.operand < op.input_count()) is_read[from.operand] = true;
  }
  for (int input = 0; input < op.input_count(); ++input) {
    if (!is_read[input]) op.leave_unread(input);
  }
  if (copies.size() == 1 && copies[0].from == 0 && copies[0].run.keeps_order() && op.output_count() == 1 &&
      op.shape(0).size() == op.output_shape().size()) {
    return op.view();
  }
  return [copies = std::move(copies), scratch = op.scratch(dtype, scratch_size),
          &stream = op.stream<GpuStream>()](const Call& call) {
    const auto address = [&](int operand) -> void* {
      if (operand == OperandView::zeros) return nullptr;
      return operand == OperandView::scratch ? call[scratch] : internals(call).operand(operand);
    };
    for (const Copy& copy : copies) copy.run(stream, address(copy.from), address(copy.to));
  };
}

Launch bind_read(Binding& op, const Dims& sizes, Layout from) {
  return bind_moves(op, {{sizes, {0, std::move(from)}, OperandView::dense(op.input_count(), sizes)}});
}

}  // namespace runnel::detail::nvidia
