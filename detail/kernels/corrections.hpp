#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// What turns estimates of floats into the floats themselves, bit for bit: a byte for each that is near, and a word
/// more for each that is not.
class Corrections {
 public:
  /// How far `apply` has come.
  struct Position {
    std::size_t step = 0;
    std::size_t outlier = 0;
  };

  explicit Corrections(std::size_t count) { steps_.reserve(count); }

  void append(std::span<const float> estimates, const float* values) {
    steps_.resize(steps_.size() + estimates.size());
    const std::span steps = std::span(steps_).last(estimates.size());
    std::transform(estimates.begin(), estimates.end(), values, steps.begin(), [](float estimate, float value) {
      const auto step = static_cast<std::int32_t>(bits(value) - bits(estimate));
      return static_cast<std::int8_t>(step == static_cast<std::int8_t>(step) ? step : too_far);
    });
    const std::string_view text(static_cast<const char*>(static_cast<void*>(steps.data())), steps.size());
    for (std::size_t i = 0; (i = text.find(static_cast<char>(too_far), i)) != std::string_view::npos; ++i) {
      outliers_.push_back(bits(values[i]));
    }
  }

  /// The estimates must be those that were appended, in their order.
  void apply(std::span<const float> estimates, float* values, Position& position) const {
    for (const float estimate : estimates) {
      const std::int8_t step = steps_[position.step++];
      *values++ = std::bit_cast<float>(step == too_far ? outliers_[position.outlier++]
                                                       : bits(estimate) + static_cast<std::uint32_t>(step));
    }
  }

  std::size_t bytes() const { return steps_.size() + outliers_.size() * sizeof(std::uint32_t); }

 private:
  static constexpr std::int8_t too_far = std::numeric_limits<std::int8_t>::min();

  static std::uint32_t bits(float value) { return std::bit_cast<std::uint32_t>(value); }

  std::vector<std::int8_t> steps_;
  std::vector<std::uint32_t> outliers_;
};

}  // namespace runnel::detail
