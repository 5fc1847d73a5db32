// The sums of a GEMM or a convolution while they are in registers, and their epilogue.

inline constexpr int vector_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

using WordTag = hn::ScalableTag<std::int32_t>;
using Words = hn::Vec<WordTag>;

/// Six rows of this many vectors, with the weights of one step, fill the 16 or 32 registers.
inline constexpr int panel_vectors = vector_registers / 8;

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

/// Whether loading or storing some lanes of a vector is as fast as all, and leaves the memory of the others alone.
inline constexpr bool has_masks = HWY_TARGET == HWY_AVX3;

/// How the last vector of each row is read and written: whole, or without its last lanes.
struct AllLanes {
  template <class D>
  HWY_INLINE hn::Vec<D> load(D d, const hn::TFromD<D>* from) const {
    return hn::LoadU(d, from);
  }
  template <class D>
  HWY_INLINE void store(hn::Vec<D> vector, D d, hn::TFromD<D>* to) const {
    hn::StoreU(vector, d, to);
  }
};

template <class D>
struct FirstLanes {
  hn::Mask<D> mask;

  HWY_INLINE hn::Vec<D> load(D d, const hn::TFromD<D>* from) const { return hn::MaskedLoad(mask, d, from); }
  HWY_INLINE void store(hn::Vec<D> vector, D d, hn::TFromD<D>* to) const { hn::BlendedStore(vector, mask, d, to); }
};

/// `spare` must be 0 unless the instruction set `has_masks`.
template <class D>
HWY_INLINE auto lanes_without([[maybe_unused]] D d, [[maybe_unused]] Index spare) {
  if constexpr (has_masks) {
    return FirstLanes<D>{hn::FirstN(d, lanes_of<D> - spare)};
  } else {
    return AllLanes();
  }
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

  static constexpr bool ends_row(int i) { return i % vectors == vectors - 1; }

  template <class Lanes = AllLanes>
  HWY_INLINE void add(const T* values, Index row_stride, Lanes last = {}) {
    RUNNEL_UNROLL for (int i = 0; i < count; ++i) {
      const T* const from = walk(i, values, row_stride);
      at[i] = hn::Add(at[i], ends_row(i) ? last.load(D(), from) : hn::LoadU(D(), from));
    }
  }

  /// The per-channel values, such as a bias, that go with vector `i`.
  static HWY_INLINE V of_channel(int i, const T* values) { return hn::LoadU(D(), values + i % vectors * lanes_of<D>); }

  /// `channel` and `position` count from where `parts` starts.
  template <class Lanes = AllLanes>
  HWY_INLINE void apply_epilogue([[maybe_unused]] const EpilogueArgs& parts, [[maybe_unused]] Index channel,
                                 [[maybe_unused]] Index position, [[maybe_unused]] Index row_stride,
                                 [[maybe_unused]] Lanes last = {}) {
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
      if (parts.residual != nullptr) add(parts.residual + position, row_stride, last);
      if (parts.clamp != nullptr) {
        const V low = hn::Set(d, parts.clamp->low);
        const V high = hn::Set(d, parts.clamp->high);
        RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = at_most(at_least(at[i], low), high);
      }
    }
  }

  template <class Lanes = AllLanes>
  HWY_INLINE void store(T* output, Index row_stride, Lanes last = {}) const {
    RUNNEL_UNROLL for (int i = 0; i < count; ++i) {
      T* const to = walk(i, output, row_stride);
      ends_row(i) ? last.store(at[i], D(), to) : hn::StoreU(at[i], D(), to);
    }
  }
};
