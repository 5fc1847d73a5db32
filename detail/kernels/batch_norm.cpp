#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/normalize.hpp>

#include <algorithm>
#include <cmath>

namespace runnel::detail {

Formula batch_norm_formula(Inference& op, InstructionSet instructions) {
  const Shape shape = op.shape(0).dims();
  const int axis = BatchNormalization::channels_first(op) ? 1 : shape.rank() - 1;
  const Shape per_channel = with_dim(Dims(shape.rank(), 1), axis, shape[axis]);
  const auto epsilon = op.attribute<float>("epsilon");
  const Primitive multiply = binary_primitive<Intrinsic::multiply>(instructions);
  Formula formula;
  int y = formula.input(op, 0);
  if (op.attribute<bool>("is_training")) {
    if (shape.size(0, axis) != 1) return {};  // or else a channel is not one row
    y = formula.apply_to_rows(row_primitive<RowFunction::standardize>(instructions, epsilon), y, shape[axis], shape);
    y = formula.apply(multiply, y, formula.input(1, per_channel));
  } else {
    const Tensor* scale = op.value(1);
    const Tensor* variance = op.value(4);
    if (scale == nullptr || variance == nullptr) return {};
    Tensor gain = Tensor::uninitialized(DType::float32, per_channel);
    std::ranges::transform(scale->values<float>(), variance->values<float>(), gain.mutable_values<float>().begin(),
                           [epsilon](float factor, float square) { return factor / std::sqrt(square + epsilon); });
    y = formula.apply(binary_primitive<Intrinsic::subtract>(instructions), y, formula.input(3, per_channel));
    y = formula.apply(multiply, y, formula.constant(gain));
  }
  formula.outputs = {formula.apply(binary_primitive<Intrinsic::add>(instructions), y, formula.input(2, per_channel))};
  return formula;
}

}  // namespace runnel::detail
