#pragma once

// Discrete Fourier transforms of any length along one axis of an array, in O(n log n).

#include <runnel/core/shape.hpp>
#include <runnel/core/stop_check.hpp>
#include <runnel/devices/instruction_set.hpp>

#include <array>
#include <complex>
#include <vector>

namespace runnel::detail {

/// Complex numbers, with their real and their imaginary parts in two arrays.
template <class T>
struct Planes {
  T* real;
  T* imaginary;
};

/// One stage of Stockham's algorithm, which needs no reordering at the end. It reads `[radix, groups, run]` and writes
/// `[groups, radix, run]`, so every element of a run gets the same factors, and vectors go along the runs.
template <class T>
struct FftStage {
  Planes<T> from;
  Planes<T> to;
  Index groups;
  Index run;
  const std::complex<T>* roots;  // all those of the transform's length
  Index root_step;               // that length over `radix * groups`
};

inline constexpr std::array fft_radices = {4, 2, 3, 5, 7};

/// For each of those radices.
template <class T>
using FftLoops = std::array<void (*)(const FftStage<T>&), fft_radices.size()>;

template <class T>
FftLoops<T> vector_fft(InstructionSet instructions);

/// One side of a transform: an array of `[outer, length, inner]` real or complex numbers.
struct FftSide {
  Index length;
  bool is_real = false;
};

/// A source that is longer than the transform is cropped, and the result has the first values of the transform. An
/// inverse with a real result reads only the first half of the spectrum.
struct FftAxis {
  Index outer;
  Index inner;
  Index length;
  FftSide from;
  FftSide to;
  bool is_inverse = false;
};

/// Transforms several lines at a time, one in each lane of the vectors. Threads may share one, and a call allocates
/// nothing. `T` is `float` or `double`.
template <class T>
class AxisFft {
 public:
  AxisFft(const FftAxis& axis, InstructionSet instructions);

  /// How many `T` a call needs.
  Index scratch_size() const { return 4 * padded_ * lanes_; }
  void operator()(const T* from, T* to, T* scratch, StopCheck stop = {}) const;

 private:
  using Table = std::vector<std::complex<T>>;

  void make_chirp();
  void load(const T* from, Index first_line, Planes<T> block) const;
  void store(Planes<T> block, Index first_line, T* to) const;
  /// Both of these leave the result in `block`, which they may swap with `spare`.
  void transform(Planes<T>& block, Planes<T>& spare, Index lanes, StopCheck& stop) const;
  void convolve_with_chirp(Planes<T>& block, Planes<T>& spare, StopCheck& stop) const;

  FftAxis axis_;
  Index padded_;  // the length that the stages work at
  Index lanes_;
  FftLoops<T> loops_;
  Table roots_;
  // These two are for Bluestein's algorithm, and are empty unless the length has a prime factor that is no radix.
  Table chirp_;
  Table chirp_spectrum_;
};

}  // namespace runnel::detail
