// Describes the microkernels on integers and complex numbers to the GEMM driver. Like microkernels.inl, it stands
// outside the region that is compiled for the instruction set.

/// To halve the number of loops, these microkernels pad a panel to whole pairs of vectors. `Loop::at<rows, vectors>`
/// is one of their loops.
template <class Types, class Loop, int rows = 6>
constexpr Microkernel microkernel_in_pairs() {
  constexpr Index lanes = 2 * sizeof(Words) / sizeof(typename Types::Sum);
  constexpr int pairs = HWY_TARGET == HWY_AVX3 ? 2 : 1;
  Microkernel kernel = Microkernel::of<Types, TileShape{rows, lanes, pairs}>();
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

struct IntegerMicrokernel {
  using Types = GemmTypes<std::int32_t>;

  template <int rows, int vectors>
  static constexpr TileLoop at = &integer_tile_loop<rows, vectors>;

  static constexpr Microkernel describe() {
    Microkernel kernel = microkernel_in_pairs<Types, IntegerMicrokernel>();
    kernel.multiply_add_cost = 4;
    return kernel;
  }
};

template <class T>
struct ComplexMicrokernel {
  using Types = GemmTypes<std::complex<T>>;

  template <int rows, int vectors>
  static constexpr TileLoop at = &complex_tile_loop<T, rows, vectors>;

  static constexpr Microkernel describe() {
    Microkernel kernel = microkernel_in_pairs<Types, ComplexMicrokernel, 3>();
    kernel.multiply_add_cost = 8;
    return kernel;
  }
};

template <class Offer>
void list_other_microkernels([[maybe_unused]] const Offer& offer) {
  if constexpr (is_avx) {
    offer(IntegerMicrokernel());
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
