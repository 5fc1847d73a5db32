#pragma once

// The compiled part. <runnel/implementation.hpp> compiles all of it as one file, and CMake compiles each unit below as
// one, since most of a small file's time goes on the headers that it includes. A unit starts at a line
// "// unit NAME: SPEED", and the slowest to compile come first. In a release build:
//
//   loops   is optimised in full, for arithmetic that the compiler must unroll and vectorise;
//   hot     is built with -O2, for other code that works in every run;
//   cold    is built with -Os, for code that works once for each model or plan.

// NOLINTBEGIN(bugprone-suspicious-include)
// clang-format off

// unit vector: loops
#include "vector/loops.cpp"
// unit standard_all: loops
#include "standard/all.cpp"
// unit standard_arrangement: loops
#include "standard/arrangement.cpp"
// unit standard_array: loops
#include "standard/array.cpp"
// unit standard_binary: loops
#include "standard/binary.cpp"
// unit standard_comparison: loops
#include "standard/comparison.cpp"
// unit standard_file: loops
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
// unit standard_reduction: loops
#include "standard/reduction.cpp"
// unit standard_scatter: loops
#include "standard/scatter.cpp"
// unit standard_special: loops
#include "standard/special.cpp"
// unit standard_spectral: loops
#include "standard/spectral.cpp"
// unit standard_state: loops
#include "standard/state.cpp"
// unit standard_text: loops
#include "standard/text.cpp"
// unit standard_training: loops
#include "standard/training.cpp"
// unit standard_unary: loops
#include "standard/unary.cpp"
// unit standard_volume: loops
#include "standard/volume.cpp"

// unit planning: cold
#include "executors/plan.cpp"
#include "executors/shape_refiner.cpp"
#include "graph/attributes.cpp"
#include "graph/custom_gradient.cpp"
#include "graph/graph.cpp"
#include "ir/anonymous_variable.cpp"
#include "ir/builder.cpp"
#include "ir/control_facts.cpp"
#include "ir/detached_function.cpp"
#include "ir/drawing.cpp"
#include "ir/lower_calls.cpp"
#include "ir/lower_control.cpp"
#include "ir/lower_frames.cpp"
#include "ir/lower_nodes.cpp"
#include "ir/lowering.cpp"
#include "ir/node_order.cpp"
#include "ir/program.cpp"
#include "ir/refinement.cpp"
#include "ir/runnable.cpp"
#include "passes/chain_lines.cpp"
#include "passes/fuse_epilogues.cpp"
#include "passes/fuse_updates.cpp"
#include "passes/hoist_from_loops.cpp"
#include "passes/mark_consumed_lists.cpp"
#include "passes/prune.cpp"
#include "passes/simplify.cpp"
#include "passes/variable_passes.cpp"
#include "runtime/text_guard.cpp"
#include "schedule/borrowing.cpp"
#include "schedule/memory_plan.cpp"
#include "schedule/schedule.cpp"
#include "schedule/schedule_layout.cpp"
#include "schedule/step_order.cpp"
#include "session/load.cpp"
#include "session/model.cpp"
#include "session/model_source.cpp"
#include "session/names.cpp"
#include "session/partial_run.cpp"
#include "session/preparation.cpp"
#include "session/session_state.cpp"
#include "session/startup.cpp"
#include "session/storage.cpp"
#include "session/unavailable_resources.cpp"

// unit saving: cold
#include "files/durable.cpp"
#include "formats/tensorflow/checkpoint_writer.cpp"
#include "formats/tensorflow/graph_def_writer.cpp"
#include "formats/tensorflow/meta_graph_writer.cpp"
#include "formats/tensorflow/object_graph_writer.cpp"
#include "ir/export_graph.cpp"
#include "train/checkpoint.cpp"
#include "train/checkpoint_files.cpp"
#include "train/checkpoint_folder.cpp"
#include "train/checkpoint_history.cpp"
#include "train/complete_attributes.cpp"
#include "train/events.cpp"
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
#include "files/file_draft.cpp"
#include "files/kept_file.cpp"
#include "files/model_files.cpp"
#include "formats/foreign_format.cpp"
#include "formats/npy.cpp"
#include "formats/tensorflow/bundle.cpp"
#include "formats/tensorflow/checkpoint.cpp"
#include "formats/tensorflow/checkpoint_list.cpp"
#include "formats/tensorflow/graph_def.cpp"
#include "formats/tensorflow/graph_pieces.cpp"
#include "formats/tensorflow/meta_graph.cpp"
#include "formats/tensorflow/model_message.cpp"
#include "formats/tensorflow/saved_objects.cpp"
#include "formats/tensorflow/snappy.cpp"
#include "formats/tensorflow/sorted_table.cpp"
#include "formats/tensorflow/tensor_proto.cpp"
#include "formats/tensorflow/text_format.cpp"
#include "formats/tensorflow/text_lexer.cpp"
#include "formats/tensorflow/text_schema.cpp"

// unit building: cold
#include "builder/array.cpp"
#include "builder/backpropagation.cpp"
#include "builder/blueprint.cpp"
#include "builder/control_flow.cpp"
#include "builder/custom_gradients.cpp"
#include "builder/emit.cpp"
#include "builder/gradient_sums.cpp"
#include "builder/gradients.cpp"
#include "builder/graph_builder.cpp"
#include "builder/import.cpp"
#include "builder/inputs.cpp"
#include "builder/layers.cpp"
#include "builder/math.cpp"
#include "builder/transport.cpp"
#include "builder/value.cpp"
#include "builder/variables.cpp"
#include "train/optimizers.cpp"

// unit devices: cold
#include "core/error.cpp"
#include "core/quantization.cpp"
#include "core/tensor_text.cpp"
#include "core/text.cpp"
#include "core/weight.cpp"
#include "devices/device_context.cpp"
#include "devices/device_name.cpp"
#include "devices/device_set.cpp"
#include "executors/reporter.cpp"
#include "ir/colocation.cpp"
#include "ops/fact.cpp"
#include "ops/inference.cpp"
#include "ops/signature.cpp"
#include "ops/symbols.cpp"
#include "ops/update.cpp"
#include "passes/join_ranks.cpp"
#include "passes/place.cpp"
#include "passes/split_collectives.cpp"
#include "runtime/device_binding.cpp"
#include "schedule/device_layout.cpp"
#include "schedule/exchange.cpp"
#include "schedule/partitioner.cpp"
#include "schedule/step_graph.cpp"
#include "schedule/transfer.cpp"

// unit standard_gradients: cold
#include "standard/gradients.cpp"

// Apart, so that only a program that lists the Collective ops has their texts.
// unit processes: cold
#include "schedule/process_steps.cpp"

// unit timelines: cold
#include "trace/chrome_trace.cpp"

// unit convolutions: loops
#include "core/strided_copy.cpp"
#include "kernels/convolution_lines.cpp"
#include "kernels/depthwise.cpp"
#include "kernels/fourier.cpp"
#include "kernels/winograd.cpp"
#include "kernels/winograd_filter.cpp"

// unit backward: loops
#include "kernels/channel_gradient.cpp"
#include "kernels/convolution_gradient.cpp"
#include "kernels/pool_gradient.cpp"
#include "kernels/update.cpp"
#include "kernels/winograd_gradient.cpp"

// unit kernels: hot
#include "kernels/boxes.cpp"
#include "kernels/line_chain.cpp"
#include "kernels/list.cpp"
#include "kernels/lookup_table.cpp"
#include "kernels/number_strings.cpp"
#include "kernels/operand_tools.cpp"
#include "kernels/ragged.cpp"
#include "kernels/resample.cpp"
#include "kernels/sparse.cpp"
#include "kernels/sparse_sums.cpp"
#include "kernels/strings.cpp"
#include "kernels/table.cpp"
#include "kernels/table_entries.cpp"
#include "kernels/text_coding.cpp"
#include "kernels/tokens.cpp"
#include "kernels/unique.cpp"
#include "kernels/variant_arithmetic.cpp"
#include "runtime/accelerator_binding.cpp"
#include "runtime/binding.cpp"
#include "runtime/kernel_table.cpp"
#include "text/hashes.cpp"
#include "text/numbers.cpp"
#include "text/regex_compile.cpp"
#include "text/regex_match.cpp"
#include "text/unicode.cpp"

// unit matrices: hot
#include "kernels/product.cpp"

// unit preprocessing: hot
#include "kernels/color.cpp"
#include "kernels/example.cpp"
#include "kernels/projective.cpp"
#include "kernels/random.cpp"
#include "kernels/summary.cpp"

// unit clusters: hot
#include "kernels/batch_norm.cpp"
#include "kernels/broadcast.cpp"
#include "kernels/cluster.cpp"
#include "kernels/cluster_compiler.cpp"
#include "kernels/cluster_loop.cpp"
#include "kernels/formula.cpp"
#include "kernels/rows.cpp"
#include "passes/cluster_search.cpp"
#include "passes/fuse_clusters.cpp"

// unit tensors: hot
#include "core/device_memory.cpp"
#include "core/dtype.cpp"
#include "core/memory_budget.cpp"
#include "core/shape.cpp"
#include "core/tensor.cpp"
#include "files/crc32c.cpp"
#include "ops/list.cpp"
#include "ops/variable.cpp"
#include "vector/instruction_set.cpp"

// unit running: hot
#include "executors/run.cpp"
#include "runtime/operation.cpp"
#include "runtime/scratchpad.cpp"
#include "runtime/stream_variables.cpp"
#include "runtime/variable_access.cpp"
#include "schedule/control_steps.cpp"
#include "schedule/frame.cpp"
#include "session/prepared_call.cpp"
#include "session/session.cpp"
#include "threads/step_gate.cpp"
#include "trace/trace.cpp"

// unit pipelines: hot
#include "data/ahead.cpp"
#include "data/crew.cpp"
#include "data/dataset_ops.cpp"
#include "data/iterator_ops.cpp"
#include "data/reading.cpp"
#include "data/rows.cpp"
#include "data/sequences.cpp"
#include "data/shuffle.cpp"
#include "data/slot.cpp"
#include "data/sources.cpp"
#include "data/stage.cpp"
#include "data/transforms.cpp"

// Apart, so that only a program that can read records needs zlib.
// unit records: hot
#include "data/record_reader.cpp"
#include "data/records.cpp"

// unit threads: hot
#include "executors/parallel_executor.cpp"
#include "threads/team.cpp"
#include "threads/thread_pool.cpp"
#include "threads/thread_pool_cpu.cpp"

// Apart, so that only a program that can decode images needs their libraries; and last, so that no other file meets
// their macros.
// unit images: hot
#ifdef RUNNEL_WITH_IMAGES
#include "images/bmp.cpp"
#include "images/kernels.cpp"
#include "images/gif.cpp"
#include "images/png.cpp"
#include "images/jpeg.cpp"
#else
#include "kernels/no_images.cpp"
#endif
// clang-format on
// NOLINTEND(bugprone-suspicious-include)
