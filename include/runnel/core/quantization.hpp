#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace runnel {

/// How the integers of a tensor stand for real numbers: `real = scale * (integer - zero_point)`. There is one scale and
/// zero point for the whole tensor, or one for each position along an axis. It never changes, and copies share it.
class Quantization {
 public:
  /// None: it converts to false, and has no scales.
  Quantization() = default;

  /// A scale must be finite and positive.
  static Quantization per_tensor(float scale, Index zero_point);
  static Quantization per_axis(int axis, std::vector<float> scales, std::vector<Index> zero_points);

  explicit operator bool() const noexcept { return parameters_ != nullptr; }
  /// Nothing if one scale serves the whole tensor.
  std::optional<int> axis() const;
  std::span<const float> scales() const;
  std::span<const Index> zero_points() const;

  /// Fails with InvalidArgument unless a tensor of this dtype and shape can be quantised so.
  void check_fits(DType dtype, const PartialShape& shape) const;
  /// The quantisation of the same elements under another shape. There is none if the new shape splits the axis or joins
  /// it with another, or if too few sizes are known to tell.
  Quantization reshaped(const PartialShape& from, const PartialShape& to) const;

  bool operator==(const Quantization& other) const;

 private:
  struct Parameters;

  explicit Quantization(Parameters parameters);

  std::shared_ptr<const Parameters> parameters_;
};

/// "scale 0.5, zero point 3", "8 scales along axis 1", or "none".
std::string to_string(const Quantization& quantization);

}  // namespace runnel
