// A step that stands before a 1x1 convolution, and could not become the epilogue of the one before it, would cost a
// pass over memory. So do the concatenations of a DenseNet or a detector, the batch norms of a pre-activation block,
// and the gate of squeeze-and-excite. A 3x3 convolution takes only concatenations, such as those of a U-Net.

#include "../kernels/prologue.hpp"
#include "convolutions.hpp"

#include <runnel/detail/kernels/convolution_loops.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace runnel::detail {
namespace {

constexpr KernelEntry convolution_with_prologue{.op = OpDefinition::of<ConvolutionWithPrologue>(),
                                                .bind = &ConvolutionWithPrologue::bind,
                                                .takes_epilogue = [](Inference& /*op*/) { return true; }};

constexpr KernelEntry convolution_of_pieces{.op = OpDefinition::of<ConvolutionOfPieces>(),
                                            .bind = &ConvolutionOfPieces::bind,
                                            .takes_epilogue = [](Inference& /*op*/) { return true; }};

/// Whether Winograd's method serves a convolution, unless its images are tiny. It would widen narrow weights.
bool suits_winograd(const Rewriter& rewriter, StepId id) {
  const std::optional<Window> window = plain_convolution(rewriter, id);
  const auto fits = [](const WindowAxis& axis) { return axis.filter == 3 && axis.stride == 1 && axis.dilation == 1; };
  if (!window || !fits(window->y) || !fits(window->x)) return false;
  const Fact& filter = rewriter.fact(rewriter.step(id).inputs[1]);
  return filter.is_constant && filter.shape[3] >= least_winograd_channels && narrow_form(filter.value) == nullptr;
}

class PrologueMatch {
 public:
  PrologueMatch(Rewriter& rewriter, const PassContext& context, StepId convolution)
      : rewriter_(&rewriter),
        context_(&context),
        convolution_(convolution),
        image_(rewriter.step(convolution).inputs[0]) {}

  void fuse() {
    if (!take_gate()) {
      while (take_channel_function()) {
      }
    }
    const bool computes = !members_.empty();
    // A concatenation that stays for other readers is better read as it is, unless it must be copied anyway.
    if (computes || rewriter_->only_user(image_) != none) find_pieces();
    if (pieces_.size() < 2 && (!computes || could_join_a_cluster())) return;
    replace(convolution_with_prologue, {});
  }

  void fuse_pieces() {
    find_pieces();
    const auto is_wide = [this](ValueId piece) { return rewriter_->fact(piece).shape[3] >= least_winograd_channels; };
    if (pieces_.size() > 1 && std::ranges::all_of(pieces_, is_wide))
      replace(convolution_of_pieces, rewriter_->step(convolution_).operation->attributes);
  }

 private:
  void replace(const KernelEntry& kernel, Attributes attributes) {
    const Step& step = rewriter_->step(convolution_);
    Operation operation = step.operation->fused_as(kernel);
    operation.epilogue = step.operation->epilogue;
    std::vector<ValueId> inputs = step.inputs;
    inputs[0] = image_;
    std::ranges::reverse(members_);
    members_.push_back(convolution_);
    rewriter_->fuse({members_, convolution_, std::move(operation), inputs, step.first_output});
    if (pieces_.size() > 1) rewriter_->absorb(convolution_, rewriter_->step(rewriter_->producer(image_)));
    describe(inputs, attributes);
    rewriter_->edit(convolution_).attributes = std::move(attributes);
    rewriter_->set_inputs(convolution_, std::move(inputs));
  }

  /// The step that gives the image, if nothing else needs that.
  StepId private_producer() const {
    const StepId id = rewriter_->producer(image_);
    if (rewriter_->only_user(image_) == none || !rewriter_->can_fuse(id, convolution_)) return none;
    const Step& step = rewriter_->step(id);
    for (ValueId output = step.first_output; output < step.end_output(); ++output) {
      if (output != image_ && rewriter_->uses().count(output) > 0) return none;
    }
    return step.first_output == image_ ? id : none;
  }

  /// The input of a step that has the shape of its result, or -1.
  int image_input(const Step& step) const {
    const auto input = std::ranges::find_if(step.inputs, [&](ValueId value) {
      return rewriter_->fact(value).shape == rewriter_->fact(image_).shape &&
             rewriter_->fact(value).dtype == DType::float32;
    });
    return input != step.inputs.end() ? static_cast<int>(input - step.inputs.begin()) : -1;
  }

  bool take_gate() {
    const StepId id = private_producer();
    const int input = id != none && rewriter_->step(id).computes("Mul") ? image_input(rewriter_->step(id)) : -1;
    if (input < 0) return false;
    const std::vector<ValueId>& operands = rewriter_->step(id).inputs;
    const PartialShape& image = rewriter_->fact(image_).shape;
    const Fact& gate = rewriter_->fact(operands[1 - input]);
    if (gate.value || gate.shape == image || gate.shape != PartialShape{image[0], 1, 1, image[3]}) return false;
    gate_ = operands[1 - input];
    image_ = operands[input];
    members_.push_back(id);
    return true;
  }

  /// A prologue has an epilogue's scale, shift and clamp.
  bool take_channel_function() {
    const StepId id = private_producer();
    if (id == none) return false;
    const Step& step = rewriter_->step(id);
    const int input = image_input(step);
    if (input < 0 || step.operation->kernel->as_epilogue == nullptr) return false;
    Inference inference = rewriter_->inference(id);
    std::optional<Epilogue> parts =
        step.operation->kernel->as_epilogue(inference, input, context_->environment.instructions);
    if (!parts || parts->residual || !parts->append(parts_) || !parts->bias.empty()) return false;
    parts_ = *std::move(parts);
    image_ = step.inputs[input];
    members_.push_back(id);
    return true;
  }

  /// Whether the image need not be stored before the functions are applied, since they can be fused with its producer.
  bool could_join_a_cluster() const {
    const StepId id = rewriter_->producer(image_);
    if (id == none || rewriter_->only_user(image_) == none || !rewriter_->step(id).is<Step::Compute>()) return false;
    const KernelEntry& kernel = *rewriter_->step(id).operation->kernel;
    return kernel.formula != nullptr || kernel.takes_epilogue != nullptr;
  }

  /// The images that a concatenation joins along the channels to give this value; empty if there is none.
  std::vector<ValueId> joined_images(ValueId value) const {
    const Step* concat = rewriter_->producer(value, "ConcatV2");
    if (concat == nullptr || !rewriter_->can_fuse(rewriter_->producer(value), convolution_)) return {};
    const Tensor& axis = rewriter_->fact(concat->inputs.back()).value;
    std::vector images(concat->inputs.begin(), concat->inputs.end() - 1);
    const bool have_channels = std::ranges::all_of(images, [&](ValueId image) {
      return rewriter_->fact(image).shape.rank() == 4 && rewriter_->fact(image).shape[3] > 0;
    });
    if (!axis || !have_channels || normalize_axis(to_integers(axis).front(), 4) != 3) return {};
    return images;
  }

  /// It looks through nested concatenations. In a DenseNet, none of them is then left with a reader.
  void find_pieces() {
    constexpr std::size_t most_concatenations = 64;
    pieces_ = {image_};
    for (std::size_t i = 0, opened = 0; i < pieces_.size();) {
      const std::vector<ValueId> images =
          opened < most_concatenations ? joined_images(pieces_[i]) : std::vector<ValueId>();
      if (images.empty()) {
        ++i;
        continue;
      }
      ++opened;
      pieces_.insert(pieces_.erase(pieces_.begin() + static_cast<Index>(i)), images.begin(), images.end());
    }
  }

  /// Appends the prologue's operands to the inputs, and adds the attributes that say where they are.
  void describe(std::vector<ValueId>& inputs, Attributes& attributes) const {
    const auto append = [&](ValueId value) {
      inputs.push_back(value);
      return std::ssize(inputs) - 1;
    };
    inputs[0] = pieces_[0];
    Dims positions{0};
    for (const ValueId piece : std::span(pieces_).subspan(1)) positions.push_back(append(piece));
    attributes.set("pieces", positions);
    for (const auto& [name, values] : {std::pair("scale", &parts_.scale), std::pair("shift", &parts_.shift)}) {
      if (!values->empty())
        attributes.set(name, append(rewriter_->add_constant(Tensor::of<float>({std::ssize(*values)}, *values))));
    }
    if (gate_ != none) attributes.set("gate", append(gate_));
    if (parts_.clamp) attributes.set("clamp", std::vector{parts_.clamp->low, parts_.clamp->high});
  }

  Rewriter* rewriter_;
  const PassContext* context_;
  StepId convolution_;
  ValueId image_;                // the input of the earliest member
  std::vector<StepId> members_;  // the latest first
  Epilogue parts_;
  ValueId gate_ = none;
  std::vector<ValueId> pieces_;
};

}  // namespace

void FusePrologues::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps()) {
    if (!rewriter.contains(id) || !context.is_on_cpu(rewriter.step(id))) continue;
    if (is_pointwise_convolution(rewriter, id)) {
      PrologueMatch(rewriter, context, id).fuse();
    } else if (suits_winograd(rewriter, id)) {
      PrologueMatch(rewriter, context, id).fuse_pieces();
    }
  }
}

}  // namespace runnel::detail
