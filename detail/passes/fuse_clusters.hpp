#pragma once

#include "../ir/program.hpp"

#include <memory>
#include <vector>

namespace runnel::detail {

/// A step that does the work of a cluster of a program's steps, for one set of shapes.
struct FusedStep {
  /// A value of the program, and the one whose memory has its elements.
  struct Alias {
    ValueId value;
    ValueId source;
  };

  StepId place = none;  // the step of the program in whose turn it runs
  Step step;
  KernelEntry kernel;  // which `step` points to, unless it is a product
  std::vector<Alias> aliases;
};

/// Fuses runs of float32 elementwise steps, with the reshapes, slices and row-wise functions among them, into steps of
/// their own or into the epilogues of products. The shapes are real by now, so every step has passed its own shape
/// rule, and arithmetic on shapes is out of the way.
///
/// Returns the new steps in order, having added their outputs to `facts`. Those that they replace are no longer `live`.
std::vector<std::unique_ptr<FusedStep>> fuse_clusters(const Program& program, std::vector<Fact>& facts,
                                                      const std::vector<bool>& settled, std::vector<bool>& live,
                                                      const BindEnvironment& environment);

}  // namespace runnel::detail
