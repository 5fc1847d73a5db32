#include <runnel/ops/special_functions.hpp>

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

#include <cmath>
#include <limits>

namespace runnel::detail {

double bessel_i0(double x) { return Eigen::numext::bessel_i0(x); }
double bessel_i0e(double x) { return Eigen::numext::bessel_i0e(x); }
double bessel_i1(double x) { return Eigen::numext::bessel_i1(x); }
double bessel_i1e(double x) { return Eigen::numext::bessel_i1e(x); }
double bessel_j0(double x) { return Eigen::numext::bessel_j0(x); }
double bessel_j1(double x) { return Eigen::numext::bessel_j1(x); }
double bessel_k0(double x) { return Eigen::numext::bessel_k0(x); }
double bessel_k0e(double x) { return Eigen::numext::bessel_k0e(x); }
double bessel_k1(double x) { return Eigen::numext::bessel_k1(x); }
double bessel_k1e(double x) { return Eigen::numext::bessel_k1e(x); }
double bessel_y0(double x) { return Eigen::numext::bessel_y0(x); }
double bessel_y1(double x) { return Eigen::numext::bessel_y1(x); }
double lower_incomplete_gamma(double a, double x) { return Eigen::numext::igamma(a, x); }
double upper_incomplete_gamma(double a, double x) { return Eigen::numext::igammac(a, x); }
double incomplete_gamma_by_a(double a, double x) { return Eigen::numext::igamma_der_a(a, x); }
double gamma_sample_by_alpha(double alpha, double sample) {
  return Eigen::numext::gamma_sample_der_alpha(alpha, sample);
}
double incomplete_beta(double a, double b, double x) { return Eigen::numext::betainc(a, b, x); }

double normal_quantile(double p) {
  return p < 0 || p > 1 ? std::numeric_limits<double>::quiet_NaN() : Eigen::numext::ndtri(p);
}

// Eigen sums a term for each unit that the argument is below 9, so it must not be given one that is far below.
double hurwitz_zeta(double x, double q) {
  constexpr double least = -1e6;
  return q < least && q != std::floor(q) ? std::numeric_limits<double>::quiet_NaN() : Eigen::numext::zeta(x, q);
}

double polygamma(double order, double x) {
  if (order < 0 || order != std::floor(order)) return std::numeric_limits<double>::quiet_NaN();
  if (order == 0) return Eigen::numext::digamma(x);
  return std::pow(-1, order + 1) * std::exp(Eigen::numext::lgamma(order + 1)) * hurwitz_zeta(order + 1, x);
}

}  // namespace runnel::detail
