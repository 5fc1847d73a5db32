#pragma once

#include <runnel/detail/kernels/axis_fft.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/spectral.hpp>

#include <algorithm>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// Every kind of transform, as one along each axis in turn. `T` is the type of a real or an imaginary part.
template <class T>
class SpectralTransform {
 public:
  SpectralTransform(Binding& op, int axes, bool inverse) {
    const Shape result = op.output_shape();
    const int rank = result.rank();
    const bool starts_real = !dtypes::complexes.contains(op.dtype(0));
    const bool ends_real = !dtypes::complexes.contains(op.output_dtype());
    Dims dims = op.shape(0).dims();
    Index scratch_size = 0;
    // The last axis is the one that has half a spectrum, so it comes next to the real side.
    for (int step = 0; step < axes; ++step) {
      const int axis = ends_real ? rank - axes + step : rank - 1 - step;
      const Shape before = dims;
      const Index length = op.input_count() > 1 ? op.integers(1)[axis - (rank - axes)] : result[axis];
      dims[axis] = result[axis];
      const FftAxis along{before.size(0, axis),
                          before.size(axis + 1, rank),
                          length,
                          {before[axis], starts_real && step == 0},
                          {result[axis], ends_real && step + 1 == axes},
                          inverse};
      op.count_table(length, AxisFft<T>::table_bytes_per_point(along));
      steps_.push_back({AxisFft<T>(along)});
      if (step + 1 < axes) steps_.back().result = op.scratch<T>(multiply_dims(Shape(dims).size(), 2));
      scratch_size = std::max(scratch_size, steps_.back().transform.scratch_size());
    }
    scratch_ = op.scratch<T>(scratch_size);
  }

  void operator()(const Call& call) const {
    const T* from = call.input<T>(0);
    for (const auto& [transform, result] : steps_) {
      T* to = result ? call[*result] : call.output<T>();
      transform(std::exchange(from, to), to, call[scratch_], call.stop_check());
    }
  }

 private:
  struct Step {
    AxisFft<T> transform;
    std::optional<Scratch<T>> result{};  // the last writes the output
  };

  std::vector<Step> steps_;
  Scratch<T> scratch_;
};

}  // namespace detail

template <std::derived_from<detail::Spectral> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    const DType dtype = op.output_dtype();
    if (op.shape(0).size() == 0) {
      return [bytes = op.output_shape().size() * static_cast<Index>(size_of(dtype))](const Call& call) {
        call.stop_check().fill(call.output<std::byte>(), bytes, std::byte{0});
      };
    }
    if (dtype == DType::float32 || dtype == DType::complex64)
      return detail::SpectralTransform<float>(op, Op::axes, Op::is_inverse);
    return detail::SpectralTransform<double>(op, Op::axes, Op::is_inverse);
  }
};

}  // namespace runnel
