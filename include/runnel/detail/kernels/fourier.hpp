#pragma once

// Forward discrete Fourier transforms in double precision. They are compiled in the library, since they are Eigen's.

#include <runnel/core/shape.hpp>

#include <complex>
#include <memory>
#include <vector>

namespace runnel::detail {

class FftPlan;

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

/// The transform of complex signals of any length, in O(n log n). Several threads may use one at once.
class ComplexFft {
 public:
  using Value = std::complex<double>;

  explicit ComplexFft(Index length);

  /// How many values of scratch memory a call needs.
  Index scratch_size() const { return 2 * std::ssize(chirp_spectrum_); }
  void operator()(const Value* signal, Value* spectrum, Value* scratch) const;

 private:
  std::shared_ptr<FftPlan> plan_;
  // These two are for Bluestein's algorithm, and are empty unless the length has a large prime factor.
  std::vector<Value> chirp_;
  std::vector<Value> chirp_spectrum_;
};

}  // namespace runnel::detail
