#pragma once

// A node's epilogue on the GPU. Its vectors and its arithmetic are float32, whatever the dtype of the result is.

#include "layer_loops.hpp"

#include <runnel/kernels/binding.hpp>

#include <optional>
#include <span>

namespace runnel::detail::nvidia {

/// The handle is empty if there are no values.
inline Tensor upload_vector(const Binding& op, std::span<const float> values) {
  return values.empty() ? Tensor() : op.upload(Tensor::of<float>({std::ssize(values)}, values));
}

inline int count_parts(const Epilogue& parts) {
  return int{!parts.bias.empty()} + int{!parts.scale.empty()} + int{!parts.shift.empty()} +
         int{parts.residual.has_value()} + int{parts.clamp.has_value()};
}

/// Holds the epilogue's vectors in the device's memory.
class GpuEpilogue {
 public:
  /// An epilogue that does nothing.
  GpuEpilogue() = default;

  explicit GpuEpilogue(const Binding& op)
      : dtype_(op.output_dtype()),
        size_(count_parts(internals(op).epilogue()) > 0 ? op.output_shape().size() : 0),
        bias_(upload_vector(op, internals(op).epilogue().bias)),
        scale_(upload_vector(op, internals(op).epilogue().scale)),
        shift_(upload_vector(op, internals(op).epilogue().shift)),
        residual_(internals(op).epilogue().residual) {
    const auto address = [](const Tensor& values) {
      return values ? static_cast<float*>(values.device_data()) : nullptr;
    };
    parts_ = {.bias = address(bias_), .scale = address(scale_), .shift = address(shift_)};
    if (size_ > 0) parts_.channels = op.output_shape().back();
    if (const auto& clamp = internals(op).epilogue().clamp) {
      parts_.low = clamp->low;
      parts_.high = clamp->high;
    }
  }

  /// The arguments for a kernel that applies the epilogue itself.
  EpilogueArguments parts(const Call& call) const {
    EpilogueArguments parts = parts_;
    if (residual_) parts.residual = call.input(*residual_);
    return parts;
  }

  /// Queues a kernel that applies the epilogue to the output in place, unless there is nothing to do.
  void operator()(const GpuStream& stream, const Call& call) const {
    if (size_ > 0) queue_epilogue(stream, dtype_, parts(call), call.output(), size_);
  }

 private:
  DType dtype_ = DType::float32;
  Index size_ = 0;
  Tensor bias_;
  Tensor scale_;
  Tensor shift_;
  std::optional<int> residual_;
  EpilogueArguments parts_;
};

/// The kernel of a product or a convolution that sums no terms: its results are zeros, and then the epilogue.
inline Launch bind_empty_sums(Binding& op) {
  return [&stream = op.stream<GpuStream>(), bytes = op.output_shape().size() * size_of(op.output_dtype()),
          epilogue = GpuEpilogue(op)](const Call& call) {
    stream.clear(call.output(), bytes);
    epilogue(stream, call);
  };
}

}  // namespace runnel::detail::nvidia
