// Float32 products that compute in a narrower type.
#pragma once

#include <runnel/core/precision.hpp>
#include <runnel/detail/core/stored_weights.hpp>
#include <runnel/kernels/binding.hpp>

#include <optional>

namespace runnel::detail {

/// Which weights share a scale: runs of so many, in turn for each of so many channels.
struct WeightChannels {
  Index count = 1;
  Index run = 1;
};

/// Float32 weights, rounded to bfloat16, or to int8 with a scale for each channel. None if one is not finite.
std::optional<NarrowWeight> round_weights(const Tensor& weights, Precision precision, WeightChannels channels,
                                          InstructionSet instructions);

/// The multiply-adds that the processor does in that precision for each that it could do in float32: 1, 2 or 4.
Index narrow_speedup(Precision precision, InstructionSet instructions);

/// The fastest way that the processor has to multiply by weights of that precision, which may be to widen them.
const NarrowGemm& narrow_gemm_for(Precision precision, InstructionSet instructions);

}  // namespace runnel::detail
