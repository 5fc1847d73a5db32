// The sums of a GEMM or a convolution while they are in registers, and their epilogue.

/// Adds a product to a sum, in place and in order. Left to itself, GCC spills the sums: on x86 it moves them between
/// registers, and on Arm it loads several steps ahead.
template <class V>
HWY_INLINE void accumulate(V& sum, V x, V y) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON)
  if constexpr (std::same_as<V, hn::Vec<hn::ScalableTag<float>>>) {
    auto raw = sum.raw;  // an operand that is part of an array would keep that in memory
#if HWY_ARCH_X86
    asm volatile("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(raw) : "v"(x.raw), "v"(y.raw));
#else
    raw = hn::MulAdd(x, y, sum).raw;
    asm volatile("" : "+w"(raw));
#endif
    sum = V{raw};
    return;
  }
#endif
  sum = hn::MulAdd(x, y, sum);
}

/// A few rows of a few vectors. Every loop over them is unrolled, which is what keeps them in registers.
template <class D, int rows, int vectors>
struct Sums {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr int count = rows * vectors;

  V at[count];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the vector's attributes

  // An implicit constructor would lack this target's attributes, which the vectors' own need on Arm.
  HWY_INLINE Sums() {}  // NOLINT(modernize-use-equals-default)

  /// Where vector `i` lies in memory. Call it for each `i` in order, since it advances `row` at the start of each row.
  template <class Pointer>
  static HWY_INLINE Pointer walk(int i, Pointer& row, Index row_stride) {
    if (i > 0 && i % vectors == 0) {
      row += row_stride;
      optimization_barrier(row);
    }
    return row + i % vectors * lanes_of<D>;
  }

  HWY_INLINE void clear() { RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = hn::Zero(D()); }

  HWY_INLINE void load(const T* values, Index row_stride) {
    RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = hn::LoadU(D(), walk(i, values, row_stride));
  }

  HWY_INLINE void add(const T* values, Index row_stride) {
    RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = hn::Add(at[i], hn::LoadU(D(), walk(i, values, row_stride)));
  }

  /// The per-channel values, such as a bias, that go with vector `i`.
  static HWY_INLINE V of_channel(int i, const T* values) { return hn::LoadU(D(), values + i % vectors * lanes_of<D>); }

  /// `channel` and `position` count from where `parts` starts.
  HWY_INLINE void apply_epilogue([[maybe_unused]] const EpilogueArgs& parts, [[maybe_unused]] Index channel,
                                 [[maybe_unused]] Index position, [[maybe_unused]] Index row_stride) {
    if constexpr (std::same_as<T, float>) {
      const D d;
      if (parts.bias != nullptr) {
        RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = hn::Add(at[i], of_channel(i, parts.bias + channel));
      }
      if (parts.scale != nullptr) {
        RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = hn::Mul(at[i], of_channel(i, parts.scale + channel));
      }
      if (parts.shift != nullptr) {
        RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = hn::Add(at[i], of_channel(i, parts.shift + channel));
      }
      if (parts.residual != nullptr) add(parts.residual + position, row_stride);
      if (parts.clamp != nullptr) {
        const V low = hn::Set(d, parts.clamp->low);
        const V high = hn::Set(d, parts.clamp->high);
        RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = at_most(at_least(at[i], low), high);
      }
    }
  }

  HWY_INLINE void store(T* output, Index row_stride) const {
    RUNNEL_UNROLL for (int i = 0; i < count; ++i) hn::StoreU(at[i], D(), walk(i, output, row_stride));
  }
};
