// A 1x1 convolution with a stride of 2 skips three pixels in four. If all the readers of an image do so, as between the
// stages of a ResNet, the convolution that makes the image can take the stride instead. The sweep goes backwards, so
// that a stride moves up through any number of 1x1 convolutions.

#include "convolutions.hpp"

#include <runnel/detail/core/strided_copy.hpp>

namespace runnel::detail {
namespace {

/// Takes every so many pixels of NHWC images. A convolution that has taken a stride needs that of its residual.
struct SubsampleOp {
  static constexpr std::string_view name = "_Subsample";
  static constexpr std::string_view signature = "input: T -> output: T";

  static void infer(Inference& op) {
    Dims dims = op.shape(0, 4).dims();
    std::ranges::transform(dims, op.attribute<Dims>("strides"), dims.begin(), [](Index size, Index stride) {
      return stride == 1 ? size : (is_known(size) ? ceil_div(size, stride) : unknown_dim);
    });
    op.set_output(dims);
  }

  static Launch bind(Binding& op) {
    Dims strides = row_major_strides(op.shape(0).dims());
    const auto steps = op.attribute<Dims>("strides");
    // A stride that is never taken may be too large to multiply.
    for (int axis = 0; axis < std::ssize(strides); ++axis) strides[axis] *= std::min(steps[axis], op.shape(0)[axis]);
    return [copy = StridedCopy(op.dtype(0), op.output_shape().dims(), {0, strides})](const Call& call) {
      copy(call.input(0), call.output(), call.stop_check());
    };
  }
};

/// The strides with which all the readers of an image pick single pixels from it. Empty if they do not.
Dims strides_of_readers(const Rewriter& rewriter, ValueId image, const PassContext& context) {
  Dims common;
  for (const auto [id, operand] : rewriter.uses().of(image)) {
    const std::optional<Window> window = operand == 0 ? plain_convolution(rewriter, id) : std::nullopt;
    if (!window || !reads_single_pixels(*window) || !has_strides(*window) || !context.is_on_cpu(rewriter.step(id)))
      return {};
    const Dims strides{1, window->y.stride, window->x.stride, 1};
    if (!common.empty() && strides != common) return {};
    common = strides;
  }
  return common;
}

/// The padding of a convolution with no stride, in a form that means the same with one.
Dims explicit_paddings(const Window& window, const Attributes& attributes) {
  const bool is_same = attributes.get<std::string>("padding") == "SAME";
  Dims amounts{0, 0};
  for (const WindowAxis& axis : {window.y, window.x}) {
    amounts.push_back(is_same ? (axis.span() - 1) / 2 : axis.pad_before);
    amounts.push_back(is_same ? axis.span() / 2 : axis.pad_after);
  }
  return join_dims(amounts, {0, 0});
}

}  // namespace

void HoistStrides::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps_backwards()) {
    const std::optional<Window> window = plain_convolution(rewriter, id);
    if (!window || has_strides(*window) || window->y.dilation * window->x.dilation > 1 ||
        !context.is_on_cpu(rewriter.step(id)))
      continue;
    Step step = rewriter.step(id);
    const ValueId image = step.first_output;
    const Dims strides = strides_of_readers(rewriter, image, context);
    if (strides.empty()) continue;

    Operation& operation = step.operation.edit();
    operation.attributes.set("explicit_paddings", explicit_paddings(*window, operation.attributes));
    operation.attributes.set("padding", "EXPLICIT");
    operation.attributes.set("strides", strides);
    if (const std::optional<int> residual = operation.epilogue.residual) {
      step.inputs[*residual] = rewriter.emit(id, own_cpu_kernel<SubsampleOp>, {step.inputs[*residual]},
                                             {{"strides", strides}}, DType::float32);
    }
    rewriter.replace(id, std::move(step));
    rewriter.infer(id);
    for (const auto [reader, operand] : rewriter.uses().of(image))
      rewriter.edit(reader).attributes.set("strides", Dims{1, 1, 1, 1});
  }
}

}  // namespace runnel::detail
