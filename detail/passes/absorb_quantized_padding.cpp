// A quantised convolution pads with its input's zero point, so it can take over a PadV2 of that value.

#include "pipeline.hpp"

#include <runnel/ops/quantized_layers.hpp>

namespace runnel::detail {

void AbsorbQuantizedPadding::run(Rewriter& rewriter, const PassContext& /*context*/) {
  for (const StepId id : rewriter.steps()) {
    const Step& step = rewriter.step(id);
    if (!step.computes(ops::QLinearConv2D::name) && !step.computes(ops::QLinearDepthwiseConv2D::name)) continue;
    const Step* pad = rewriter.producer(step.inputs[0], "PadV2");
    if (pad == nullptr || pad->device() != step.device() || rewriter.fact(pad->first_output).shape.rank() != 4)
      continue;

    const Tensor& amounts = rewriter.fact(pad->inputs[1]).value;
    const Tensor& value = rewriter.fact(pad->inputs[2]).value;
    Attributes attributes = step.operation->attributes;
    if (!amounts || !value || to_integers(value).front() != attributes.get<Index>("input_zero_point") ||
        !ForwardConvolution::absorb_padding(attributes, to_integers(amounts))) {
      continue;
    }
    rewriter.edit(id).attributes = std::move(attributes);
    rewriter.absorb(id, *pad);
    rewriter.set_input(id, 0, pad->inputs[0]);
  }
}

}  // namespace runnel::detail
