// A language model keeps the keys and values of all its layers in one tensor. For each token it slices out every part,
// writes a row into that, and stacks the parts again, which copies the whole cache four times. This writes the rows
// into the cache itself, one update after another, and has attention read its parts where they lie.

#include "../kernels/attention.hpp"
#include "pipeline.hpp"

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/tensor_part.hpp>
#include <runnel/kernels/cpu/dynamic_slice.hpp>
#include <runnel/ops/slice.hpp>

#include <algorithm>
#include <map>
#include <optional>

namespace runnel::detail {
namespace {

/// Copies the part of its input that the attribute `part` names.
struct TakePart {
  static constexpr std::string_view name = "_TakePart";
  static constexpr std::string_view signature = "whole: T -> part: T";
  static void infer(Inference& op) { op.set_output(TensorPart(op.attribute<Dims>("part")).shape_in(op.shape(0))); }
  static Launch bind(Binding& op) {
    const Layout layout = TensorPart(op.attribute<Dims>("part")).layout_in(op.shape(0));
    return [copy = StridedCopy(op.dtype(0), op.output_shape().dims(), layout)](const Call& call) {
      copy(call.input(0), call.output(), call.stop_check());
    };
  }
};

/// XlaDynamicUpdateSlice within such a part. It gives the whole tensor.
struct UpdatePart {
  static constexpr std::string_view name = UpdateInPlace::update_part;
  static constexpr std::string_view signature = "whole: T, update: T, indices: Tindices -> output: T";
  static void infer(Inference& op) {
    check_dynamic_slice(op, TensorPart(op.attribute<Dims>("part")).shape_in(op.shape(0)), op.shape(1), 2);
    op.set_output(op.shape(0));
  }
  static Launch bind(Binding& op) {
    const TensorPart part(op.attribute<Dims>("part"));
    return bind_slice_update(op, part.shape_in(op.shape(0)).dims(), part.layout_in(op.shape(0)));
  }
};

/// A tree of Packs that puts a tensor together again from its own parts, some of them updated.
class Restacking {
 public:
  Restacking(Rewriter& rewriter, StepId pack) : rewriter_(&rewriter), pack_(pack) {}

  void rewrite() {
    const ValueId result = rewriter_->step(pack_).first_output;
    const int rank = rewriter_->fact(result).shape.rank();
    if (rank < 1 || !match(result, TensorPart::all_of(rank)) || updates_.empty()) return;
    const DType dtype = rewriter_->fact(result).dtype;
    ValueId latest = whole_;
    std::map<ValueId, TensorPart> taken;
    for (const StepId id : rewriter_->steps()) {
      if (!rewriter_->contains(id)) continue;
      const Step& step = rewriter_->step(id);
      if (&step.op() == &own_cpu_kernel<AttentionOp>.op && rewriter_->can_fuse(id, pack_))
        read_in_place(id, latest, taken);
      if (!updates_.contains(id)) continue;
      const TensorPart& part = updates_.at(id);
      const Attributes attributes{{"part", part.indices()}, {"Tindices", rewriter_->fact(step.inputs[2]).dtype}};
      latest =
          rewriter_->emit(id, own_cpu_kernel<UpdatePart>, {latest, step.inputs[1], step.inputs[2]}, attributes, dtype);
      const ValueId copy = rewriter_->emit(id, own_cpu_kernel<TakePart>, {latest}, attributes, dtype);
      taken.emplace(copy, part);
      rewriter_->forward(id, copy);
    }
    rewriter_->forward(pack_, latest);
  }

 private:
  /// Whether the value is this part of the whole, perhaps updated.
  bool match(ValueId value, const TensorPart& part) {
    const StepId id = rewriter_->producer(value);
    if (id == none || !rewriter_->can_fuse(id, pack_)) return is_part(value, part);
    const Step& step = rewriter_->step(id);
    if (step.computes("XlaDynamicUpdateSlice"))
      return is_part(step.inputs[0], part) && updates_.emplace(id, part).second;
    if (!step.computes("Pack")) return is_part(value, part);
    const int rank = rewriter_->fact(value).shape.rank();
    // A Pack that is used twice could be visited ever more often.
    if (rank < 1 || rank != part.rank() || (id != pack_ && rewriter_->only_user(value) == none)) return false;
    const int axis = normalize_axis(step.operation->attributes.get<Index>("axis"), rank);
    for (Index i = 0; i < std::ssize(step.inputs); ++i) {
      if (!match(step.inputs[i], part.at(axis, i))) return false;
    }
    return part.shape_in(rewriter_->fact(whole_).shape)[axis] == std::ssize(step.inputs);
  }

  /// Follows slices back from the value. The first part that is found tells which tensor the whole is.
  bool is_part(ValueId value, const TensorPart& part) {
    std::vector<StepId> slices;
    const Index rank = std::ssize(part.indices());
    for (; rewriter_->fact(value).shape.rank() != rank; value = rewriter_->step(slices.back()).inputs[0]) {
      if (rewriter_->producer(value, "StridedSlice") == nullptr || std::ssize(slices) == rank) return false;
      slices.push_back(rewriter_->producer(value));
    }
    std::optional<TensorPart> found = TensorPart::all_of(rank);
    for (; found && !slices.empty(); slices.pop_back()) found = after_slice(*found, slices.back());
    if (whole_ == none) whole_ = value;
    return value == whole_ && found == part;
  }

  /// Nothing, unless the slice only picks single indices.
  std::optional<TensorPart> after_slice(TensorPart part, StepId id) const {
    Inference op = rewriter_->inference(id);
    const std::optional<StridedSliceSpec> spec = ops::StridedSlice::known_spec(op);
    if (!spec || op.attribute<Index>("new_axis_mask") != 0 || op.shape(0).rank() != part.rank()) return std::nullopt;
    const Dims& dims = op.shape(0).dims();
    for (int axis = std::ssize(dims) - 1; axis >= 0; --axis) {
      const StridedSliceSpec::Axis& range = spec->axes[axis];
      if (range.is_single_index && range.is_known) {
        part = part.at(axis, range.first);
      } else if (range.is_single_index || range.count != dims[axis] || range.count == unknown_dim || range.step != 1) {
        return std::nullopt;
      }
    }
    return part;
  }

  /// Later updates are to other parts, so attention can read the latest tensor, and then keeps none of them from being
  /// in place.
  void read_in_place(StepId attention, ValueId latest, const std::map<ValueId, TensorPart>& taken) {
    for (int port = 0; port < std::ssize(AttentionOp::part_attributes); ++port) {
      const auto found = taken.find(rewriter_->step(attention).inputs[port]);
      if (found == taken.end() ||
          rewriter_->step(attention).operation->attributes.find(AttentionOp::column_attributes[port]) != nullptr)
        continue;
      rewriter_->edit(attention).attributes.set(AttentionOp::part_attributes[port], found->second.indices());
      rewriter_->set_input(attention, port, latest);
    }
  }

  Rewriter* rewriter_;
  StepId pack_;
  ValueId whole_ = none;
  std::map<StepId, TensorPart> updates_;
};

}  // namespace

void UpdateInPlace::run(Rewriter& rewriter, const PassContext& context) {
  // From the end, so that the outermost Pack comes first.
  for (const StepId id : rewriter.steps_backwards()) {
    if (rewriter.contains(id) && rewriter.step(id).computes("Pack") && context.is_on_cpu(rewriter.step(id)))
      Restacking(rewriter, id).rewrite();
  }
}

}  // namespace runnel::detail
