#pragma once

// The generator's words are consumed as TensorFlow consumes them on one thread.

#include <runnel/kernels/cpu/random.hpp>
#include <runnel/ops/rejection_samplers.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

namespace runnel {
namespace detail {

/// A normal distribution between two bounds, drawn by Robert's method (1995). The proposals are normal if much of the
/// bell lies within the bounds, uniform if those are close, and else exponential.
template <std::floating_point Real>
class BoundedNormal {
 public:
  /// So many proposals in a row are refused only if the parameters are beyond the precision of `Real`.
  static constexpr int most_refusals = 1000;

  BoundedNormal(Real mean, Real deviation, Real min, Real max) : mean_(mean), deviation_(deviation) {
    require(deviation > 0 && min < max && (detail::is_finite(min) || detail::is_finite(max)),
            "it needs a positive deviation and ordered bounds, one of them finite, but has {} and [{}, {}]", deviation,
            min, max);
    // It is mirrored so that the lower bound is finite, and the upper one is above the mean.
    if (!detail::is_finite(min) || max < mean) {
      std::swap(min, max);
      deviation_ = -deviation;
    }
    low_ = (min - mean) / deviation_;
    high_ = (max - mean) / deviation_;
    const Real root = std::sqrt(low_ * low_ + 4);
    rate_ = (low_ + root) / 2;
    constexpr auto wide = static_cast<Real>(1.3);
    is_wide_ = (low_ < -wide && high_ >= 0) || (high_ > wide && low_ <= 0);
    is_narrow_ = high_ - low_ < 2 * std::exp(Real{0.5} + low_ * (low_ - root) / 4) / (low_ + root);
  }

  template <class T>
  void draw(RandomBits& bits, std::span<T> output, StopCheck& stop) const {
    int refusals = 0;
    for (std::size_t filled = 0; filled < output.size(); stop.after()) {
      propose(bits, [&](Real z, bool is_accepted) {
        if (filled == output.size()) return;
        if (is_accepted) output[filled++] = T(z * deviation_ + mean_);
        refusals = is_accepted ? 0 : refusals + 1;
      });
      require(refusals <= most_refusals, "no number could be drawn between {} and {} deviations from the mean", low_,
              high_);
    }
  }

 private:
  /// The numbers in one block of the generator.
  static constexpr std::size_t group = 16 / sizeof(Real);

  /// Calls `take(z, is_accepted)` for the proposals that come from whole blocks.
  template <class Take>
  void propose(RandomBits& bits, const Take& take) const {
    if (is_wide_) {
      for (std::size_t i = 0; i < group; i += 2) {
        for (const Real z : normal_pair<Real>(bits)) take(z, z >= low_ && z <= high_);
      }
    } else if (is_narrow_) {
      std::array<Real, group> proposals{};
      for (Real& z : proposals) z = bits.uniform<Real>() * (high_ - low_) + low_;
      const Real peak = low_ < 0 ? 0 : low_ * low_;
      for (const Real z : proposals) take(z, bits.uniform<Real>() <= std::exp((peak - z * z) / 2));
    } else {
      for (std::size_t i = 0; i < group; i += 2) {
        const Real z = -std::log(bits.uniform<Real>()) / rate_ + low_;
        const Real distance = low_ < rate_ ? rate_ - z : low_ - rate_;
        take(z, bits.uniform<Real>() <= std::exp(-distance * distance / 2) && z < high_);
      }
    }
  }

  Real mean_;
  Real deviation_;
  // The bounds, in deviations from the mean.
  Real low_;
  Real high_;
  Real rate_;
  bool is_wide_;
  bool is_narrow_;
};

/// Adds a class to a hash table that has room, and in which -1 is an empty slot. Returns whether it is new.
inline bool insert_class(std::span<Index> slots, Index drawn) {
  const std::size_t mask = slots.size() - 1;
  std::size_t slot = (static_cast<std::uint64_t>(drawn) * 0x9e3779b97f4a7c15U >> 20U) & mask;
  while (slots[slot] != -1 && slots[slot] != drawn) slot = (slot + 1) & mask;
  return std::exchange(slots[slot], drawn) == -1;
}

}  // namespace detail

template <>
struct Kernel<ops::ParameterizedTruncatedNormal, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Shape shape = op.output_shape();
    std::array<bool, 4> varies{};
    for (int i = 0; i < 4; ++i) varies[i] = op.shape(i + 1).size() > 1;
    // Where all rows are alike, TensorFlow makes rows of 100, and each row starts with a new block.
    const bool are_alike = !varies[0] && !varies[1] && op.shape(3).rank() == 0 && op.shape(4).rank() == 0;
    const Index width = are_alike ? 100 : shape.size(1, shape.rank());
    return dispatch<dtypes::floats, Launch>(op.output_dtype(), [&]<class T>() {
      using Real = detail::Computed<T>;
      using Law = detail::BoundedNormal<Real>;
      return [source = detail::RandomSource(op, detail::Seeding::attributes, 0), size = shape.size(), width,
              varies](const Call& call) {
        const auto rows = static_cast<std::uint64_t>((size + width - 1) / width);
        detail::RandomBits bits(source.take(call, rows * (width + 3) * (Law::most_refusals / 2)));
        StopCheck stop = call.stop_check();
        for (Index row = 0; row * width < size; ++row) {
          const auto parameter = [&](int i) { return static_cast<Real>(call.input<T>(i + 1)[varies[i] ? row : 0]); };
          const std::span<T> output(call.output<T>() + row * width, std::min(width, size - row * width));
          Law(parameter(0), parameter(1), parameter(2), parameter(3)).draw(bits, output, stop);
        }
      };
    });
  }
};

template <>
struct Kernel<ops::LogUniformCandidateSampler, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const auto count = op.attribute<Index>("num_sampled");
    const auto is_unique = op.attribute<bool>("unique");
    const std::size_t slots = is_unique ? std::bit_ceil(2 * static_cast<std::size_t>(count)) : 0;
    return [source = detail::RandomSource(op, detail::Seeding::attributes, 0), range = op.attribute<Index>("range_max"),
            true_count = op.shape(0).size(), count, slots,
            table = op.scratch<Index>(static_cast<Index>(slots))](const Call& call) {
      constexpr std::uint64_t blocks_per_class = 512;
      detail::RandomBits bits(source.take(call, count * blocks_per_class));
      const double log_range = std::log1p(static_cast<double>(range));
      StopCheck stop = call.stop_check();
      stop.fill(call[table], static_cast<Index>(slots), -1);
      auto* sampled = call.output<Index>(0);
      Index tries = 0;
      for (Index filled = 0; filled < count; ++tries, stop.after()) {
        const auto above = static_cast<std::uint64_t>(std::exp(bits.uniform<double>() * log_range));
        sampled[filled] = static_cast<Index>((above - 1) % range);
        if (slots == 0 || detail::insert_class({call[table], slots}, sampled[filled])) ++filled;
      }

      const auto expected_count = [&](Index drawn) {
        require(drawn >= 0 && drawn < range, "true_classes has {}, outside [0, {})", drawn, range);
        const auto number = static_cast<double>(drawn);
        const auto chance = static_cast<float>(std::log((number + 2) / (number + 1)) / log_range);
        return tries == count ? chance * static_cast<float>(count)
                              : -std::expm1(static_cast<float>(tries) * std::log1p(-chance));
      };
      stop.for_each(true_count, [&](Index i) { call.output<float>(1)[i] = expected_count(call.input<Index>(0)[i]); });
      stop.for_each(count, [&](Index i) { call.output<float>(2)[i] = expected_count(sampled[i]); });
    };
  }
};

}  // namespace runnel
