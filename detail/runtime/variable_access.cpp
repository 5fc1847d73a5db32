#include "variable_access.hpp"

#include <algorithm>
#include <numeric>

namespace runnel::detail {
namespace {

Variable* known_variable(const Operands& operands, int position) {
  const Tensor& handle = operands.facts[operands.inputs[position]].value;
  return handle ? &object_as<Variable>(handle_of(handle)) : nullptr;
}

Launch copy_of_variable(DType dtype, Index size, DeviceMemory* memory) {
  if (memory != nullptr || dtype == DType::string) {
    return [=](const Call& call) { copy_between(dtype, {call.input(0), memory}, {call.output(), memory}, size); };
  }
  return [size, bytes = size_of(dtype)](const Call& call) {
    call.parallel_for(size, {2 * Cost::of_moving_an_element}, [&](Index first, Index last) {
      std::copy_n(call.input<std::byte>(0) + first * bytes, (last - first) * bytes,
                  call.output<std::byte>() + first * bytes);
    });
  };
}

}  // namespace

std::vector<Variable*> variables_of(std::span<const VariableInput> inputs, const Operands& operands) {
  std::vector<Variable*> variables;
  for (const VariableInput& input : inputs) {
    if (Variable* variable = known_variable(operands, input.position)) variables.push_back(variable);
  }
  std::sort(variables.begin(), variables.end(), std::less());
  return variables;
}

bool with_variable_values(std::span<const VariableInput> inputs, const Operands& operands,
                          FunctionRef<void(const Operands&)> action) {
  std::vector<Fact> facts;
  facts.reserve(operands.inputs.size());
  for (const int input : operands.inputs) facts.push_back(operands.facts[input]);
  bool settled = true;
  for (const VariableInput& input : inputs) {
    Fact& fact = facts[input.position] = {input.dtype};
    if (const Variable* variable = known_variable(operands, input.position)) {
      require(input.dtype == DType::invalid || input.dtype == variable->dtype(), "the variable {} holds {}, not {}",
              quote(variable->name()), variable->dtype(), input.dtype);
      fact = {variable->dtype(),
              operands.runs_now ? variable->value(input.if_uninitialized).shape() : variable->declared_shape()};
    }
    settled = settled && fact.shape.is_complete();
  }
  std::vector<int> positions(facts.size());
  std::iota(positions.begin(), positions.end(), 0);
  const auto evaluate = [&](int position) {
    if (operands.facts[operands.inputs[position]].dtype == DType::resource) return;
    operands.evaluate(operands.inputs[position]);
    facts[position].value = operands.facts[operands.inputs[position]].value;
  };
  action({operands.attributes, facts, positions, operands.outputs, evaluate, operands.runs_now, operands.budget});
  return settled;
}

void check_bound_shape(const Variable& variable, const VariableInput& input, const Shape& shape) {
  const Shape& now = variable.value(input.if_uninitialized).shape();
  if (now == shape) return;
  fail(Code::aborted, "another run changed the shape of the variable {} from {} to {}", quote(variable.name()), shape,
       now);
}

Launch on_variables(Launch kernel, std::span<const VariableInput> inputs, bool writes, const Operands& handles,
                    Binding& values, KernelNeeds& needs) {
  if (std::exchange(needs.is_view, false)) {  // a view would change with the variable, so copy
    internals(values).input_on_device(0);
    kernel = copy_of_variable(values.dtype(0), values.shape(0).size(), internals(values).output_on_device());
  }

  struct Bound {
    VariableInput input;
    Variable* variable;
    Shape shape;
    DeviceMemory* memory;
    bool is_read;
  };
  std::vector<Bound> bound;
  bound.reserve(inputs.size());
  for (const VariableInput& input : inputs) {
    bound.push_back({input, known_variable(handles, input.position), values.shape(input.position),
                     needs.memory(input.position), needs.reads(input.position)});
    values.input_on_host(input.position);  // the input itself is the handle, which is on the host
  }
  const int count = values.input_count() + values.output_count();
  // The table of operands is read by the host, so it cannot lie in an accelerator's scratch.
  const bool has_scratch = internals(values).own_memory() == nullptr;
  return [kernel = std::move(kernel), bound = std::move(bound), variables = variables_of(inputs, handles), writes,
          count, has_scratch, table = values.scratch<void*>(has_scratch ? count : 0)](const Call& call) {
    std::vector<void*> on_heap(has_scratch ? 0 : count);
    void** operands = has_scratch ? call[table] : on_heap.data();
    for (int position = 0; position < count; ++position) operands[position] = internals(call).operand(position);
    const VariableLocks locks(variables, internals(call).context());
    for (const auto& [input, shared, shape, memory, is_read] : bound) {
      Variable* variable = &internals(call).context().in_this_run(*shared);
      check_bound_shape(*variable, input, shape);
      if (!is_read) continue;
      variable->move_to(memory);
      operands[input.position] = writes ? variable->mutable_data() : address_of(variable->value()).pointer;
    }
    if (!kernel) return;
    RunContext context = internals(call).context();
    if (!context.device.only_waits()) context.device = CpuRef::calling_thread();
    if (writes) context.stop = {};
    kernel(internals(call).with(operands).with_context(context));
    for (const Bound& each : bound) {
      const Variable& variable = context.in_this_run(*each.variable);
      if (writes && variable.dtype() == DType::string) variable.budget.count(variable.value());
    }
  };
}

}  // namespace runnel::detail
