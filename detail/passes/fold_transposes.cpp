// One sweep pushes transposes down a program. Between two NCHW layers they meet and cancel, so that a whole network
// runs in NHWC, with one transpose at each end.

#include "pipeline.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <array>

namespace runnel::detail {
namespace {

Dims nchw_to_nhwc() { return {0, 2, 3, 1}; }
Dims nhwc_to_nchw() { return {0, 3, 1, 2}; }

/// Reorders `values`, which has `width` numbers for each axis.
Dims permuted(const Dims& values, const Dims& order, Index width = 1) {
  Dims result;
  for (const Index axis : order) result.insert(result.end(), &values[axis * width], &values[axis * width] + width);
  return result;
}

bool is_nchw(const Step& step, std::initializer_list<std::string_view> ops) {
  const auto* format = std::get_if<std::string>(step.operation->attributes.find("data_format"));
  return format != nullptr && *format == "NCHW" && std::ranges::any_of(ops, [&](auto op) { return step.computes(op); });
}

bool is_nchw_window(const Step& step) {
  return is_nchw(step, {"Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool"});
}

class TransposeFolder {
 public:
  TransposeFolder(Rewriter& rewriter, const PassContext& context) : rewriter_(&rewriter), context_(&context) {}

  void visit(StepId id) {
    const Step& step = rewriter_->step(id);
    // A step whose result has no rank may have failed its shape rule, in a branch.
    if (!step.is_pure() || !step.op().is_built_in || step.output_count() == 0 || rank(step.first_output) < 0) return;
    const DType dtype = rewriter_->fact(step.first_output).dtype;
    if (step.computes("MatMul")) return absorb_into_product(id, {"transpose_a", "transpose_b"});
    // The flags of a batched product also conjugate, so they cannot replace a transpose of complex numbers.
    if (step.op().name.starts_with("BatchMatMul") && !dtypes::complexes.contains(dtype)) {
      return absorb_into_product(id, {"adj_x", "adj_y"});
    }
    transpose_ = context_->find_kernel("Transpose", dtype, step);
    if (transpose_ == nullptr) return;
    if (step.computes("Transpose")) return cancel(id);
    if (rank(step.first_output) == 4 && context_->is_on_cpu(step) && wants_channels_last(step)) to_channels_last(id);
  }

 private:
  int rank(ValueId value) const { return rewriter_->fact(value).shape.rank(); }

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
    const DType dtype = rewriter_->fact(value).dtype;
    const ValueId perm = rewriter_->add_constant(Tensor::of<Index>({std::ssize(order)}, order));
    return rewriter_->emit(id, *transpose_, {value, perm}, {{"T", dtype}, {"Tperm", DType::int64}}, dtype);
  }

  void cancel(StepId id) {
    const Step& step = rewriter_->step(id);
    const Dims order = order_of(step.first_output);
    const bool does_nothing = std::ranges::is_sorted(order) && rank(step.inputs[0]) == std::ssize(order);
    if (order.empty() || (!does_nothing && order_of(step.inputs[0]).empty())) return;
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

  /// Whether it is a constant with one value for each channel of an NCHW image, or one for all of them.
  bool is_per_channel(ValueId value) const {
    const Tensor& constant = rewriter_->fact(value).value;
    const int axis = rank(value) - 3;
    return constant && constant.size() == (axis >= 0 ? constant.shape()[axis] : 1);
  }

  bool is_pad(const Step& step) const {
    return (step.computes("Pad") || step.computes("PadV2")) && rewriter_->fact(step.inputs[1]).value;
  }

  /// Whether to convert a step to NHWC. Convolutions and pools always are, since their CPU kernels work in NHWC anyway.
  /// Other steps are converted if that lets two transposes cancel.
  bool wants_channels_last(const Step& step) const {
    const auto was_channels_last = [&](ValueId value) { return order_of(value) == nhwc_to_nchw(); };
    if (step.op().is_elementwise) {
      const auto can_follow = [&](ValueId value) { return was_channels_last(value) || is_per_channel(value); };
      return std::ranges::any_of(step.inputs, was_channels_last) && std::ranges::all_of(step.inputs, can_follow) &&
             rewriter_->fact(step.inputs[0]).dtype == rewriter_->fact(step.first_output).dtype;
    }
    if (is_pad(step)) {
      const StepId user = rewriter_->only_user(step.first_output);
      return was_channels_last(step.inputs[0]) || (user != none && is_nchw_window(rewriter_->step(user)));
    }
    return is_nchw_window(step) ||
           (is_nchw(step, {"BiasAdd", "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}) &&
            was_channels_last(step.inputs[0]));
  }

  /// Replaces a step with its NHWC form and a Transpose of its result, which the next step may cancel.
  void to_channels_last(StepId id) {
    Step step = rewriter_->step(id);
    const ValueId old = std::exchange(step.first_output, none);
    for (ValueId& input : std::span(step.inputs).first(step.op().is_elementwise ? step.inputs.size() : 1)) {
      const Tensor constant = step.op().is_elementwise ? rewriter_->fact(input).value : Tensor();
      input = constant ? rewriter_->add_constant(constant.reshaped({constant.size()}))
                       : transposed(id, input, nchw_to_nhwc());
    }
    Attributes& attributes = step.operation.edit().attributes;
    if (is_pad(step)) {
      const Dims amounts = permuted(to_integers(rewriter_->fact(step.inputs[1]).value), nchw_to_nhwc(), 2);
      step.inputs[1] = rewriter_->add_constant(Tensor::of<Index>({4, 2}, amounts));
      attributes.set("Tpaddings", DType::int64);
    } else if (!step.op().is_elementwise) {
      attributes.set("data_format", "NHWC");
    }
    for (const char* name : {"strides", "dilations", "ksize", "explicit_paddings"}) {
      const Dims* values = std::get_if<Dims>(attributes.find(name));
      if (values != nullptr && values->size() % 4 == 0 && !values->empty()) {
        attributes.set(name, permuted(*values, nchw_to_nhwc(), std::ssize(*values) / 4));
      }
    }
    const StepId turned = rewriter_->insert(id, std::move(step));
    rewriter_->infer(turned);
    const ValueId result = rewriter_->step(turned).first_output;
    // The steps that follow know its sizes by the old symbols.
    rewriter_->facts()[result].shape = permuted(rewriter_->fact(old).shape.dims(), nchw_to_nhwc());
    for (int i = 1; i < rewriter_->step(id).output_count(); ++i) rewriter_->replace_uses(old + i, result + i);
    rewriter_->forward(id, transposed(id, result, nhwc_to_nchw()));
  }

  Rewriter* rewriter_;
  const PassContext* context_;
  const KernelEntry* transpose_ = nullptr;
};

}  // namespace

void FoldTransposes::run(Rewriter& rewriter, const PassContext& context) {
  TransposeFolder folder(rewriter, context);
  for (const StepId id : rewriter.steps()) folder.visit(id);
}

}  // namespace runnel::detail
