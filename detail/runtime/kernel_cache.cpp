#include "kernel_cache.hpp"

#include "../core/weight.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// One number for all of an operand's type but its dimensions.
Index type_code(const OperandType& type) {
  const Index flags = (type.constant != nullptr ? 1 : 0) | (type.is_quantized ? 2 : 0);
  return (std::ssize(type.dims) << 16) | (static_cast<Index>(type.dtype) << 2) | flags;
}

bool has_types(const BoundKernel& kernel, OperandTypes types) {
  auto next = kernel.types.begin();
  for (int port = 0; port < types.count; ++port) {
    const OperandType type = types.at(port);
    if (next == kernel.types.end() || *next++ != type_code(type)) return false;
    for (const Index dim : type.dims) {
      if (*next++ != dim) return false;
    }
  }
  return next == kernel.types.end();
}

/// Whether the operands have these constants, or the list is empty.
bool has_constants(std::span<const void* const> identities, OperandTypes types) {
  for (int port = 0; port < std::ssize(identities); ++port) {
    const Tensor* constant = types.at(port).constant;
    if (identities[port] != (constant != nullptr ? Weight::identity(*constant) : nullptr)) return false;
  }
  return true;
}

void remember(RecentKernels& recent, std::shared_ptr<const BoundKernel> kernel) {
  for (std::shared_ptr<const BoundKernel>& slot : recent) slot.swap(kernel);
}

}  // namespace

StepKernel KernelCache::find(OperandTypes types) const {
  const std::scoped_lock lock(twins_->mutex);
  for (const RecentKernels* recent : {&own_kernels_, &std::as_const(twins_->kernels)}) {
    for (const std::shared_ptr<const BoundKernel>& kernel : *recent) {
      if (kernel == nullptr) break;
      if (!has_types(*kernel, types) || !has_constants(kernel->constants, types)) continue;
      if (!kernel->form) return {kernel};
      // A step gets its parameters by being bound once itself.
      const LayerParameters* own = parameters_in(*kernel->form, types);
      if (own == kernel->needs.parameters.get()) return {kernel};  // it was bound for this very step
      return own != nullptr ? StepKernel{kernel, own} : StepKernel();
    }
  }
  return {};
}

const LayerParameters* KernelCache::parameters_in(std::size_t form, OperandTypes types) const {
  for (const auto& [its_form, parameters, constants] : parameters_) {
    const auto ports = std::min<std::size_t>(constants.size(), types.count);
    if (its_form == form && has_constants(std::span(constants).first(ports), types)) return parameters.get();
  }
  return nullptr;
}

StepKernel KernelCache::bind(const Operation& operation, Operands operands, const BindEnvironment& environment,
                             OperandTypes types, Consulted consulted) {
  const auto kernel = std::make_shared<BoundKernel>();
  operands.consulted = &consulted;
  kernel->launch = operation.bind(operands, environment, kernel->needs);
  for (std::size_t i = 0; operands.runs_now && i < operands.outputs.size(); ++i) {
    kernel->output_shapes.emplace_back(operands.outputs[i].shape.dims());
  }
  std::vector<const void*> constants(types.count);
  constexpr std::size_t usual_numbers = 5;  // of one operand
  kernel->types.reserve(usual_numbers * types.count);
  for (int port = 0; port < types.count; ++port) {
    const OperandType type = types.at(port);
    consulted.other_things = consulted.other_things || type.is_quantized;
    kernel->types.push_back(type_code(type));
    kernel->types.insert(kernel->types.end(), type.dims.begin(), type.dims.end());
    if (type.constant != nullptr) constants[port] = Weight::identity(*type.constant);
  }
  if (consulted.other_things) return {kernel};

  const std::scoped_lock lock(twins_->mutex);
  if (const std::shared_ptr<const LayerParameters>& parameters = kernel->needs.parameters) {
    std::vector<std::string>& forms = twins_->forms;
    const auto form = static_cast<std::size_t>(std::ranges::find(forms, parameters->form) - forms.begin());
    if (form == forms.size()) forms.push_back(parameters->form);
    kernel->form = form;
    if (parameters_in(form, types) == nullptr) parameters_.push_back({form, parameters, std::move(constants)});
    const std::shared_ptr<const BoundKernel>& latest = twins_->kernels.front();
    if (latest == nullptr || latest->types != kernel->types) remember(twins_->kernels, kernel);
    return {kernel};
  }
  if (consulted.constants) kernel->constants = std::move(constants);
  const Epilogue& epilogue = operation.epilogue;
  const bool has_numbers = !epilogue.bias.empty() || !epilogue.scale.empty() || !epilogue.shift.empty();
  remember(has_numbers || !kernel->needs.unread.empty() ? own_kernels_ : twins_->kernels, kernel);
  return {kernel};
}

}  // namespace runnel::detail
