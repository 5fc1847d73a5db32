#pragma once

// TensorFlow's random numbers: the words of Philox 4x32-10 (Salmon et al., 2011) from any point of its 128-bit counter,
// and the streams from which nodes take their starting points.

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>

namespace runnel::detail {

/// A point in the generator's output: the key and the counter that give one block of four words.
struct RandomOrigin {
  std::uint64_t key = 0;
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  constexpr RandomOrigin after(std::uint64_t blocks) const {
    return {key, low + blocks, high + (low + blocks < low ? 1 : 0)};
  }
};

class RandomBits {
 public:
  constexpr explicit RandomBits(RandomOrigin origin) : origin_(origin) {}

  /// An unsigned integer of one word or of two.
  template <class T = std::uint32_t>
  constexpr T next() {
    if constexpr (sizeof(T) == 8) {
      const T lower = next();
      return lower | (T{next()} << 32U);
    } else {
      if (used_ == block_.size()) refill();
      return block_[used_++];
    }
  }

  /// In [0, 1).
  template <class T>
  constexpr T uniform() {
    if constexpr (std::same_as<T, double>) {
      return static_cast<double>(std::rotl(next<std::uint64_t>(), 32) & 0xfffffffffffffU) * 0x1p-52;
    } else {
      constexpr std::uint32_t steps = std::same_as<T, float> ? 1U << 23U : (std::same_as<T, Half> ? 1024 : 128);
      return T(static_cast<float>(next() % steps) / steps);
    }
  }

 private:
  static constexpr std::uint32_t low(std::uint64_t pair) { return static_cast<std::uint32_t>(pair); }
  static constexpr std::uint32_t high(std::uint64_t pair) { return static_cast<std::uint32_t>(pair >> 32U); }

  constexpr void refill() {
    block_ = {low(origin_.low), high(origin_.low), low(origin_.high), high(origin_.high)};
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xd2511f53} * block_[0];
      const std::uint64_t second = std::uint64_t{0xcd9e8d57} * block_[2];
      block_ = {high(second) ^ block_[1] ^ (low(origin_.key) + round * 0x9e3779b9U), low(second),
                high(first) ^ block_[3] ^ (high(origin_.key) + round * 0xbb67ae85U), low(first)};
    }
    origin_ = origin_.after(1);
    used_ = 0;
  }

  RandomOrigin origin_;
  std::array<std::uint32_t, 4> block_{};
  std::size_t used_ = 4;
};

/// The Box-Muller transform.
template <class Real>
constexpr std::array<Real, 2> normal_pair(RandomBits& bits) {
  const Real radius = std::sqrt(-2 * std::log(std::max(bits.uniform<Real>(), static_cast<Real>(1e-7))));
  const auto angle = static_cast<Real>(2 * std::numbers::pi * bits.uniform<Real>());
  return {std::sin(angle) * radius, std::cos(angle) * radius};
}

/// A seed is scrambled by the generator itself, under a fixed key, so that seeds close together are unrelated.
inline RandomOrigin origin_of_seed(std::uint64_t first, std::uint64_t second) {
  RandomBits mixed({0x02461e293ec8f720, first, second});
  return {mixed.next<std::uint64_t>(), 0, mixed.next<std::uint64_t>()};
}

/// Every rank of a job has rank 0's random state, which is all that a checkpoint needs to hold. A node with this
/// attribute mixes that rank into its key, and so draws other numbers from the same state.
inline constexpr const char* rank_attribute = "_rank";
/// The supply of this name has given one block for each step that the ranks have taken together. That count is mixed
/// in too, or a rank that draws more than rank 0 in one step would draw the same numbers again in the next.
inline constexpr const char* joint_steps_supply = "_joint_steps";

/// A node with this attribute takes it as its seed if it has none, and so draws the same numbers on all ranks.
inline constexpr const char* shared_seed_attribute = "_shared_seed";

/// The start of a stream that `std::random_device` picks. It is compiled in the library, since <random> is slow to
/// parse.
RandomOrigin unpredictable_origin();

/// The stream of a stateful node. Each run takes its own blocks from it, so concurrent runs never draw the same
/// numbers. If both seeds are zero, the stream starts at an unpredictable point.
class RandomSupply {
 public:
  RandomSupply(std::uint64_t seed, std::uint64_t seed2) : key_(seed), high_(seed2) {
    if (seed == 0 && seed2 == 0) move_to(unpredictable_origin());
  }

  RandomOrigin take(std::uint64_t blocks) { return {key_, taken_.fetch_add(blocks), high_}; }

  RandomOrigin position() const { return {key_, taken_, high_}; }
  void move_to(RandomOrigin position) {
    key_ = position.key;
    taken_ = position.low;
    high_ = position.high;
  }

 private:
  std::atomic<std::uint64_t> key_;
  std::atomic<std::uint64_t> taken_ = 0;
  std::atomic<std::uint64_t> high_;
};

}  // namespace runnel::detail
