#pragma once

// Random numbers from distributions that have parameters, and the ops of `tf.random.Generator`.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/random.hpp>

#include <cstdint>

namespace runnel {
namespace detail {

enum class Law : std::uint8_t { gamma, poisson, binomial };

/// An op that draws a tensor of the shape in input 0, for the parameters in its last inputs. With a seed, that shape
/// ends in theirs; with state, theirs is appended to it.
template <Law drawn, Seeding seeded>
struct Sampler {
  static constexpr Law law = drawn;
  static constexpr Seeding seeding = seeded;
  static constexpr bool stateful = seeded == Seeding::attributes;
  static constexpr int parameter_count = drawn == Law::binomial ? 2 : 1;
  static constexpr DTypeSet sample_types = drawn == Law::gamma ? dtypes::floats : dtypes::floats | dtypes::indices;

  static Attributes defaults() {
    Attributes attributes = stateful ? Attributes{{"seed", 0}, {"seed2", 0}} : Attributes();
    if (drawn != Law::gamma) attributes.set("dtype", DType::int64);
    return attributes;
  }

  static void infer(Inference& op) {
    RandomTensor<Distribution::uniform, seeded>::infer(op);
    PartialShape parameters;
    for (int input = op.input_count() - parameter_count; input < op.input_count(); ++input) {
      require(sample_types.contains(op.dtype(input)), "a parameter cannot be {}", op.dtype(input));
      parameters = broadcast(parameters, op.shape(input));
    }
    require(sample_types.contains(op.output_dtype()), "it cannot give {}", op.output_dtype());
    const PartialShape shape = op.output_shape();
    if (!shape.has_rank() || !parameters.has_rank()) return op.set_output(stateful ? PartialShape::unknown() : shape);
    if (stateful) return op.set_output(join_dims(shape.dims(), parameters.dims()));
    const int extra = shape.rank() - parameters.rank();
    require(extra >= 0 && compatible(PartialShape(slice_dims(shape.dims(), extra, shape.rank())), parameters),
            "the shape {} must end in that of the parameters, which is {}", shape, parameters);
  }
};

/// A sample of the gamma distribution moves with the last input, alpha, so that its quantile stays the same.
void pass_through_gamma_samples(auto& op) {
  const int alpha = op.input_count() - 1;
  op.pass_summed(alpha, op.dy() * op.make("RandomGammaGrad", {op.input(alpha), op.output()}));
}

}  // namespace detail

namespace ops {

struct RandomGamma : detail::Sampler<detail::Law::gamma, detail::Seeding::attributes> {
  static constexpr std::string_view name = "RandomGamma";
  static constexpr std::string_view signature = "shape: S, alpha: T -> output: T";
  static void gradient(auto& op) { detail::pass_through_gamma_samples(op); }
};

struct StatelessRandomGammaV2 : detail::Sampler<detail::Law::gamma, detail::Seeding::seed> {
  static constexpr std::string_view name = "StatelessRandomGammaV2";
  static constexpr std::string_view signature = "shape: T, seed: Tseed, alpha: dtype -> output: dtype";
  static void gradient(auto& op) { detail::pass_through_gamma_samples(op); }
};

struct StatelessRandomGammaV3 : detail::Sampler<detail::Law::gamma, detail::Seeding::key_and_counter> {
  static constexpr std::string_view name = "StatelessRandomGammaV3";
  static constexpr std::string_view signature =
      "shape: shape_dtype, key: uint64, counter: uint64, alg: int32, alpha: dtype -> output: dtype";
  static void gradient(auto& op) { detail::pass_through_gamma_samples(op); }
};

struct RandomPoissonV2 : detail::Sampler<detail::Law::poisson, detail::Seeding::attributes> {
  static constexpr std::string_view name = "RandomPoissonV2";
  static constexpr std::string_view signature = "shape: S, rate: R -> output: dtype";
};

struct StatelessRandomPoisson : detail::Sampler<detail::Law::poisson, detail::Seeding::seed> {
  static constexpr std::string_view name = "StatelessRandomPoisson";
  static constexpr std::string_view signature = "shape: T, seed: Tseed, lam: Rtype -> output: dtype";
};

struct StatelessRandomBinomial : detail::Sampler<detail::Law::binomial, detail::Seeding::seed> {
  static constexpr std::string_view name = "StatelessRandomBinomial";
  static constexpr std::string_view signature = "shape: S, seed: Tseed, counts: T, probs: T -> output: dtype";
};

/// Gives the state of a `tf.random.Generator`, and moves it on by `delta` draws.
struct RngReadAndSkip {
  static constexpr std::string_view name = "RngReadAndSkip";
  static constexpr std::string_view signature = "resource: Variable(int64), alg: int32, delta: uint64 -> value: int64";
  static constexpr bool stateful = true;
  /// Two words of the counter, and the key.
  static constexpr Index state_size = 3;
  static void infer(Inference& op) {
    const Index size = op.shape(0, 1)[0];
    require(!is_known(size) || size >= state_size, "the state must have at least 3 elements, but has {}", size);
    op.shape(1, 0);
    op.shape(2, 0);
    op.set_output({state_size});
  }
};

}  // namespace ops

namespace detail {
using SamplerOps = OpList<ops::RandomGamma, ops::StatelessRandomGammaV2, ops::StatelessRandomGammaV3,
                          ops::RandomPoissonV2, ops::StatelessRandomPoisson, ops::StatelessRandomBinomial>;
using GeneratorOps = OpList<ops::RngReadAndSkip>;
}  // namespace detail
}  // namespace runnel
