#include <runnel/core/quantization.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace runnel {
namespace {

/// Whether two runs of dimensions are sure to hold equally many elements.
bool hold_equally_many(std::span<const Index> a, std::span<const Index> b) {
  const auto size = [](std::span<const Index> dims) { return PartialShape(Dims(dims.begin(), dims.end())).size(); };
  return is_known(size(a)) && size(a) == size(b);
}

}  // namespace

struct Quantization::Parameters {
  std::optional<int> axis;
  std::vector<float> scales;
  std::vector<Index> zero_points;

  bool operator==(const Parameters&) const = default;
};

Quantization::Quantization(Parameters parameters) {
  for (const float scale : parameters.scales) {
    require(std::isfinite(scale) && scale > 0, "a scale must be finite and positive, but is {}", scale);
  }
  parameters_ = std::make_shared<const Parameters>(std::move(parameters));
}

Quantization Quantization::per_tensor(float scale, Index zero_point) {
  return Quantization({std::nullopt, {scale}, {zero_point}});
}

Quantization Quantization::per_axis(int axis, std::vector<float> scales, std::vector<Index> zero_points) {
  require(axis >= 0, "the quantised axis counts from 0, and cannot be {}", axis);
  require(scales.size() == zero_points.size(), "each scale needs a zero point, but there are {} and {}", scales.size(),
          zero_points.size());
  return Quantization({axis, std::move(scales), std::move(zero_points)});
}

std::optional<int> Quantization::axis() const { return parameters_ ? parameters_->axis : std::nullopt; }

std::span<const float> Quantization::scales() const {
  return parameters_ ? std::span(parameters_->scales) : std::span<const float>();
}

std::span<const Index> Quantization::zero_points() const {
  return parameters_ ? std::span(parameters_->zero_points) : std::span<const Index>();
}

void Quantization::check_fits(DType dtype, const PartialShape& shape) const {
  if (!parameters_) return;
  require(dtypes::integers.contains(storage_dtype(dtype)), "only integers can have scales, but the tensor is {}",
          dtype);
  dispatch<dtypes::integers>(dtype, [&]<class T>() {
    for (const Index zero_point : zero_points()) {
      require(std::in_range<T>(zero_point), "the zero point {} is outside the range of {}", zero_point, dtype);
    }
  });
  const std::optional<int> along = axis();
  require(!along || !shape.has_rank() || (*along < shape.rank() && compatible(shape[*along], std::ssize(scales()))),
          "a tensor of shape {} cannot have {}", shape, *this);
}

Quantization Quantization::reshaped(const PartialShape& from, const PartialShape& to) const {
  const std::optional<int> along = axis();
  if (!along) return *this;
  if (*along >= from.rank()) return {};
  if (from == to) return *this;
  const std::span<const Index> before(from.dims());
  const std::span<const Index> after(to.dims());
  for (int candidate = 0; candidate < to.rank(); ++candidate) {
    // The sizes of both shapes are equal, so either side of the axis proves that it has stayed whole.
    if (after[candidate] == std::ssize(scales()) &&
        (hold_equally_many(before.first(*along), after.first(candidate)) ||
         hold_equally_many(before.subspan(*along + 1), after.subspan(candidate + 1)))) {
      return candidate == *along ? *this : Quantization({candidate, parameters_->scales, parameters_->zero_points});
    }
  }
  return {};
}

bool Quantization::operator==(const Quantization& other) const {
  return parameters_ == other.parameters_ || (parameters_ && other.parameters_ && *parameters_ == *other.parameters_);
}

std::string to_string(const Quantization& quantization) {
  if (!quantization) return "none";
  if (const std::optional<int> axis = quantization.axis()) {
    return detail::format("{} scales along axis {}", quantization.scales().size(), *axis);
  }
  return detail::format("scale {}, zero point {}", quantization.scales()[0], quantization.zero_points()[0]);
}

}  // namespace runnel
