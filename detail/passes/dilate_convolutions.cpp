// TensorFlow writes a dilated (atrous) convolution as a plain one on interleaved parts of the image, which it moves
// into the batch and back. Both moves are copies, and the second keeps the bias and the activation out of the epilogue.

#include "pipeline.hpp"

#include <runnel/detail/ops/window.hpp>

#include <algorithm>
#include <optional>
#include <set>

namespace runnel::detail {
namespace {

/// The elements of an integer value; empty if they are not known.
Dims known_integers(const Rewriter& rewriter, ValueId value) {
  return rewriter.fact(value).value ? to_integers(rewriter.fact(value).value) : Dims();
}

bool is_height_axis(const Dims& axes) { return axes == Dims{1} || axes == Dims{-3}; }

/// Whether it is a convolution with the channels last and no explicit padding, stride or dilation, whose epilogue
/// treats all pixels alike.
bool is_plain_convolution(const Step& step) {
  if (!step.computes("Conv2D") && !step.computes("DepthwiseConv2dNative") && !step.computes("Conv3D")) return false;
  const Attributes& attributes = step.operation->attributes;
  const auto has_only_ones = [&](const char* name) {
    return std::ranges::all_of(attributes.get<Dims>(name), [](Index value) { return value == 1; });
  };
  return attributes.get<std::string>("data_format").ends_with("HWC") &&
         attributes.get<std::string>("padding") != "EXPLICIT" && has_only_ones("strides") &&
         has_only_ones("dilations") && !step.operation->epilogue.residual && !step.operation->has_map();
}

/// The steps between a SpaceToBatchND and a BatchToSpaceND: one convolution, and after it any that treat each pixel by
/// itself, such as a bias, a batch norm or the second half of a separable convolution. A sequence is convolved as an
/// image of height 1, and so has an ExpandDims before the convolution and a Squeeze after it.
struct Atrous {
  StepId to_batch = none;
  StepId expand = none;
  StepId convolution = none;
  std::set<StepId> steps{};  // all between the two ends, in their order
};

class AtrousSearch {
 public:
  AtrousSearch(const Rewriter& rewriter, StepId to_space) : rewriter_(&rewriter), to_space_(to_space) {}

  std::optional<Atrous> find() {
    const Step& to_space = rewriter_->step(to_space_);
    std::vector<ValueId> pending{to_space.inputs[0]};
    while (!pending.empty()) {
      const StepId id = rewriter_->producer(pending.back());
      pending.pop_back();
      if (!can_take(id)) return std::nullopt;
      if (!found_.steps.insert(id).second || (found_.convolution == none && take_convolution(id))) continue;
      if (!take_pixel_step(rewriter_->step(id), pending)) return std::nullopt;
    }
    if (found_.convolution == none || (changes_rank_ && found_.expand == none)) return std::nullopt;
    const int image_rank = rank(rewriter_->step(found_.to_batch).first_output);
    const bool is_whole = rank(to_space.first_output) == image_rank && rank(to_space.inputs[0]) == image_rank;
    const auto is_private = [this](StepId id) { return is_only_read_inside(id); };
    return is_whole && is_private(found_.to_batch) && std::ranges::all_of(found_.steps, is_private)
               ? std::optional(found_)
               : std::nullopt;
  }

 private:
  int rank(ValueId value) const { return rewriter_->fact(value).shape.rank(); }

  /// Only steps whose shape rules have passed are sure to have their attributes, and sizes that the blocks divide.
  bool can_take(StepId id) const {
    return rewriter_->can_fuse(id, to_space_) && !rewriter_->step(id).pinned &&
           rank(rewriter_->step(id).first_output) >= 0;
  }

  bool is_only_read_inside(StepId id) const {
    const Step& step = rewriter_->step(id);
    for (ValueId output = step.first_output; output < step.end_output(); ++output) {
      for (const Use& use : rewriter_->uses().of(output)) {
        if (output != step.first_output || (use.step != to_space_ && !found_.steps.contains(use.step))) return false;
      }
    }
    return true;
  }

  bool is_expansion(const Step& step) const {
    return step.computes("ExpandDims") && rank(step.inputs[0]) == 3 &&
           is_height_axis(known_integers(*rewriter_, step.inputs[1]));
  }

  bool take_convolution(StepId id) {
    const Step& step = rewriter_->step(id);
    if (!is_plain_convolution(step) || step.operation->attributes.get<std::string>("padding") != "VALID") return false;
    const StepId source = rewriter_->producer(step.inputs[0]);
    if (!can_take(source)) return false;
    const StepId expand = is_expansion(rewriter_->step(source)) ? source : none;
    const StepId to_batch = expand != none ? rewriter_->producer(rewriter_->step(expand).inputs[0]) : source;
    if (!can_take(to_batch) || !rewriter_->step(to_batch).computes("SpaceToBatchND")) return false;
    if (rewriter_->only_user(step.inputs[0]) != id) return false;
    found_.to_batch = to_batch;
    found_.expand = expand;
    found_.convolution = id;
    if (expand != none) found_.steps.insert(expand);
    return true;
  }

  /// Whether a value is the same for all pixels, when it is broadcast to an image.
  bool is_per_channel(ValueId value) const {
    const Fact& fact = rewriter_->fact(value);
    return rank(value) == 0 || rank(value) == 1 || (fact.value && fact.value.size() == fact.shape.back());
  }

  /// Whether the step treats each pixel by itself. It adds the step's images to `pending`.
  bool take_pixel_step(const Step& step, std::vector<ValueId>& pending) {
    if (step.op().is_built_in && step.op().is_elementwise) {
      for (const ValueId input : step.inputs) {
        if (!is_per_channel(input)) pending.push_back(input);
        if (rank(input) != rank(step.first_output) && !is_per_channel(input)) return false;
      }
      return true;
    }
    if (step.inputs.empty()) return false;
    pending.push_back(step.inputs[0]);
    const Attributes& attributes = step.operation->attributes;
    if (is_expansion(step) || (step.computes("Squeeze") && rank(step.inputs[0]) == 4 &&
                               is_height_axis(attributes.get<Dims>("squeeze_dims")))) {
      return changes_rank_ = true;
    }
    if (is_plain_convolution(step)) {
      const PartialShape& filter = rewriter_->fact(step.inputs[1]).shape;
      return filter.is_complete() && Shape(filter.dims()).size(0, filter.rank() - 2) == 1;
    }
    const bool normalizes = step.op().is_built_in && step.op().name.starts_with("FusedBatchNorm") &&
                            step.op().name.find("Grad") == std::string_view::npos &&
                            !attributes.get<bool>("is_training");
    return (normalizes || step.computes("BiasAdd")) && attributes.get<std::string>("data_format").ends_with("HWC");
  }

  const Rewriter* rewriter_;
  StepId to_space_;
  Atrous found_;
  bool changes_rank_ = false;
};

void dilate(Rewriter& rewriter, const Atrous& atrous, StepId to_space_id) {
  const Step& to_batch = rewriter.step(atrous.to_batch);
  const Step& to_space = rewriter.step(to_space_id);
  const Dims block = known_integers(rewriter, to_batch.inputs[1]);
  const Dims paddings = known_integers(rewriter, to_batch.inputs[2]);
  const Dims crops = known_integers(rewriter, to_space.inputs[2]);
  const PartialShape& image = rewriter.fact(to_batch.inputs[0]).shape;
  const std::size_t axes = block.size();
  if (axes == 0 || std::ssize(block) > image.rank() - 2 || paddings.size() != 2 * axes || crops.size() != 2 * axes)
    return;
  if (known_integers(rewriter, to_space.inputs[1]) != block) return;

  const std::size_t first_axis = atrous.expand != none ? 2 : 1;
  Dims dilations(image.rank() + first_axis - 1, 1);
  Dims amounts(2 * dilations.size());
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (!is_known(image[static_cast<int>(axis) + 1])) return;
    dilations[first_axis + axis] = block[axis];
    for (const std::size_t side : {0, 1})
      amounts[2 * (first_axis + axis) + side] = paddings[2 * axis + side] - crops[2 * axis + side];
  }
  if (std::ranges::min(amounts) < 0) return;
  if (std::max(std::ranges::max(amounts), std::ranges::max(dilations)) > WindowAxis::max_parameter) return;

  Attributes& attributes = rewriter.edit(atrous.convolution).attributes;
  attributes.set("dilations", dilations);
  // Without padding of its own, it can still absorb that of a Pad, as a causal convolution has.
  if (std::ranges::max(amounts) > 0) {
    attributes.set("padding", "EXPLICIT");
    attributes.set("explicit_paddings", amounts);
  }
  rewriter.absorb(atrous.convolution, to_batch);
  rewriter.absorb(atrous.convolution, to_space);
  rewriter.set_input(atrous.expand != none ? atrous.expand : atrous.convolution, 0, to_batch.inputs[0]);
  for (const StepId id : atrous.steps) rewriter.infer(id);
  rewriter.forward(to_space_id, to_space.inputs[0]);
}

}  // namespace

void DilateConvolutions::run(Rewriter& rewriter, const PassContext& /*context*/) {
  for (const StepId id : rewriter.steps()) {
    if (!rewriter.step(id).computes("BatchToSpaceND")) continue;
    if (const std::optional<Atrous> atrous = AtrousSearch(rewriter, id).find()) dilate(rewriter, *atrous, id);
  }
}

}  // namespace runnel::detail
