#pragma once

#include <runnel/detail/kernels/lines.hpp>
#include <runnel/detail/kernels/row_loops.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/normalize.hpp>
#include <runnel/ops/reduce.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

namespace runnel {
namespace detail {

/// Calls `visit(position, channel)` for each element, with the loop that can be vectorised innermost.
struct ChannelLoop {
  Index channels;
  Index inner;
  Index size;

  ChannelLoop(const Shape& shape, bool channels_first)
      : channels(channels_first ? shape[1] : shape.back()),
        inner(channels_first ? shape.size(2, shape.rank()) : 1),
        size(shape.size()) {}

  template <class Visit>
  void operator()(const Call& call, const Visit& visit) const {
    StopCheck stop = call.stop_check();

    for (Index start = 0; start < size; start += channels * inner) {
      if (inner == 1) {
        for (Index c = 0; c < channels; ++c) visit(start + c, c);
        stop.after(channels);
        continue;
      }
      for (Index c = 0; c < channels; ++c) {
        for (Index i = 0; i < inner; ++i) visit(start + c * inner + i, c);
        stop.after(inner);
      }
    }
  }
};

class BatchNormalizer {
 public:
  explicit BatchNormalizer(Binding& op)
      : each_element_(op.shape(0), BatchNormalization::channels_first(op)),
        epsilon_(op.attribute<float>("epsilon")),
        factor_(op.attribute<float>("exponential_avg_factor")),
        is_training_(op.attribute<bool>("is_training")),
        has_spare_output_(op.output_count() > 5),
        gains_(op.scratch<float>(each_element_.channels)),
        totals_(op.scratch<double>(is_training_ ? each_element_.channels : 0)),
        instructions_(op.instruction_set()) {}

  void operator()(const Call& call) const {
    // Outputs 3 and 4 are the statistics that were used; 1 and 2 are those to keep.
    auto* mean = call.output<float>(3);
    auto* variance = call.output<float>(4);
    if (is_training_) {
      measure(call, mean, variance);
    } else {
      for (const int output : {1, 2, 3, 4}) {
        std::copy_n(call.input<float>(4 - output % 2), each_element_.channels, call.output<float>(output));
      }
    }
    if (each_element_.size == 0) {  // TensorFlow's answer even when it is not training
      for (const int output : {1, 2}) {
        std::fill_n(call.output<float>(output), each_element_.channels, std::numeric_limits<float>::quiet_NaN());
      }
    }
    if (has_spare_output_) *call.output<float>(5) = 0;
    float* gain = call[gains_];
    for (Index c = 0; c < each_element_.channels; ++c)
      gain[c] = call.input<float>(1)[c] / std::sqrt(variance[c] + epsilon_);
    each_element_(call, [=, x = call.input<float>(0), offset = call.input<float>(2), y = call.output<float>()](
                            Index at, Index c) { y[at] = (x[at] - mean[c]) * gain[c] + offset[c]; });
  }

 private:
  void measure(const Call& call, float* mean, float* variance) const {
    const double count = static_cast<double>(each_element_.size) / static_cast<double>(each_element_.channels);
    const auto average = [&, totals = call[totals_]](float* result, const auto& term) {
      std::fill_n(totals, each_element_.channels, 0.0);
      run_widest(instructions_, [&] {
        each_element_(call, [&, x = call.input<float>(0)](Index at, Index c) { totals[c] += term(x[at], c); });
      });
      for (Index c = 0; c < each_element_.channels; ++c) result[c] = static_cast<float>(totals[c] / count);
    };
    average(mean, [](float x, Index /*c*/) { return x; });
    average(variance, [mean](float x, Index c) { return (x - mean[c]) * (x - mean[c]); });
    const auto unbias = static_cast<float>(count / std::max(count - 1, 1.0));
    const auto moved = [&](int old, Index c, float now) {
      return factor_ == 1 ? now : (1 - factor_) * call.input<float>(old)[c] + factor_ * now;
    };
    for (Index c = 0; c < each_element_.channels; ++c) {
      call.output<float>(1)[c] = moved(3, c, mean[c]);
      call.output<float>(2)[c] = moved(4, c, variance[c] * unbias);
    }
  }

  ChannelLoop each_element_;
  float epsilon_;
  float factor_;
  bool is_training_;
  bool has_spare_output_;
  Scratch<float> gains_;
  Scratch<double> totals_;
  InstructionSet instructions_;
};

/// The formula of a batch norm's output 0, for a cluster. It is empty unless the statistics are constant, or the node
/// is the batch norm that Keras uses as a layer norm.
inline Formula batch_norm_formula(Inference& op, InstructionSet instructions) {
  if (op.dtype(0) != DType::float32) return {};
  const Shape shape = op.shape(0).dims();
  const int axis = BatchNormalization::channels_first(op) ? 1 : shape.rank() - 1;
  const Shape per_channel = with_dim(Dims(shape.rank(), 1), axis, shape[axis]);
  const auto epsilon = op.attribute<float>("epsilon");
  const Primitive multiply = binary_primitive<Intrinsic::multiply>(instructions);
  Formula formula;
  int y = formula.input(op, 0);
  if (op.attribute<bool>("is_training")) {
    if (shape.size(0, axis) != 1) return {};  // or else a channel is not one row
    y = formula.apply_to_rows(row_primitive<RowFunction::standardize>(instructions, epsilon), y, shape[axis], shape);
    y = formula.apply(multiply, y, formula.input(op, 1, per_channel));
  } else {
    const Tensor* scale = op.value(1);
    const Tensor* variance = op.value(4);
    if (scale == nullptr || variance == nullptr) return {};
    Tensor gain = Tensor::uninitialized(DType::float32, per_channel);
    std::ranges::transform(scale->values<float>(), variance->values<float>(), gain.mutable_values<float>().begin(),
                           [epsilon](float factor, float square) { return factor / std::sqrt(square + epsilon); });
    y = formula.apply(binary_primitive<Intrinsic::subtract>(instructions), y, formula.input(op, 3, per_channel));
    y = formula.apply(multiply, y, formula.constant(gain));
  }
  formula.outputs = {
      formula.apply(binary_primitive<Intrinsic::add>(instructions), y, formula.input(op, 2, per_channel))};
  return formula;
}

}  // namespace detail

template <std::derived_from<detail::RowNormalization> Op>
struct Kernel<Op, Cpu> : detail::HasFormula {
  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    return op.dispatch<types>([&]<class T>() {
      return detail::bind_rows(op, detail::vector_rows<function, T>(op.instruction_set()), rows(op));
    });
  }

  template <DTypeSet types = Op::types>
  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    return detail::Formula::for_dtype<types>(op.dtype(0), [&]<class T>() {
      return detail::Formula::of_rows(op, detail::row_primitive<function, T>(instructions), rows(op));
    });
  }

 private:
  static constexpr bool takes_log = std::same_as<Op, ops::LogSoftmax>;
  static constexpr auto function = takes_log ? detail::RowFunction::log_softmax : detail::RowFunction::softmax;

  template <class Node>
  static Index rows(const Node& op) {
    return op.shape(0).size() / op.shape(0).back();
  }
};

template <std::derived_from<detail::BatchNormalization> Op>
struct Kernel<Op, Cpu> : detail::HasFormula, detail::ActsAsEpilogue {
  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    return op.dispatch<types>([&]<class T>() { return detail::BatchNormalizer(op); });
  }

  static std::optional<detail::Epilogue> as_epilogue(Inference& op, int input, InstructionSet /*instructions*/) {
    if (input != 0 || op.attribute<bool>("is_training") || Op::channels_first(op)) return std::nullopt;
    const auto scale = detail::channel_values(op, 1, 0);
    const auto offset = detail::channel_values(op, 2, 0);
    const auto mean = detail::channel_values(op, 3, 0);
    const auto variance = detail::channel_values(op, 4, 0);
    if (!scale || !offset || !mean || !variance) return std::nullopt;
    const auto epsilon = op.attribute<float>("epsilon");
    detail::Epilogue folded;
    for (std::size_t c = 0; c < scale->size(); ++c) {
      const float gain = folded.scale.emplace_back((*scale)[c] / std::sqrt((*variance)[c] + epsilon));
      // With an infinite gain, multiplying before subtracting the mean would turn infinities into NaN.
      if (!detail::is_finite(folded.shift.emplace_back((*offset)[c] - (*mean)[c] * gain))) return std::nullopt;
    }
    return folded;
  }

  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    return detail::batch_norm_formula(op, instructions);
  }
};

template <>
struct Kernel<ops::BatchNormWithGlobalNormalization, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Index channels = op.shape(0).back();
    op.may_overwrite(0);
    return op.dispatch<ops::BatchNormWithGlobalNormalization::types>([&]<class T>() {
      return [=, size = op.shape(0).size(), epsilon = op.attribute<float>("variance_epsilon"),
              scales = op.attribute<bool>("scale_after_normalization"),
              gains = op.scratch<T>(channels)](const Call& call) {
        T* gain = call[gains];
        for (Index c = 0; c < channels; ++c)
          gain[c] = (scales ? call.input<T>(4)[c] : 1) / std::sqrt(call.input<T>(2)[c] + epsilon);
        const T* mean = call.input<T>(1);
        const T* offset = call.input<T>(3);
        StopCheck stop = call.stop_check();
        for (Index pixel = 0; pixel < size; pixel += channels, stop.after(channels)) {
          const T* x = call.input<T>(0) + pixel;
          T* y = call.output<T>() + pixel;
          for (Index c = 0; c < channels; ++c) y[c] = (x[c] - mean[c]) * gain[c] + offset[c];
        }
      };
    });
  }
};

template <>
struct Kernel<ops::LRN, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Index depth = op.shape(0).back();
    const Index radius = std::min(op.attribute<Index>("depth_radius"), depth);
    return op.dispatch<ops::LRN::types>([&]<class T>() {
      return [=, size = op.shape(0).size(), bias = op.attribute<float>("bias"), alpha = op.attribute<float>("alpha"),
              exponent = T{-op.attribute<float>("beta")},
              raise = detail::vector_binary<detail::Intrinsic::pow, T>(op.instruction_set())](const Call& call) {
        StopCheck stop = call.stop_check();
        for (Index pixel = 0; pixel < size; pixel += depth) {
          const T* x = call.input<T>(0) + pixel;
          T* y = call.output<T>() + pixel;
          std::fill_n(y, depth, T{0});
          for (Index offset = -radius; offset <= radius; ++offset, stop.after(depth)) {
            for (Index c = std::max<Index>(-offset, 0); c < std::min(depth - offset, depth); ++c)
              y[c] += x[c + offset] * x[c + offset];
          }
          std::transform(y, y + depth, y, [=](T squares) { return bias + alpha * squares; });
          raise({.x = y, .y = &exponent, .z = y, .columns = depth, .y_moves = false});
          std::transform(x, x + depth, y, y, std::multiplies());
        }
      };
    });
  }
};

}  // namespace runnel
