#pragma once

#include <runnel/core/shape.hpp>

#include <complex>
#include <memory>

namespace runnel::detail {

/// The discrete Fourier transform of real signals whose length is a power of two. Several threads may use one.
class RealFourier {
 public:
  explicit RealFourier(Index length);

  /// Writes `length / 2 + 1` bins.
  void operator()(const double* signal, std::complex<double>* spectrum) const;

 private:
  class Engines;

  Index length_;
  std::shared_ptr<Engines> engines_;
};

}  // namespace runnel::detail
