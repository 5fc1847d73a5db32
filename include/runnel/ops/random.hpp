#pragma once

// Random numbers. A stateful op has a generator of its own; a stateless one is given a seed, or a key and a counter.

#include <runnel/ops/op.hpp>

#include <cstdint>
#include <optional>

namespace runnel {
namespace detail {

enum class Distribution : std::uint8_t { uniform, normal, truncated_normal, integers, full_integers };
enum class Seeding : std::uint8_t { attributes, seed, key_and_counter };

inline constexpr std::int32_t philox_algorithm = 1;

inline void check_random_algorithm(Index algorithm) {
  constexpr Index threefry = 2;
  constexpr Index any = 3;
  if (algorithm == threefry) fail(Code::unimplemented, "the ThreeFry algorithm is not implemented");
  require(algorithm == philox_algorithm || algorithm == any, "the algorithm must be 1 (Philox) or 3 (any), but is {}",
          algorithm);
}

inline void check_random_seed(const Inference& op, int input) {
  require(dtypes::indices.contains(op.dtype(input)), "the seed must be int32 or int64, but is {}", op.dtype(input));
  require(compatible(op.shape(input), {2}), "the seed must have the shape [2], but has {}", op.shape(input));
}

/// Checks the key, the counter and the algorithm, which are inputs 1 to 3.
inline void check_key_and_counter(const Inference& op) {
  require(compatible(op.shape(1), {1}), "the key must have the shape [1], but has {}", op.shape(1));
  const Index words = op.shape(2, 1)[0];
  require(!is_known(words) || words >= 2, "the counter must have at least 2 elements, but has {}", words);
  op.shape(3, 0);
}

/// An op that draws a tensor of the shape in input 0. Its seed, or its key and counter, are the next inputs, and if it
/// draws integers, their bounds are the last two.
template <Distribution drawn, Seeding seeded>
struct RandomTensor {
  static constexpr Distribution distribution = drawn;
  static constexpr Seeding seeding = seeded;
  static constexpr bool stateful = seeded == Seeding::attributes;
  static constexpr DTypeSet types = dtypes::indices;

  static Attributes defaults() {
    if (stateful) return {{"seed", 0}, {"seed2", 0}};
    if (drawn == Distribution::integers) return {};
    return {{"dtype", drawn == Distribution::full_integers ? DType::uint64 : DType::float32}};
  }
  static void infer(Inference& op) {
    op.shape(0, 1);
    require(dtypes::indices.contains(op.dtype(0)), "the shape must be int32 or int64, but is {}", op.dtype(0));
    if (seeded == Seeding::seed) check_random_seed(op, 1);
    if (seeded == Seeding::key_and_counter) check_key_and_counter(op);
    if (drawn == Distribution::integers) {
      for (const int from_end : {1, 2}) op.shape(op.input_count() - from_end, 0);
    }
    op.set_output(op.shape_from_tensor(0));
    // The kernel checks the algorithm, but no kernel runs for an empty result, so then it is checked here.
    if (seeded == Seeding::key_and_counter && op.output_shape().size() == 0) {
      check_random_algorithm(op.integer(3).value_or(philox_algorithm));
    }
  }
};

template <Distribution drawn>
struct StatefulRandom : RandomTensor<drawn, Seeding::attributes> {
  static constexpr std::string_view signature = "shape: T -> output: dtype";
};

template <Distribution drawn>
struct SeededRandom : RandomTensor<drawn, Seeding::seed> {
  static constexpr std::string_view signature = "shape: T, seed: Tseed -> output: dtype";
};

template <Distribution drawn>
struct KeyedRandom : RandomTensor<drawn, Seeding::key_and_counter> {
  static constexpr std::string_view signature =
      "shape: Tshape, key: uint64, counter: uint64, alg: int32 -> output: dtype";
};

}  // namespace detail

namespace ops {

struct RandomUniform : detail::StatefulRandom<detail::Distribution::uniform> {
  static constexpr std::string_view name = "RandomUniform";
};

struct RandomStandardNormal : detail::StatefulRandom<detail::Distribution::normal> {
  static constexpr std::string_view name = "RandomStandardNormal";
};

struct TruncatedNormal : detail::StatefulRandom<detail::Distribution::truncated_normal> {
  static constexpr std::string_view name = "TruncatedNormal";
};

struct RandomUniformInt : detail::StatefulRandom<detail::Distribution::integers> {
  static constexpr std::string_view name = "RandomUniformInt";
  static constexpr std::string_view signature = "shape: T, minval: Tout, maxval: Tout -> output: Tout";
};

struct StatelessRandomUniform : detail::SeededRandom<detail::Distribution::uniform> {
  static constexpr std::string_view name = "StatelessRandomUniform";
};

struct StatelessRandomNormal : detail::SeededRandom<detail::Distribution::normal> {
  static constexpr std::string_view name = "StatelessRandomNormal";
};

struct StatelessTruncatedNormal : detail::SeededRandom<detail::Distribution::truncated_normal> {
  static constexpr std::string_view name = "StatelessTruncatedNormal";
};

struct StatelessRandomUniformInt : detail::SeededRandom<detail::Distribution::integers> {
  static constexpr std::string_view name = "StatelessRandomUniformInt";
  static constexpr std::string_view signature = "shape: T, seed: Tseed, minval: dtype, maxval: dtype -> output: dtype";
};

struct StatelessRandomUniformFullInt : detail::SeededRandom<detail::Distribution::full_integers> {
  static constexpr std::string_view name = "StatelessRandomUniformFullInt";
};

struct StatelessRandomUniformV2 : detail::KeyedRandom<detail::Distribution::uniform> {
  static constexpr std::string_view name = "StatelessRandomUniformV2";
};

struct StatelessRandomNormalV2 : detail::KeyedRandom<detail::Distribution::normal> {
  static constexpr std::string_view name = "StatelessRandomNormalV2";
};

struct StatelessTruncatedNormalV2 : detail::KeyedRandom<detail::Distribution::truncated_normal> {
  static constexpr std::string_view name = "StatelessTruncatedNormalV2";
};

struct StatelessRandomUniformIntV2 : detail::KeyedRandom<detail::Distribution::integers> {
  static constexpr std::string_view name = "StatelessRandomUniformIntV2";
  static constexpr std::string_view signature =
      "shape: Tshape, key: uint64, counter: uint64, alg: int32, minval: dtype, maxval: dtype -> output: dtype";
};

struct StatelessRandomUniformFullIntV2 : detail::KeyedRandom<detail::Distribution::full_integers> {
  static constexpr std::string_view name = "StatelessRandomUniformFullIntV2";
};

struct StatelessRandomGetKeyCounter {
  static constexpr std::string_view name = "StatelessRandomGetKeyCounter";
  static constexpr std::string_view signature = "seed: Tseed -> key: uint64, counter: uint64";
  static void infer(Inference& op) {
    detail::check_random_seed(op, 0);
    op.set_output(0, {1});
    op.set_output(1, {2});
    if (op.output_count() == 3) op.set_output(2, {});
  }
};

struct StatelessRandomGetKeyCounterAlg : StatelessRandomGetKeyCounter {
  static constexpr std::string_view name = "StatelessRandomGetKeyCounterAlg";
  static constexpr std::string_view signature = "seed: Tseed -> key: uint64, counter: uint64, alg: int32";
};

struct StatelessRandomGetAlg {
  static constexpr std::string_view name = "StatelessRandomGetAlg";
  static constexpr std::string_view signature = "-> alg: int32";
  static void infer(Inference& op) { op.set_output({}); }
};

struct Multinomial {
  static constexpr std::string_view name = "Multinomial";
  static constexpr std::string_view signature = "logits: T, num_samples: int32 -> output: output_dtype";
  static constexpr DTypeSet types = dtypes::floats;
  static constexpr bool stateful = true;
  static Attributes defaults() { return {{"seed", 0}, {"seed2", 0}, {"output_dtype", DType::int64}}; }
  static void infer(Inference& op) {
    const PartialShape logits = op.shape(0, 2);
    require(logits[1] != 0, "there must be a class, but the shape of the logits is {}", logits);
    op.shape(1, 0);
    const std::optional<Index> samples = op.integer(1);
    require(samples.value_or(0) >= 0, "num_samples cannot be {}", samples.value_or(0));
    op.set_output({logits[0], samples.value_or(unknown_dim)});
  }
};

struct StatelessMultinomial {
  static constexpr std::string_view name = "StatelessMultinomial";
  static constexpr std::string_view signature = "logits: T, num_samples: int32, seed: Tseed -> output: output_dtype";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return {{"output_dtype", DType::int64}}; }
  static void infer(Inference& op) {
    detail::check_random_seed(op, 2);
    Multinomial::infer(op);
  }
};

struct RandomShuffle : detail::KeepsShape {
  static constexpr std::string_view name = "RandomShuffle";
  static constexpr std::string_view signature = "value: T -> output: T";
  static constexpr bool stateful = true;
  static Attributes defaults() { return {{"seed", 0}, {"seed2", 0}}; }
};

struct StatelessShuffle {
  static constexpr std::string_view name = "StatelessShuffle";
  static constexpr std::string_view signature = "value: T, key: uint64, counter: uint64, alg: int32 -> output: T";
  static void infer(Inference& op) {
    detail::check_key_and_counter(op);
    op.set_output(op.shape(0));
  }
};

}  // namespace ops

namespace detail {
using RandomOps =
    OpList<ops::RandomUniform, ops::RandomStandardNormal, ops::TruncatedNormal, ops::RandomUniformInt,
           ops::StatelessRandomUniform, ops::StatelessRandomNormal, ops::StatelessTruncatedNormal,
           ops::StatelessRandomUniformInt, ops::StatelessRandomUniformFullInt, ops::StatelessRandomUniformV2,
           ops::StatelessRandomNormalV2, ops::StatelessTruncatedNormalV2, ops::StatelessRandomUniformIntV2,
           ops::StatelessRandomUniformFullIntV2, ops::StatelessRandomGetKeyCounter,
           ops::StatelessRandomGetKeyCounterAlg, ops::StatelessRandomGetAlg, ops::Multinomial,
           ops::StatelessMultinomial, ops::RandomShuffle, ops::StatelessShuffle>;
}  // namespace detail
}  // namespace runnel
