#include "families.hpp"

namespace runnel::detail {

void add_standard_kernels(KernelTable& table) {
  table.has_standard_kernels = true;
  add_arrangement_kernels(table);
  add_array_kernels(table);
  add_binary_kernels(table);
  add_comparison_kernels(table);
  add_composed_ops(table);
  add_file_kernels(table);
  add_image_kernels(table);
  add_layer_kernels(table);
  add_measure_kernels(table);
  add_preprocessing_kernels(table);
  add_product_kernels(table);
  add_quantized_kernels(table);
  add_reduction_kernels(table);
  add_scatter_kernels(table);
  add_science_kernels(table);
  add_sequence_kernels(table);
  add_special_kernels(table);
  add_spectral_kernels(table);
  add_text_kernels(table);
  add_state_kernels(table);
  add_statistics_kernels(table);
  add_structured_kernels(table);
  add_training_kernels(table);
  add_unary_kernels(table);
  add_volume_kernels(table);
}

}  // namespace runnel::detail
