// TensorFlow writes a dilated (atrous) convolution as a plain one on interleaved parts of the image, which it moves
// into the batch and back. Both moves are copies, and the second keeps the bias and the activation out of the epilogue.

#include "pipeline.hpp"

#include <runnel/detail/ops/window.hpp>

#include <algorithm>
#include <array>
#include <optional>

namespace runnel::detail {
namespace {

/// The elements of an integer value; empty if they are not known.
Dims known_integers(const Rewriter& rewriter, ValueId value) {
  return rewriter.fact(value).value ? to_integers(rewriter.fact(value).value) : Dims();
}

/// The step that gives a value, if it computes that op for the step `user` alone; else `none`.
StepId sole_source(const Rewriter& rewriter, StepId user, std::string_view op) {
  const ValueId value = rewriter.step(user).inputs[0];
  const StepId source = rewriter.producer(value);
  const bool is_sole = rewriter.producer(value, op) != nullptr && rewriter.only_user(value) == user;
  return is_sole && rewriter.can_fuse(source, user) && !rewriter.step(source).pinned ? source : none;
}

bool is_height_axis(const Dims& axes) { return axes == Dims{1} || axes == Dims{-3}; }

/// Whether it is an NHWC convolution with no padding, stride or dilation, whose epilogue treats all pixels alike.
bool is_plain_convolution(const Operation& convolution) {
  const Attributes& attributes = convolution.attributes;
  return attributes.get<std::string>("data_format") == "NHWC" && attributes.get<std::string>("padding") == "VALID" &&
         attributes.get<Dims>("strides") == Dims(4, 1) && attributes.get<Dims>("dilations") == Dims(4, 1) &&
         !convolution.epilogue.residual && !convolution.has_map();
}

/// The steps from a SpaceToBatchND to a BatchToSpaceND. A sequence is convolved as an image of height 1, and so has an
/// ExpandDims before the convolution and a Squeeze after it.
struct Atrous {
  StepId to_batch = none;
  StepId expand = none;
  StepId convolution = none;
  StepId squeeze = none;
};

std::optional<Atrous> atrous_before(const Rewriter& rewriter, StepId to_space) {
  Atrous found{.squeeze = sole_source(rewriter, to_space, "Squeeze")};
  const StepId reader = found.squeeze != none ? found.squeeze : to_space;
  found.convolution =
      std::max(sole_source(rewriter, reader, "Conv2D"), sole_source(rewriter, reader, "DepthwiseConv2dNative"));
  if (found.convolution == none) return std::nullopt;
  if (found.squeeze != none) found.expand = sole_source(rewriter, found.convolution, "ExpandDims");
  if (found.squeeze != none && found.expand == none) return std::nullopt;
  found.to_batch = sole_source(rewriter, found.expand != none ? found.expand : found.convolution, "SpaceToBatchND");
  // Only steps whose shape rules have passed are sure to have their attributes, and sizes that the blocks divide.
  const auto has_failed = [&](StepId id) {
    return id != none && !rewriter.fact(rewriter.step(id).first_output).shape.has_rank();
  };
  const std::array steps{found.to_batch, found.expand, found.convolution, found.squeeze, to_space};
  if (found.to_batch == none || std::ranges::any_of(steps, has_failed)) return std::nullopt;
  if (!is_plain_convolution(*rewriter.step(found.convolution).operation)) return std::nullopt;
  const bool has_other_axis =
      found.squeeze != none &&
      !(is_height_axis(known_integers(rewriter, rewriter.step(found.expand).inputs[1])) &&
        is_height_axis(rewriter.step(found.squeeze).operation->attributes.get<Dims>("squeeze_dims")));
  return has_other_axis ? std::nullopt : std::optional(found);
}

void dilate(Rewriter& rewriter, const Atrous& atrous, StepId to_space_id) {
  const Step& to_batch = rewriter.step(atrous.to_batch);
  const Step& to_space = rewriter.step(to_space_id);
  const Dims block = known_integers(rewriter, to_batch.inputs[1]);
  const Dims paddings = known_integers(rewriter, to_batch.inputs[2]);
  const Dims crops = known_integers(rewriter, to_space.inputs[2]);
  const std::size_t axes = atrous.expand != none ? 1 : 2;
  if (block.size() != axes || paddings.size() != 2 * axes || crops.size() != 2 * axes) return;
  if (known_integers(rewriter, to_space.inputs[1]) != block) return;

  const PartialShape& image = rewriter.fact(to_batch.inputs[0]).shape;
  Dims dilations(4, 1);
  Dims amounts(8);
  for (std::size_t axis = 0, nhwc_axis = 3 - axes; axis < axes; ++axis, ++nhwc_axis) {
    if (!image.has_rank() || !is_known(image[static_cast<int>(axis) + 1])) return;
    dilations[nhwc_axis] = block[axis];
    for (const std::size_t side : {0, 1})
      amounts[2 * nhwc_axis + side] = paddings[2 * axis + side] - crops[2 * axis + side];
  }
  if (std::ranges::min(amounts) < 0) return;
  if (std::max(std::ranges::max(amounts), std::ranges::max(dilations)) > WindowAxis::max_parameter) return;

  Attributes& attributes = rewriter.edit(atrous.convolution).attributes;
  attributes.set("dilations", dilations);
  attributes.set("padding", "EXPLICIT");
  attributes.set("explicit_paddings", amounts);
  rewriter.absorb(atrous.convolution, to_batch);
  rewriter.absorb(atrous.convolution, to_space);
  rewriter.set_input(atrous.expand != none ? atrous.expand : atrous.convolution, 0, to_batch.inputs[0]);
  for (const StepId id : {atrous.expand, atrous.convolution, atrous.squeeze}) {
    if (id != none) rewriter.infer(id);
  }
  rewriter.forward(to_space_id, to_space.inputs[0]);
}

}  // namespace

void DilateConvolutions::run(Rewriter& rewriter, const PassContext& /*context*/) {
  for (const StepId id : rewriter.steps()) {
    if (!rewriter.step(id).computes("BatchToSpaceND")) continue;
    if (const std::optional<Atrous> atrous = atrous_before(rewriter, id)) dilate(rewriter, *atrous, id);
  }
}

}  // namespace runnel::detail
