// How a frame runs a step whose shapes are known only once its inputs have been computed.

#include "frame.hpp"

#include "../runtime/stream_variables.hpp"

#include <runnel/executors/graph_runner.hpp>

#include <array>
#include <numeric>
#include <utility>

namespace runnel::detail {

void Frame::bind_and_run(const Step& step, const BindEnvironment& environment, const RunContext& context) {
  KernelCache* const cache = step.operation.kernel_cache();
  if (cache != nullptr && step.inputs.size() + step.output_count() <= max_cached_operands) {
    return run_dynamic(step, dynamic_kernel(step, *cache, environment), context);
  }
  std::vector<Fact> inputs = input_facts(step);
  for (Fact& given : inputs) {
    if (given.dtype != DType::resource || context.state == nullptr) continue;
    if (const Tensor* own = context.state->handle_for(handle_of(given.value).get())) given.value = *own;
  }
  const std::vector<Tensor> results =
      run_operation(*step.operation, std::move(inputs), context, environment, max_buffer_bytes);
  for (int i = 0; i < step.output_count(); ++i) set_result(step.first_output + i, results[i]);
}

std::vector<Fact> Frame::input_facts(const Step& step) const {
  std::vector<Fact> inputs;
  inputs.reserve(step.inputs.size());
  for (const ValueId input : step.inputs) inputs.push_back(fact(input));
  return inputs;
}

void Frame::set_result(ValueId output, const Tensor& result) {
  // Holding copies a view of the arena, whose memory later steps will use again.
  if (is_dynamic(output)) return hold(output, result);
  check_inferred_shape(output, result.shape());
  copy_between(result.dtype(), address_of(result), locate(output), result.size());
  count_text(output);
}

StepKernel Frame::dynamic_kernel(const Step& step, KernelCache& cache, const BindEnvironment& environment) const {
  const auto type_at = [&](int port) -> OperandType {
    const ValueId input = step.inputs[port];
    const BufferAssignment& its = buffer(input);
    return {its.dtype, shape(input).dims(), its.is_weight ? &its.constant : nullptr, bool(its.quantization)};
  };
  const OperandTypes types{static_cast<int>(step.inputs.size()), type_at};
  if (StepKernel known = cache.find(types); known.bound != nullptr) return known;

  const Operation& operation = *step.operation;
  const std::vector<Fact> inputs = input_facts(step);
  std::array<int, max_cached_operands> positions{};
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<Fact> outputs(operation.output_dtypes.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].dtype = operation.output_dtypes[i];
  Consulted consulted;
  const Operands operands{operation.attributes,
                          inputs,
                          std::span(positions).first(inputs.size()),
                          outputs,
                          evaluate_nothing,
                          true,
                          budget_,
                          &consulted};
  operation.infer(operands);
  check_shapes_are_complete(outputs);
  return cache.bind(operation, operands, environment, types, consulted);
}

void Frame::run_dynamic(const Step& step, const StepKernel& kernel, const RunContext& context) {
  const KernelNeeds& needs = kernel.bound->needs;
  const std::vector<Shape>& shapes = kernel.bound->output_shapes;
  const auto input_count = static_cast<int>(step.inputs.size());
  std::array<void*, max_cached_operands> operands{};
  for (int i = 0; i < step.output_count(); ++i) {
    const ValueId output = step.first_output + i;
    if (needs.is_view) {
      set_result(output, tensor(step.inputs[i]).reshaped(shapes[i]));
    } else if (is_dynamic(output)) {
      held(output) = uninitialized_in_run(nullptr, dtype(output), shapes[i], context, *budget_);
    } else {
      check_inferred_shape(output, shapes[i]);
    }
    operands[input_count + i] = address(output);
  }
  if (!kernel.bound->launch) return;
  for (int i = 0; i < input_count; ++i) operands[i] = needs.reads(i) ? address(step.inputs[i]) : nullptr;
  const Tensor scratch = scratch_in_run(needs, context, *budget_);
  kernel(Call(operands.data(), input_count, scratch ? static_cast<std::byte*>(address_of(scratch).pointer) : nullptr,
              context));
}

}  // namespace runnel::detail
