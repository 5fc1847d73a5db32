// A 1x1 convolution with a stride of 2 skips three pixels in four. If all the readers of an image do so, as between the
// stages of a ResNet, the convolution that makes the image can take the stride instead. The sweep goes backwards, so
// that a stride moves up through any number of 1x1 convolutions.

#include "convolutions.hpp"

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/ops/quantized_layers.hpp>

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

/// The window of a plain convolution, or of a quantised one.
std::optional<Window> convolution_at(const Rewriter& rewriter, StepId id) {
  if (id == none || !rewriter.step(id).computes(ops::QLinearConv2D::name)) return plain_convolution(rewriter, id);
  const Inference op = rewriter.inference(id);
  if (!op.output_shape().has_rank() || op.shape(0).rank() != 4 || !op.shape(1).is_complete()) return std::nullopt;
  return ops::Conv2D::window_of(op, op.shape(0), ops::QLinearConv2D::as_filter(op.shape(1)));
}

/// The strides with which a step picks single pixels from its first input. Empty if it does not.
Dims strides_of_reader(const Rewriter& rewriter, StepId id) {
  if (id != none && rewriter.step(id).operation->kernel == &own_cpu_kernel<SubsampleOp>) {
    return rewriter.step(id).operation->attributes.get<Dims>("strides");
  }
  const std::optional<Window> window = convolution_at(rewriter, id);
  if (!window || !reads_single_pixels(*window) || !has_strides(*window)) return {};
  return {1, window->y.stride, window->x.stride, 1};
}

/// The strides with which all the readers of an image pick single pixels from it. Empty if they do not.
Dims strides_of_readers(const Rewriter& rewriter, ValueId image, const PassContext& context) {
  Dims common;
  for (const auto [id, operand] : rewriter.uses().of(image)) {
    const Dims strides = operand == 0 ? strides_of_reader(rewriter, id) : Dims();
    if (strides.empty() || !context.is_on_cpu(rewriter.step(id))) return {};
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

/// A quantised layer's residual is a step of its own.
bool joins_quantized_images(const Rewriter& rewriter, const Step& step) {
  const auto is_whole = [&](ValueId input) {
    return rewriter.fact(input).shape == rewriter.fact(step.first_output).shape;
  };
  return step.computes(ops::QLinearBinary::name) && rewriter.fact(step.first_output).shape.rank() == 4 &&
         std::ranges::all_of(step.inputs, is_whole);
}

/// Returns whether the step could take the strides of its readers.
bool take_strides(Rewriter& rewriter, StepId id, const PassContext& context) {
  const std::optional<Window> window = convolution_at(rewriter, id);
  const bool can_stride = window && !has_strides(*window) && window->y.dilation * window->x.dilation == 1;
  if (!(can_stride || joins_quantized_images(rewriter, rewriter.step(id))) || !context.is_on_cpu(rewriter.step(id)))
    return false;
  Step step = rewriter.step(id);
  const Dims strides = strides_of_readers(rewriter, step.first_output, context);
  if (strides.empty()) return false;

  const auto subsample = [&](ValueId& image) {
    image = rewriter.emit(id, own_cpu_kernel<SubsampleOp>, {image}, {{"strides", strides}}, rewriter.fact(image).dtype);
  };
  if (window) {
    Operation& operation = step.operation.edit();
    operation.attributes.set("explicit_paddings", explicit_paddings(*window, operation.attributes));
    operation.attributes.set("padding", "EXPLICIT");
    operation.attributes.set("strides", strides);
    if (const std::optional<int> residual = operation.epilogue.residual) subsample(step.inputs[*residual]);
  } else {
    std::ranges::for_each(step.inputs, subsample);
  }
  rewriter.replace(id, std::move(step));
  rewriter.infer(id);
  return true;
}

}  // namespace

void HoistStrides::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps_backwards()) {
    if (!take_strides(rewriter, id, context)) continue;
    const ValueId image = rewriter.step(id).first_output;
    const auto readers = rewriter.uses().of(image);
    for (const Use& use : std::vector(readers.begin(), readers.end())) {
      if (rewriter.step(use.step).operation->kernel == &own_cpu_kernel<SubsampleOp>) {
        rewriter.forward(use.step, image);
      } else {
        rewriter.edit(use.step).attributes.set("strides", Dims{1, 1, 1, 1});
      }
    }
  }
}

}  // namespace runnel::detail
