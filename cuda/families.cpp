#include "families.hpp"

#include <runnel/cuda/gpu.hpp>

namespace runnel::detail {

void add_cuda_kernels(KernelTable& table) {
  nvidia::add_elementwise_kernels(table);
  nvidia::add_movement_kernels(table);
  nvidia::add_reduction_kernels(table);
  nvidia::add_cluster_kernels(table);
  nvidia::add_product_kernels(table);
  nvidia::add_convolution_kernels(table);
  nvidia::add_pool_kernels(table);
  nvidia::add_random_kernels(table);
  nvidia::add_update_kernels(table);
}

}  // namespace runnel::detail
