#include <runnel/ops/special_functions.hpp>

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>

namespace runnel::detail {
namespace {

/// Eigen has vector forms only for float32. Whole vectors keep an element's bits from depending on its position.
template <class T>
using SpecialBlock = Eigen::Array<T, std::same_as<T, float> ? 16 : 1, 1>;

template <class T>
SpecialBlock<T> normal_quantiles(const SpecialBlock<T>& p) {
  const SpecialBlock<T> quantiles = p.ndtri();
  return (p < 0 || p > 1).select(std::numeric_limits<T>::quiet_NaN(), quantiles);
}

template <class T>
SpecialBlock<T> special_block(Special function, const SpecialBlock<T>& x) {
  switch (function) {
    case Special::bessel_i0: return Eigen::bessel_i0(x);
    case Special::bessel_i0e: return Eigen::bessel_i0e(x);
    case Special::bessel_i1: return Eigen::bessel_i1(x);
    case Special::bessel_i1e: return Eigen::bessel_i1e(x);
    case Special::bessel_j0: return Eigen::bessel_j0(x);
    case Special::bessel_j1: return Eigen::bessel_j1(x);
    case Special::bessel_k0: return Eigen::bessel_k0(x);
    case Special::bessel_k0e: return Eigen::bessel_k0e(x);
    case Special::bessel_k1: return Eigen::bessel_k1(x);
    case Special::bessel_k1e: return Eigen::bessel_k1e(x);
    case Special::bessel_y0: return Eigen::bessel_y0(x);
    case Special::bessel_y1: {
      const SpecialBlock<T> y = Eigen::bessel_y1(x);
      return (x == 0).select(-std::numeric_limits<T>::infinity(), y);  // where the vector form gives NaN
    }
    case Special::ndtri: return normal_quantiles<T>(x);
    default: return normal_quantiles<T>(x / 2 + T{0.5}) / std::numbers::sqrt2_v<T>;
  }
}

/// Eigen sums a term for each unit that the argument is below 9, so it must not be given one that is far below.
template <class T>
T hurwitz_zeta(T x, T q) {
  constexpr T least = -1e6;
  return q < least && q != std::floor(q) ? std::numeric_limits<T>::quiet_NaN() : Eigen::numext::zeta(x, q);
}

template <class T>
T polygamma(T order, T x) {
  if (order < 0 || order != std::floor(order)) return std::numeric_limits<T>::quiet_NaN();
  if (order == 0) return Eigen::numext::digamma(x);
  const T sign = std::fmod(order, T{2}) == 0 ? -1 : 1;
  return sign * std::exp(Eigen::numext::lgamma(order + 1)) * hurwitz_zeta(order + 1, x);
}

}  // namespace

template <class T>
void special_function(Special function, const T* x, T* y, Index count) {
  SpecialBlock<T> block = SpecialBlock<T>::Ones();
  for (Index first = 0; first < count; first += block.size()) {
    const Index length = std::min<Index>(block.size(), count - first);
    std::copy_n(x + first, length, block.data());
    std::copy_n(special_block<T>(function, block).data(), length, y + first);
  }
}

template <class T>
T special_function(SpecialOfTwo function, T x, T y) {
  switch (function) {
    case SpecialOfTwo::igamma: return Eigen::numext::igamma(x, y);
    case SpecialOfTwo::igammac: return Eigen::numext::igammac(x, y);
    case SpecialOfTwo::igamma_by_a: return Eigen::numext::igamma_der_a(x, y);
    case SpecialOfTwo::gamma_sample_by_alpha: return Eigen::numext::gamma_sample_der_alpha(x, y);
    case SpecialOfTwo::polygamma: return polygamma(x, y);
    default: return hurwitz_zeta(x, y);
  }
}

template void special_function(Special, const float*, float*, Index);
template void special_function(Special, const double*, double*, Index);
template float special_function(SpecialOfTwo, float, float);
template double special_function(SpecialOfTwo, double, double);

double incomplete_beta(double a, double b, double x) { return Eigen::numext::betainc(a, b, x); }

}  // namespace runnel::detail
