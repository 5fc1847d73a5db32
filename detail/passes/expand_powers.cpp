#include "pipeline.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace runnel::detail {
namespace {

/// Each multiplication rounds, so a higher power would stray too far from what `std::pow` gives.
constexpr int max_exponent = 8;

/// Halves are left alone, since they would be rounded after each multiplication.
constexpr DTypeSet expanded_types = dtypes::indices | DTypeSet{DType::float32, DType::float64};

/// Returns the exponent if it is one constant whole number from 1 to `max_exponent` that would not broadcast the base.
/// Otherwise returns 0.
int small_exponent(const Fact& exponent, const Fact& base) {
  const Tensor& value = exponent.value;
  if (!value || value.size() != 1 || value.shape().rank() > std::max(base.shape.rank(), 0)) return 0;
  const auto number = dispatch<expanded_types, double>(
      value.dtype(), [&]<class T>() { return static_cast<double>(value.values<T>()[0]); });
  return number >= 1 && number <= max_exponent && number == std::floor(number) ? static_cast<int>(number) : 0;
}

}  // namespace

// A multiplication has a vector loop and joins clusters, while `std::pow` is a call for each element. An exponent of
// 0.5 is not made a Sqrt, which gives another result for -0 and for -infinity.
void ExpandPowers::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps()) {
    const Step& pow = rewriter.step(id);
    if (!pow.computes("Pow")) continue;
    const ValueId base = pow.inputs[0];
    const DType dtype = rewriter.fact(base).dtype;
    const KernelEntry* mul = context.find_kernel("Mul", dtype, pow);
    if (mul == nullptr || !expanded_types.contains(dtype)) continue;
    const auto exponent = static_cast<unsigned>(small_exponent(rewriter.fact(pow.inputs[1]), rewriter.fact(base)));
    if (exponent == 0) continue;

    // Square and multiply, from the exponent's highest bit down.
    const auto times = [&](ValueId a, ValueId b) { return rewriter.emit(id, *mul, {a, b}, {{"T", dtype}}, dtype); };
    ValueId power = base;
    for (unsigned bit = std::bit_floor(exponent) / 2; bit > 0; bit /= 2) {
      power = times(power, power);
      if ((exponent & bit) != 0) power = times(power, base);
    }
    rewriter.forward(id, power);
  }
}

}  // namespace runnel::detail
