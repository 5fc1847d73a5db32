#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/kernels/fourier.hpp>
#include <runnel/detail/kernels/lines.hpp>
#include <runnel/kernels/cpu/cast.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/spectral.hpp>

#include <algorithm>
#include <complex>
#include <concepts>
#include <vector>

namespace runnel {
namespace detail {

/// Every kind of transform, as a complex forward one in double precision. An inverse is conjugated before and after.
class SpectralTransform {
 public:
  SpectralTransform(Binding& op, int axes, bool inverse)
      : inverse_(inverse),
        from_(op.dtype(0)),
        to_(op.output_dtype()),
        input_(last_axes(op.shape(0), axes)),
        output_(last_axes(op.output_shape(), axes)),
        lengths_(op.input_count() > 1 ? Shape(op.integers(1)) : input_),
        count_(op.output_shape().size() / output_.size()),
        signal_(op.scratch<Value>(lengths_.size())),
        line_(op.scratch<Value>(2 * std::ranges::max(lengths_.dims()))),
        read_(corner(input_, ends_real() ? half_spectrum(lengths_.dims()) : lengths_.dims())),
        written_(corner(output_, lengths_.dims())) {
    Index scratch_size = 0;
    constexpr std::size_t values_of_a_point = 13;  // at the most, with Bluestein's algorithm
    for (const Index length : lengths_.dims()) op.count_table(length, values_of_a_point * sizeof(Value));
    for (const Index length : lengths_.dims())
      scratch_size = std::max(scratch_size, transforms_.emplace_back(length).scratch_size());
    fft_scratch_ = op.scratch<Value>(scratch_size);
  }

  template <class Lazy = void>
  void operator()(const Call& call) const {
    StopCheck stop = call.stop_check();
    for (Index item = 0; item < count_; ++item) {
      load(call, item, stop);
      for (int axis = 0; axis < lengths_.rank(); ++axis) transform(call, axis, stop);
      store(call, item, stop);
    }
  }

 private:
  using Value = std::complex<double>;
  static constexpr DTypeSet types = dtypes::inexact - dtypes::halves;

  static Shape last_axes(const Shape& shape, int axes) {
    return slice_dims(shape.dims(), shape.rank() - axes, shape.rank());
  }

  /// Pairs the elements of an operand with those of the signal, as far as `limits`.
  LoopNest<2> corner(const Shape& operand, Dims limits) const {
    for (int axis = 0; axis < operand.rank(); ++axis) limits[axis] = std::min(limits[axis], operand[axis]);
    return {limits, {row_major_strides(operand.dims()), row_major_strides(lengths_.dims())}};
  }

  bool ends_real() const { return !dtypes::complexes.contains(to_); }

  template <class Lazy = void>
  void load(const Call& call, Index item, StopCheck& stop) const {
    Value* signal = call[signal_];
    stop.fill(signal, lengths_.size(), Value());
    dispatch<types>(from_, [&]<class T>() {
      read_.for_each(stop, [&, input = call.input<T>(0) + item * input_.size()](const LoopNest<2>::Offsets& at) {
        signal[at[1]] = inverse_ ? std::conj(Value(input[at[0]])) : Value(input[at[0]]);
      });
    });
    if (!ends_real()) return;
    // The bins that were left out would add as much to the real part as their mirror images do.
    const Index length = lengths_.back();
    for (Value* row = signal; row != signal + lengths_.size(); row += length) {
      for (Index bin = 1; 2 * bin < length; ++bin) row[bin] *= 2;
    }
  }

  void transform(const Call& call, int axis, StopCheck& stop) const {
    const Lines lines(lengths_, axis);
    Value* before = call[line_];
    Value* after = before + lines.length;
    for (Index line = 0; line < lines.count; ++line, stop.after(lines.length)) {
      Value* values = call[signal_] + lines.start(line);
      for (Index i = 0; i < lines.length; ++i) before[i] = values[i * lines.stride];
      transforms_[axis](before, after, call[fft_scratch_]);
      for (Index i = 0; i < lines.length; ++i) values[i * lines.stride] = after[i];
    }
  }

  template <class Lazy = void>
  void store(const Call& call, Index item, StopCheck& stop) const {
    const Value* signal = call[signal_];
    const double share = 1 / static_cast<double>(lengths_.size());
    dispatch<types>(to_, [&]<class T>() {
      written_.for_each(stop, [&, output = call.output<T>() + item * output_.size()](const LoopNest<2>::Offsets& at) {
        output[at[0]] = convert<T>(inverse_ ? std::conj(signal[at[1]]) * share : signal[at[1]]);
      });
    });
  }

  bool inverse_;
  DType from_;
  DType to_;
  Shape input_;  // this shape and the next two are those of one item of the batch
  Shape output_;
  Shape lengths_;
  Index count_;
  Scratch<Value> signal_;
  Scratch<Value> line_;
  Scratch<Value> fft_scratch_;
  LoopNest<2> read_;
  LoopNest<2> written_;
  std::vector<ComplexFft> transforms_;
};

}  // namespace detail

template <std::derived_from<detail::Spectral> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::SpectralTransform(op, Op::axes, Op::is_inverse); }
};

}  // namespace runnel
