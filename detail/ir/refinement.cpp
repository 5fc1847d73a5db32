#include "refinement.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// The size of a string tensor is known only once it has been computed, so it is checked afterwards.
bool has_too_much_text(const Tensor& tensor) {
  return tensor.dtype() == DType::string && bytes_held_by(tensor) > Refinement::max_folded_bytes;
}

/// A larger result is folded if it has at most twice the elements of the step's inputs, as one made from weights has.
/// One made by filling or repeating would add much to what the model holds.
std::size_t most_folded_bytes(const Step& step, std::span<const Fact> facts) {
  std::vector<ValueId> inputs = step.inputs;
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  std::size_t elements = 0;
  for (const ValueId input : inputs) elements += facts[input].value.size();
  const DType dtype = facts[step.first_output].dtype;
  return std::max(Refinement::max_folded_bytes, dtype == DType::string ? 0 : 2 * elements * size_of(dtype));
}

}  // namespace

bool Refinement::infer(StepId id) {
  const Step& step = program_->steps[id];
  evaluator_.resize(facts_->size(), none);
  for (const ValueId input : step.inputs) assign_symbols((*facts_)[input]);
  const auto forget_outputs = [&] {
    for (Fact& output : step.outputs(*facts_)) output = unknown_fact(output.dtype);
  };
  forget_outputs();
  if (!step.is<Step::Branch>() && is_flag(*facts_, step.guard, false)) return false;
  try {
    if (step.is<Step::Compute>()) return infer_kernel(id);
    if (step.is<Step::Branch>()) {
      evaluate(step.inputs[0]);
      infer_branch(step, *facts_);
    }
    if (step.is<Step::Merge>()) infer_merge(step, *facts_);
    if (step.is<Step::Loop>()) infer_loop(id);
    return true;
  } catch (const Error&) {
    if (step.guard == none || step.is<Step::Branch>()) step.rethrow();
    stop_.now();
    forget_outputs();
    return false;
  }
}

bool Refinement::infer_kernel(StepId id) {
  const Step& step = program_->steps[id];
  const bool evaluable =
      step.is_pure() && std::ranges::all_of(step.inputs, [this](ValueId input) { return can_be_known(input); });
  const bool complete = apply_rule(id);
  follow_elements(step, evaluable);
  for (Fact& output : step.outputs(*facts_)) assign_symbols(output);
  if (evaluable) std::fill_n(evaluator_.begin() + step.first_output, step.output_count(), id);
  return complete;
}

bool Refinement::apply_rule(StepId id) {
  const Step& step = program_->steps[id];
  const auto evaluate_input = [this](ValueId value) { evaluate(value); };
  Operands operands = step.operands(*facts_, evaluate_input);
  const KernelCache* cache = step.operation.kernel_cache();
  if (cache == nullptr) return step.operation->infer(operands);

  const auto group = static_cast<std::size_t>(cache->twins()->number);
  if (group >= twins_.size()) twins_.resize(2 * group + 1);
  InferredTwin& twin = twins_[group];
  if (twin.step != none && has_inputs_like(step, twin)) {
    const std::span<const Fact> known = program_->steps[twin.step].outputs(*facts_);
    for (std::size_t i = 0; i < known.size(); ++i) operands.outputs[i].shape = known[i].shape;
    return true;
  }
  Consulted consulted;
  operands.consulted = &consulted;
  const bool had_values = step.operation->infer(operands);
  const auto is_plain = [](const Fact& fact) { return fact.shape.is_complete() && !fact.quantization && !fact.list; };
  if (had_values && !consulted.other_things && std::ranges::all_of(operands.outputs, is_plain))
    twin = {id, consulted.constants};
  return had_values;
}

bool Refinement::has_inputs_like(const Step& step, const InferredTwin& twin) const {
  return std::ranges::equal(step.inputs, program_->steps[twin.step].inputs, [&](ValueId own, ValueId other) {
    const Fact& a = (*facts_)[own];
    const Fact& b = (*facts_)[other];
    return own == other || (a.dtype == b.dtype && a.shape == b.shape && !a.quantization && !b.quantization && !a.list &&
                            !b.list && !(twin.read_constants && b.is_constant));
  });
}

void Refinement::infer_loop(StepId id) {
  const Step& step = program_->steps[id];
  std::vector<Fact> inputs;
  inputs.reserve(step.inputs.size());
  for (const ValueId input : step.inputs) {
    if (could_be_shape((*facts_)[input].dtype, (*facts_)[input].shape)) evaluate(input);
    inputs.push_back((*facts_)[input]);
  }
  const LoopFacts& loop = loops_[step.body()] = analyse_loop(*step.body(), std::move(inputs), stop_);
  std::ranges::copy(loop.exits, step.outputs(*facts_).begin());
}

/// Gives each new unknown dimension a number of its own. Rules copy dimensions, so equal numbers then prove equal
/// sizes: that is how a residual addition is known not to broadcast when the batch size is unknown.
void Refinement::assign_symbols(Fact& fact) {
  if (std::ranges::find(fact.shape.dims(), unknown_dim) == fact.shape.dims().end()) return;
  Dims dims = fact.shape.dims();
  for (Index& dim : dims) {
    if (dim == unknown_dim) dim = next_symbol_--;
  }
  fact.shape = std::move(dims);
}

void Refinement::follow_elements(const Step& step, bool evaluable) {
  const auto known_elements = step.op().known_elements;
  if (known_elements == nullptr) return;
  // If the whole step can be evaluated, that is put off until something asks for its value.
  const auto evaluate_part = [&](ValueId value) {
    if (!evaluable) evaluate(value);
  };
  Inference inference(step.operands(*facts_, evaluate_part));
  for (int output = 0; output < step.output_count(); ++output) {
    Fact& fact = (*facts_)[step.first_output + output];
    if (!could_be_shape(fact.dtype, fact.shape)) continue;
    fact.set_elements(known_elements(inference, output));
  }
}

void Refinement::evaluate(ValueId value) {
  evaluator_.resize(facts_->size(), none);
  // Each value on the path is an input of the one before it, so one failure is a failure of them all.
  std::vector<std::pair<ValueId, std::size_t>> path{{value, 0}};
  while (!path.empty()) {
    const ValueId wanted = path.back().first;
    if ((*facts_)[wanted].value) {
      path.pop_back();
      continue;
    }
    if (evaluator_[wanted] == none) break;
    const Step& step = program_->steps[evaluator_[wanted]];
    if (const std::size_t input = path.back().second++; input < step.inputs.size()) {
      path.emplace_back(step.inputs[input], 0);
    } else if (!compute(step)) {
      std::fill_n(evaluator_.begin() + step.first_output, step.output_count(), none);
    }
  }
  for (const auto& failed : path) evaluator_[failed.first] = none;
}

bool Refinement::compute(const Step& step) {
  std::vector<Fact> inputs;
  inputs.reserve(step.inputs.size());
  for (const ValueId input : step.inputs) inputs.push_back((*facts_)[input].with_value((*facts_)[input].value));
  std::vector<Tensor> results;
  try {
    results = runner_.run(*step.operation, std::move(inputs), most_folded_bytes(step, *facts_), stop_);
    // A run can do without a folded weight, but not without memory. So folding leaves half of the budget free.
    const MemoryBudget& budget = step.operation->budget;
    const auto is_large = [](const Tensor& result) { return result.size() > max_rank; };
    if (std::ranges::any_of(results, is_large)) budget.check_room(budget.limits().total_bytes / 2);
  } catch (const Error&) {
    stop_.now();  // a plan that lacks a constant only because its run was stopped must not be kept
    return false;
  }
  if (std::ranges::any_of(results, has_too_much_text)) return false;
  const std::span<Fact> outputs = step.outputs(*facts_);
  std::ranges::transform(outputs, results, outputs.begin(), &Fact::with_value);
  return true;
}

}  // namespace runnel::detail
