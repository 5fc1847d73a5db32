#include <runnel/detail/kernels/axis_fft.hpp>

#include "fft_lanes.hpp"

#include <unsupported/Eigen/FFT>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <numbers>
#include <vector>

#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
// Eigen would compute this constant while the program starts, which is too late for a host that runs a model in the
// constructor of a global.
namespace Eigen::internal {
using runnel::detail::FftLanes;
template <>
constinit const FftLanes<float, 1> kiss_cpx_fft<FftLanes<float, 1>>::m_pi4 = std::numbers::pi / 4;
template <>
constinit const FftLanes<float, 4> kiss_cpx_fft<FftLanes<float, 4>>::m_pi4 = std::numbers::pi / 4;
template <>
constinit const FftLanes<double, 1> kiss_cpx_fft<FftLanes<double, 1>>::m_pi4 = std::numbers::pi / 4;
template <>
constinit const FftLanes<double, 2> kiss_cpx_fft<FftLanes<double, 2>>::m_pi4 = std::numbers::pi / 4;
}  // namespace Eigen::internal
#endif

namespace runnel::detail {
namespace {

/// Eigen has butterflies for these factors. Any other would take it quadratic time, and memory that threads share.
bool has_only_small_factors(Index length) {
  for (const Index radix : {2, 3, 5}) {
    while (length % radix == 0) length /= radix;
  }
  return length == 1;
}

/// Bluestein's algorithm writes a transform as a convolution with a chirp, which can be done at any greater length.
Index padded_fft_length(Index length) {
  constexpr Index longest = std::numeric_limits<int>::max() / 4;  // Eigen counts in ints
  if (length > longest)
    fail(Code::resource_exhausted, "a transform of length {} is above the limit of {}", length, longest);
  if (has_only_small_factors(length)) return length;
  Index least = std::numeric_limits<Index>::max();
  for (Index padded : {2, 3, 5}) {
    while (padded < 2 * length - 1) padded *= 2;
    least = std::min(least, padded);
  }
  return least;
}

template <class T>
constexpr Index fft_lane_count = 16 / sizeof(T);  // every processor has vectors of 16 bytes

/// Long lines go one at a time, so that the tables and the scratch memory stay small.
bool fills_fft_lanes(const FftAxis& axis) {
  constexpr Index longest = Index{1} << 15U;
  return axis.outer * axis.inner > 1 && axis.length <= longest;
}

/// Transforms `lanes` lines at a time. Every lane takes the same steps, so a line's bits do not depend on `lanes`.
template <class T, Index lanes>
class LineFft {
 public:
  explicit LineFft(const FftAxis& axis)
      : axis_(axis),
        padded_(padded_fft_length(axis.length)),
        halves_(axis.from.is_real && padded_ == axis.length && axis.length % 4 == 0) {
    std::vector<Point> memory(2 * padded_);
    if (padded_ != axis.length) make_chirp(memory.data());
    // Eigen makes its tables in the first call. Later calls only read them, so threads can share the engine.
    transform(memory.data(), memory.data() + padded_);
  }

  Index scratch_size() const { return 4 * padded_ * lanes; }

  void operator()(const T* from, T* to, T* scratch, StopCheck stop) const {
    auto* const points = reinterpret_cast<Point*>(scratch);
    for (Index line = 0; line < axis_.outer * axis_.inner; line += lanes, stop.after(8 * padded_ * lanes)) {
      load(from, starts_of(axis_.from, line), points);
      transform(points, points + padded_);
      store(points + padded_, starts_of(axis_.to, line), to);
    }
  }

 private:
  using Lanes = FftLanes<T, lanes>;
  using Point = std::complex<Lanes>;
  using Engine = Eigen::FFT<Lanes>;
  using Starts = std::array<Index, lanes>;

  void make_chirp(Point* response) {
    chirp_.resize(axis_.length);
    for (Index i = 0; i < axis_.length; ++i) {
      const double turns = static_cast<double>(i * i % (2 * axis_.length)) / static_cast<double>(2 * axis_.length);
      const std::complex<double> root = std::polar(1.0, -2 * std::numbers::pi * turns);
      const std::complex<double> tap = std::conj(root) / static_cast<double>(padded_);
      chirp_[i] = {root.real(), root.imag()};
      response[i] = response[(padded_ - i) % padded_] = {tap.real(), tap.imag()};
    }
    chirp_spectrum_.resize(padded_);
    engine_->fwd(chirp_spectrum_.data(), response, padded_);
  }

  /// Where each lane's line starts. Lanes past the last line repeat that one.
  Starts starts_of(FftSide side, Index first_line) const {
    Starts starts;
    for (Index lane = 0; lane < lanes; ++lane) {
      const Index line = std::min(first_line + lane, axis_.outer * axis_.inner - 1);
      starts[lane] = (line / axis_.inner * side.length * axis_.inner + line % axis_.inner) * (side.is_real ? 1 : 2);
    }
    return starts;
  }

  static Lanes gather(const T* from, const Starts& starts) {
    return [&]<std::size_t... lane>(std::index_sequence<lane...>) {
      Lanes gathered;
      gathered.values = typename Lanes::Vector{from[starts[lane]]...};
      return gathered;
    }(std::make_index_sequence<lanes>());
  }

  static void scatter(Lanes values, T* to, const Starts& starts) {
    for (Index lane = 0; lane < lanes; ++lane) to[starts[lane]] = values.values[lane];
  }

  /// An inverse transform is a forward one between two conjugations.
  void load(const T* from, Starts starts, Point* points) const {
    const Index count = std::min(axis_.from.length, axis_.to.is_real ? axis_.length / 2 + 1 : axis_.length);
    const Index step = axis_.inner;
    if (halves_) {
      auto* const samples = reinterpret_cast<Lanes*>(points);
      for (Index i = 0; i < count; ++i) samples[i] = gather(from + i * step, starts);
      std::fill(samples + count, samples + padded_, Lanes(0));
      return;
    }
    if (axis_.from.is_real) {
      for (Index i = 0; i < count; ++i) points[i] = {gather(from + i * step, starts), 0};
    } else {
      const Lanes sign = axis_.is_inverse ? -1 : 1;
      for (Index i = 0; i < count; ++i)
        points[i] = {gather(from + 2 * i * step, starts), gather(from + 2 * i * step + 1, starts) * sign};
    }
    std::fill(points + count, points + padded_, Point(0, 0));
    // The bins that were left out would add as much to the real part as their mirror images do.
    for (Index i = 1; axis_.to.is_real && i < (axis_.length + 1) / 2; ++i) points[i] *= Lanes(2);
  }

  void store(const Point* points, Starts starts, T* to) const {
    const Lanes share = axis_.is_inverse ? 1 / static_cast<T>(axis_.length) : 1;
    const Index count = axis_.to.length;
    const Index step = axis_.inner;
    if (axis_.to.is_real) {
      for (Index i = 0; i < count; ++i) scatter(points[i].real() * share, to + i * step, starts);
      return;
    }
    const Lanes signed_share = axis_.is_inverse ? -share : share;
    for (Index i = 0; i < count; ++i) {
      const Point point = points[i];
      scatter(point.real() * share, to + 2 * i * step, starts);
      scatter(point.imag() * signed_share, to + 2 * i * step + 1, starts);
    }
  }

  /// It may overwrite `points`.
  void transform(Point* points, Point* spectrum) const {
    if (padded_ == 1) {
      *spectrum = *points;
    } else if (halves_) {
      engine_->fwd(spectrum, reinterpret_cast<const Lanes*>(points), padded_);
    } else if (chirp_.empty()) {
      engine_->fwd(spectrum, points, padded_);
    } else {
      for (Index i = 0; i < axis_.length; ++i) points[i] = points[i] * chirp_[i];
      engine_->fwd(spectrum, points, padded_);
      for (Index i = 0; i < padded_; ++i) points[i] = std::conj(spectrum[i] * chirp_spectrum_[i]);
      engine_->fwd(spectrum, points, padded_);
      for (Index i = 0; i < axis_.length; ++i) spectrum[i] = std::conj(spectrum[i]) * chirp_[i];
    }
  }

  FftAxis axis_;
  Index padded_;  // the length that Eigen works at
  bool halves_;   // whether Eigen takes the real samples as half as many complex ones
  std::shared_ptr<Engine> engine_ = std::make_shared<Engine>(typename Engine::impl_type(), Engine::HalfSpectrum);
  // These two are for Bluestein's algorithm, and are empty unless the length has a prime factor above 5.
  std::vector<Point> chirp_;
  std::vector<Point> chirp_spectrum_;
};

}  // namespace

template <class T>
Index AxisFft<T>::table_bytes_per_point(const FftAxis& axis) {
  // While it is made: the chirp, and four tables that are each under three times as long.
  constexpr Index most_values = 13;
  return most_values * static_cast<Index>(sizeof(std::complex<T>)) * (fills_fft_lanes(axis) ? fft_lane_count<T> : 1);
}

template <class T>
AxisFft<T>::AxisFft(const FftAxis& axis) {
  const auto take = [this](auto lines) {
    scratch_size_ = lines.scratch_size();
    transform_ = std::move(lines);
  };
  fills_fft_lanes(axis) ? take(LineFft<T, fft_lane_count<T>>(axis)) : take(LineFft<T, 1>(axis));
}

template class AxisFft<float>;
template class AxisFft<double>;

}  // namespace runnel::detail
