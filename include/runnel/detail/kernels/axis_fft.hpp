#pragma once

// Discrete Fourier transforms of any length along one axis of an array, in O(n log n). They are compiled in the
// library, since the butterflies are Eigen's.

#include <runnel/core/shape.hpp>
#include <runnel/core/stop_check.hpp>

#include <cstddef>
#include <functional>

namespace runnel::detail {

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

/// Transforms several lines at a time, one in each lane of a vector. Threads may share one, and a call allocates
/// nothing. `T` is `float` or `double`.
template <class T>
class AxisFft {
 public:
  /// The most that its tables take, for each point of the transform's length.
  static Index table_bytes_per_point(const FftAxis& axis);

  /// Fails with ResourceExhausted for a transform that is too long.
  explicit AxisFft(const FftAxis& axis);

  /// How many `T` a call needs.
  Index scratch_size() const { return scratch_size_; }
  void operator()(const T* from, T* to, T* scratch, StopCheck stop = {}) const { transform_(from, to, scratch, stop); }

 private:
  std::function<void(const T*, T*, T*, StopCheck)> transform_;
  Index scratch_size_ = 0;
};

}  // namespace runnel::detail
