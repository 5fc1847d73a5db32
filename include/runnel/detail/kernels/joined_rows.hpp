#pragma once

#include <runnel/kernels/evaluation.hpp>

#include <cstddef>
#include <span>

namespace runnel::detail {

/// The elements of some tensors of one dtype, one tensor after another. They must fill the shape.
inline Tensor joined_rows(const Evaluation& op, std::span<const Tensor> parts, DType dtype, const Shape& shape) {
  std::size_t text = 0;
  for (const Tensor& part : parts) text += text_bytes(dtype, part.data(), part.size());
  internals(op).budget().check_array(text, 1);
  Tensor joined = uninitialized_result(op, dtype, shape);
  auto* next = static_cast<std::byte*>(joined.mutable_data());
  StopCheck stop = op.stop_check();
  for (const Tensor& part : parts) {
    copy_elements(dtype, part.data(), next, part.size());
    next += part.byte_size();
    stop.after(part.size() + 1);
  }
  return joined;
}

}  // namespace runnel::detail
