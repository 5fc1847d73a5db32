#pragma once

// Lets an op see a variable as an ordinary tensor.

#include <runnel/detail/ops/variable_object.hpp>
#include <runnel/kernels/binding.hpp>

#include <span>
#include <vector>

namespace runnel::detail {

/// An input whose value is a handle, but which the op sees as the variable's value.
struct VariableInput {
  int position;
  DType dtype;  // invalid if any will do
  Code if_uninitialized;
};

/// Locks some variables for as long as it lives. They must be sorted by address, which rules out deadlock.
class VariableLocks {
 public:
  VariableLocks(std::span<Variable* const> variables, const RunContext& context)
      : variables_(variables), context_(&context) {
    for (Variable* variable : variables_) context_->in_this_run(*variable).lock();
  }
  VariableLocks(const VariableLocks&) = delete;
  VariableLocks(VariableLocks&&) = delete;
  VariableLocks& operator=(const VariableLocks&) = delete;
  VariableLocks& operator=(VariableLocks&&) = delete;
  ~VariableLocks() {
    for (Variable* variable : variables_) context_->in_this_run(*variable).unlock();
  }

 private:
  std::span<Variable* const> variables_;
  const RunContext* context_;
};

/// Returns the variables of those inputs whose handles are known, sorted as `VariableLocks` needs them.
std::vector<Variable*> variables_of(std::span<const VariableInput> inputs, const Operands& operands);

/// Calls `action` with operands that describe the variables' values. Returns whether all their shapes are settled.
bool with_variable_values(std::span<const VariableInput> inputs, const Operands& operands,
                          FunctionRef<void(const Operands&)> action);

/// Fails unless the variable, which is locked, has a value of the shape that a step was bound to.
void check_bound_shape(const Variable& variable, const VariableInput& input, const Shape& shape);

/// Wraps a kernel that was bound to `values`, so that it runs on the variables that `handles` names, while they are
/// locked.
Launch on_variables(Launch kernel, std::span<const VariableInput> inputs, bool writes, const Operands& handles,
                    Binding& values, KernelNeeds& needs);

}  // namespace runnel::detail
