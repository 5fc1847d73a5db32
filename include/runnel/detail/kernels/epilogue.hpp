#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/ops/inference.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace runnel::detail {

class ClusterLoop;
struct Cluster;

/// What a float32 product or convolution does to its result while that is still in registers or in cache:
///
///     map(clamp((result + bias) * scale + shift + residual))
///
/// Any part may be absent. The vectors have one value for each index of the last axis. Two additions are never merged
/// into one, since that would lose a guard such as `(1 - x) + 1e-9`.
struct Epilogue {
  /// Of the results that can have one. On an accelerator, those of half precision can too.
  static constexpr DType dtype = DType::float32;

  struct Bounds {
    float low;
    float high;
  };

  std::vector<float> bias{};
  std::vector<float> scale{};
  std::vector<float> shift{};
  std::optional<int> residual{};  // which input of the node holds it
  std::optional<Bounds> clamp{};
  std::shared_ptr<const ClusterLoop> map{};  // any elementwise cluster; it is added once the shapes are known
  /// Of a cluster's own step on an accelerator. A product there never has a `map`.
  std::shared_ptr<const Cluster> cluster{};

  /// Adds the parts of `next`, if they all come after those that are here.
  bool append(Epilogue next) {
    if (end() == 0 && next.scale.empty()) std::swap(next.shift, next.bias);
    const auto parts = next.present();
    if (std::ranges::find(parts, true) - parts.begin() < end()) return false;
    if (!next.bias.empty()) bias = std::move(next.bias);
    if (!next.scale.empty()) scale = std::move(next.scale);
    if (!next.shift.empty()) shift = std::move(next.shift);
    if (next.residual) residual = next.residual;
    if (next.clamp) clamp = next.clamp;
    return true;
  }

 private:
  std::array<bool, 5> present() const {
    return {!bias.empty(), !scale.empty(), !shift.empty(), residual.has_value(), clamp.has_value()};
  }
  /// One past the last part that is here.
  std::ptrdiff_t end() const {
    const auto parts = present();
    return parts.rend() - std::find(parts.rbegin(), parts.rend(), true);
  }
};

/// It is for constants, and so does not link the vector loops.
Tensor halves_as_floats(const Tensor& halves);

/// The constant input `operand` as one value for each channel of input `result`, if broadcasting makes it just that.
inline std::optional<std::vector<float>> channel_values(Inference& op, int operand, int result) {
  const PartialShape& shape = op.shape(result);
  const Tensor* constant = op.value(operand);
  if (constant == nullptr || constant->shape().rank() > shape.rank()) return {};
  constexpr Index most_repeats = 8192;  // since no limit counts them
  const bool repeats = constant->size() == 1 && shape.back() <= most_repeats;
  if (!repeats && (constant->size() != shape.back() || constant->shape().back() != shape.back())) return {};
  const Tensor floats = dtypes::halves.contains(constant->dtype()) ? halves_as_floats(*constant) : *constant;
  if (floats.dtype() != DType::float32) return {};
  const std::span<const float> values = floats.values<float>();
  return repeats ? std::vector<float>(shape.back(), values[0]) : std::vector<float>(values.begin(), values.end());
}

}  // namespace runnel::detail
