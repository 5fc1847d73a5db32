// Attention is recognised by its structure alone: a product, a softmax along one operand's axis with perhaps scales and
// masks around it, and a product that sums over that axis. Every product is read as an Einsum, and a Transpose before
// or after one only reorders its letters.

#include "../kernels/attention.hpp"
#include "pipeline.hpp"
#include "products.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>

namespace runnel::detail {
namespace {

class AttentionMatch {
 public:
  AttentionMatch(Rewriter& rewriter, StepId first) : rewriter_(&rewriter), members_{first} {}

  void fuse(EinsumSpec first) {
    const Step& lead = rewriter_->step(members_[0]);
    ValueId scores = lead.first_output;
    if (const std::optional<Dims> order = order_of(rewriter_->only_user(scores))) {
      const Labels given = first.output;
      for (std::size_t axis = 0; axis < order->size(); ++axis) first.output[axis] = given[(*order)[axis]];
      members_.push_back(rewriter_->only_user(scores));
      scores = rewriter_->step(members_.back()).first_output;
    }
    if (!read_first_product(first, lead)) return;
    while (read_function(scores)) scores = rewriter_->step(members_.back()).first_output;
    if (std::ranges::count(functions_, AttentionOp::softmax_sign) != 1 || !read_second_product(scores)) return;
    const StepId lead_id = members_[0];
    absorb_transposes();
    const StepId last = members_.back();
    std::ranges::sort(members_);
    if (!std::ranges::all_of(members_, [&](StepId id) { return rewriter_->can_fuse(id, last); })) return;

    Operation operation = lead.operation->fused_as(own_cpu_kernel<AttentionOp>);
    operation.attributes = {{"queries", terms_[0]}, {"keys", terms_[1]}, {"values", terms_[2]},
                            {"scores", scores_},    {"output", output_}, {"functions", functions_}};
    rewriter_->fuse({members_, lead_id, std::move(operation), inputs_, rewriter_->step(last).first_output});
  }

 private:
  using Labels = EinsumSpec::Labels;
  using Letters = std::map<int, char>;

  static bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }
  static bool are_distinct(const Labels& labels) {
    return std::ranges::all_of(labels, [&](int label) { return std::ranges::count(labels, label) == 1; });
  }
  static bool has_no_diagonal(const EinsumSpec& spec) {
    return std::ranges::all_of(spec.inputs, are_distinct) && are_distinct(spec.output);
  }
  /// The labels that `others` lacks.
  static Labels without(Labels labels, const Labels& others) {
    std::erase_if(labels, [&](int label) { return has(others, label); });
    return labels;
  }
  static std::string spell(const Labels& labels, const Letters& letters, bool marks_broadcasts) {
    std::string term;
    for (const int label : labels)
      term += static_cast<char>(letters.at(label) + (marks_broadcasts && label < 0 ? 'A' - 'a' : 0));
    return term;
  }

  /// The keys are the operand that alone has the last axis of the scores. The two share one axis that is summed over.
  bool read_first_product(const EinsumSpec& spec, const Step& step) {
    constexpr std::size_t most_axes = 16;
    if (!has_no_diagonal(spec) || spec.output.size() < 2 || spec.output.size() > most_axes) return false;
    const int keys = has(spec.inputs[0], spec.output.back()) ? 0 : 1;
    const Labels depth = without(spec.inputs[0], spec.output);
    if (has(spec.inputs[1 - keys], spec.output.back()) || depth.size() != 1 ||
        without(spec.inputs[1], spec.output) != depth)
      return false;
    Letters letters{{depth[0], 'y'}};
    for (const int label : spec.output) scores_ += letters[label] = static_cast<char>('a' + scores_.size());
    terms_[0] = spell(spec.inputs[1 - keys], letters, true);
    terms_[1] = spell(spec.inputs[keys], letters, true);
    inputs_ = {step.inputs[1 - keys], step.inputs[keys], none};
    return true;
  }

  bool read_function(ValueId scores) {
    const StepId id = rewriter_->only_user(scores);
    if (id == none) return false;
    const Step& step = rewriter_->step(id);
    const char sign = sign_of(step, scores);
    if (sign == 0 || rewriter_->fact(step.first_output).shape.rank() != std::ssize(scores_)) return false;
    std::ranges::remove_copy(step.inputs, std::back_inserter(inputs_), scores);
    functions_ += sign;
    members_.push_back(id);
    return true;
  }

  /// The character of `AttentionOp` for what a step does to the scores, or 0.
  char sign_of(const Step& step, ValueId scores) const {
    if (step.computes("Softmax")) return AttentionOp::softmax_sign;
    if (step.computes("Mul")) return '*';
    if (step.computes("AddV2") || step.computes("Add")) return '+';
    if (step.computes("RealDiv") && step.inputs[0] == scores) return '/';
    if (step.computes("Sub") && step.inputs[0] == scores) return '-';
    if (!step.computes("SelectV2")) return 0;
    const PartialShape& fill = rewriter_->fact(step.inputs[step.inputs[1] == scores ? 2 : 1]).shape;
    if (!fill.is_complete() || fill.size() != 1) return 0;
    return step.inputs[1] == scores ? '?' : '!';
  }

  /// It sums over the keys, and keeps every other axis of the scores and one of the values' own.
  bool read_second_product(ValueId scores) {
    const StepId id = rewriter_->only_user(scores);
    const std::optional<EinsumSpec> spec = product_as_einsum(*rewriter_, id);
    if (!spec || !has_no_diagonal(*spec)) return false;
    const int values = rewriter_->step(id).inputs[0] == scores ? 1 : 0;
    const Labels& weights = spec->inputs[1 - values];
    const Labels summed{weights.back()};
    const Labels depth = without(spec->inputs[values], weights);
    if (depth.size() != 1 || without(weights, spec->output) != summed ||
        without(spec->inputs[values], spec->output) != summed)
      return false;
    Letters letters{{depth[0], 'z'}};
    for (std::size_t axis = 0; axis < weights.size(); ++axis) letters[weights[axis]] = scores_[axis];
    terms_[2] = spell(spec->inputs[values], letters, true);
    output_ = spell(spec->output, letters, false);
    inputs_[2] = rewriter_->step(id).inputs[values];
    members_.push_back(id);
    return true;
  }

  /// The order of a step's axes, if it is a Transpose that can be part of the attention.
  std::optional<Dims> order_of(StepId id) const {
    if (id == none || !rewriter_->step(id).computes("Transpose")) return std::nullopt;
    const Step& step = rewriter_->step(id);
    const int rank = rewriter_->fact(step.first_output).shape.rank();
    const Tensor& perm = rewriter_->fact(step.inputs[1]).value;
    if (!perm || rank < 0 || !rewriter_->can_fuse(id, members_[0])) return std::nullopt;
    Dims order = to_integers(perm);
    for (Index& axis : order) axis = normalize_axis(axis, rank);
    return order;
  }

  /// The last member stays last.
  void absorb_transposes() {
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      const StepId id = rewriter_->producer(inputs_[i]);
      const std::optional<Dims> order = order_of(id);
      if (!order || rewriter_->only_user(inputs_[i]) == none) continue;
      const std::string transposed = terms_[i];
      for (std::size_t axis = 0; axis < order->size(); ++axis) terms_[i][(*order)[axis]] = transposed[axis];
      inputs_[i] = rewriter_->step(id).inputs[0];
      members_.insert(members_.end() - 1, id);
    }
    const StepId id = rewriter_->only_user(rewriter_->step(members_.back()).first_output);
    if (const std::optional<Dims> order = order_of(id)) {
      const std::string given = output_;
      for (std::size_t axis = 0; axis < order->size(); ++axis) output_[axis] = given[(*order)[axis]];
      members_.push_back(id);
    }
  }

  Rewriter* rewriter_;
  std::vector<StepId> members_;
  std::vector<ValueId> inputs_;
  std::array<std::string, 3> terms_;  // of the queries, the keys and the values
  std::string scores_;
  std::string output_;
  std::string functions_;
};

}  // namespace

void FuseAttention::run(Rewriter& rewriter, const PassContext& context) {
  const std::vector<StepId> steps = rewriter.steps();
  if (std::ranges::none_of(steps, [&](StepId id) { return rewriter.step(id).computes("Softmax"); })) return;
  for (const StepId id : steps) {
    if (!rewriter.contains(id) || !context.is_on_cpu(rewriter.step(id))) continue;
    if (const std::optional<EinsumSpec> product = product_as_einsum(rewriter, id))
      AttentionMatch(rewriter, id).fuse(*product);
  }
}

}  // namespace runnel::detail
