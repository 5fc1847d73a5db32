#include "operation.hpp"

#include "../devices/device_set.hpp"
#include "buffer_pool.hpp"
#include "device_binding.hpp"
#include "evaluation_in_run.hpp"
#include "text_guard.hpp"
#include "weight_cache.hpp"

#include <runnel/executors/graph_runner.hpp>

#include <algorithm>
#include <numeric>

namespace runnel::detail {
namespace {

bool is_one_variant(const Tensor& tensor) {
  return tensor && tensor.dtype() == DType::variant && tensor.shape().rank() == 0;
}

/// Records that an object which a kernel has just made, such as a dataset, may hold the handles among the kernel's
/// inputs.
void note_what_it_may_hold(const Handle& made, std::span<const Fact> inputs) {
  for (const Fact& input : inputs) {
    if (is_one_variant(input.value) && made.use_count() == 1) made->contain(handle_of(input.value).get());
  }
}

/// Most kernels read a variant input as one handle, so they must never be given an array of them.
void check_variant_inputs(VariantArrays allowed, const Operands& operands) {
  if (allowed == VariantArrays::everywhere) return;
  for (const int input : allowed == VariantArrays::nowhere ? operands.inputs : operands.inputs.first(1)) {
    const Fact& fact = operands.facts[input];
    if (fact.dtype == DType::variant && fact.shape.rank() > 0)
      fail(Code::unimplemented, "its variant input must be a scalar, not {}", fact.shape);
  }
}

/// The inputs of a step that is bound while it runs. A shape rule or a kernel sees the value of one that is on an
/// accelerator only by asking, since the host then has to wait for it.
class DynamicInputs {
 public:
  DynamicInputs(std::vector<Fact>& facts, bool among_devices) : facts_(&facts) {
    if (!among_devices) return;
    for (Fact& fact : facts) {
      tensors_.push_back(fact.value);
      fact.memory = memory_of(fact.value);
      if (!fact.is_constant && can_leave_host(fact.dtype)) fact.value = {};
    }
  }

  void operator()(int input) const {
    Fact& fact = (*facts_)[input];
    if (!fact.value && !tensors_.empty()) fact.value = owned(tensors_[input].to_host());
  }

  const Tensor& tensor(int input) const { return tensors_.empty() ? (*facts_)[input].value : tensors_[input]; }

  void* address_in(DeviceMemory* memory, int input, WeightCache* cache) {
    if (tensors_.empty()) return const_cast<void*>(tensor(input).data());
    const Fact& fact = (*facts_)[input];
    Tensor& own = tensors_[input];
    if (memory != nullptr && fact.is_constant && cache != nullptr) {
      own = cache->uploaded(fact.value, *memory, "", [](const Tensor& elements) { return elements; });
    }
    own = moved_to(memory, memory == nullptr && fact.value ? fact.value : own);
    return address_of(own).pointer;
  }

 private:
  std::vector<Fact>* facts_;
  std::vector<Tensor> tensors_;  // empty unless the session has several devices
};

}  // namespace

std::string describe_node(std::string_view name, std::string_view op) {
  return detail::format("node {} ({})", quote(name), op);
}

Operation Operation::with(const KernelEntry& other, Attributes its_attributes, std::vector<DType> its_dtypes) const {
  return {.kernel = &other,
          .name = name,
          .attributes = std::move(its_attributes),
          .output_dtypes = std::move(its_dtypes),
          .assignment = assignment,
          .budget = budget,
          .function_name = function_name};
}

Operation Operation::fused_as(const KernelEntry& other) const {
  Operation fused = with(other);
  fused.node_op = node_op.empty() ? definition().name : node_op;
  fused.absorbed = absorbed;
  return fused;
}

[[gnu::cold]] void Operation::absorb(const Operation& other) {
  absorbed.push_back(other.node());
  absorbed.insert(absorbed.end(), other.absorbed.begin(), other.absorbed.end());
}

bool Operation::is_pure() const {
  const auto is_handle = [](DType dtype) { return dtypes::handles.contains(dtype); };
  return !definition().stateful && variables.empty() && std::ranges::none_of(output_dtypes, is_handle);
}

bool Operation::infer(const Operands& operands) const {
  check_variant_inputs(definition().variant_arrays, operands);
  bool has_values = true;
  const auto run_rule = [&](const Operands& seen) {
    Inference inference(seen);
    definition().infer(inference);
    has_values = !internals(inference).lacked_a_value();
  };
  if (variables.empty()) run_rule(operands);
  const bool has_shapes = variables.empty() || with_variable_values(variables, operands, run_rule);
  for (Fact& output : operands.outputs) {
    if (dtypes::handles.contains(output.dtype)) {
      const bool may_be_array = output.dtype == DType::variant && definition().variant_arrays != VariantArrays::nowhere;
      if (!output.shape.has_rank()) output.shape = {};
      if (output.shape.rank() > 0 && !may_be_array)
        fail(Code::unimplemented, "a handle must be a scalar, not {}", output.shape);
    }
    budget.check_tensor(output.dtype, output.shape);
  }
  return has_values && has_shapes;
}

Launch Operation::bind(const Operands& operands, const BindEnvironment& environment, KernelNeeds& needs) const {
  const auto is_empty = [](const Fact& output) { return output.shape.size() == 0; };
  const bool has_no_result = !operands.outputs.empty() && std::ranges::all_of(operands.outputs, is_empty);
  if (has_no_result && !definition().acts_when_empty) return {};
  return environment.devices != nullptr ? bind_among_devices(*this, operands, environment, needs)
                                        : bind(*kernel, operands, environment, needs);
}

Launch Operation::bind(const KernelEntry& chosen, const Operands& operands, BindEnvironment environment,
                       KernelNeeds& needs) const {
  environment.operation = this;
  environment.narrow_gemm = narrow_gemm;
  const auto bind_kernel = [&](Binding& binding) {
    const bool has_ports_on_device = environment.accelerator != nullptr && !chosen.serves_every_device;
    for (int port = 0; has_ports_on_device && port < binding.input_count() + binding.output_count(); ++port) {
      internals(binding).place_port(port, internals(binding).own_memory());
    }
    Launch launch = with_room_for_text(chosen.bind(binding), binding);
    if (has_ports_on_device) launch = joining_batches(std::move(launch), *this, binding);
    if (!launch || !needs.tables) return launch;
    return Launch([inner = std::move(launch), tables = std::move(needs.tables)](const Call& call) { inner(call); });
  };
  if (variables.empty()) {
    std::optional<Epilogue> sized;
    if (make_map) sized.emplace(epilogue).map = make_map(operands);
    Binding binding(operands, name, sized ? *sized : epilogue, consumed, environment, needs);
    return bind_kernel(binding);
  }
  Launch launch;
  with_variable_values(variables, operands, [&](const Operands& values) {
    for (const VariableInput& input : variables) {
      // Another plan may just have allowed the variable to take any shape.
      if (!values.facts[input.position].shape.is_complete()) throw ValueNotKnownYet{};
    }
    Binding binding(values, name, epilogue, consumed, environment, needs);
    launch = on_variables(bind_kernel(binding), variables, !definition().only_reads, operands, binding, needs);
  });
  return launch;
}

void check_shapes_are_complete(std::span<const Fact> outputs) {
  for (const Fact& output : outputs) {
    if (!output.shape.is_complete()) fail(Code::internal, "the op's shape rule left an output at {}", output.shape);
  }
}

Tensor uninitialized_in_run(DeviceMemory* memory, DType dtype, Shape shape, const RunContext& context,
                            const MemoryBudget& budget) {
  if (memory != nullptr) return uninitialized_in(memory, dtype, std::move(shape));
  const std::size_t bytes = shape.size() * size_of(dtype);
  const bool is_pooled = context.buffers != nullptr && bytes >= BufferPool::least_bytes && dtype != DType::string;
  if (!is_pooled) return budget.uninitialized(dtype, std::move(shape));
  return tensor_in(context.buffers->take(bytes, budget), dtype, std::move(shape));
}

Tensor uninitialized_result(const Evaluation& op, DType dtype, Shape shape) {
  const MemoryBudget budget = internals(op).budget();
  budget.check_tensor(dtype, shape);
  return uninitialized_in_run(nullptr, dtype, std::move(shape), EvaluationInRun::of(op).context, budget);
}

Tensor scratch_in_run(const KernelNeeds& needs, const RunContext& context, const MemoryBudget& budget) {
  const auto bytes = static_cast<Index>(needs.scratch_bytes);
  return bytes > 0 ? uninitialized_in_run(needs.scratch_memory, DType::uint8, {bytes}, context, budget) : Tensor();
}

std::vector<Tensor> run_operation(const Operation& operation, std::vector<Fact> inputs, const RunContext& context,
                                  const BindEnvironment& environment, std::size_t max_output_bytes) {
  std::vector<int> positions(inputs.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<Fact> outputs;
  outputs.reserve(operation.output_dtypes.size());
  for (const DType dtype : operation.output_dtypes) outputs.push_back({dtype});
  const MemoryBudget& budget = context.control != nullptr ? context.control->limits.budget : operation.budget;
  DynamicInputs dynamic_inputs(inputs, environment.devices != nullptr);
  const Operands operands{operation.attributes, inputs, positions, outputs, dynamic_inputs, true, &budget};
  const std::vector<Variable*> variables = variables_of(operation.variables, operands);
  // The locks keep the variables' shapes from changing between inference and the launch.
  const VariableLocks locks(variables, context);
  operation.infer(operands);
  if (operation.kernel->compute != nullptr) {
    std::ranges::for_each(positions, std::cref(dynamic_inputs));
    std::vector<Tensor> results =
        operation.kernel->compute(EvaluationInRun{{operands, context.stop}, operation, context, environment});
    for (const Tensor& result : results) {
      budget.count(result);
      if (is_one_variant(result)) note_what_it_may_hold(handle_of(result), inputs);
    }
    return results;
  }
  check_shapes_are_complete(outputs);
  KernelNeeds needs;
  const Launch launch = operation.bind(operands, environment, needs);

  // Constant folding reads a weight once, which must not make it keep its raw elements for good.
  for (const int input : positions) {
    if (environment.cache != nullptr || !launch || !needs.reads(input) || !inputs[input].value) continue;
    Weight::read(Tensor(inputs[input].value), [&](const Tensor& elements) { inputs[input].value = elements; });
  }
  std::vector<Tensor> results;
  std::vector<void*> pointers;
  pointers.reserve(inputs.size() + outputs.size());
  for (const int input : positions) {
    pointers.push_back(launch && needs.reads(input)
                           ? dynamic_inputs.address_in(needs.memory(input), input, environment.cache)
                           : nullptr);
  }
  for (const Fact& output : outputs) {
    Shape shape(output.shape.dims());
    if (needs.is_view) {
      results.push_back(dynamic_inputs.tensor(static_cast<int>(results.size())).reshaped(std::move(shape)));
      continue;
    }
    if (shape.size() * size_of(output.dtype) > max_output_bytes) {
      fail(Code::resource_exhausted, "a result of shape {} is above the limit of {} bytes", shape, max_output_bytes);
    }
    DeviceMemory* const memory = needs.memory(static_cast<int>(pointers.size()));
    pointers.push_back(
        address_of(results.emplace_back(uninitialized_in_run(memory, output.dtype, std::move(shape), context, budget)))
            .pointer);
  }
  if (launch) {
    const Tensor scratch = scratch_in_run(needs, context, budget);
    launch(Call(pointers.data(), static_cast<int>(inputs.size()),
                scratch ? static_cast<std::byte*>(address_of(scratch).pointer) : nullptr, context));
    for (const Tensor& result : results) budget.count(result);
  }
  return results;
}

}  // namespace runnel::detail
