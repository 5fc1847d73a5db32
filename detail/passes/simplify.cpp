// Shape inference, constant folding, common subexpression elimination and the removal of dead branches. One sweep does
// them all, since each opens the way for the others.

#include "../graph/fingerprint.hpp"
#include "../ir/refinement.hpp"
#include "pipeline.hpp"

#include <map>
#include <string>
#include <unordered_map>

namespace runnel::detail {
namespace {

class Simplifier {
 public:
  Simplifier(Rewriter& rewriter, const PassContext& context)
      : rewriter_(&rewriter), context_(&context), refinement_(rewriter.program(), rewriter.facts(), context.stop) {}

  void run() {
    for (ValueId value = 0; value < std::ssize(facts()); ++value) merge_constant(value);
    for (const StepId id : rewriter_->steps()) visit(id);
  }

 private:
  std::vector<Fact>& facts() { return rewriter_->facts(); }

  void visit(StepId id) {
    const Step& step = rewriter_->step(id);
    if (step.guard != none && is_flag(facts(), step.guard, true)) {
      Step unguarded = step;
      unguarded.guard = none;
      rewriter_->replace(id, std::move(unguarded));
    }
    if (!step.operation->variables.empty()) fold_variables(id);
    if (step.computes("Shape")) read_earliest_shape(id);
    refinement_.infer(id);
    note_shapes(step);
    if (step.is<Step::Merge>()) return skip_merge(id);
    if (!step.is<Step::Branch>() && is_flag(facts(), step.guard, false)) return rewriter_->erase(id);
    if (const LoopFacts* loop = refinement_.loop_facts(step)) simplify_body(id, *loop);
    // A step that reads state can be folded too, if inference knows its result: a TensorArray's size, for example.
    if (!fold(id) && step.is_pure()) merge_step(id);
  }

  /// An op that only reads a variable becomes an ordinary op on a constant.
  void fold_variables(StepId id) {
    Step step = rewriter_->step(id);
    const auto fold_input = [&](const VariableInput& input) {
      ValueId& value = step.inputs[input.position];
      const Tensor& handle = facts()[value].value;
      if (!context_->fold_variable || !handle || handle_of(handle)->what() != Variable::kind) return false;
      auto& variable = object_as<Variable>(handle_of(handle));
      if (input.dtype != DType::invalid && input.dtype != variable.dtype()) return false;
      const Tensor constant = (*context_->fold_variable)(variable);
      if (constant) value = rewriter_->add_constant(constant);
      return bool(constant);
    };
    if (std::erase_if(step.operation.edit().variables, fold_input) > 0) rewriter_->replace(id, std::move(step));
  }

  /// Notes the inputs of a step that always runs, which have been given their symbols by now.
  void note_shapes(const Step& step) {
    if (step.guard != none || !step.is_pure()) return;
    for (const ValueId input : step.inputs) {
      const PartialShape& shape = facts()[input].shape;
      if (shape.has_rank() && !shape.is_complete()) first_with_shape_.try_emplace(shape.dims(), input);
    }
  }

  /// Has a Shape read the first value whose symbols prove it to have the same shape. The arithmetic that each layer of
  /// a model does on its input's shape then merges, and is done once for a new size.
  void read_earliest_shape(StepId id) {
    const ValueId input = rewriter_->step(id).inputs[0];
    const auto first = first_with_shape_.find(facts()[input].shape.dims());
    // If nothing else read the input, the checks of the steps that lead to it would go with them.
    if (first == first_with_shape_.end() || first->second == input || rewriter_->uses().count(input) == 1) return;
    rewriter_->edit(id).attributes.set("T", facts()[first->second].dtype);
    rewriter_->set_input(id, 0, first->second);
  }

  void simplify_body(StepId id, const LoopFacts& loop) {
    rewriter_->rewrite_body(id, [&](Rewriter& body) {
      for (std::size_t i = 0; i < loop.arguments.size(); ++i) {
        body.facts()[body.program().feeds[i].value] = loop.arguments[i];
      }
      Simplifier(body, *context_).run();
    });
  }

  /// A merge is not needed if all its inputs but one are dead.
  void skip_merge(StepId id) {
    const Step& step = rewriter_->step(id);
    const std::optional<int> choice = only_choice(step, facts());
    if (!choice) return;
    rewriter_->replace_uses(step.first_output, step.merged_values()[*choice]);
    facts()[step.first_output + 1].is_constant = true;
    rewriter_->replace_uses(step.first_output + 2, step.merged_flags()[*choice]);
    rewriter_->erase(id);
  }

  bool fold(StepId id) {
    const Step& step = rewriter_->step(id);
    for (const Pass* pass : context_->passes->passes) {
      if (pass->fold != nullptr && !pass->fold(*rewriter_, *context_, id)) return false;
    }
    if (step.output_count() > 0) refinement_.evaluate(step.first_output);
    if (!step.is_folded(facts())) return false;
    rewriter_->erase(id);
    for (ValueId output = step.first_output; output < step.end_output(); ++output) {
      facts()[output].is_constant = true;
      merge_constant(output);
    }
    // A long chain of large constants should not hold them all at once.
    for (const ValueId input : step.inputs) {
      Fact& fact = facts()[input];
      const bool is_large = fact.is_constant && !is_compared_by_value(fact.value);
      if (is_large && rewriter_->uses().count(input) == 0) fact = {fact.dtype, fact.shape};
    }
    return true;
  }

  void merge_constant(ValueId value) {
    const Fact& fact = facts()[value];
    if (!fact.is_constant || fact.quantization || !is_compared_by_value(fact.value)) return;
    rewriter_->replace_uses(value, constants_.try_emplace(Fingerprint().add(fact.value).take(), value).first->second);
  }

  /// Replaces a step with an earlier one that is equal to it (common subexpression elimination).
  void merge_step(StepId id) {
    const Step& step = rewriter_->step(id);
    Fingerprint key;
    key.add(step.operation->kernel).add(step.inputs).add(step.guard).add(step.device()).add(step.operation->attributes);
    const StepId first = steps_.try_emplace(key.take(), id).first->second;
    if (first == id) return;
    if (step.pinned) rewriter_->pin(first);
    for (int i = 0; i < step.output_count(); ++i) {
      rewriter_->replace_uses(step.first_output + i, rewriter_->step(first).first_output + i);
    }
    rewriter_->erase(id);
  }

  Rewriter* rewriter_;
  const PassContext* context_;
  Refinement refinement_;
  std::unordered_map<std::string, ValueId> constants_;
  std::unordered_map<std::string, StepId> steps_;
  std::map<Dims, ValueId> first_with_shape_;
};

}  // namespace

void Simplify::run(Rewriter& rewriter, const PassContext& context) { Simplifier(rewriter, context).run(); }

}  // namespace runnel::detail
