#pragma once

#include "../detail/kernels/cluster.hpp"

#include <string>
#include <vector>

namespace runnel::detail::nvidia {

/// A cluster as one CUDA kernel. Its parameters are `rows`, and then pointers to the inputs, the constants and the
/// outputs. The text does not depend on the outermost dimension, so batches of all sizes above 1 can share it.
struct ClusterSource {
  static constexpr const char* kernel_name = "runnel_cluster";

  std::string text;
  std::vector<int> inputs;  // which of the step's inputs the kernel reads
  std::vector<Tensor> constants;
  Index rows = 0;
  unsigned blocks = 0;
  unsigned threads = 0;
  double operations = 0;
};

/// Whether all the functions of a formula can be written.
bool has_source(const Formula& formula);

ClusterSource source_of(const Cluster& cluster);

}  // namespace runnel::detail::nvidia
