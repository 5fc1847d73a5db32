#pragma once

#include <runnel/core/shape.hpp>

#include <complex>
#include <memory>
#include <vector>

namespace runnel::detail {

class FourierEngines;

/// The discrete Fourier transform of real signals whose length is a power of two, from 2 up. Several threads may use
/// one.
class RealFourier {
 public:
  explicit RealFourier(Index length);

  /// Writes `length / 2 + 1` bins.
  void operator()(const double* signal, std::complex<double>* spectrum) const;

 private:
  void transform_pairs(std::complex<double>* values) const;

  Index pairs_;
  Dims reversed_;                            // each pair's number, with its bits reversed
  std::vector<std::complex<double>> roots_;  // of unity, for half a turn
};

/// The forward transform of complex signals of any length, in O(n log n). Several threads may use one.
class ComplexFourier {
 public:
  using Value = std::complex<double>;

  explicit ComplexFourier(Index length);

  /// How many values of scratch memory a call needs.
  Index room() const { return chirp_.empty() ? 0 : 2 * std::ssize(filter_); }
  void operator()(const Value* signal, Value* spectrum, Value* room) const;

 private:
  Index length_;
  std::shared_ptr<FourierEngines> engines_;
  // For a length with a large prime factor.
  std::vector<Value> chirp_;
  std::vector<Value> filter_;
};

}  // namespace runnel::detail
