// Highway includes this once for each instruction set, so it has no guard, and neither have its parts.

#include <hwy/highway.h>

#if HWY_TARGET == HWY_STATIC_TARGET || HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

HWY_BEFORE_NAMESPACE();
namespace runnel::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Each part needs those above it.
#include "lanes.inl"
#include "math.inl"

#ifdef RUNNEL_VECTOR_ELEMENTWISE
#include "library.inl"

#include "intrinsics.inl"

#include "casts.inl"
#include "chain.inl"
#include "elementwise.inl"
#include "rows.inl"
#endif

#if defined(RUNNEL_VECTOR_LAYERS) || defined(RUNNEL_VECTOR_QUANTIZED)
#include "sums.inl"
#endif

#undef RUNNEL_HAS_QUANTIZED_LOOPS
#if defined(RUNNEL_VECTOR_QUANTIZED) && \
    (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON))
#define RUNNEL_HAS_QUANTIZED_LOOPS
#include "bytes.inl"
#include "dots.inl"

#include "byte_depthwise.inl"
#include "int16.inl"
#include "staged_rows.inl"

#include "staged_sums.inl"
#include "staged_tile.inl"
#endif

#ifdef RUNNEL_VECTOR_LAYERS
#include "adam.inl"
#include "depthwise.inl"
#include "dot.inl"
#include "gradient.inl"
#include "measure.inl"
#include "pool.inl"
#include "prologue.inl"
#include "tile.inl"
#include "winograd.inl"

#include "attention.inl"
#include "complex_tile.inl"
#include "integer_tile.inl"
#include "narrow.inl"

#endif
}  // namespace runnel::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace runnel::detail::HWY_NAMESPACE {

struct Loops;
struct ElementwiseLoops;

#ifdef RUNNEL_HAS_QUANTIZED_LOOPS
#include "quantized_lookups.inl"
#else
struct QuantizedLoops {
  static constexpr bool exist = false;
};
#endif

template <VectorUnit unit>
using LoopsOf =
    std::tuple_element_t<static_cast<std::size_t>(unit), std::tuple<Loops, ElementwiseLoops, QuantizedLoops>>;

#ifdef RUNNEL_VECTOR_ELEMENTWISE
struct ElementwiseLoops {
  template <Intrinsic function, class T>
  static constexpr UnaryLoop unary = &unary_loop<function, T>;

  template <Intrinsic function, class T>
  static constexpr BinaryLoop binary = &binary_loop<function, T>;

  template <Intrinsic function>
  static constexpr GateLoop gate = &gate_loop<function>;

  template <RowFunction function, class T>
  static constexpr RowLoop rows = &row_loop<function, T>;

  template <Intrinsic function, class T>
  static constexpr RowLoop columns = &column_loop<function, T>;

  static constexpr UnaryLoop complex_exp = &complex_exp_loop;

  template <class Bits>
  static constexpr SelectLoop select = &select_loop<Bits>;

  template <class To, class From>
  static constexpr UnaryLoop cast = &cast_loop<To, From>;

  template <class T>
  static constexpr ChainLoop chain = &chain_loop<T>;
};
#endif

#ifdef RUNNEL_VECTOR_LAYERS
#include "microkernels.inl"
#include "other_microkernels.inl"

/// This instruction set's loops. Looking one up runs none of its instructions.
struct Loops {
  static constexpr UpdateLoop adam = &adam_loop;
  static constexpr EpilogueLoop epilogue = &epilogue_loop;
  static constexpr PrologueLoop prologue = &prologue_loop;

  template <class T>
  static constexpr DepthwiseLoop<T> depthwise = &depthwise_loop<T>;

  template <bool averages>
  static constexpr PoolLoop<float> pool = &pool_loop<averages>;

  template <class T>
  static constexpr PixelProductLoop<T> pixel_products = &pixel_product_loop<T>;

  template <class T>
  static constexpr SquareSumLoop<T> square_sum = &square_sum_loop<T>;

  template <class T>
  static constexpr GridLoop<T> grid_rounding = &grid_loop<T>;

  template <class T>
  static constexpr MaximumLoop<T> maximum_gradient = &maximum_gradient_loop<T>;

  template <class T>
  static constexpr OuterLoops<T> outer_tiles() {
    return []<int... i>(std::integer_sequence<int, i...>) {
      return OuterLoops<T>{lanes_of<hn::ScalableTag<T>>, panel_vectors, {&outer_loop<T, i + 1>...}};
    }(std::make_integer_sequence<int, panel_vectors>());
  }

  template <class T>
  static constexpr Microkernel dot_microkernel() {
    Microkernel kernel = Microkernel::of<GemmTypes<T>, TileShape{.rows = max_tile_rows}>();
    [&]<int... i>(std::integer_sequence<int, i...>) {
      ((kernel.loops[i][0] = &dot_loop<T, i + 1>), ...);
    }(std::make_integer_sequence<int, max_tile_rows>());
    kernel.multiply_add_cost = 6;
    return kernel;
  }

  static constexpr AttentionLoops attention() {
    return []<int... i>(std::integer_sequence<int, i...>) {
      return AttentionLoops{
          lanes_of<PanelTag>,
          panel_vectors,
          {PanelLoops{&multiply_panel<i + 1>, &raise_panel_maxima<i + 1>, &exponentiate_panel<i + 1>}...},
          &multiply_column_loop,
          &score_loop};
    }(std::make_integer_sequence<int, panel_vectors>());
  }

  template <int side>
  static constexpr WinogradLoops winograd = {&winograd_square_loop<side + 2, side + 2>,
                                             &winograd_square_loop<3, side + 2>, &winograd_output_loop<side>};

  static constexpr WinogradGradientLoops winograd_gradient = {&winograd_square_loop<4, 6>, &winograd_square_loop<6, 3>};

  template <class Offer>
  static void microkernels(const Offer& offer) {
    list_microkernels(offer);
    list_other_microkernels(offer);
  }

  using Narrow = NarrowLoops;
};
#endif

}  // namespace runnel::detail::HWY_NAMESPACE

#endif
