#pragma once

#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/binding.hpp>

#include <memory>
#include <optional>

namespace runnel::detail {

/// A float32 3x3 convolution by Winograd's minimal filtering, with the node's epilogue. Where the direct form gives an
/// infinity, this one may give NaN, and so may the other pixels of that tile.
class WinogradConvolution {
 public:
  /// None unless the plan is optimised, and it would be faster than the direct form. If it `flips`, the filter is input
  /// 1 turned round, with its inputs and outputs swapped.
  static std::optional<WinogradConvolution> bind(Binding& op, const Window& window, const Shape& filter,
                                                 bool flips = false);

  void operator()(const Call& call, const float* images, float* output) const;

 private:
  class Engine;

  explicit WinogradConvolution(std::shared_ptr<const Engine> engine) : engine_(std::move(engine)) {}

  std::shared_ptr<const Engine> engine_;
};

}  // namespace runnel::detail
