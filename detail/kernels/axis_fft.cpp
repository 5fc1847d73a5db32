#include <runnel/detail/kernels/axis_fft.hpp>

#include <runnel/detail/kernels/fourier.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numbers>
#include <utility>

namespace runnel::detail {
namespace {

constexpr Index most_fft_lanes = 16;

/// Bluestein's algorithm writes a transform as a convolution with a chirp, which can be done at a power of two.
Index padded_fft_length(Index length) {
  check_fft_length(length);
  Index rest = length;
  for (const int radix : fft_radices) {
    while (rest % radix == 0) rest /= radix;
  }
  return rest == 1 ? length : static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
}

/// Long lines go one at a time, so that the scratch memory stays small. Their later stages have long runs anyway.
template <class T>
Index fft_lanes(Index lines, Index length) {
  constexpr Index most_points = Index{1} << 17U;
  constexpr Index in_a_cache_line = 64 / sizeof(T);
  static_assert(in_a_cache_line <= most_fft_lanes);
  if (2 * lines > in_a_cache_line && length * in_a_cache_line <= most_points) return in_a_cache_line;
  return 1;
}

template <class T>
std::complex<T> unit_root(Index numerator, Index denominator) {
  const double turns = static_cast<double>(numerator) / static_cast<double>(denominator);
  return static_cast<std::complex<T>>(std::polar(1.0, -2 * std::numbers::pi * turns));
}

/// Multiplies each point by its factor, in every lane.
template <class T>
void multiply_points(Planes<T> block, Index lanes, const std::vector<std::complex<T>>& factors) {
  for (Index point = 0; point < std::ssize(factors); ++point) {
    const T real = factors[point].real();
    const T imaginary = factors[point].imag();
    for (Index i = point * lanes; i < (point + 1) * lanes; ++i) {
      const T x = block.real[i];
      const T y = block.imaginary[i];
      block.real[i] = x * real - y * imaginary;
      block.imaginary[i] = x * imaginary + y * real;
    }
  }
}

/// Calls `visit(at, index)` for the first `count` points of each line that a block holds, where `at` is the point's
/// place in the block and `index` that in the array. It goes in tiles, so that whole cache lines of both are used.
template <class Visit>
void for_each_fft_point(const FftAxis& axis, FftSide side, Index first_line, Index lanes, Index count,
                        const Visit& visit) {
  constexpr Index tile = 16;
  const Index lines = std::min(lanes, axis.outer * axis.inner - first_line);
  const Index step = axis.inner;
  std::array<Index, most_fft_lanes> starts{};
  for (Index lane = 0, line = first_line; lane < lines; ++lane, ++line)
    starts[lane] = line / step * side.length * step + line % step;
  if (lines > 1 && starts[lines - 1] - starts[0] == lines - 1) {  // the lines lie side by side, as in the block
    for (Index point = 0; point < count; ++point) {
      for (Index lane = 0, index = starts[0] + point * step; lane < lines; ++lane)
        visit(point * lanes + lane, index + lane);
    }
    return;
  }
  for (Index first = 0; first < count; first += tile) {
    for (Index lane = 0; lane < lines; ++lane) {
      const Index at = first * lanes + lane;
      const Index index = starts[lane] + first * step;
      if (first + tile <= count) {  // with a constant count, so that it is unrolled
        for (Index i = 0; i < tile; ++i) visit(at + i * lanes, index + i * step);
      } else {
        for (Index i = 0; i < count - first; ++i) visit(at + i * lanes, index + i * step);
      }
    }
  }
}

/// An inverse transform is a forward one with the real and the imaginary parts exchanged, before and after.
template <class T>
Planes<T> exchanged(Planes<T> block) {
  return {block.imaginary, block.real};
}

}  // namespace

template <class T>
AxisFft<T>::AxisFft(const FftAxis& axis, InstructionSet instructions)
    : axis_(axis),
      padded_(padded_fft_length(axis.length)),
      lanes_(fft_lanes<T>(axis.outer * axis.inner, padded_)),
      loops_(vector_fft<T>(instructions)),
      roots_(padded_) {
  for (Index i = 0; i < padded_; ++i) roots_[i] = unit_root<T>(i, padded_);
  if (padded_ != axis.length) make_chirp();
}

template <class T>
void AxisFft<T>::make_chirp() {
  std::vector<T> memory(4 * padded_);
  Planes<T> response{memory.data(), memory.data() + padded_};
  Planes<T> spare{memory.data() + 2 * padded_, memory.data() + 3 * padded_};
  chirp_.resize(axis_.length);
  for (Index i = 0; i < axis_.length; ++i) {
    chirp_[i] = unit_root<T>(i * i % (2 * axis_.length), 2 * axis_.length);
    const Index mirrored = (padded_ - i) % padded_;
    response.real[i] = response.real[mirrored] = chirp_[i].real() / static_cast<T>(padded_);
    response.imaginary[i] = response.imaginary[mirrored] = -chirp_[i].imag() / static_cast<T>(padded_);
  }
  StopCheck never;
  transform(response, spare, 1, never);
  chirp_spectrum_.resize(padded_);
  for (Index i = 0; i < padded_; ++i) chirp_spectrum_[i] = {response.real[i], response.imaginary[i]};
}

template <class T>
void AxisFft<T>::operator()(const T* from, T* to, T* scratch, StopCheck stop) const {
  const Index plane = padded_ * lanes_;
  Planes<T> block{scratch, scratch + plane};
  Planes<T> spare{scratch + 2 * plane, scratch + 3 * plane};
  for (Index line = 0; line < axis_.outer * axis_.inner; line += lanes_, stop.after(plane)) {
    load(from, line, block);
    if (axis_.is_inverse) block = exchanged(block);
    if (chirp_.empty()) {
      transform(block, spare, lanes_, stop);
    } else {
      convolve_with_chirp(block, spare, stop);
    }
    store(axis_.is_inverse ? exchanged(block) : block, line, to);
  }
}

template <class T>
void AxisFft<T>::load(const T* from, Index first_line, Planes<T> block) const {
  const Index count = std::min(axis_.from.length, axis_.to.is_real ? axis_.length / 2 + 1 : axis_.length);
  const Index filled = first_line + lanes_ <= axis_.outer * axis_.inner ? count * lanes_ : 0;
  std::fill(block.real + filled, block.real + padded_ * lanes_, T{0});
  std::fill(block.imaginary + (axis_.from.is_real ? 0 : filled), block.imaginary + padded_ * lanes_, T{0});
  if (axis_.from.is_real) {
    for_each_fft_point(axis_, axis_.from, first_line, lanes_, count,
                       [=](Index at, Index index) { block.real[at] = from[index]; });
    return;
  }
  for_each_fft_point(axis_, axis_.from, first_line, lanes_, count, [=](Index at, Index index) {
    block.real[at] = from[2 * index];
    block.imaginary[at] = from[2 * index + 1];
  });
  if (!axis_.to.is_real) return;
  // The bins that were left out would add as much to the real part as their mirror images do.
  for (T* parts : {block.real, block.imaginary}) {
    for (Index i = lanes_, end = (axis_.length + 1) / 2 * lanes_; i < end; ++i) parts[i] *= 2;
  }
}

template <class T>
void AxisFft<T>::store(Planes<T> block, Index first_line, T* to) const {
  const T share = axis_.is_inverse ? 1 / static_cast<T>(axis_.length) : 1;
  if (axis_.to.is_real) {
    for_each_fft_point(axis_, axis_.to, first_line, lanes_, axis_.to.length,
                       [=](Index at, Index index) { to[index] = block.real[at] * share; });
    return;
  }
  for_each_fft_point(axis_, axis_.to, first_line, lanes_, axis_.to.length, [=](Index at, Index index) {
    const T real = block.real[at];
    const T imaginary = block.imaginary[at];
    to[2 * index] = real * share;
    to[2 * index + 1] = imaginary * share;
  });
}

template <class T>
void AxisFft<T>::transform(Planes<T>& block, Planes<T>& spare, Index lanes, StopCheck& stop) const {
  Index groups = padded_;
  Index done = 1;
  for (std::size_t kind = 0; kind < fft_radices.size(); ++kind) {
    for (const Index radix = fft_radices[kind]; groups % radix == 0; done *= radix) {
      groups /= radix;
      loops_[kind]({block, spare, groups, done * lanes, roots_.data(), done});
      std::swap(block, spare);
      stop.after(padded_);
    }
  }
}

template <class T>
void AxisFft<T>::convolve_with_chirp(Planes<T>& block, Planes<T>& spare, StopCheck& stop) const {
  multiply_points(block, lanes_, chirp_);
  transform(block, spare, lanes_, stop);
  multiply_points(block, lanes_, chirp_spectrum_);
  block = exchanged(block);
  transform(block, spare, lanes_, stop);
  block = exchanged(block);
  multiply_points(block, lanes_, chirp_);
}

template class AxisFft<float>;
template class AxisFft<double>;

}  // namespace runnel::detail
