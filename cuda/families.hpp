#pragma once

// The GPU's kernels, in parts that compile side by side.

#include <runnel/kernels/kernel_set.hpp>

namespace runnel::detail::nvidia {

void add_cluster_kernels(KernelTable& table);
void add_convolution_kernels(KernelTable& table);
void add_elementwise_kernels(KernelTable& table);
void add_movement_kernels(KernelTable& table);
void add_pool_kernels(KernelTable& table);
void add_product_kernels(KernelTable& table);
void add_random_kernels(KernelTable& table);
void add_reduction_kernels(KernelTable& table);
void add_update_kernels(KernelTable& table);

}  // namespace runnel::detail::nvidia
