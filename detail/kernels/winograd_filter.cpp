// The points of a filter give its taps back up to rounding. With corrections for that, which take a third of the
// filter's memory, the model need not keep the filter.

#include "winograd_filter.hpp"

#include "../vector/layer_loops.hpp"
#include "corrections.hpp"

#include <array>
#include <cfenv>
#include <vector>

namespace runnel::detail {
namespace {

constexpr Index filter_taps = winograd_taps * winograd_taps;
constexpr Index filter_chunk = 256;

/// So many elements of three matrices, and of three by three.
using ThreeChunks = std::array<std::array<float, filter_chunk>, winograd_taps>;
using NineChunks = std::array<ThreeChunks, winograd_taps>;

using TapFactors = std::array<float, winograd_taps>;

/// For each point along one axis, what the three taps count for.
std::vector<TapFactors> winograd_factors(Index side) {
  if (side == 2) return {{-1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}};
  constexpr double a = winograd_near;
  constexpr double b = winograd_far;
  const auto at = [](double x, double divisor) {
    return TapFactors{static_cast<float>(1 / divisor), static_cast<float>(x / divisor),
                      static_cast<float>(x * x / divisor)};
  };
  constexpr double near = 2 * a * a * (a * a - b * b);
  constexpr double far = 2 * b * b * (b * b - a * a);
  return {at(0, a * a * b * b), at(a, near), at(-a, near), at(b, far), at(-b, far), {0, 0, 1}};
}

/// The same for each tap, from the first, the second and the last point.
std::vector<TapFactors> inverse_factors(const std::vector<TapFactors>& factors) {
  const float first = 1 / factors[0][0];
  const auto [left, middle, right] = factors[1];
  return {{first, 0, 0}, {-left * first / middle, 1 / middle, -right / middle}, {0, 0, 1}};
}

/// Applies the factors along both axes of `columns`, and writes the results `stride` apart, line by line. There is one
/// copy of its code, so that equal arguments give equal bits.
#if __has_cpp_attribute(gnu::noipa)
[[gnu::noipa]]
#else
[[gnu::noinline]]
#endif
void mix_chunks(const NineChunks& columns, Index count, const std::vector<TapFactors>& factors, float* to,
                Index stride) {
  const auto combine = [count](const ThreeChunks& from, TapFactors by, float* sums) {
    for (Index i = 0; i < count; ++i) sums[i] = by[0] * from[0][i] + by[1] * from[1][i] + by[2] * from[2][i];
  };
  for (const TapFactors& vertical : factors) {
    ThreeChunks line;
    for (Index x = 0; x < winograd_taps; ++x) combine(columns[x], vertical, line[x].data());
    for (const TapFactors& horizontal : factors) combine(line, horizontal, std::exchange(to, to + stride));
  }
}

/// While it lives, this thread rounds to nearest and keeps subnormal numbers, whatever the host has chosen.
class PlainArithmetic {
 public:
  PlainArithmetic() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  PlainArithmetic(const PlainArithmetic&) = delete;
  PlainArithmetic(PlainArithmetic&&) = delete;
  PlainArithmetic& operator=(const PlainArithmetic&) = delete;
  PlainArithmetic& operator=(PlainArithmetic&&) = delete;
  ~PlainArithmetic() { std::fesetenv(&hosts_); }

 private:
  std::fenv_t hosts_{};
};

class FilterTransform {
 public:
  FilterTransform(const PanelLayout<float>& layout, Index side)
      : layout_(layout),
        size_(layout.size()),
        factors_(winograd_factors(side)),
        inverse_(inverse_factors(factors_)),
        corrections_(filter_taps * size_) {}

  /// Turns a matrix for each tap into one for each point, in place.
  void pack(const float* filter, float* matrices) {
    const PlainArithmetic arithmetic;
    for (Index tap = 0; tap < filter_taps; ++tap) {
      layout_.pack(filter + tap * tap_size(), strides(), {0, layout_.panels()}, matrices + tap * size_);
    }
    for (Index first = 0; first < size_; first += filter_chunk) {
      const Index count = std::min(filter_chunk, size_ - first);
      const NineChunks taps = gather(matrices + first, count, {0, 1, 2});
      mix_chunks(taps, count, factors_, matrices + first, size_);
      estimate_taps(matrices + first, count, [&](Index tap, std::span<const float> estimates) {
        corrections_.append(estimates, taps[tap % winograd_taps][tap / winograd_taps].data());
      });
    }
  }

  void unpack(const float* matrices, float* filter) const {
    const PlainArithmetic arithmetic;
    std::vector<float> taps(filter_taps * size_);
    Corrections::Position position;
    for (Index first = 0; first < size_; first += filter_chunk) {
      estimate_taps(matrices + first, std::min(filter_chunk, size_ - first),
                    [&](Index tap, std::span<const float> estimates) {
                      corrections_.apply(estimates, taps.data() + tap * size_ + first, position);
                    });
    }
    for (Index tap = 0; tap < filter_taps; ++tap)
      layout_.unpack(taps.data() + tap * size_, strides(), filter + tap * tap_size());
  }

  /// Not if many taps are zero, which no estimate is near to.
  bool saves_memory() const { return corrections_.bytes() < filter_taps * tap_size() * sizeof(float) * 3 / 4; }

 private:
  Index tap_size() const { return layout_.depth() * layout_.columns(); }
  ProductWeights strides() const { return {.input = 1, .depth_stride = layout_.columns()}; }

  /// From a square of matrices, those in these lines and columns, of which the third is the last.
  NineChunks gather(const float* matrices, Index count, std::array<Index, winograd_taps> chosen) const {
    NineChunks columns;
    for (Index y = 0; y < winograd_taps; ++y) {
      for (Index x = 0; x < winograd_taps; ++x) {
        std::copy_n(matrices + (chosen[y] * (chosen.back() + 1) + chosen[x]) * size_, count, columns[x][y].begin());
      }
    }
    return columns;
  }

  void estimate_taps(const float* points, Index count, FunctionRef<void(Index, std::span<const float>)> visit) const {
    std::array<float, filter_taps * filter_chunk> estimates;
    mix_chunks(gather(points, count, {0, 1, std::ssize(factors_) - 1}), count, inverse_, estimates.data(),
               filter_chunk);
    for (Index tap = 0; tap < filter_taps; ++tap) visit(tap, std::span(estimates).subspan(tap * filter_chunk, count));
  }

  PanelLayout<float> layout_;
  Index size_;  // of a packed matrix
  std::vector<TapFactors> factors_;
  std::vector<TapFactors> inverse_;
  Corrections corrections_;
};

}  // namespace

Packing pack_winograd_filter(const float* filter, const PanelLayout<float>& layout, Index side) {
  Buffer buffer(checked_bytes(winograd_points(side) * layout.size(), sizeof(float)));
  FilterTransform transform(layout, side);
  transform.pack(filter, elements_of<float>(buffer));
  if (!transform.saves_memory()) return buffer;
  return {std::move(buffer), [transform = std::move(transform)](const Buffer& packed, void* elements) {
            transform.unpack(elements_of<float>(packed), static_cast<float*>(elements));
          }};
}

}  // namespace runnel::detail
