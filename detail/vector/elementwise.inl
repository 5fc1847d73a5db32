// The loops of the elementwise ops that have an `intrinsic`, and that of Select. Each takes its block by value, since
// the compiler must assume that a store of a vector changes anything that a reference leads to.

constexpr bool is_common_activation(Intrinsic function) {
  return function == Intrinsic::sigmoid || function == Intrinsic::tanh;
}

/// Calls `visit(d, i, count)` on vectors that cover a row, where `count` elements are left from `i` on. The loop of a
/// long function runs at least once, or the compiler would load its constants anew for each row. The
/// commonest activations repay a second copy for a row's end, which spares all other vectors the test for that.
template <class T, bool is_short, bool is_common = false, class Visit>
HWY_INLINE void cover_row(Index columns, const Visit& visit) {
  if constexpr (is_short) {
    each_vector<T>(columns, [&](auto d, Index i) HWY_ATTR { visit(d, i, lanes_of<decltype(d)>); });
  } else if constexpr (is_common && HWY_TARGET == HWY_AVX2) {
    constexpr Index lanes = lanes_of<WideOf<T>>;
    Index i = 0;
    for (; i + lanes <= columns; i += lanes) visit(WideOf<T>(), i, lanes);
    if (i < columns) visit(WideOf<T>(), i, columns - i);
  } else {
    Index i = 0;
    do {
      visit(WideOf<T>(), i, columns - i);
    } while ((i += lanes_of<WideOf<T>>) < columns);
  }
}

/// A row of an operand that either moves or repeats one element. One loop serves both, since a repeated element is
/// read from a vector of its copies.
template <class T>
class OperandRow {
 public:
  struct alignas(sizeof(T) * lanes_of<WideOf<T>>) Copies : std::array<T, lanes_of<WideOf<T>>> {};

  HWY_INLINE OperandRow(const void* rows, Index offset, bool moves, Copies& copies)
      : start_(static_cast<const T*>(rows) + offset), mask_(moves ? -1 : 0) {
    if (moves) return;
    T element{};
    std::memcpy(&element, start_, sizeof(T));  // Select reads all types of one size as one
    hn::StoreU(hn::Set(WideOf<T>(), element), WideOf<T>(), copies.data());
    start_ = copies.data();
  }

  HWY_INLINE const T* at(Index i) const { return start_ + (i & mask_); }

 private:
  const T* start_;
  Index mask_;
};

template <Intrinsic function, class T>
HWY_INLINE void unary_rows(const UnaryBlock block) {
  for (Index row = 0; row < block.rows; ++row) {
    const T* x = static_cast<const T*>(block.x) + row * block.x_row_stride;
    T* y = static_cast<T*>(block.y) + row * block.y_row_stride;
    cover_row<T, is_short(function), is_common_activation(function)>(
        block.columns, [&](auto d, Index i, Index count) HWY_ATTR {
          store_up_to(unary<function>(d, load_up_to(d, x + i, count), block.parameter), d, y + i, count);
        });
  }
}

template <Intrinsic function, class T>
HWY_NOINLINE void unary_loop(const UnaryBlock& block) {
  unary_rows<function, T>(block);
}

/// `exp(re) * (cos(im) + i sin(im))`, from the loops of those three.
inline void complex_exp_loop(const UnaryBlock& block) {
  constexpr Index most = 256;
  std::array<float, most> sizes;
  std::array<float, most> cosines;
  std::array<float, most> sines;
  for (Index row = 0; row < block.rows; ++row) {
    for (Index first = 0; first < block.columns; first += most) {
      const Index count = std::min(most, block.columns - first);
      const auto* x = static_cast<const std::complex<float>*>(block.x) + row * block.x_row_stride + first;
      auto* y = static_cast<std::complex<float>*>(block.y) + row * block.y_row_stride + first;
      for (Index i = 0; i < count; ++i) {
        sizes[i] = x[i].real();
        sines[i] = x[i].imag();
      }
      unary_loop<Intrinsic::exp, float>({sizes.data(), sizes.data(), count});
      unary_loop<Intrinsic::cos, float>({sines.data(), cosines.data(), count});
      unary_loop<Intrinsic::sin, float>({sines.data(), sines.data(), count});
      for (Index i = 0; i < count; ++i) {
        const std::complex<float> power(sizes[i] * cosines[i], sizes[i] * sines[i]);
        y[i] = std::abs(power.real()) < std::numeric_limits<float>::infinity() ? power : std::exp(x[i]);
      }
    }
  }
}

/// Calls `visit(d, x, y, z, count)` with vectors of the operands, and the address of their results.
template <class T, class Result, bool is_short, class Visit>
HWY_INLINE void binary_rows(const BinaryBlock block, const Visit& visit) {
  std::array<typename OperandRow<T>::Copies, 2> copies;
  auto* z = static_cast<Result*>(block.z);
  for (Index row = 0; row < block.rows; ++row) {
    const OperandRow<T> x(block.x, row * block.x_row_stride, block.x_moves, copies[0]);
    const OperandRow<T> y(block.y, row * block.y_row_stride, block.y_moves, copies[1]);
    Result* results = z + row * (block.columns + block.z_row_gap);
    cover_row<T, is_short>(block.columns, [&](auto d, Index i, Index count) HWY_ATTR {
      visit(d, load_up_to(d, x.at(i), count), load_up_to(d, y.at(i), count), results + i, count);
    });
  }
}

template <class D>
HWY_INLINE void store_booleans(hn::Mask<D> mask, D /*d*/, std::uint8_t* to) {
  const hn::Rebind<std::uint8_t, D> bytes;
#if HWY_TARGET == HWY_AVX3
  hn::StoreU(hn::Vec<decltype(bytes)>{_mm_maskz_set1_epi8(mask.raw, 1)}, bytes, to);
#else
  const hn::RebindToUnsigned<D> words;
  hn::StoreU(hn::TruncateTo(bytes, hn::IfThenElseZero(hn::RebindMask(words, mask), hn::Set(words, 1))), bytes, to);
#endif
}

template <Intrinsic function, class T>
void binary_loop(const BinaryBlock& block) {
  if constexpr (is_comparison(function)) {
    binary_rows<T, std::uint8_t, true>(block, [](auto d, auto x, auto y, std::uint8_t* z, Index /*count*/)
                                                  HWY_ATTR { store_booleans(comparison<function>(x, y), d, z); });
  } else {
    const auto apply = [parameter = block.parameter](auto d, auto x, auto y, T* z, Index count)
                           HWY_ATTR { store_up_to(binary<function>(x, y, parameter), d, z, count); };
    binary_rows<T, T, is_short(function)>(block, apply);
  }
}

template <Intrinsic function, bool has_constants>
HWY_INLINE void gate_rows(const BinaryBlock block, [[maybe_unused]] const GateConstants with) {
  for (Index row = 0; row < block.rows; ++row) {
    const float* xs = static_cast<const float*>(block.x) + row * block.x_row_stride;
    const float* ys = static_cast<const float*>(block.y) + row * block.y_row_stride;
    float* zs = static_cast<float*>(block.z) + row * (block.columns + block.z_row_gap);
    cover_row<float, false, is_common_activation(function)>(block.columns, [&](auto d, Index i, Index count) HWY_ATTR {
      const auto x = load_up_to(d, xs + i, count);
      const auto y = load_up_to(d, ys + i, count);
      if constexpr (has_constants) {
        const auto gate = rounded(unary<function>(d, rounded(y * hn::Set(d, with.slope)), 0)) + hn::Set(d, with.offset);
        store_up_to(x * hn::Set(d, with.factor) * gate, d, zs + i, count);
      } else {
        store_up_to(x * unary<function>(d, y, 0), d, zs + i, count);
      }
    });
  }
}

template <Intrinsic function>
void gate_loop(const GateBlock& block) {
  if (block.constants.are_defaults()) return gate_rows<function, false>(block.operands, {});
  gate_rows<function, true>(block.operands, block.constants);
}

/// For lanes of 32 or 64 bits.
template <class D>
HWY_INLINE hn::Mask<D> are_false(D d, const std::uint8_t* booleans) {
  const auto words = hn::PromoteTo(hn::Rebind<std::uint32_t, D>(), hn::LoadU(hn::Rebind<std::uint8_t, D>(), booleans));
  if constexpr (sizeof(hn::TFromD<D>) == 4) {
    return hn::Eq(words, hn::Zero(d));
  } else {
    return hn::Eq(hn::PromoteTo(d, words), hn::Zero(d));
  }
}

template <class Bits>
HWY_INLINE void select_rows(const SelectBlock block) {
  const BinaryBlock& values = block.values;
  std::array<typename OperandRow<Bits>::Copies, 2> copies;
  OperandRow<std::uint8_t>::Copies conditions;
  for (Index row = 0; row < values.rows; ++row) {
    const OperandRow<std::uint8_t> condition(block.condition, row * block.row_stride, block.moves, conditions);
    const OperandRow<Bits> x(values.x, row * values.x_row_stride, values.x_moves, copies[0]);
    const OperandRow<Bits> y(values.y, row * values.y_row_stride, values.y_moves, copies[1]);
    Bits* z = static_cast<Bits*>(values.z) + row * (values.columns + values.z_row_gap);
    each_vector<Bits>(values.columns, [&](auto d, Index i) HWY_ATTR {
      hn::StoreU(hn::IfThenElse(are_false(d, condition.at(i)), hn::LoadU(d, y.at(i)), hn::LoadU(d, x.at(i))), d, z + i);
    });
  }
}

template <class Bits>
void select_loop(const SelectBlock& block) {
  select_rows<Bits>(block);
}
