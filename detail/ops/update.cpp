#include <runnel/ops/update.hpp>

namespace runnel::detail {

void infer_update(Inference& op, const UpdateInputs& inputs) {
  PartialShape shape = op.shape(0);
  for (int i = 1; i < inputs.variables; ++i) shape = merge_shapes(shape, op.shape(i));
  for (int i = 0; i < inputs.scalars; ++i) op.shape(inputs.scalar(i), 0);
  if (inputs.has_indices) {
    require(shape.rank() != 0, "a scalar variable has no rows");
    const Index count = op.shape(inputs.gradient + 1, 1)[0];
    if (shape.has_rank()) shape = with_dim(shape.dims(), 0, count);
  }
  require(compatible(op.shape(inputs.gradient), shape), "the gradient's shape must be {}, but is {}", shape,
          op.shape(inputs.gradient));
}

}  // namespace runnel::detail
