// The sums of a product or convolution, from their registers to memory.

/// Adds a product to a sum. Given the choice of x86's three forms, GCC moves sums between registers until they spill.
template <class V>
HWY_INLINE void accumulate(V& sum, V x, V y) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  if constexpr (std::same_as<V, hn::Vec<hn::ScalableTag<float>>>) {
    auto raw = sum.raw;  // an operand that is part of an array would keep that in memory
    asm volatile("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(raw) : "v"(x.raw), "v"(y.raw));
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

  /// Where vector `i` lies in memory.
  static HWY_INLINE Index offset(int i, Index row_stride) {
    return i / vectors * row_stride + i % vectors * lanes_of<D>;
  }

  HWY_INLINE void clear() { RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = hn::Zero(D()); }

  HWY_INLINE void load(const T* values, Index row_stride) {
    RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = hn::LoadU(D(), values + offset(i, row_stride));
  }

  /// With a `row_stride` of 0, the same values go to every row.
  HWY_INLINE void add(const T* values, Index row_stride) {
    RUNNEL_UNROLL for (int i = 0; i < count; ++i) {
      at[i] = hn::Add(at[i], hn::LoadU(D(), values + offset(i, row_stride)));
    }
  }

  /// `channel` and `position` count from where `parts` starts.
  HWY_INLINE void finish([[maybe_unused]] const Finish<T>& parts, [[maybe_unused]] Index channel,
                         [[maybe_unused]] Index position, [[maybe_unused]] Index row_stride) {
    if constexpr (std::same_as<T, float>) {
      const D d;
      if (parts.bias != nullptr) add(parts.bias + channel, 0);
      if (parts.scale != nullptr) {
        RUNNEL_UNROLL for (int i = 0; i < count; ++i) {
          at[i] = hn::Mul(at[i], hn::LoadU(d, parts.scale + channel + offset(i, 0)));
        }
      }
      if (parts.shift != nullptr) add(parts.shift + channel, 0);
      if (parts.residual != nullptr) add(parts.residual + position, row_stride);
      if (parts.clamp != nullptr) {
        const V low = hn::Set(d, parts.clamp->low);
        const V high = hn::Set(d, parts.clamp->high);
        RUNNEL_UNROLL for (int i = 0; i < count; ++i) at[i] = at_most(at_least(at[i], low), high);
      }
    }
  }

  HWY_INLINE void store(T* output, Index row_stride) const {
    RUNNEL_UNROLL for (int i = 0; i < count; ++i) hn::StoreU(at[i], D(), output + offset(i, row_stride));
  }
};
