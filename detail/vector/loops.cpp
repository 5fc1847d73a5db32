// Compiles the vector loops of products, convolutions, pools and optimisers, and finds those of one instruction set.

#include "attention.hpp"
#include "built_sets.hpp"
#include "prologue.hpp"

#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/kernels/convolution_loops.hpp>
#include <runnel/detail/kernels/gradient_loops.hpp>
#include <runnel/detail/kernels/measure_loops.hpp>
#include <runnel/detail/kernels/microkernel.hpp>
#include <runnel/detail/kernels/narrow_loops.hpp>
#include <runnel/detail/kernels/pool_loop.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/cpu/update.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#define RUNNEL_VECTOR_LAYERS
#include "targets.hpp"

namespace runnel::detail {

template <class Weight>
std::optional<Microkernel> find_vector_microkernel(GemmDTypes types, [[maybe_unused]] CpuFeatures usable) {
  std::optional<Microkernel> found;
  for_each_built_set([&]<class Loops>(InstructionSet set, Loops) {
    Loops::microkernels([&]<class Candidate>(Candidate) {
      if constexpr (std::same_as<typename Candidate::Types::Weight, Weight>) {
        if (found || Candidate::Types::dtypes != types) return;
        // A named constant has a section of its own, so the linker can drop the loops of the other types.
        static constexpr Microkernel described = Candidate::describe();
        Microkernel kernel = described;
        kernel.features = kernel.features | required_features(set);
        if (usable.has_all(kernel.features)) found = kernel;
      }
    });
  });
  return found;
}

DequantizingLoop vector_dequantizing(DType from, InstructionSet instructions) {
  return pick_loop<DequantizingLoop>(instructions, [from]<class Loops>(Loops) {
    return from == DType::int8 ? Loops::Narrow::template dequantize<std::int8_t>
                               : Loops::Narrow::template dequantize<std::uint8_t>;
  });
}

std::optional<Microkernel> dequantizing_microkernel(DType weight, Dequantizing method, InstructionSet instructions) {
  return pick_loop<std::optional<Microkernel>>(instructions, [&]<class Loops>(Loops) {
    return weight == DType::int8 ? Loops::Narrow::template dequantizing<std::int8_t>(method)
                                 : Loops::Narrow::template dequantizing<std::uint8_t>(method);
  });
}

template <class T>
Microkernel dot_microkernel(InstructionSet instructions) {
  return pick_loop<Microkernel>(instructions, []<class Loops>(Loops) { return Loops::template dot_microkernel<T>(); });
}

template <class T>
DepthwiseLoop<T> vector_depthwise(InstructionSet instructions) {
  return pick_loop<DepthwiseLoop<T>>(instructions, []<class Loops>(Loops) { return Loops::template depthwise<T>; });
}

template <bool averages>
PoolLoop<float> vector_pool(InstructionSet instructions) {
  return pick_loop<PoolLoop<float>>(instructions, []<class Loops>(Loops) { return Loops::template pool<averages>; });
}

template <class T>
OuterLoops<T> vector_outer_tiles(InstructionSet instructions) {
  return pick_loop<OuterLoops<T>>(instructions, []<class Loops>(Loops) { return Loops::template outer_tiles<T>(); });
}

template <class T>
PixelProductLoop<T> vector_pixel_products(InstructionSet instructions) {
  return pick_loop<PixelProductLoop<T>>(instructions,
                                        []<class Loops>(Loops) { return Loops::template pixel_products<T>; });
}

template <class T>
MaximumLoop<T> vector_maximum_gradient(InstructionSet instructions) {
  return pick_loop<MaximumLoop<T>>(instructions,
                                   []<class Loops>(Loops) { return Loops::template maximum_gradient<T>; });
}

AttentionLoops vector_attention(InstructionSet instructions) {
  return pick_loop<AttentionLoops>(instructions, []<class Loops>(Loops) { return Loops::attention(); });
}

template <class T>
SquareSumLoop<T> vector_square_sum(InstructionSet instructions) {
  return pick_loop<SquareSumLoop<T>>(instructions, []<class Loops>(Loops) { return Loops::template square_sum<T>; });
}

template <class T>
GridLoop<T> vector_grid_rounding(InstructionSet instructions) {
  return pick_loop<GridLoop<T>>(instructions, []<class Loops>(Loops) { return Loops::template grid_rounding<T>; });
}

UpdateLoop vector_adam(InstructionSet instructions) {
  return pick_loop<UpdateLoop>(instructions, []<class Loops>(Loops) { return Loops::adam; });
}

EpilogueLoop vector_epilogue(InstructionSet instructions) {
  return pick_loop<EpilogueLoop>(instructions, []<class Loops>(Loops) { return Loops::epilogue; });
}

PrologueLoop vector_prologue(InstructionSet instructions) {
  return pick_loop<PrologueLoop>(instructions, []<class Loops>(Loops) { return Loops::prologue; });
}

WinogradLoops vector_winograd(InstructionSet instructions, Index side) {
  return pick_loop<WinogradLoops>(instructions, [side]<class Loops>(Loops) {
    return side == 2 ? Loops::template winograd<2> : Loops::template winograd<4>;
  });
}

WinogradGradientLoops vector_winograd_gradient(InstructionSet instructions) {
  return pick_loop<WinogradGradientLoops>(instructions, []<class Loops>(Loops) { return Loops::winograd_gradient; });
}

template Microkernel dot_microkernel<float>(InstructionSet);
template Microkernel dot_microkernel<double>(InstructionSet);
template DepthwiseLoop<float> vector_depthwise<float>(InstructionSet);
template PoolLoop<float> vector_pool<false>(InstructionSet);
template PoolLoop<float> vector_pool<true>(InstructionSet);
template DepthwiseLoop<double> vector_depthwise<double>(InstructionSet);
template OuterLoops<float> vector_outer_tiles<float>(InstructionSet);
template OuterLoops<double> vector_outer_tiles<double>(InstructionSet);
template PixelProductLoop<float> vector_pixel_products<float>(InstructionSet);
template PixelProductLoop<double> vector_pixel_products<double>(InstructionSet);
template SquareSumLoop<float> vector_square_sum<float>(InstructionSet);
template SquareSumLoop<double> vector_square_sum<double>(InstructionSet);
template GridLoop<float> vector_grid_rounding<float>(InstructionSet);
template GridLoop<double> vector_grid_rounding<double>(InstructionSet);
template MaximumLoop<float> vector_maximum_gradient<float>(InstructionSet);
template MaximumLoop<double> vector_maximum_gradient<double>(InstructionSet);

// For every type of number, so that a new microkernel needs no line here.
template std::optional<Microkernel> find_vector_microkernel<float>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<double>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<Half>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<BFloat16>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::int8_t>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::int16_t>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::int32_t>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::int64_t>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::uint8_t>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::uint16_t>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::uint32_t>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::uint64_t>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::complex<float>>(GemmDTypes, CpuFeatures);
template std::optional<Microkernel> find_vector_microkernel<std::complex<double>>(GemmDTypes, CpuFeatures);

}  // namespace runnel::detail
