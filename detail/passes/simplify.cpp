#include "../core/weight.hpp"
#include "../ir/refinement.hpp"
#include "passes.hpp"

#include <numeric>
#include <string>
#include <unordered_map>

namespace runnel::detail {
namespace {

/// Larger constants are weights, which are rarely equal and slow to compare.
constexpr std::size_t max_compared_bytes = 1024;

bool is_compared_by_value(const Tensor& tensor) {
  return tensor.dtype() != DType::string && tensor.byte_size() <= max_compared_bytes;
}

/// Bytes that are equal only for equal things. Floats compare by their bits, so 0 and -0 differ.
class Fingerprint {
 public:
  template <class T>
  Fingerprint& add(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      append(&value, sizeof(T));  // NOLINT(bugprone-sizeof-expression): a pointer stands for an identity
    } else if constexpr (std::same_as<T, std::string>) {
      add(value.size()).append(value.data(), value.size());
    } else if constexpr (std::same_as<T, PartialShape>) {
      add(value.has_rank()).add(value.dims());
    } else if constexpr (std::same_as<T, Tensor>) {
      add(value.dtype()).add(value.shape().dims());
      is_compared_by_value(value) ? append(value.data(), value.byte_size()) : add(Weight::identity(value));
    } else if constexpr (requires { value.reason; } || requires { value.name; }) {
      add(&value);  // equal to nothing else
    } else {
      add(value.size());
      for (const typename T::value_type& item : value) add(item);
    }
    return *this;
  }

  Fingerprint& add_step(const Step& step) {
    add(step.operation.kernel).add(step.inputs).add(step.guard).add(step.operation.assignment.device);
    for (const auto& [name, attribute] : step.operation.attributes) {
      add(name).add(attribute.index());
      std::visit([this](const auto& value) { add(value); }, attribute);
    }
    return *this;
  }

  std::string take() { return std::move(bytes_); }

 private:
  Fingerprint& append(const void* data, std::size_t size) {
    if (size > 0) bytes_.append(static_cast<const char*>(data), size);
    return *this;
  }

  std::string bytes_;
};

class Simplifier {
 public:
  Simplifier(Program& program, VariableFolder fold_variable, StopCheck stop)
      : program_(&program),
        fold_variable_(fold_variable),
        refinement_(program, program.values, stop),
        uses_(program.count_uses()),
        replacement_(uses_.size()) {
    std::iota(replacement_.begin(), replacement_.end(), 0);
  }

  void run() {
    for (ValueId value = 0; value < std::ssize(replacement_); ++value) merge_constant(value);
    std::vector<bool> kept(program_->steps.size());
    for (StepId id = 0; id < std::ssize(kept); ++id) kept[id] = visit(id);
    for (ValueId& fetch : program_->fetches) fetch = replacement_[fetch];
    program_->keep_steps(kept);
  }

 private:
  /// Returns whether the step stays.
  bool visit(StepId id) {
    Step& step = program_->steps[id];
    for (ValueId& input : step.inputs) input = replacement_[input];
    if (step.guard != none) step.guard = replacement_[step.guard];
    if (is_flag(program_->values, step.guard, true)) step.guard = none;
    fold_variables(step);
    refinement_.infer(id);
    if (step.kind == Step::Kind::branch) return !fold(id);
    if (step.kind == Step::Kind::merge) return !skip_merge(step);
    if (is_flag(program_->values, step.guard, false)) return false;
    if (const LoopFacts* loop = refinement_.loop_facts(id)) {
      for (std::size_t i = 0; i < step.inputs.size(); ++i)
        step.body->values[step.body->feeds[i].value] = loop->arguments[i];
      simplify(*step.body, fold_variable_, refinement_.stop_check());
    }
    // A step that reads state can be folded too, if inference knows its result: a TensorArray's size, for example.
    return !fold(id) && (!step.is_pure() || !merge_step(id));
  }

  /// An op that only reads a variable becomes an ordinary op on a constant.
  void fold_variables(Step& step) {
    std::erase_if(step.operation.variables, [&](const VariableInput& input) {
      ValueId& value = step.inputs[input.position];
      const Tensor& handle = program_->values[value].value;
      if (!handle || handle_of(handle)->what() != Variable::kind) return false;
      auto& variable = object_as<Variable>(handle_of(handle));
      const Tensor constant =
          input.dtype == DType::invalid || input.dtype == variable.dtype() ? fold_variable_(variable) : Tensor();
      if (!constant) return false;
      value = program_->add_value(Fact::of(constant, true));
      replacement_.push_back(value);
      uses_.push_back(1);
      return true;
    });
  }

  bool skip_merge(const Step& step) {
    const std::optional<int> choice = only_choice(step, program_->values);
    if (!choice) return false;
    replace(step.first_output, step.merged_values()[*choice]);
    program_->values[step.first_output + 1].is_constant = true;
    replace(step.first_output + 2, step.merged_flags()[*choice]);
    return true;
  }

  bool fold(StepId id) {
    const Step& step = program_->steps[id];
    if (step.output_count() > 0) refinement_.evaluate(step.first_output);
    if (!step.is_folded(program_->values)) return false;
    for (ValueId output = step.first_output; output < step.end_output(); ++output) {
      program_->values[output].is_constant = true;
      merge_constant(output);
    }
    // A long chain of large constants should not hold them all at once.
    for (const ValueId input : step.inputs) {
      Fact& fact = program_->values[input];
      if (--uses_[input] == 0 && fact.is_constant && !is_compared_by_value(fact.value)) fact = {fact.dtype, fact.shape};
    }
    return true;
  }

  void merge_constant(ValueId value) {
    const Fact& fact = program_->values[value];
    if (!fact.is_constant || fact.quantization || !is_compared_by_value(fact.value)) return;
    replace(value, constants_.try_emplace(Fingerprint().add(fact.value).take(), value).first->second);
  }

  bool merge_step(StepId id) {
    const Step& step = program_->steps[id];
    const StepId first = steps_.try_emplace(Fingerprint().add_step(step).take(), id).first->second;
    if (first == id) return false;
    Step& twin = program_->steps[first];
    twin.pinned = twin.pinned || step.pinned;
    for (int i = 0; i < step.output_count(); ++i) replace(step.first_output + i, twin.first_output + i);
    return true;
  }

  void replace(ValueId value, ValueId by) {
    replacement_[value] = by;
    if (value != by) uses_[by] += uses_[value];
  }

  Program* program_;
  VariableFolder fold_variable_;
  Refinement refinement_;
  std::vector<int> uses_;
  std::vector<ValueId> replacement_;
  std::unordered_map<std::string, ValueId> constants_;
  std::unordered_map<std::string, StepId> steps_;
};

}  // namespace

void simplify(Program& program, VariableFolder fold_variable, StopCheck stop) {
  Simplifier(program, fold_variable, stop).run();
}

}  // namespace runnel::detail
