// One sweep pushes transposes down a program. Between two layers that have the channels first they meet and cancel, so
// that a whole network runs with the channels last, with one transpose at each end.

#include "channels_last_form.hpp"
#include "pipeline.hpp"

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace runnel::detail {
namespace {

/// Whether moving its channels leaves the elements of an image in their order.
bool has_no_layout(const PartialShape& image) {
  return image[1] == 1 || std::all_of(image.dims().begin() + 2, image.dims().end(), [](Index dim) { return dim == 1; });
}

class TransposeFolder {
 public:
  TransposeFolder(Rewriter& rewriter, const PassContext& context) : rewriter_(&rewriter), context_(&context) {}

  void visit(StepId id) {
    const Step& step = rewriter_->step(id);
    if (!step.is_pure() || !step.op().is_built_in || step.output_count() == 0) return;
    const DType dtype = rewriter_->fact(step.first_output).dtype;
    if (step.computes("MatMul")) return absorb_into_product(id, {"transpose_a", "transpose_b"});
    // The flags of a batched product also conjugate, so they cannot replace a transpose of complex numbers.
    if (step.op().name.starts_with("BatchMatMul") && !dtypes::complexes.contains(dtype)) {
      return absorb_into_product(id, {"adj_x", "adj_y"});
    }
    if (step.computes("Transpose")) {
      if (can_transpose(step, step.first_output)) cancel(id);
    } else if (const std::optional<ChannelsLastForm> form = form_of(step); form && pays(id, *form)) {
      to_channels_last(id, *form);
    }
  }

 private:
  using Kind = ChannelsLastForm::Kind;

  int rank(ValueId value) const { return rewriter_->fact(value).shape.rank(); }

  const KernelEntry* transpose_kernel(const Step& beside, ValueId value) const {
    return context_->find_kernel("Transpose", rewriter_->fact(value).dtype, beside);
  }
  bool can_transpose(const Step& beside, ValueId value) const {
    return rank(value) >= 0 && transpose_kernel(beside, value) != nullptr;
  }

  /// The order of the Transpose that gives a value; empty if none does.
  Dims order_of(ValueId value) const {
    const Step* transpose = rewriter_->producer(value, "Transpose");
    if (transpose == nullptr || rank(value) < 0 || !rewriter_->fact(transpose->inputs[1]).value) return {};
    Dims order = to_integers(rewriter_->fact(transpose->inputs[1]).value);
    for (Index& axis : order) axis = normalize_axis(axis, rank(value));
    return order;
  }
  ValueId source_of(ValueId transposed) const { return rewriter_->producer(transposed, "Transpose")->inputs[0]; }

  /// Transposes a value for use by the step `id`. It combines this with a Transpose that gives the value, and adds no
  /// step if the two cancel.
  ValueId transposed(StepId id, ValueId value, Dims order) {
    if (const Dims earlier = order_of(value); !earlier.empty()) {
      order = permuted(earlier, order);
      value = source_of(value);
    }
    if (std::ranges::is_sorted(order) && rank(value) == std::ssize(order)) return value;
    // A value that several steps read in another layout, as a residual is, is transposed once.
    const Step& user = rewriter_->step(id);
    ValueId& result = transposes_.try_emplace({value, order, user.guard, user.device()}, none).first->second;
    if (result != none && rewriter_->producer(result) != none) return result;
    const DType dtype = rewriter_->fact(value).dtype;
    const ValueId perm = rewriter_->add_constant(Tensor::of<Index>({std::ssize(order)}, order));
    return result = rewriter_->emit(id, *transpose_kernel(user, value), {value, perm},
                                    {{"T", dtype}, {"Tperm", DType::int64}}, dtype);
  }

  void cancel(StepId id) {
    const Step& step = rewriter_->step(id);
    const Dims order = order_of(step.first_output);
    const bool does_nothing = std::ranges::is_sorted(order) && rank(step.inputs[0]) == std::ssize(order);
    if (order.empty()) return;
    if (!does_nothing && order_of(step.inputs[0]).empty()) {
      transposes_.try_emplace({step.inputs[0], order, step.guard, step.device()}, step.first_output);
      return;
    }
    rewriter_->forward(id, transposed(id, step.inputs[0], order));
  }

  void absorb_into_product(StepId id, const std::array<const char*, 2>& flags) {
    for (const int input : {0, 1}) {
      const ValueId factor = rewriter_->step(id).inputs[input];
      Dims order = order_of(factor);
      if (order.size() < 2 || rank(source_of(factor)) < 0) continue;
      std::swap(order.end()[-1], order.end()[-2]);
      if (!std::ranges::is_sorted(order)) continue;
      Attributes& attributes = rewriter_->edit(id).attributes;
      attributes.set(flags[input], !attributes.get<bool>(flags[input]));
      rewriter_->absorb(id, *rewriter_->producer(factor, "Transpose"));
      rewriter_->set_input(id, input, source_of(factor));
    }
  }

  std::optional<ChannelsLastForm> form_of(const Step& step) const {
    // A step whose result has no rank may have failed its shape rule, in a branch.
    if (!step.is_pure() || !step.op().is_built_in || step.output_count() == 0 || rank(step.first_output) < 0) return {};
    std::optional<ChannelsLastForm> form =
        context_->is_on_cpu(step) ? channels_last_form(*rewriter_, step) : std::nullopt;
    const auto can_move = [&](int image) { return can_transpose(step, step.inputs[image]); };
    return form && can_transpose(step, step.first_output) && std::ranges::all_of(form->images, can_move) ? form
                                                                                                         : std::nullopt;
  }

  /// Whether it is a constant with one value for each channel of an image of this rank, or one for all of them.
  bool is_per_channel(ValueId value, int image_rank) const {
    const Tensor& constant = rewriter_->fact(value).value;
    const int axis = rank(value) - image_rank + 1;
    return constant && constant.size() > 0 && constant.size() == (axis >= 0 ? constant.shape()[axis] : 1);
  }

  /// Whether a later step would read one of this one's results with the channels last.
  bool is_wanted_last(const Step& step) {
    if (wanted_last_.empty()) find_wanted_last();
    return std::ranges::count(wanted_last_.begin() + step.first_output, wanted_last_.begin() + step.end_output(),
                              true) > 0;
  }

  void find_wanted_last() {
    wanted_last_.resize(rewriter_->facts().size());
    for (const StepId id : rewriter_->steps_backwards()) {
      const Step& step = rewriter_->step(id);
      if (step.computes("Transpose")) {
        const int its_rank = rank(step.first_output);
        if (its_rank > 2 && order_of(step.first_output) == channels_to_last(its_rank))
          wanted_last_[step.inputs[0]] = true;
      } else if (const std::optional<ChannelsLastForm> form = form_of(step)) {
        if (form->kind != Kind::window && !std::ranges::is_sorted(form->order) && !is_wanted_last(step)) continue;
        for (const int image : form->images) wanted_last_[step.inputs[image]] = true;
      }
    }
  }

  /// Whether to move a step's channels. That must not leave more to transpose than there was, unless the new transpose
  /// of its result is going to cancel.
  bool pays(StepId id, const ChannelsLastForm& form) {
    if (form.kind == Kind::window) return true;
    const Step& step = rewriter_->step(id);
    int cancelled = 0;
    int added = 0;
    bool frees_a_transpose = false;
    bool has_maps = false;  // constants that vary over the pixels
    for (const int position : form.images) {
      const ValueId image = step.inputs[position];
      if (rewriter_->fact(image).value) {
        has_maps = has_maps || !is_per_channel(image, rank(step.first_output));
      } else if (order_of(image) == channels_to_first(rank(image))) {
        ++cancelled;
        frees_a_transpose = frees_a_transpose || rewriter_->only_user(image) == id;
      } else if (!has_no_layout(rewriter_->fact(image).shape)) {
        ++added;
      }
    }
    if (cancelled == 0) {
      return form.kind == Kind::border && rewriter_->only_user(step.first_output) != none && is_wanted_last(step);
    }
    // Pointwise steps follow even at the end of a network, where they can then be a convolution's epilogue.
    const bool keeps_size =
        form.kind == Kind::pointwise && !has_maps && (frees_a_transpose || rank(step.first_output) > 3);
    const bool needs_no_transpose = std::ranges::is_sorted(form.order);
    if (added == 0 && (needs_no_transpose || keeps_size || (frees_a_transpose && step.computes("BatchToSpaceND"))))
      return true;
    return added <= cancelled && is_wanted_last(step);
  }

  /// A constant, broadcast to this rank, with its channels moved.
  ValueId moved_constant(const Step& step, ValueId value, int image_rank) {
    const Tensor constant = rewriter_->fact(value).value;
    if (step.op().is_elementwise && is_per_channel(value, image_rank)) {
      return rewriter_->add_constant(constant.reshaped({constant.size()}));
    }
    const Dims dims = join_dims(Dims(image_rank - rank(value), 1), constant.shape().dims());
    const Dims order = channels_to_last(image_rank);
    Tensor moved = step.operation->budget.uninitialized(constant.dtype(), permuted(dims, order));
    StridedCopy::transpose(constant.dtype(), dims, order)(constant.data(), moved.mutable_data());
    return rewriter_->add_constant(moved);
  }

  /// Integers in the dtype of those that they replace, and in their shape but for its first size.
  ValueId replacing_integers(ValueId old, const Dims& values) {
    Dims dims = rewriter_->fact(old).shape.dims();
    if (!dims.empty() && !values.empty()) dims[0] = std::ssize(values) / Shape(dims).size(1, rank(old));
    if (rewriter_->fact(old).dtype == DType::int64) return rewriter_->add_constant(Tensor::of<Index>(dims, values));
    return rewriter_->add_constant(
        Tensor::of<std::int32_t>(dims, std::vector<std::int32_t>(values.begin(), values.end())));
  }

  /// Replaces a step with its other form and a Transpose of each result, which the next step may cancel.
  void to_channels_last(StepId id, const ChannelsLastForm& form) {
    Step step = rewriter_->step(id);
    const ValueId old = std::exchange(step.first_output, none);
    for (const int position : form.images) {
      const ValueId image = step.inputs[position];
      const int image_rank = std::max(rank(image), form.images.size() > 1 ? rank(old) : 0);
      step.inputs[position] = rewriter_->fact(image).value ? moved_constant(rewriter_->step(id), image, image_rank)
                                                           : transposed(id, image, channels_to_last(image_rank));
    }
    for (const auto& [position, values] : form.integers) {
      step.inputs[position] = replacing_integers(step.inputs[position], values);
    }
    for (const auto& [name, value] : form.attributes) step.operation.edit().attributes.set(name, value);
    const StepId turned = rewriter_->insert(id, std::move(step));
    rewriter_->infer(turned);
    const ValueId result = rewriter_->step(turned).first_output;
    for (int i = rewriter_->step(id).output_count() - 1; i >= 0; --i) {
      ValueId value = result + i;
      if (i < form.results) {
        // The steps that follow know its sizes by the old symbols.
        Dims dims(form.order.size());
        for (int axis = 0; axis < rank(old + i); ++axis) dims[form.order[axis]] = rewriter_->fact(old + i).shape[axis];
        rewriter_->facts()[value].shape = std::move(dims);
        value = transposed(id, value, form.order);
      }
      i > 0 ? rewriter_->replace_uses(old + i, value) : rewriter_->forward(id, value);
    }
  }

  Rewriter* rewriter_;
  const PassContext* context_;
  /// The transposes so far, by their input, order, guard and device.
  std::map<std::tuple<ValueId, Dims, ValueId, int>, ValueId> transposes_;
  std::vector<bool> wanted_last_;  // for each value; it is filled in when it is first needed
};

}  // namespace

void FoldTransposes::run(Rewriter& rewriter, const PassContext& context) {
  TransposeFolder folder(rewriter, context);
  for (const StepId id : rewriter.steps()) folder.visit(id);
}

}  // namespace runnel::detail
