#pragma once

// Every op and its CPU kernel, for a KernelSet of your own. Only the ops that a set lists are compiled and linked.
//
// A function whose body is costly to compile, such as one that has a loop for each dtype, is declared as a
// `template <class Lazy = void>`. The parameter is never used: it keeps the compiler from instantiating the body in a
// file that includes this header but does not list the op.

#include <runnel/detail/core/strict_math.hpp>
#include <runnel/kernels/kernel_set.hpp>

// The kernels' other standard headers come first, so that they keep the host's flags for the host's own code.
#include <atomic>
#include <bit>
#include <charconv>
#include <chrono>
#include <compare>
#include <cstring>
#include <functional>
#include <mutex>
#include <numbers>
#include <numeric>
#include <queue>
#include <set>
#include <shared_mutex>

RUNNEL_BEGIN_STRICT_MATH
#include <runnel/kernels/cpu/activation_gradient.hpp>
#include <runnel/kernels/cpu/array_gradient.hpp>
#include <runnel/kernels/cpu/audio.hpp>
#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/bins.hpp>
#include <runnel/kernels/cpu/boxes.hpp>
#include <runnel/kernels/cpu/cast.hpp>
#include <runnel/kernels/cpu/channel_gradient.hpp>
#include <runnel/kernels/cpu/collective.hpp>
#include <runnel/kernels/cpu/color.hpp>
#include <runnel/kernels/cpu/combine.hpp>
#include <runnel/kernels/cpu/convolution.hpp>
#include <runnel/kernels/cpu/cross.hpp>
#include <runnel/kernels/cpu/ctc.hpp>
#include <runnel/kernels/cpu/dataset.hpp>
#include <runnel/kernels/cpu/depthwise.hpp>
#include <runnel/kernels/cpu/detection.hpp>
#include <runnel/kernels/cpu/diagonal.hpp>
#include <runnel/kernels/cpu/dynamic_slice.hpp>
#include <runnel/kernels/cpu/einsum.hpp>
#include <runnel/kernels/cpu/example.hpp>
#include <runnel/kernels/cpu/file.hpp>
#include <runnel/kernels/cpu/gather.hpp>
#include <runnel/kernels/cpu/generate.hpp>
#include <runnel/kernels/cpu/image_decoding.hpp>
#include <runnel/kernels/cpu/image_encoding.hpp>
#include <runnel/kernels/cpu/in_place.hpp>
#include <runnel/kernels/cpu/index_math.hpp>
#include <runnel/kernels/cpu/inspect.hpp>
#include <runnel/kernels/cpu/iterator.hpp>
#include <runnel/kernels/cpu/join.hpp>
#include <runnel/kernels/cpu/layer_gradient.hpp>
#include <runnel/kernels/cpu/linear_algebra.hpp>
#include <runnel/kernels/cpu/list.hpp>
#include <runnel/kernels/cpu/loss.hpp>
#include <runnel/kernels/cpu/matmul.hpp>
#include <runnel/kernels/cpu/morphology.hpp>
#include <runnel/kernels/cpu/nccl.hpp>
#include <runnel/kernels/cpu/normalize.hpp>
#include <runnel/kernels/cpu/number_strings.hpp>
#include <runnel/kernels/cpu/optional.hpp>
#include <runnel/kernels/cpu/pad.hpp>
#include <runnel/kernels/cpu/permute.hpp>
#include <runnel/kernels/cpu/pool.hpp>
#include <runnel/kernels/cpu/pool_gradient.hpp>
#include <runnel/kernels/cpu/projective.hpp>
#include <runnel/kernels/cpu/quantize.hpp>
#include <runnel/kernels/cpu/quantize_gradient.hpp>
#include <runnel/kernels/cpu/quantized_averages.hpp>
#include <runnel/kernels/cpu/quantized_layers.hpp>
#include <runnel/kernels/cpu/quantized_softmax.hpp>
#include <runnel/kernels/cpu/ragged.hpp>
#include <runnel/kernels/cpu/ragged_variants.hpp>
#include <runnel/kernels/cpu/random.hpp>
#include <runnel/kernels/cpu/reduce.hpp>
#include <runnel/kernels/cpu/regions.hpp>
#include <runnel/kernels/cpu/rejection_samplers.hpp>
#include <runnel/kernels/cpu/reorder.hpp>
#include <runnel/kernels/cpu/resample.hpp>
#include <runnel/kernels/cpu/resample_gradient.hpp>
#include <runnel/kernels/cpu/resize.hpp>
#include <runnel/kernels/cpu/samplers.hpp>
#include <runnel/kernels/cpu/scatter.hpp>
#include <runnel/kernels/cpu/search.hpp>
#include <runnel/kernels/cpu/segment.hpp>
#include <runnel/kernels/cpu/sequence_example.hpp>
#include <runnel/kernels/cpu/serialization.hpp>
#include <runnel/kernels/cpu/sets.hpp>
#include <runnel/kernels/cpu/slice.hpp>
#include <runnel/kernels/cpu/sparse.hpp>
#include <runnel/kernels/cpu/sparse_arithmetic.hpp>
#include <runnel/kernels/cpu/sparse_gradient.hpp>
#include <runnel/kernels/cpu/sparse_join.hpp>
#include <runnel/kernels/cpu/sparse_sums.hpp>
#include <runnel/kernels/cpu/special.hpp>
#include <runnel/kernels/cpu/special_functions.hpp>
#include <runnel/kernels/cpu/spectral.hpp>
#include <runnel/kernels/cpu/stack.hpp>
#include <runnel/kernels/cpu/statistics.hpp>
#include <runnel/kernels/cpu/strings.hpp>
#include <runnel/kernels/cpu/summary.hpp>
#include <runnel/kernels/cpu/table.hpp>
#include <runnel/kernels/cpu/text_coding.hpp>
#include <runnel/kernels/cpu/text_records.hpp>
#include <runnel/kernels/cpu/tokens.hpp>
#include <runnel/kernels/cpu/unary.hpp>
#include <runnel/kernels/cpu/unique.hpp>
#include <runnel/kernels/cpu/update.hpp>
#include <runnel/kernels/cpu/variable.hpp>
#include <runnel/kernels/cpu/volume.hpp>
#include <runnel/kernels/cpu/volume_gradient.hpp>
#include <runnel/ops/composed.hpp>
#include <runnel/ops/control_flow.hpp>
#include <runnel/ops/eight_bit.hpp>
#include <runnel/ops/recurrent.hpp>
#include <runnel/ops/xla.hpp>
RUNNEL_END_STRICT_MATH
