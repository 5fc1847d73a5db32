#pragma once

// The one instantiation of StandardKernels, in parts that compile side by side.

#include <runnel/kernels/kernel_set.hpp>

namespace runnel::detail {

void add_arrangement_kernels(KernelTable& table);
void add_array_kernels(KernelTable& table);
void add_binary_kernels(KernelTable& table);
void add_comparison_kernels(KernelTable& table);
void add_composed_ops(KernelTable& table);
void add_file_kernels(KernelTable& table);
void add_image_kernels(KernelTable& table);
void add_layer_kernels(KernelTable& table);
void add_measure_kernels(KernelTable& table);
void add_preprocessing_kernels(KernelTable& table);
void add_product_kernels(KernelTable& table);
void add_quantized_kernels(KernelTable& table);
void add_reduction_kernels(KernelTable& table);
void add_scatter_kernels(KernelTable& table);
void add_science_kernels(KernelTable& table);
void add_sequence_kernels(KernelTable& table);
void add_special_kernels(KernelTable& table);
void add_spectral_kernels(KernelTable& table);
void add_text_kernels(KernelTable& table);
void add_state_kernels(KernelTable& table);
void add_statistics_kernels(KernelTable& table);
void add_structured_kernels(KernelTable& table);
void add_training_kernels(KernelTable& table);
void add_unary_kernels(KernelTable& table);
void add_volume_kernels(KernelTable& table);

}  // namespace runnel::detail
