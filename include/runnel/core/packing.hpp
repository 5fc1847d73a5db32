#pragma once

#include <runnel/core/tensor.hpp>

#include <functional>
#include <utility>

namespace runnel {

/// A constant in the form that a kernel wants, for `Binding::packed`. A plain tensor converts to it.
struct Packing {
  /// Writes every element of `constant`, which has the original's dtype and shape, back bit for bit. It may be called
  /// after the kernel and its session are gone, so it must hold by value all that it needs.
  using Unpack = std::function<void(const Tensor& packed, Tensor& constant)>;

  Packing(Tensor packed, Unpack inverse = {}) : tensor(std::move(packed)), unpack(std::move(inverse)) {}

  /// Of any dtype and shape.
  Tensor tensor;
  /// With it, the model may drop the original for as long as nothing reads that.
  Unpack unpack;
};

}  // namespace runnel
