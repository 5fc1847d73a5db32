#pragma once

// The Fourier transform of one frame of sound, in double precision. It is compiled in the library, since it is Eigen's.

#include <runnel/core/shape.hpp>

#include <complex>
#include <memory>

namespace runnel::detail {

class FftPlan;

/// Fails with ResourceExhausted for a transform that is too long.
void check_fft_length(Index length);

/// The transform of real signals whose length is a power of two, from 2 up. Several threads may use one at once, and a
/// call neither allocates nor locks.
class RealFft {
 public:
  explicit RealFft(Index length);

  /// Writes `length / 2 + 1` bins.
  void operator()(const double* signal, std::complex<double>* spectrum) const;

 private:
  std::shared_ptr<FftPlan> plan_;
};

}  // namespace runnel::detail
