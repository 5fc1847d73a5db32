// Compiles the vector loops for every instruction set, and finds those of one. Only Highway's headers are used: its
// own dispatch is global state, and here the device holds the choice.

#include "chain.hpp"
#include "gradient_loops.hpp"
#include "layer_loops.hpp"

#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/kernels/pool_loop.hpp>
#include <runnel/detail/kernels/row_loops.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/cpu/update.hpp>
#include <runnel/ops/activation.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <limits>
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

template <class Pick>
auto pick_loop([[maybe_unused]] InstructionSet instructions, const Pick& pick) {
#if HWY_TARGETS & HWY_AVX3
  if (instructions == InstructionSet::avx512) return pick(N_AVX3::Loops());
#endif
#if HWY_TARGETS & HWY_AVX2
  if (instructions == InstructionSet::avx2) return pick(N_AVX2::Loops());
#endif
#if HWY_TARGETS & HWY_SSE4
  if (instructions == InstructionSet::sse4) return pick(N_SSE4::Loops());
#endif
  return pick(HWY_STATIC_DISPATCH(Loops)());
}

}  // namespace

template <Intrinsic function>
UnaryLoop vector_unary(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::template unary<function>; });
}

template <Intrinsic function>
BinaryLoop vector_binary(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::template binary<function>; });
}

template <RowFunction function>
RowLoop vector_rows(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::template rows<function>; });
}

RowLoop vector_column_sums(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::column_sums; });
}

ChainLoop vector_chain(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::chain; });
}

template <class T>
TileLoops<T> vector_tiles(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::template tiles<T>(); });
}

template <class T>
DepthwiseLoop<T> vector_depthwise(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::template depthwise<T>; });
}

template <bool averages>
PoolLoop<float> vector_pool(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::template pool<averages>; });
}

template <class T>
OuterLoops<T> vector_outer_tiles(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::template outer_tiles<T>(); });
}

template <class T>
PixelProductLoop<T> vector_pixel_products(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::template pixel_products<T>; });
}

template <class T>
MaximumLoop<T> vector_maximum_gradient(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::template maximum_gradient<T>; });
}

UpdateLoop vector_adam(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::adam; });
}

FinishLoop vector_finish(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::finish; });
}

WinogradLoops vector_winograd(InstructionSet instructions, Index side) {
  return pick_loop(instructions, [side]<class Loops>(Loops) {
    return side == 2 ? Loops::template winograd<2> : Loops::template winograd<4>;
  });
}

WinogradGradientLoops vector_winograd_gradient(InstructionSet instructions) {
  return pick_loop(instructions, []<class Loops>(Loops) { return Loops::winograd_gradient; });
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
template TileLoops<float> vector_tiles<float>(InstructionSet);
template DepthwiseLoop<float> vector_depthwise<float>(InstructionSet);
template PoolLoop<float> vector_pool<false>(InstructionSet);
template PoolLoop<float> vector_pool<true>(InstructionSet);
template TileLoops<double> vector_tiles<double>(InstructionSet);
template DepthwiseLoop<double> vector_depthwise<double>(InstructionSet);
template OuterLoops<float> vector_outer_tiles<float>(InstructionSet);
template OuterLoops<double> vector_outer_tiles<double>(InstructionSet);
template PixelProductLoop<float> vector_pixel_products<float>(InstructionSet);
template PixelProductLoop<double> vector_pixel_products<double>(InstructionSet);
template MaximumLoop<float> vector_maximum_gradient<float>(InstructionSet);
template MaximumLoop<double> vector_maximum_gradient<double>(InstructionSet);

}  // namespace runnel::detail

#undef RUNNEL_UNROLL
