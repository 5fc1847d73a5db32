#pragma once

// The compiled part. <runnel/implementation.hpp> compiles all of it as one file, and CMake compiles each unit below as
// one, since most of a small file's time goes on the headers that it includes. A unit starts at a line
// "// unit NAME: SPEED", and the slowest to compile come first. In a release build:
//
//   loops   is optimised in full, for arithmetic that the compiler must unroll and vectorise;
//   hot     is built with -O2, for other code that works in every run;
//   cold    is built for size, for code that works once for each model or plan.

// NOLINTBEGIN(bugprone-suspicious-include)
// clang-format off

// Before any unit, so only for the build as one file: see vector/targets.hpp.
#define RUNNEL_VECTOR_ELEMENTWISE
#define RUNNEL_VECTOR_QUANTIZED

// unit vector: loops
#include "vector/loops.cpp"
// unit vector_functions: hot
#include "vector/functions.cpp"
// unit vector_elementwise: hot
#include "vector/elementwise.cpp"
// unit vector_quantized: loops
#include "vector/quantized.cpp"
// unit spectra: hot
#include "kernels/spectra.cpp"
// unit decompositions: hot
#include "kernels/banded_matrices.cpp"
#include "kernels/decompositions.cpp"
// unit special_functions: hot
#include "kernels/special_functions.cpp"
// unit standard_all: loops
#include "standard/all.cpp"
#include "standard/composed.cpp"
// unit standard_arrangement: loops
#include "standard/arrangement.cpp"
// unit standard_array: loops
#include "standard/array.cpp"
// unit standard_binary: loops
#include "standard/binary.cpp"
// unit standard_comparison: loops
#include "standard/comparison.cpp"
// unit standard_file: hot
#include "standard/file.cpp"
// unit standard_image: loops
#include "standard/image.cpp"
// unit standard_layer: loops
#include "standard/layer.cpp"
// unit standard_measure: loops
#include "standard/measure.cpp"
// unit standard_preprocessing: loops
#include "standard/preprocessing.cpp"
// unit standard_product: loops
#include "standard/product.cpp"
// unit standard_quantized: loops
#include "standard/quantized.cpp"
// unit standard_reduction: loops
#include "standard/reduction.cpp"
// unit standard_scatter: loops
#include "standard/scatter.cpp"
// unit standard_science: hot
#include "standard/science.cpp"
#include "standard/sequence.cpp"
#include "standard/statistics.cpp"
// unit standard_special: loops
#include "standard/special.cpp"
// unit standard_spectral: loops
#include "standard/spectral.cpp"
// unit standard_state: loops
#include "standard/state.cpp"
// unit standard_structured: hot
#include "standard/structured.cpp"
// unit standard_text: hot
#include "standard/text.cpp"
// unit standard_training: loops
#include "standard/training.cpp"
// unit standard_unary: loops
#include "standard/unary.cpp"
// unit standard_volume: loops
#include "standard/volume.cpp"

// unit planning: cold
#include "executors/function_caller.cpp"
#include "executors/plan.cpp"
#include "executors/shape_refiner.cpp"
#include "graph/attributes.cpp"
#include "graph/custom_gradient.cpp"
#include "graph/endpoints.cpp"
#include "graph/graph.cpp"
#include "graph/instantiate.cpp"
#include "graph/name_scope.cpp"
#include "graph/post_order.cpp"
#include "ir/anonymous_variable.cpp"
#include "ir/builder.cpp"
#include "ir/constant_list.cpp"
#include "ir/control_facts.cpp"
#include "ir/dead_code.cpp"
#include "ir/drawing.cpp"
#include "ir/effects.cpp"
#include "ir/lower_calls.cpp"
#include "ir/lower_control.cpp"
#include "ir/lower_frames.cpp"
#include "ir/lower_nodes.cpp"
#include "ir/lowering.cpp"
#include "ir/node_order.cpp"
#include "ir/printer.cpp"
#include "ir/program.cpp"
#include "ir/refinement.cpp"
#include "ir/rewriter.cpp"
#include "ir/runnable.cpp"
#include "ir/sample_sizes.cpp"
#include "ir/twins.cpp"
#include "ir/use_lists.cpp"
#include "ir/verifier.cpp"
#include "runtime/text_guard.cpp"
#include "schedule/borrowing.cpp"
#include "schedule/memory_plan.cpp"
#include "schedule/schedule.cpp"
#include "schedule/schedule_layout.cpp"
#include "schedule/specialization.cpp"
#include "schedule/step_order.cpp"
#include "session/eager_op.cpp"
#include "session/inspection.cpp"
#include "session/load.cpp"
#include "session/model_folder.cpp"
#include "session/model.cpp"
#include "session/model_source.cpp"
#include "session/names.cpp"
#include "session/partial_run.cpp"
#include "session/preparation.cpp"
#include "session/prepared_sizes.cpp"
#include "session/session_state.cpp"
#include "session/source_folder.cpp"
#include "session/startup.cpp"
#include "session/storage.cpp"
#include "session/unavailable_resources.cpp"

// unit passes: cold
#include "passes/absorb_padding.cpp"
#include "passes/band_products.cpp"
#include "passes/chain_lines.cpp"
#include "passes/channels_last_form.cpp"
#include "passes/delay_list_writes.cpp"
#include "passes/dilate_convolutions.cpp"
#include "passes/drop_idle_assignments.cpp"
#include "passes/expand_powers.cpp"
#include "passes/fold_reshapes.cpp"
#include "passes/fold_transposes.cpp"
#include "passes/fold_weights.cpp"
#include "passes/fuse_attention.cpp"
#include "passes/fuse_epilogues.cpp"
#include "passes/fuse_prologues.cpp"
#include "passes/fuse_updates.cpp"
#include "passes/hoist_from_loops.cpp"
#include "passes/hoist_pools.cpp"
#include "passes/hoist_strides.cpp"
#include "passes/join_projections.cpp"
#include "passes/join_ranks.cpp"
#include "passes/mark_consumed_lists.cpp"
#include "passes/pipeline.cpp"
#include "passes/place_steps.cpp"
#include "passes/products.cpp"
#include "passes/prune.cpp"
#include "passes/rearranged_weights.cpp"
#include "passes/replicate.cpp"
#include "passes/scaled_weights.cpp"
#include "passes/share_weights.cpp"
#include "passes/simplify.cpp"
#include "passes/split_collectives.cpp"
#include "passes/widened_weights.cpp"
#include "schedule/join_in_place.cpp"
#include "schedule/update_chains.cpp"

// unit saving: cold
#include "files/durable.cpp"
#include "formats/tensorflow/checkpoint_writer.cpp"
#include "data/cache_file.cpp"
#include "formats/tensorflow/graph_def_writer.cpp"
#include "formats/tensorflow/meta_graph_writer.cpp"
#include "formats/tensorflow/object_graph_writer.cpp"
#include "ir/export_graph.cpp"
#include "session/model_files.cpp"
#include "session/requirements.cpp"
#include "train/checkpoint.cpp"
#include "train/checkpoint_files.cpp"
#include "train/checkpoint_folder.cpp"
#include "train/checkpoint_history.cpp"
#include "train/complete_attributes.cpp"
#include "train/events.cpp"
#include "train/iterator_positions.cpp"
#include "train/saved_additions.cpp"
#include "train/saved_content.cpp"
#include "train/saved_files.cpp"
#include "train/saved_function.cpp"
#include "train/saved_model.cpp"
#include "train/saved_replacement.cpp"
#include "train/saved_variables.cpp"
#include "train/saver_nodes.cpp"
#include "train/saver_trace.cpp"
#include "train/serving_graph.cpp"
#include "train/session_objects.cpp"
#include "train/session_snapshot.cpp"
#include "train/signature_facts.cpp"

// unit formats: cold
#include "files/file.cpp"
#include "files/file_snapshot.cpp"
#include "files/model_files.cpp"
#include "files/staged_file.cpp"
#include "formats/foreign_format.cpp"
#include "formats/npy.cpp"
#include "formats/output_file.cpp"
#include "formats/parsed_model.cpp"
#include "formats/tensorflow/bundle.cpp"
#include "formats/tensorflow/checkpoint.cpp"
#include "formats/tensorflow/checkpoint_list.cpp"
#include "formats/tensorflow/graph_def.cpp"
#include "formats/tensorflow/graph_pieces.cpp"
#include "formats/tensorflow/meta_graph.cpp"
#include "formats/tensorflow/model_message.cpp"
#include "formats/tensorflow/saved_model_layout.cpp"
#include "formats/tensorflow/saved_objects.cpp"
#include "formats/tensorflow/snappy.cpp"
#include "formats/tensorflow/sorted_table.cpp"
#include "formats/tensorflow/tensor_proto.cpp"
#include "formats/tensorflow/text_format.cpp"
#include "formats/tensorflow/text_lexer.cpp"
#include "formats/tensorflow/text_schema.cpp"
#include "formats/tensorflow/variant_proto.cpp"

// unit compositions: cold
#include "ops/compose_cells.cpp"
#include "ops/compose_cudnn_rnn.cpp"
#include "ops/compose_eight_bit.cpp"
#include "ops/compose_fused.cpp"
#include "ops/expressions.cpp"
#include "ops/ranged_codes.cpp"

// unit tflite: cold
#include "formats/tflite/arithmetic.cpp"
#include "formats/tflite/arrays.cpp"
#include "formats/tflite/constants.cpp"
#include "formats/tflite/custom_operators.cpp"
#include "formats/tflite/dense_weights.cpp"
#include "formats/tflite/emitter.cpp"
#include "formats/tflite/file.cpp"
#include "formats/tflite/flat_table.cpp"
#include "formats/tflite/layers.cpp"
#include "formats/tflite/operators.cpp"
#include "formats/tflite/reader.cpp"
#include "formats/tflite/recurrent.cpp"
#include "formats/tflite/state.cpp"
#include "formats/tflite/translation.cpp"
// unit stablehlo: cold
#include "formats/stablehlo/array.cpp"
#include "formats/stablehlo/bytecode.cpp"
#include "formats/stablehlo/control.cpp"
#include "formats/stablehlo/convolution.cpp"
#include "formats/stablehlo/custom_calls.cpp"
#include "formats/stablehlo/elementwise.cpp"
#include "formats/stablehlo/graph_computation.cpp"
#include "formats/stablehlo/idioms.cpp"
#include "formats/stablehlo/indexing.cpp"
#include "formats/stablehlo/products.cpp"
#include "formats/stablehlo/properties.cpp"
#include "formats/stablehlo/random_bits.cpp"
#include "formats/stablehlo/reductions.cpp"
#include "formats/stablehlo/shapes.cpp"
#include "formats/stablehlo/sizes.cpp"
#include "formats/stablehlo/slicing.cpp"
#include "formats/stablehlo/sorting.cpp"
#include "formats/stablehlo/terms.cpp"
#include "formats/stablehlo/translation.cpp"
#include "formats/stablehlo/windows.cpp"
#include "formats/stablehlo/write_function.cpp"
#include "formats/stablehlo/xla_array_ops.cpp"
#include "formats/stablehlo/xla_ops.cpp"

// unit building: cold
#include "builder/array.cpp"
#include "builder/backpropagation.cpp"
#include "builder/builder_graph.cpp"
#include "builder/capture.cpp"
#include "builder/control_flow.cpp"
#include "builder/custom_gradients.cpp"
#include "builder/emit.cpp"
#include "builder/gradient_sums.cpp"
#include "builder/gradients.cpp"
#include "builder/graph_builder.cpp"
#include "builder/import.cpp"
#include "builder/import_calls.cpp"
#include "builder/import_gradients.cpp"
#include "builder/inputs.cpp"
#include "builder/layers.cpp"
#include "builder/math.cpp"
#include "builder/op_info.cpp"
#include "builder/value.cpp"
#include "builder/variables.cpp"
#include "train/optimizers.cpp"

// unit devices: cold
#include "core/error.cpp"
#include "core/quantization.cpp"
#include "core/tensor_text.cpp"
#include "core/text.cpp"
#include "core/weight.cpp"
#include "devices/cpu.cpp"
#include "devices/device_context.cpp"
#include "devices/device_name.cpp"
#include "devices/device_set.cpp"
#include "executors/reporter.cpp"
#include "ir/colocation.cpp"
#include "ops/fact.cpp"
#include "ops/inference.cpp"
#include "ops/composition.cpp"
#include "ops/signature.cpp"
#include "ops/symbols.cpp"
#include "runtime/device_binding.cpp"
#include "schedule/accelerator_layout.cpp"
#include "schedule/exchange_kernel.cpp"
#include "schedule/graph_segment.cpp"
#include "schedule/partitioner.cpp"
#include "schedule/step_graph.cpp"
#include "schedule/transfer.cpp"
#include "trace/trace.cpp"

// unit standard_gradients: cold
#include "standard/gradients.cpp"

// Apart, so that only a program that lists the Collective ops has their texts.
// unit processes: cold
#include "kernels/process_collectives.cpp"

// Apart, so that only a program that prepares calls or runs loops has the names of the ops that these know.
// unit batches: cold
#include "ir/axis_labels.cpp"
#include "ir/batch_independence.cpp"
#include "passes/split_recurrences.cpp"
#include "passes/update_in_place.cpp"

// Apart, so that only a program that asks for the signatures of TensorFlow's ops has them.
// unit schemas: cold
#include "formats/tensorflow/op_schema.cpp"

// unit timelines: cold
#include "trace/chrome_trace.cpp"

// Apart, so that only a program with quantised layers or `NarrowKernels` has their texts and their loops.
// unit narrow: loops
#include "kernels/bfloat16_gemm.cpp"
#include "kernels/narrow_gemm.cpp"
// unit narrow_passes: cold
#include "passes/absorb_quantized_padding.cpp"
#include "passes/narrow_products.cpp"
#include "passes/tabulate_functions.cpp"
#include "schedule/narrow_values.cpp"
// unit copies: loops
#include "core/strided_copy.cpp"
// unit bands: loops
#include "kernels/banded_product.cpp"
// unit fourier: loops
#include "kernels/axis_fft.cpp"

// unit kernels: hot
#include "kernels/line_chain.cpp"
#include "kernels/runtime_access.cpp"
#include "kernels/stored_gemm.cpp"
#include "runtime/accelerator_binding.cpp"
#include "runtime/binding.cpp"
#include "runtime/kernel_table.cpp"
#include "text/hashes.cpp"
#include "text/numbers.cpp"
#include "text/regex_compile.cpp"
#include "text/regex_match.cpp"
#include "text/unicode.cpp"

// unit fused: hot
#include "kernels/attention.cpp"
#include "kernels/prologue.cpp"
#include "kernels/recurrent_rows.cpp"

// unit preprocessing: hot
#include "kernels/example_message.cpp"
#include "kernels/random_bits.cpp"
#include "kernels/summary_message.cpp"
#include "kernels/tensor_message.cpp"

// unit clusters: hot
#include "kernels/cluster.cpp"
#include "kernels/cluster_compiler.cpp"
#include "kernels/cluster_loop.cpp"
#include "kernels/formula.cpp"
#include "kernels/gates.cpp"
#include "kernels/symbolic_cluster.cpp"
#include "passes/cluster_search.cpp"
#include "passes/fuse_clusters.cpp"

// unit tensors: hot
#include "core/device_memory.cpp"
#include "core/dtype.cpp"
#include "core/memory_budget.cpp"
#include "core/shape.cpp"
#include "core/tensor.cpp"
#include "files/crc32c.cpp"
#include "ops/variable.cpp"
#include "vector/instruction_set.cpp"

// unit running: hot
#include "executors/run.cpp"
#include "runtime/kernel_cache.cpp"
#include "runtime/node_files.cpp"
#include "runtime/operation.cpp"
#include "runtime/scratchpad.cpp"
#include "runtime/stream_variables.cpp"
#include "runtime/variable_access.cpp"
#include "schedule/control_steps.cpp"
#include "schedule/dynamic_step.cpp"
#include "schedule/frame.cpp"
#include "session/prepared_call.cpp"
#include "session/session.cpp"
#include "threads/step_gate.cpp"

// unit pipelines: hot
#include "data/async_stages.cpp"
#include "data/cache.cpp"
#include "data/interleave.cpp"
#include "data/padding.cpp"
#include "data/pipeline_iterator.cpp"
#include "data/pipeline_scheduler.cpp"
#include "data/example.cpp"
#include "data/pipeline_access.cpp"
#include "data/rows.cpp"
#include "data/sequences.cpp"
#include "data/shuffle.cpp"
#include "data/slot.cpp"
#include "data/sources.cpp"
#include "data/stage.cpp"
#include "data/transforms.cpp"
#include "data/window.cpp"

// Apart, so that only a program that can read records or decompress strings needs zlib.
// unit records: hot
#include "data/file_stream.cpp"
#include "data/line_reader.cpp"
#include "data/record_reader.cpp"
#include "data/records.cpp"
#include "kernels/decompress.cpp"

// Apart, so that only a program that can decode images needs their libraries; and last, so that no other file meets
// their macros.
// unit images: hot
#ifdef RUNNEL_WITH_IMAGES
#include "images/bmp.cpp"
#include "images/gif.cpp"
#include "images/png.cpp"
#include "images/png_encoder.cpp"
#include "images/jpeg.cpp"
#include "images/jpeg_encoder.cpp"
#else
#include "kernels/no_images.cpp"
#endif
// clang-format on
// NOLINTEND(bugprone-suspicious-include)
