// Describes the microkernels on integers and complex numbers to the GEMM driver. Like microkernels.inl, it stands
// outside the region that is compiled for the instruction set.

/// To halve the number of loops, these microkernels pad a panel to whole pairs of vectors. `Loop::at<rows, vectors>`
/// is one of their loops.
template <class Types, class Loop, Index group = 1, int rows = 6>
constexpr Microkernel microkernel_in_pairs() {
  constexpr Index lanes = 2 * sizeof(Words) / sizeof(typename Types::Sum);
  constexpr int pairs = HWY_TARGET == HWY_AVX3 ? 2 : 1;
  Microkernel kernel = Microkernel::of<Types, TileShape{rows, lanes, pairs, group}>();
  [&]<int... i>(std::integer_sequence<int, i...>) {
    ((kernel.loops[i / pairs][i % pairs] = Loop::template at<i / pairs + 1, 2 * (i % pairs + 1)>), ...);
  }(std::make_integer_sequence<int, rows * pairs>());
  return kernel;
}

template <class Weight, Dequantizing method>
struct DequantizingMicrokernel {
  // The first number of `by_exponent` also flips the sign bit of a signed byte, so one loop serves both kinds.
  using Loaded = std::conditional_t<method == Dequantizing::by_exponent, std::uint8_t, Weight>;

  template <int rows, int vectors>
  static constexpr TileLoop at = &dequantizing_tile_loop<Loaded, method, rows, vectors>;

  static constexpr Microkernel describe() {
    return microkernel_in_pairs<GemmTypes<float, Weight>, DequantizingMicrokernel>();
  }
};

template <class Input, class Dot>
struct IntegerMicrokernel {
  using Types = GemmTypes<Input, typename Dot::Weight, std::int32_t>;

  template <int rows, int vectors>
  static constexpr TileLoop at = &integer_tile_loop<Dot, Input, rows, vectors>;

  static constexpr Microkernel describe() {
    constexpr Index group = group_of<Dot>;
    Microkernel kernel = microkernel_in_pairs<Types, IntegerMicrokernel, group>();
    if constexpr (group > 1) kernel.pack = &pack_groups_in_vectors<typename Dot::Weight, group>;
    if constexpr (group == 4)
      kernel.features = {HWY_TARGET == HWY_AVX3 ? CpuFeature::avx512_vnni : CpuFeature::avx_vnni};
    kernel.multiply_add_cost = 4 / group;
    return kernel;
  }
};

template <class T>
struct ComplexMicrokernel {
  using Types = GemmTypes<std::complex<T>>;

  template <int rows, int vectors>
  static constexpr TileLoop at = &complex_tile_loop<T, rows, vectors>;

  static constexpr Microkernel describe() {
    Microkernel kernel = microkernel_in_pairs<Types, ComplexMicrokernel, 1, 3>();
    kernel.multiply_add_cost = 8;
    return kernel;
  }
};

template <class A, class B, class Offer>
void list_byte_microkernels(const Offer& offer) {
  offer(IntegerMicrokernel<A, QuadDot<A, B>>());
  offer(IntegerMicrokernel<A, PairDot<B>>());
}

template <class Offer>
void list_other_microkernels([[maybe_unused]] const Offer& offer) {
  if constexpr (is_avx) {
    list_byte_microkernels<std::int8_t, std::int8_t>(offer);
    list_byte_microkernels<std::int8_t, std::uint8_t>(offer);
    list_byte_microkernels<std::uint8_t, std::int8_t>(offer);
    list_byte_microkernels<std::uint8_t, std::uint8_t>(offer);
    offer(IntegerMicrokernel<std::int32_t, WordDot>());
    offer(ComplexMicrokernel<float>());
    offer(ComplexMicrokernel<double>());
  }
}

/// The lookups of <runnel/detail/kernels/narrow_loops.hpp>, for this instruction set.
struct NarrowLoops {
  template <class Weight>
  static constexpr DequantizingLoop dequantize = &dequantizing_loop<Weight>;

  template <class Weight>
  static std::optional<Microkernel> dequantizing([[maybe_unused]] Dequantizing method) {
    using enum Dequantizing;
    if constexpr (is_avx) {
      return method == in_full ? DequantizingMicrokernel<Weight, in_full>::describe()
                               : DequantizingMicrokernel<Weight, by_exponent>::describe();
    }
    return std::nullopt;
  }
};
