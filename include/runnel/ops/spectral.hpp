#pragma once

// Discrete Fourier transforms over the last one, two or three axes.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/ops/complex.hpp>
#include <runnel/ops/op.hpp>

#include <string>

namespace runnel {
namespace detail {

struct Spectral {};

template <int axis_count, bool inverse>
struct Transform : Spectral {
  static constexpr int axes = axis_count;
  static constexpr bool is_inverse = inverse;

 protected:
  /// The name of the transform of this `kind`, such as "IFFT", over as many axes.
  static std::string sibling(const std::string& kind) { return axes == 1 ? kind : format("{}{}D", kind, axes); }

  /// How many numbers of a signal one transform takes.
  static auto length_of(const auto& op, const auto& signal) {
    const auto lengths = slice(shape_of(signal), expand_dims(rank_of(signal) - axes, 0), Dims{axes});
    return cast(op.make("Prod", {lengths, 0}), signal.dtype());
  }

  /// With zeros after each axis, up to `shape`.
  static auto padded_to(const auto& op, const auto& x, const auto& shape) {
    const auto after = shape - shape_of(x);
    return op.make("Pad", {x, op.make("Pack", {zeros_like(after), after}, {{"axis", 1}})});
  }
};

template <int axes, bool inverse>
struct ComplexTransform : Transform<axes, inverse> {
  static constexpr std::string_view signature = "input: Tcomplex -> output: Tcomplex";
  static void infer(Inference& op) {
    require(dtypes::complexes.contains(op.dtype(0)), "it cannot take {}", op.dtype(0));
    op.set_output(op.shape_of_rank_at_least(0, axes));
  }
  static void gradient(auto& op) {
    const auto back = op.make(ComplexTransform::sibling(inverse ? "FFT" : "IFFT"), {op.dy()});
    const auto length = ComplexTransform::length_of(op, back);
    op.pass(0, inverse ? back / length : back * length);
  }
};

/// The spectrum of a real signal is symmetric, so only the first half of its last axis is kept.
inline Dims half_spectrum(Dims lengths) {
  if (lengths.back() != 0) lengths.back() = is_known(lengths.back()) ? lengths.back() / 2 + 1 : unknown_dim;
  return lengths;
}

/// The input is cropped to what `fft_length` needs.
inline void infer_real_transform(Inference& op, int axes, bool inverse) {
  require_parts_of(inverse ? op.dtype(0) : op.output_dtype(), inverse ? op.output_dtype() : op.dtype(0));
  const PartialShape& input = op.shape_of_rank_at_least(0, axes);
  require(compatible(op.shape(1, 1)[0], axes), "fft_length must have {} elements, but its shape is {}", axes,
          op.shape(1));
  PartialShape lengths = op.shape_from_tensor(1);
  if (!lengths.has_rank()) lengths = PartialShape::of_rank(axes);
  if (!input.has_rank()) return;
  const int first = input.rank() - axes;
  const Dims needed = inverse ? half_spectrum(lengths.dims()) : lengths.dims();
  for (int axis = 0; axis < axes; ++axis) {
    require(input[first + axis] <= 0 || input[first + axis] >= needed[axis],
            "an input of shape {} is too small for fft_length = {}", input, lengths);
  }
  op.set_output(
      join_dims(slice_dims(input.dims(), 0, first), inverse ? lengths.dims() : half_spectrum(lengths.dims())));
}

template <int axes>
struct FromRealTransform : Transform<axes, false> {
  static constexpr std::string_view signature = "input: Treal, fft_length: int32 -> output: Tcomplex";
  static Attributes defaults() { return {{"Tcomplex", DType::complex64}}; }
  static void infer(Inference& op) { infer_real_transform(op, axes, false); }
  /// The half of the spectrum that is left out, and the samples that are cropped, have a gradient of zero.
  static void gradient(auto& op) {
    const auto batch = slice(shape_of(op.dy()), Dims{0}, expand_dims(rank_of(op.dy()) - axes, 0));
    const auto spectrum = FromRealTransform::padded_to(op, op.dy(), op.make("ConcatV2", {batch, op.input(1), 0}));
    const auto signal = complex_part(op, "Real", op.make(FromRealTransform::sibling("IFFT"), {spectrum}));
    op.pass(0,
            FromRealTransform::padded_to(op, signal * FromRealTransform::length_of(op, signal), shape_of(op.input())));
  }
};

template <int axes>
struct ToRealTransform : Transform<axes, true> {
  static constexpr std::string_view signature = "input: Tcomplex, fft_length: int32 -> output: Treal";
  static Attributes defaults() { return {{"Treal", DType::float32}}; }
  static void infer(Inference& op) { infer_real_transform(op, axes, true); }
  /// A frequency counts twice if it also stands for its mirror image.
  static void gradient(auto& op) {
    const DType dtype = op.input().dtype();
    const auto half = op.make(ToRealTransform::sibling("RFFT"), {op.dy(), op.input(1)}, {{"Tcomplex", dtype}});
    const auto bins = op.make("Range", {0, size_of_axis(half, -1), 1});
    const auto is_own_mirror = equal(bins, 0) || equal(2 * bins, size_of_axis(op.dy(), -1));
    const auto weights = cast(where(is_own_mirror, 1, 2), op.dy().dtype()) / ToRealTransform::length_of(op, op.dy());
    op.pass(0, ToRealTransform::padded_to(op, half * cast(weights, dtype), shape_of(op.input())));
  }
};

}  // namespace detail

namespace ops {

struct FFT : detail::ComplexTransform<1, false> {
  static constexpr std::string_view name = "FFT";
};

struct IFFT : detail::ComplexTransform<1, true> {
  static constexpr std::string_view name = "IFFT";
};

struct RFFT : detail::FromRealTransform<1> {
  static constexpr std::string_view name = "RFFT";
};

struct IRFFT : detail::ToRealTransform<1> {
  static constexpr std::string_view name = "IRFFT";
};

struct FFT2D : detail::ComplexTransform<2, false> {
  static constexpr std::string_view name = "FFT2D";
};

struct IFFT2D : detail::ComplexTransform<2, true> {
  static constexpr std::string_view name = "IFFT2D";
};

struct RFFT2D : detail::FromRealTransform<2> {
  static constexpr std::string_view name = "RFFT2D";
};

struct IRFFT2D : detail::ToRealTransform<2> {
  static constexpr std::string_view name = "IRFFT2D";
};

struct FFT3D : detail::ComplexTransform<3, false> {
  static constexpr std::string_view name = "FFT3D";
};

struct IFFT3D : detail::ComplexTransform<3, true> {
  static constexpr std::string_view name = "IFFT3D";
};

struct RFFT3D : detail::FromRealTransform<3> {
  static constexpr std::string_view name = "RFFT3D";
};

struct IRFFT3D : detail::ToRealTransform<3> {
  static constexpr std::string_view name = "IRFFT3D";
};

}  // namespace ops

namespace detail {
using SpectralOps = OpList<ops::FFT, ops::IFFT, ops::RFFT, ops::IRFFT, ops::FFT2D, ops::IFFT2D, ops::RFFT2D,
                           ops::IRFFT2D, ops::FFT3D, ops::IFFT3D, ops::RFFT3D, ops::IRFFT3D>;
}  // namespace detail
}  // namespace runnel
