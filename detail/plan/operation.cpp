#include "operation.hpp"

#include "../kernels/buffer_pool.hpp"

#include <runnel/executors/graph_runner.hpp>

#include <algorithm>
#include <numeric>

namespace runnel::detail {
namespace {

Tensor uninitialized_in_run(DType dtype, Shape shape, const RunContext& context) {
  const std::size_t bytes = shape.size() * size_of(dtype);
  const bool is_pooled = context.buffers != nullptr && bytes >= BufferPool::least_bytes && dtype != DType::string;
  return is_pooled ? tensor_in(context.buffers->take(bytes), dtype, std::move(shape))
                   : Tensor::uninitialized(dtype, std::move(shape));
}

}  // namespace

std::string describe_node(std::string_view name, std::string_view op) {
  return detail::format("node {} ({})", quote(name), op);
}

bool Operation::is_pure() const {
  const auto is_handle = [](DType dtype) { return dtypes::handles.contains(dtype); };
  return !definition().stateful && variables.empty() && std::ranges::none_of(output_dtypes, is_handle);
}

bool Operation::infer(const Operands& operands) const {
  bool has_values = true;
  const auto run_rule = [&](const Operands& seen) {
    Inference inference(seen);
    definition().infer(inference);
    has_values = !inference.lacked_a_value();
  };
  if (variables.empty()) run_rule(operands);
  const bool has_shapes = variables.empty() || with_variable_values(variables, operands, run_rule);
  for (Fact& output : operands.outputs) {
    if (dtypes::handles.contains(output.dtype)) {
      if (output.shape.rank() > 0) fail(Code::unimplemented, "a handle must be a scalar, not {}", output.shape);
      output.shape = {};
    }
    require(output.shape.rank() <= max_rank, "a rank of {} is above the limit of {}", output.shape.rank(), max_rank);
    if (const Index size = output.shape.size(); is_known(size)) checked_bytes(size, size_of(output.dtype));
  }
  return has_values && has_shapes;
}

Launch Operation::bind(const Operands& operands, const BindEnvironment& environment, KernelNeeds& needs) const {
  const auto is_empty = [](const Fact& output) { return output.shape.size() == 0; };
  if (!operands.outputs.empty() && std::ranges::all_of(operands.outputs, is_empty)) return {};
  if (variables.empty()) {
    Binding binding(operands, name, epilogue, consumed, environment, needs);
    return kernel->bind(binding);
  }
  Launch launch;
  with_variable_values(variables, operands, [&](const Operands& values) {
    for (const VariableInput& input : variables) {
      if (!values.facts[input.position].shape.is_complete()) throw ValueNotKnownYet{};  // another plan just loosened it
    }
    Binding binding(values, name, epilogue, consumed, environment, needs);
    launch = on_variables(kernel->bind(binding), variables, !definition().only_reads, operands, binding, needs);
  });
  return launch;
}

std::vector<Tensor> run_operation(const Operation& operation, std::vector<Fact> inputs, const RunContext& context,
                                  const BindEnvironment& environment, std::size_t max_output_bytes) {
  std::vector<int> positions(inputs.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<Fact> outputs;
  outputs.reserve(operation.output_dtypes.size());
  for (const DType dtype : operation.output_dtypes) outputs.push_back({dtype});
  const Operands operands{operation.attributes, inputs, positions, outputs, evaluate_nothing, true};
  const std::vector<Variable*> variables = variables_of(operation.variables, operands);
  const VariableLocks locks(variables, context);  // so that their shapes stay
  operation.infer(operands);
  if (operation.kernel->compute != nullptr) return operation.kernel->compute(Evaluation(operands, environment));
  for (const Fact& output : outputs) {
    if (!output.shape.is_complete()) fail(Code::internal, "the op's shape rule left an output at {}", output.shape);
  }
  KernelNeeds needs;
  const Launch launch = operation.bind(operands, environment, needs);

  std::vector<Tensor> results;
  std::vector<void*> pointers;
  pointers.reserve(inputs.size() + outputs.size());
  for (const int input : positions) {
    pointers.push_back(launch && needs.reads(input) ? const_cast<void*>(inputs[input].value.data()) : nullptr);
  }
  for (const Fact& output : outputs) {
    Shape shape(output.shape.dims());
    if (needs.is_view) {
      results.push_back(inputs[results.size()].value.reshaped(std::move(shape)));
      continue;
    }
    if (shape.size() * size_of(output.dtype) > max_output_bytes) {
      fail(Code::resource_exhausted, "a result of shape {} is above the limit of {} bytes", shape, max_output_bytes);
    }
    pointers.push_back(
        results.emplace_back(uninitialized_in_run(output.dtype, std::move(shape), context)).mutable_data());
  }
  if (launch) {
    Tensor scratch;
    if (needs.scratch_bytes > 0)
      scratch = uninitialized_in_run(DType::uint8, {static_cast<Index>(needs.scratch_bytes)}, context);
    launch(Call(pointers.data(), static_cast<int>(inputs.size()),
                scratch ? static_cast<std::byte*>(scratch.mutable_data()) : nullptr, context));
  }
  return results;
}

}  // namespace runnel::detail
