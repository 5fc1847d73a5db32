#pragma once

// TensorFlow's random numbers: the Philox 4x32-10 generator of Salmon et al. (2011), seeded and consumed as it does.

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>

#include <array>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstdint>
#include <random>

namespace runnel::detail {

class Philox {
 public:
  Philox(std::uint64_t key, std::uint64_t stream, std::uint64_t position)
      : key_(key), stream_(stream), position_(position) {}

  /// In [0, 1): random bits as the fraction of a number in [1, 2), less 1.
  template <class T>
  T uniform() {
    if constexpr (std::same_as<T, double>) {
      const std::uint64_t upper = next() & 0xfffffU;
      return std::bit_cast<double>(0x3ff0000000000000U | (upper << 32U) | next()) - 1;
    } else if constexpr (std::same_as<T, float>) {
      return std::bit_cast<float>(0x3f800000U | (next() & 0x7fffffU)) - 1;
    } else {
      constexpr std::uint32_t steps = std::same_as<T, Half> ? 1024 : 128;
      return T(static_cast<float>(next() % steps) / steps);
    }
  }

 private:
  static std::uint32_t low(std::uint64_t word) { return static_cast<std::uint32_t>(word); }
  static std::uint32_t high(std::uint64_t word) { return static_cast<std::uint32_t>(word >> 32U); }

  std::uint32_t next() {
    if (used_ == block_.size()) refill();
    return block_[used_++];
  }

  void refill() {
    block_ = {low(position_), high(position_), low(stream_), high(stream_)};
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xd2511f53} * block_[0];
      const std::uint64_t second = std::uint64_t{0xcd9e8d57} * block_[2];
      block_ = {high(second) ^ block_[1] ^ (low(key_) + round * 0x9e3779b9U), low(second),
                high(first) ^ block_[3] ^ (high(key_) + round * 0xbb67ae85U), low(first)};
    }
    ++position_;
    used_ = 0;
  }

  std::uint64_t key_;
  std::uint64_t stream_;
  std::uint64_t position_;
  std::array<std::uint32_t, 4> block_{};
  std::size_t used_ = 4;
};

/// The generator of one node, from which each run takes a stretch of its own. Two zero seeds ask for random ones.
class PhiloxStream {
 public:
  PhiloxStream(Index seed, Index seed2) : key_(seed), stream_(seed2) {
    if (seed != 0 || seed2 != 0) return;
    std::random_device entropy;
    std::uniform_int_distribution<std::uint64_t> any;
    key_ = any(entropy);
    stream_ = any(entropy);
  }

  Philox reserve(Index outputs) {
    constexpr std::uint64_t blocks_per_output = 256;
    return {key_, stream_, position_.fetch_add(outputs * blocks_per_output)};
  }

 private:
  std::uint64_t key_;
  std::uint64_t stream_;
  std::atomic<std::uint64_t> position_ = 0;
};

}  // namespace runnel::detail
