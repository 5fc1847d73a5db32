#pragma once

// Random numbers that are drawn until they are acceptable: within bounds, or unlike those before.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/random.hpp>

namespace runnel {
namespace ops {

/// Each parameter has one element, or one for each row of the result.
struct ParameterizedTruncatedNormal {
  static constexpr std::string_view name = "ParameterizedTruncatedNormal";
  static constexpr std::string_view signature =
      "shape: T, means: dtype, stdevs: dtype, minvals: dtype, maxvals: dtype -> output: dtype";
  static constexpr DTypeSet types = dtypes::indices;
  static constexpr bool stateful = true;
  static Attributes defaults() { return {{"seed", 0}, {"seed2", 0}}; }
  static void infer(Inference& op) {
    TruncatedNormal::infer(op);
    require(dtypes::floats.contains(op.output_dtype()), "it cannot give {}", op.output_dtype());
    const PartialShape& shape = op.output_shape();
    require(shape.rank() != 0, "the shape must not be empty");
    for (int input = 1; input <= 4; ++input) {
      const PartialShape& given = op.shape(input);
      const bool fits =
          given.rank() <= 0 ||
          (given.rank() == 1 && (compatible(given[0], 1) || !shape.has_rank() || compatible(given[0], shape[0])));
      require(fits, "input {} must have one element or one for each row of {}, but has the shape {}", input, shape,
              given);
    }
  }
};

/// Draws classes below `range_max`, each about as often as 1 / (class + 1), for a sampled softmax.
struct LogUniformCandidateSampler {
  static constexpr std::string_view name = "LogUniformCandidateSampler";
  static constexpr std::string_view signature =
      "true_classes: int64 -> sampled_candidates: int64, true_expected_count: float32, sampled_expected_count: float32";
  static constexpr bool stateful = true;
  static Attributes defaults() { return {{"seed", 0}, {"seed2", 0}}; }
  static void infer(Inference& op) {
    const PartialShape classes = op.shape(0, 2);
    const auto count = op.attribute<Index>("num_sampled");
    const auto range = op.attribute<Index>("range_max");
    const auto columns = op.attribute<Index>("num_true");
    require(count >= 1 && range >= 1 && columns >= 1, "num_sampled, range_max and num_true must be positive");
    require(compatible(classes[1], columns), "true_classes must have {} columns, but has the shape {}", columns,
            classes);
    require(!op.attribute<bool>("unique") || count <= range, "there are no {} different classes below {}", count,
            range);
    op.set_output(0, {count});
    op.set_output(1, {classes[0], columns});
    op.set_output(2, {count});
  }
};

}  // namespace ops

namespace detail {
using RejectionSamplerOps = OpList<ops::ParameterizedTruncatedNormal, ops::LogUniformCandidateSampler>;
}  // namespace detail
}  // namespace runnel
