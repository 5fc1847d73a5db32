#pragma once

#include "../detail/kernels/cluster.hpp"

#include <runnel/kernels/binding.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace runnel::detail::nvidia {

/// A cluster as one CUDA kernel. Its parameters are the sizes, the scalars, and then pointers to the inputs, the
/// constants and the outputs. The text depends on no size but for which axes are 1, so a new batch size or sequence
/// length needs no new kernel, and layers that differ only in their widths share one.
struct ClusterSource {
  static constexpr const char* kernel_name = "runnel_cluster";

  std::string text;
  std::vector<std::int64_t> sizes;
  std::vector<float> scalars;
  std::vector<int> inputs;  // which of the step's inputs the kernel reads
  std::vector<Tensor> constants;
  unsigned blocks = 0;
  unsigned threads = 0;
  double operations = 0;
};

/// Of a step that is a cluster.
ClusterSource source_of(const Binding& op);

}  // namespace runnel::detail::nvidia
