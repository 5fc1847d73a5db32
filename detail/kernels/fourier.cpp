#include <runnel/detail/kernels/fourier.hpp>

#include <Eigen/Core>

#include <complex>

namespace Eigen::internal {

/// The butterflies of the header below find this product in place of the standard one, whose search for infinities
/// takes a fifth of their instructions. Finite results have the same bits.
inline std::complex<double> operator*(const std::complex<double>& x, const std::complex<double>& y) {
  return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
}

}  // namespace Eigen::internal

#include <unsupported/Eigen/FFT>

#include <limits>
#include <vector>

namespace runnel::detail {

void check_fft_length(Index length) {
  constexpr Index longest = std::numeric_limits<int>::max() / 4;  // Eigen counts in ints, and Bluestein's pads
  if (length > longest) {
    fail(Code::resource_exhausted, "a transform of length {} is above the limit of {}", length, longest);
  }
}

/// An `Eigen::FFT` makes its tables in its first call. For a power of two from 4 up it then no longer writes to itself,
/// so threads can share it.
class FftPlan {
 public:
  explicit FftPlan(Index length) : length_(length), engine_(Engine::impl_type(), Engine::HalfSpectrum) {
    const std::vector<double> zeros(length);
    std::vector<std::complex<double>> spectrum(length / 2 + 1);
    transform(zeros.data(), spectrum.data());
  }

  void transform(const double* signal, std::complex<double>* spectrum) {
    if (length_ > 2) return engine_.fwd(spectrum, signal, length_);
    spectrum[0] = length_ == 1 ? signal[0] : signal[0] + signal[1];
    if (length_ == 2) spectrum[1] = signal[0] - signal[1];
  }

 private:
  using Engine = Eigen::FFT<double>;

  Index length_;
  Engine engine_;
};

RealFft::RealFft(Index length) {
  check_fft_length(length);
  plan_ = std::make_shared<FftPlan>(length);
}

void RealFft::operator()(const double* signal, std::complex<double>* spectrum) const {
  plan_->transform(signal, spectrum);
}

}  // namespace runnel::detail
