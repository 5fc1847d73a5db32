// Compiles the vector loops for each instruction set of the build, and finds those of one. Only Highway's headers are
// used: its own dispatch is global state, and here the device holds the choice.

#include "attention.hpp"
#include "built_sets.hpp"
#include "chain.hpp"
#include "prologue.hpp"

#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/kernels/axis_fft.hpp>
#include <runnel/detail/kernels/convolution_loops.hpp>
#include <runnel/detail/kernels/gradient_loops.hpp>
#include <runnel/detail/kernels/measure_loops.hpp>
#include <runnel/detail/kernels/microkernel.hpp>
#include <runnel/detail/kernels/narrow_loops.hpp>
#include <runnel/detail/kernels/pool_loop.hpp>
#include <runnel/detail/kernels/row_loops.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/cpu/update.hpp>
#include <runnel/ops/activation.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#define RUNNEL_UNROLL _Pragma("GCC unroll 32")

// The loops need a vector's length at compile time, and no instructions for cryptography or half precision.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_F16C

// Highway finds the file from its own folder, so the path must start on the include path: in a checkout, or an install.
#if __has_include(<runnel/../../detail/vector/target.inl>)
#define HWY_TARGET_INCLUDE "runnel/../../detail/vector/target.inl"
#else
#define HWY_TARGET_INCLUDE "runnel/compiled/vector/target.inl"
#endif

#include <hwy/foreach_target.h>

#include "target.inl"

namespace runnel::detail {
namespace {

/// Calls `visit(set, Loops())` for each instruction set of the build, the fastest first. The loops are templates or
/// inline, so the compiler generates no code for a set that is not visited.
template <class Visit>
void for_each_built_set(const Visit& visit) {
  using enum InstructionSet;
#if HWY_TARGETS & HWY_AVX3
  if constexpr (is_built(avx512)) visit(avx512, N_AVX3::Loops());
#endif
#if HWY_TARGETS & HWY_AVX2
  if constexpr (is_built(avx2)) visit(avx2, N_AVX2::Loops());
#endif
#if HWY_TARGETS & HWY_SSE4
  if constexpr (is_built(sse4)) visit(sse4, N_SSE4::Loops());
#endif
  if constexpr (is_built(architecture_sets.back())) visit(architecture_sets.back(), HWY_STATIC_DISPATCH(Loops)());
}

template <class Loop, class Pick>
Loop pick_loop(InstructionSet instructions, const Pick& pick) {
  Loop loop{};
  for_each_built_set([&, wanted = set_to_run(instructions)](InstructionSet set, auto loops) {
    if (set == wanted) loop = pick(loops);
  });
  return loop;
}

constexpr DTypeSet narrow_dtypes = dtypes::halves | DTypeSet{DType::int8, DType::uint8};

}  // namespace

template <Intrinsic function>
UnaryLoop vector_unary(InstructionSet instructions) {
  return pick_loop<UnaryLoop>(instructions, []<class Loops>(Loops) { return Loops::template unary<function>; });
}

template <Intrinsic function>
BinaryLoop vector_binary(InstructionSet instructions) {
  return pick_loop<BinaryLoop>(instructions, []<class Loops>(Loops) { return Loops::template binary<function>; });
}

template <RowFunction function>
RowLoop vector_rows(InstructionSet instructions) {
  return pick_loop<RowLoop>(instructions, []<class Loops>(Loops) { return Loops::template rows<function>; });
}

RowLoop vector_column_sums(InstructionSet instructions) {
  return pick_loop<RowLoop>(instructions, []<class Loops>(Loops) { return Loops::column_sums; });
}

ChainLoop vector_chain(InstructionSet instructions) {
  return pick_loop<ChainLoop>(instructions, []<class Loops>(Loops) { return Loops::chain; });
}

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

PrecisionLoop vector_widening(DType from, InstructionSet instructions) {
  return pick_loop<PrecisionLoop>(instructions, [&]<class Loops>(Loops) {
    return dispatch<narrow_dtypes, PrecisionLoop>(
        from, [&]<class T>() { return Loops::Narrow::template precision<float, T>(usable_features(instructions)); });
  });
}

PrecisionLoop vector_narrowing(DType to, InstructionSet instructions) {
  return pick_loop<PrecisionLoop>(instructions, [&]<class Loops>(Loops) {
    return dispatch<dtypes::halves, PrecisionLoop>(
        to, [&]<class T>() { return Loops::Narrow::template precision<T, float>(usable_features(instructions)); });
  });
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
FftLoops<T> vector_fft(InstructionSet instructions) {
  return pick_loop<FftLoops<T>>(instructions, []<class Loops>(Loops) { return Loops::template fft<T>; });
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

template UnaryLoop vector_unary<Intrinsic::relu>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::relu6>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::leaky_relu>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::elu>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::selu>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::sigmoid>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::tanh>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::softplus>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::softsign>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::exp>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::log>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::erf>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::erfc>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::sqrt>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::rsqrt>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::abs>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::negate>(InstructionSet);
template UnaryLoop vector_unary<Intrinsic::square>(InstructionSet);
template BinaryLoop vector_binary<Intrinsic::add>(InstructionSet);
template BinaryLoop vector_binary<Intrinsic::subtract>(InstructionSet);
template BinaryLoop vector_binary<Intrinsic::multiply>(InstructionSet);
template BinaryLoop vector_binary<Intrinsic::divide>(InstructionSet);
template BinaryLoop vector_binary<Intrinsic::maximum>(InstructionSet);
template BinaryLoop vector_binary<Intrinsic::minimum>(InstructionSet);
template BinaryLoop vector_binary<Intrinsic::squared_difference>(InstructionSet);
template BinaryLoop vector_binary<Intrinsic::relu_gradient>(InstructionSet);
template BinaryLoop vector_binary<Intrinsic::relu6_gradient>(InstructionSet);
template RowLoop vector_rows<RowFunction::sum>(InstructionSet);
template RowLoop vector_rows<RowFunction::mean>(InstructionSet);
template RowLoop vector_rows<RowFunction::maximum>(InstructionSet);
template RowLoop vector_rows<RowFunction::minimum>(InstructionSet);
template RowLoop vector_rows<RowFunction::softmax>(InstructionSet);
template RowLoop vector_rows<RowFunction::log_softmax>(InstructionSet);
template RowLoop vector_rows<RowFunction::standardize>(InstructionSet);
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
template FftLoops<float> vector_fft<float>(InstructionSet);
template FftLoops<double> vector_fft<double>(InstructionSet);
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

#undef RUNNEL_UNROLL
