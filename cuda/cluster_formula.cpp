#include "cluster_formula.hpp"

#include "cluster_functions.hpp"

#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/detail/ops/arithmetic.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

namespace runnel::detail::nvidia {
namespace {

/// The CPU computes a cluster that NVRTC has refused, so it needs a loop for the rounding too.
template <class T>
void round_rows(const UnaryBlock& block) {
  for (Index row = 0; row < block.rows; ++row) {
    const float* x = static_cast<const float*>(block.x) + row * block.x_row_stride;
    std::transform(x, x + block.columns, static_cast<float*>(block.y) + row * block.y_row_stride, rounded_to<T>);
  }
}

Primitive rounding_to(DType dtype) {
  if (dtype == DType::float16) return {float16_rounding, Primitive::erased(&round_rows<Half>)};
  if (dtype == DType::bfloat16) return {bfloat16_rounding, Primitive::erased(&round_rows<BFloat16>)};
  return {"Cast", Primitive::erased(&round_rows<float>)};
}

Fact widened(const Fact& fact) { return dtypes::halves.contains(fact.dtype) ? Fact{DType::float32, fact.shape} : fact; }

bool can_be_written(const Term& term, bool is_half) {
  if (term.dtype != DType::float32 && term.dtype != DType::boolean) return false;
  if (!term.computes() || term.kind == Term::Kind::row_wise) return true;
  // In half precision, these two round their quotient before they make it whole.
  const auto* intrinsic = std::get_if<Intrinsic>(&term.function.name);
  const bool divides_whole =
      intrinsic != nullptr && (*intrinsic == Intrinsic::floor_divide || *intrinsic == Intrinsic::truncate_divide);
  return !(is_half && divides_whole) && !expression_of(term.function).empty();
}

}  // namespace

Formula formula_on_gpu(const KernelEntry& cpu_kernel, const Operands& operands, InstructionSet instructions) {
  std::vector<Fact> inputs;
  std::vector<Fact> outputs;
  for (const int input : operands.inputs) inputs.push_back(widened(operands.facts[input]));
  for (const Fact& output : operands.outputs) outputs.push_back(widened(output));
  std::vector<int> positions(inputs.size());
  std::iota(positions.begin(), positions.end(), 0);
  const auto evaluate_nothing = [](int /*position*/) {};
  const Operands in_float32{operands.attributes, inputs, positions, outputs, evaluate_nothing, false, operands.budget};
  Inference op(in_float32);
  Formula formula = cpu_kernel.formula(op, instructions);

  const DType result = operands.outputs[0].dtype;
  const bool is_half = dtypes::halves.contains(result);
  const bool is_cast = cpu_kernel.op.name == "Cast" && operands.facts[operands.inputs[0]].dtype != result;
  if (is_cast && op.attribute<bool>("Truncate")) return {};
  if (!std::ranges::all_of(formula.terms, [&](const Term& term) { return can_be_written(term, is_half); })) return {};
  for (int& output : formula.outputs) {
    // A cast between floats looks like a view here. It needs a term all the same, since a term is stored in one dtype.
    const bool is_computed = formula.terms[output].computes();
    if (is_computed ? is_half : is_cast) output = formula.apply(rounding_to(result), output);
  }
  return formula;
}

}  // namespace runnel::detail::nvidia
