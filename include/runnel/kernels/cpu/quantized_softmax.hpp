#pragma once

#include <runnel/detail/kernels/quantized_attributes.hpp>
#include <runnel/detail/kernels/quantized_loops.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace runnel {
namespace detail {

/// The softmax of rows of `T`. An exponential depends only on how many steps its input lies below the row's greatest,
/// so it comes from a table, as a fixed-point number. For int16 it is the product of one for each byte of that
/// distance.
template <class T>
class QLinearSoftmax {
 public:
  explicit QLinearSoftmax(const Binding& op)
      : length_(op.shape(0).back()),
        rows_(op.shape(0).size() / length_),
        output_scale_(op.attribute<float>("output_scale")),
        rounding_(result_rounding(op)),
        instructions_(op.instruction_set()),
        quantize_(quantizing_loop(usable_features(instructions_))) {
    for (double step = op.attribute<float>("scale"); Table & table : tables_) {
      const double ratio = std::exp(-step);
      for (double power = 1 << bits; std::int32_t& entry : table) {
        entry = static_cast<std::int32_t>(round_if_small(power));
        power *= ratio;
      }
      step *= 256;
    }
  }

  void operator()(const Call& call) const {
    call.parallel_for(rows_, {4 * Cost::of_moving_an_element * static_cast<double>(length_)},
                      [&](Index first, Index last) {
                        run_widest(instructions_, [&] {
                          const Index together = std::max<Index>(part / length_, 1);
                          for (Index row = first; row < last; row += together) {
                            const T* const x = call.input<T>(0) + row * length_;
                            T* const y = call.output<T>() + row * length_;
                            length_ <= part ? normalize_rows(x, y, std::min(together, last - row) * length_)
                                            : normalize_long_row(x, y);
                          }
                        });
                      });
  }

 private:
  using Table = std::array<std::int32_t, 256>;

  static constexpr int bits = 30;
  static constexpr Index part = 2048;

  T greatest(const T* row) const {
    return std::accumulate(row, row + length_, row[0], [](T a, T b) { return std::max(a, b); });
  }

  void exponentiate(const T* x, Index count, Index most, std::int32_t* powers) const {
#pragma GCC unroll 8
    for (Index i = 0; i < count; ++i) {
      const Index distance = most - x[i];
      powers[i] = tables_[0][sizeof(T) == 1 ? distance : distance % 256];
      if constexpr (sizeof(T) == 2)
        powers[i] = static_cast<std::int32_t>((Index{powers[i]} * tables_[1][distance / 256]) >> bits);
    }
  }

  /// Counts the shares of the sum in steps of the result.
  void divide(const std::int32_t* powers, Index count, Index sum, float* steps) const {
    std::transform(powers, powers + count, steps,
                   [share = 1 / (static_cast<float>(sum) * output_scale_)](std::int32_t power) {
                     return static_cast<float>(power) * share;
                   });
  }

  void store(const float* steps, Index count, T* y) const {
    if constexpr (sizeof(T) == 1) {
      quantize_(steps, reinterpret_cast<std::uint8_t*>(y), count, 1, rounding_);
    } else {
      std::transform(steps, steps + count, y, [rounding = rounding_](float each) { return rounding.to<T>(each); });
    }
  }

  /// Each stage takes all the rows, so that the processor need not wait for one row's result before it starts the next.
  void normalize_rows(const T* x, T* y, Index size) const {
    std::array<std::int32_t, part> powers;
    std::array<float, part> steps;
    for (Index at = 0; at < size; at += length_) exponentiate(x + at, length_, greatest(x + at), &powers[at]);
    for (Index at = 0; at < size; at += length_) {
      const std::int32_t* const row = &powers[at];
      divide(row, length_, std::accumulate(row, row + length_, Index{0}), &steps[at]);
    }
    store(steps.data(), size, y);
  }

  /// It is looked up twice, a part at a time.
  void normalize_long_row(const T* x, T* y) const {
    std::array<std::int32_t, part> powers;
    std::array<float, part> steps;
    const T most = greatest(x);
    Index sum = 0;
    for (Index first = 0; first < length_; first += part) {
      const Index count = std::min(part, length_ - first);
      exponentiate(x + first, count, most, powers.data());
      sum = std::accumulate(powers.begin(), powers.begin() + count, sum);
    }
    for (Index first = 0; first < length_; first += part) {
      const Index count = std::min(part, length_ - first);
      exponentiate(x + first, count, most, powers.data());
      divide(powers.data(), count, sum, steps.data());
      store(steps.data(), count, y + first);
    }
  }

  Index length_;
  Index rows_;
  float output_scale_;
  IntegerRounding rounding_;
  InstructionSet instructions_;
  QuantizingLoop quantize_;
  std::array<Table, sizeof(T)> tables_;
};

}  // namespace detail

template <>
struct Kernel<ops::QLinearSoftmax, Cpu> {
  template <DTypeSet types = ops::QLinearSoftmax::types>
  static Launch bind(Binding& op) {
    op.may_overwrite(0);
    return dispatch<types, Launch>(op.dtype(0), [&]<class T>() { return detail::QLinearSoftmax<T>(op); });
  }
};

}  // namespace runnel
