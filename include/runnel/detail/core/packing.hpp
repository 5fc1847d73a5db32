#pragma once

#include <runnel/detail/core/buffer.hpp>

#include <functional>
#include <utility>

namespace runnel::detail {

/// A constant in the form that a kernel wants.
struct Packing {
  /// Writes every element of the constant back, bit for bit. It outlives the kernel.
  using Unpack = std::function<void(const Buffer& packed, void* elements)>;

  Packing(Buffer packed, Unpack inverse = {}) : buffer(std::move(packed)), unpack(std::move(inverse)) {}

  Buffer buffer;
  /// If there is one, and kernels leave the input unread, the model need not keep the constant as well.
  Unpack unpack;
};

}  // namespace runnel::detail
