#include "narrow_gemm.hpp"

#include "../core/weight.hpp"
#include "bfloat16_gemm.hpp"
#include "narrow_drivers.hpp"

#include <runnel/detail/kernels/narrow_loops.hpp>
#include <runnel/detail/kernels/quantized_gemm.hpp>

#include <algorithm>
#include <cmath>

namespace runnel::detail {
namespace {

/// Calls `visit(position, channel)` for each weight, in loops that the compiler can vectorise.
template <class Visit>
void for_each_weight(Index size, WeightChannels channels, InstructionSet instructions, Visit visit) {
  run_widest(instructions, [=] {
    for (Index first = 0; first < size; first += channels.count * channels.run) {
      if (channels.run == 1) {
        for (Index c = 0; c < channels.count; ++c) visit(first + c, c);
        continue;
      }
      for (Index c = 0; c < channels.count; ++c) {
        for (Index i = 0; i < channels.run; ++i) visit(first + c * channels.run + i, c);
      }
    }
  });
}

/// The greatest size in each channel becomes 127. Returns the scales.
std::vector<float> quantize_channels(std::span<const float> weights, WeightChannels channels,
                                     InstructionSet instructions, std::int8_t* bytes) {
  // Sizes are in the order of their bits.
  std::vector<std::int32_t> greatest(channels.count);
  for_each_weight(std::ssize(weights), channels, instructions,
                  [from = weights.data(), most = greatest.data()](Index i, Index c) {
                    most[c] = std::max(most[c], std::bit_cast<std::int32_t>(std::abs(from[i])));
                  });
  std::vector<float> scales(channels.count);
  std::ranges::transform(greatest, scales.begin(), [](std::int32_t bits) {
    return std::max(std::bit_cast<float>(bits) / 127, std::numeric_limits<float>::min());
  });
  for_each_weight(std::ssize(weights), channels, instructions,
                  [from = weights.data(), scale = scales.data(), bytes](Index i, Index c) {
                    bytes[i] = static_cast<std::int8_t>(static_cast<std::int32_t>(round_if_small(from[i] / scale[c])));
                  });
  return scales;
}

/// How the left operand divides into the runs that share a scale.
struct Runs {
  Index length;
  Index count;
};

/// A run is a row of a matrix, or else an image. None if the rows of the GEMM lie across those.
std::optional<Runs> runs_of(const GemmShape& shape) {
  const GemmRows& rows = shape.rows;
  const bool has_images = rows.per_line != GemmRows().per_line;
  if (rows.count == 0 || shape.segments.empty() || BatchWalk(shape.batches).count() == 0) return std::nullopt;
  const Segment last = shape.segments.back();
  if (has_images) {
    const Index end =
        (rows.lines_per_image - 1) * rows.line_stride + (rows.per_line - 1) * rows.stride + last.offset + last.length;
    const Index images = rows.count / rows.per_line / rows.lines_per_image;
    const bool is_whole = end <= rows.image_stride && BatchWalk(shape.batches).count() == 1;
    return is_whole ? std::optional(Runs{rows.image_stride, images}) : std::nullopt;
  }
  if (shape.segments.size() > 1 || last.offset != 0 || last.length == 0 || rows.stride % last.length != 0)
    return std::nullopt;
  Index last_start = (rows.count - 1) * rows.stride;
  for (const GemmBatch& batch : shape.batches) {
    if (batch.count > 1 && batch.left_stride % last.length != 0) return std::nullopt;
    last_start += (batch.count - 1) * batch.left_stride;
  }
  return Runs{last.length, last_start / last.length + 1};
}

void quantize_in_each_run(Binding& op, Runs runs, Rescaling& rescaling) {
  const CpuFeatures usable = usable_features(op.instruction_set());
  rescaling.run = runs.length;
  rescaling.bytes = op.scratch<std::int8_t>(multiply_dims(runs.count, runs.length));
  rescaling.run_scales = op.scratch<RunScale>(runs.count);
  rescaling.quantize = [runs, bytes = rescaling.bytes, scales = rescaling.run_scales, span = spanning_loop(usable),
                        quantize = quantizing_loop(usable)](const Call& call, const void* left) {
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(runs.length)};
    call.parallel_for(runs.count, cost, [&](Index first, Index last) {
      for (Index run = first; run < last; ++run) {
        const float* const values = static_cast<const float*>(left) + run * runs.length;
        const RunScale scale = call[scales][run] = span(values, runs.length);
        quantize(values, reinterpret_cast<std::uint8_t*>(call[bytes]) + run * runs.length, runs.length,
                 scale.steps_per_unit(), scale.rounding());
      }
    });
    return call[bytes];
  };
}

bool is_symmetric_int8(const NarrowWeight& narrow) {
  const auto is_zero = [](float offset) { return offset == 0; };
  return narrow.source.dtype() == DType::int8 && std::ranges::all_of(narrow.before, is_zero) &&
         std::ranges::all_of(narrow.after, is_zero);
}

std::shared_ptr<const GemmDriver> dynamic_int8_driver(Binding& op, const GemmShape& shape) {
  // The sum of so many products of bytes still fits in int32.
  constexpr Index most_depth = std::numeric_limits<std::int32_t>::max() / (255 * 128);
  const Tensor weights = packable_weights(op, shape);
  const std::shared_ptr<const NarrowWeight> narrow = weights ? narrow_form(weights) : nullptr;
  const std::optional<Runs> runs = runs_of(shape);
  if (!narrow || !runs || !is_symmetric_int8(*narrow) || !has_a_channel_for_each_column(*narrow, shape) ||
      weights.size() > most_depth * shape.columns) {
    return narrow_weights_driver(op, shape);
  }

  const auto rescaling = std::make_shared<Rescaling>();
  rescaling->columns = shape.columns;
  op.count_table(shape.columns, sizeof(float));
  rescaling->scales.resize(shape.columns + max_panel_columns);
  for (Index column = 0; column < shape.columns; ++column) {
    rescaling->scales[column] = narrow->scale[narrow->channel_of(column * shape.weights.column_stride)];
  }
  quantize_in_each_run(op, *runs, *rescaling);
  GemmShape rescaled = shape;
  rescaled.rescaling = rescaling;
  return with_weights(op, shape, narrow->source.reshaped(weights.shape()), [&](Binding& on_bytes) {
    rescaling->column_sums = ColumnSums(shape, 0, op.instruction_set()).of_constant(on_bytes);
    return std::make_shared<const GemmDriver>(
        on_bytes, rescaled, int8_microkernel<DynamicInt8Types>(usable_features(op.instruction_set())));
  });
}

std::shared_ptr<const GemmDriver> native_bfloat16_driver(Binding& op, const GemmShape& shape) {
  const auto microkernel = [&](DType input) {
    return *bfloat16_microkernel(usable_features(op.instruction_set()), input);
  };
  const std::shared_ptr<const GemmDriver> driver = bfloat16_driver(op, shape, microkernel);
  return driver ? driver : narrow_weights_driver(op, shape);
}

}  // namespace

std::optional<NarrowWeight> round_weights(const Tensor& weights, Precision precision, WeightChannels channels,
                                          InstructionSet instructions) {
  const std::span<const float> values = weights.values<float>();
  // Unlike a search, a count is vectorised.
  if (std::ranges::count_if(values, [](float value) { return is_finite(value); }) < weights.size()) return std::nullopt;
  const DType dtype = precision == Precision::int8 ? DType::int8 : DType::bfloat16;
  Tensor rounded = Tensor::uninitialized(dtype, weights.shape());
  NarrowWeight narrow{{}, vector_widening(dtype, instructions)};
  if (precision == Precision::int8) {
    narrow.dequantize = vector_dequantizing(dtype, instructions);
    narrow.scale = quantize_channels(values, channels, instructions, rounded.mutable_values<std::int8_t>().data());
    narrow.before = narrow.after = std::vector<float>(channels.count);
    narrow.run = channels.run;
  } else {
    vector_cast<BFloat16, float>(instructions)({values.data(), rounded.mutable_data(), weights.size()});
  }
  narrow.source = Weight::wrap(rounded);
  return narrow;
}

Index narrow_speedup(Precision precision, InstructionSet instructions) {
  const CpuFeatures usable = usable_features(instructions);
  if (precision == Precision::bfloat16) return bfloat16_microkernel(usable) ? 2 : 1;
  return int8_microkernel<DynamicInt8Types>(usable).tile.depth_group;
}

const NarrowGemm& narrow_gemm_for(Precision precision, InstructionSet instructions) {
  static constexpr NarrowGemm widening{&narrow_weights_driver};
  static constexpr NarrowGemm in_bfloat16{&native_bfloat16_driver, true};
  static constexpr NarrowGemm in_int8{&dynamic_int8_driver, true, true};
  if (narrow_speedup(precision, instructions) == 1) return widening;
  return precision == Precision::bfloat16 ? in_bfloat16 : in_int8;
}

}  // namespace runnel::detail
