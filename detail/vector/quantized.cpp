// Compiles the vector loops on quantised bytes and on bfloat16, and finds those that a processor can run.
#include <runnel/detail/kernels/quantized_loops.hpp>

#include <optional>

#define RUNNEL_VECTOR_QUANTIZED
#include "targets.hpp"

namespace runnel::detail {
namespace {

/// What `pick` takes from the fastest instruction set that has these loops and needs no other features.
template <class Loop, class Pick>
Loop pick_quantized(CpuFeatures usable, Loop portable, const Pick& pick) {
  std::optional<Loop> found;
  for_each_built_set<VectorUnit::quantized>([&]<class Loops>(InstructionSet set, Loops loops) {
    if constexpr (Loops::exist) {
      if (!found && usable.has_all(required_features(set))) found = pick(loops);
    }
  });
  return found.value_or(portable);
}

}  // namespace

template <class Types>
Microkernel int8_microkernel(CpuFeatures usable) {
  return pick_quantized(usable, portable_int8_microkernel<Types>(),
                        [&]<class Loops>(Loops) { return Loops::template int8<Types>(usable); });
}

template Microkernel int8_microkernel<RequantizingTypes>(CpuFeatures);
template Microkernel int8_microkernel<DynamicInt8Types>(CpuFeatures);
template Microkernel int8_microkernel<ByteProductTypes>(CpuFeatures);
template Microkernel int8_microkernel<Int16Types>(CpuFeatures);

std::optional<Microkernel> bfloat16_microkernel(CpuFeatures usable, DType input) {
  return pick_quantized(usable, std::optional<Microkernel>(),
                        [&]<class Loops>(Loops) { return Loops::bfloat16(usable, input); });
}

ByteDepthwiseLoop byte_depthwise_loop(CpuFeatures usable, Index groups, const WindowAxis& x) {
  return pick_quantized(usable, ByteDepthwiseLoop{&portable_byte_depthwise_loop},
                        [&]<class Loops>(Loops) { return Loops::depthwise(usable, groups, x); });
}

Int16DepthwiseLoop int16_depthwise_loop(CpuFeatures usable) {
  return pick_quantized(usable, &portable_int16_depthwise_loop,
                        []<class Loops>(Loops) { return Loops::int16_depthwise; });
}

QuantizedBinaryLoop byte_binary_loop(CpuFeatures usable) {
  return pick_quantized(usable, &portable_byte_binary_loop, []<class Loops>(Loops) { return Loops::binary; });
}

QuantizingLoop quantizing_loop(CpuFeatures usable) {
  return pick_quantized(usable, &portable_quantizing_loop, []<class Loops>(Loops) { return Loops::quantizing; });
}

SpanningLoop spanning_loop(CpuFeatures usable) {
  return pick_quantized(usable, &portable_spanning_loop, []<class Loops>(Loops) { return Loops::spanning; });
}

LookUpLoop look_up_loop(CpuFeatures usable) {
  return pick_quantized(usable, &portable_look_up_loop, [&]<class Loops>(Loops) { return Loops::look_up(usable); });
}

}  // namespace runnel::detail
