#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/detail/kernels/random_bits.hpp>

#include <string>
#include <vector>

namespace runnel::detail {

/// What started an iterator.
struct PipelineOwner {
  /// Empty for a `data::Iterator`.
  std::string node{};
  Index rank = 0;
};

/// All that it takes to bring a new iterator to where another one was. It holds no element, so it does not depend on
/// how far the pool had worked ahead, and serves every rank of a job.
struct PipelinePosition {
  PipelineOwner owner{};
  /// How many elements and errors the iterator has given; `endless` once it has reached its end.
  Index count = 0;
  /// How many of those were errors.
  Index errors = 0;
  /// Where each of the pipeline's streams was when the iterator started.
  std::vector<RandomOrigin> seeds{};
};

}  // namespace runnel::detail
