#include <runnel/detail/kernels/narrow_loops.hpp>
#include <runnel/detail/kernels/stored_gemm.hpp>

#include "../runtime/weight_cache.hpp"
#include "narrow_drivers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

namespace runnel::detail {
namespace {

std::optional<Microkernel> half_weights_microkernel(DType weight, InstructionSet instructions) {
  const GemmDTypes types{DType::float32, weight, DType::float32, DType::float32};
  const CpuFeatures usable = usable_features(instructions);
  return weight == DType::float16 ? find_vector_microkernel<Half>(types, usable)
                                  : find_vector_microkernel<BFloat16>(types, usable);
}

using ColumnNumbers = std::array<float, 3>;

/// Those of `Dequantizing::by_exponent`. None unless the channel's zero point is whole and its scale is moderate.
std::optional<ColumnNumbers> numbers_by_exponent(const NarrowWeight& narrow, Index channel) {
  const float scale = narrow.scale[channel];
  const float after = narrow.after[channel];
  const float steps_after = after == 0 ? 0 : std::round(after / scale);
  const float offset = narrow.before[channel] + steps_after;
  const bool is_moderate = scale == 0 || (std::abs(scale) >= 0x1p-60F && std::abs(scale) <= 0x1p60F);
  if (!is_moderate || steps_after * scale != after || offset != std::round(offset) || std::abs(offset) > 0x1p16F)
    return {};
  // A scale of 0 still goes into the sum, where it turns an infinity into a NaN as the weights themselves would.
  const float unit = scale == 0 ? 0x1p-40F : std::ldexp(1.0F, std::ilogb(scale));
  const float base = 0x1.8p23F * unit;  // whose lowest bit is worth one unit
  const std::uint32_t sign_bit = narrow.source.dtype() == DType::int8 ? 128 : 0;
  return ColumnNumbers{std::bit_cast<float>(std::bit_cast<std::uint32_t>(base) | sign_bit),
                       base + (static_cast<float>(sign_bit) - offset) * unit, scale / unit};
}

/// `Tile::dequantization`, and how to read it.
struct DequantizationTable {
  Tensor weights;  // while it lives, no other tensor can have the identity in the table's key
  Dequantizing method = Dequantizing::by_exponent;
  Tensor numbers;

  DequantizationTable(Tensor its_weights, const GemmShape& shape, const MemoryBudget& budget)
      : weights(std::move(its_weights)),
        numbers(budget.zeros(DType::float32, {3 * round_up(shape.columns, Index{max_panel_columns})})) {
    const NarrowWeight& narrow = *narrow_form(weights);
    for (Index channel = 0; channel < narrow.channels(); ++channel) {
      if (!numbers_by_exponent(narrow, channel)) method = Dequantizing::in_full;
    }
    constexpr Index width = dequantization_columns;
    const std::span<float> table = numbers.mutable_values<float>();
    for (Index column = 0; column < shape.columns; ++column) {
      const Index c = narrow.channel_of(column * shape.weights.column_stride);
      const ColumnNumbers three = method == Dequantizing::in_full
                                      ? ColumnNumbers{narrow.before[c], narrow.scale[c], narrow.after[c]}
                                      : *numbers_by_exponent(narrow, c);
      for (Index i = 0; i < 3; ++i) table[(column / width * 3 + i) * width + column % width] = three[i];
    }
  }
};

/// It is made once for all plans.
std::shared_ptr<const DequantizationTable> dequantization_table(const Binding& op, const Tensor& weights,
                                                                const GemmShape& shape) {
  const std::string key =
      detail::format("{} dequantised {} {}", std::bit_cast<std::uintptr_t>(Weight::identity(weights)), shape.columns,
                     shape.weights.column_stride);
  return std::static_pointer_cast<const DequantizationTable>(internals(op).environment().cache->packed(
      key, [&] { return std::make_shared<DequantizationTable>(weights, shape, internals(op).budget()); }));
}

template <std::size_t bytes>
void read_packed_column(const PanelLayout& layout, Index panel_columns, const std::byte* packed, Index column,
                        std::byte* to) {
  const Index panel = column / panel_columns;
  const Index width = layout.width({panel, panel + 1});
  for (const PanelLayout::DepthBlock& depth : layout.depth_blocks()) {
    const std::byte* from = packed + layout.packed_byte(layout.block_of(panel), depth, panel);
    for (Index k = 0; k < depth.length; ++k) {
      std::memcpy(to + (depth.first + k) * bytes, from + (k * width + column % panel_columns) * bytes, bytes);
    }
  }
}

}  // namespace

Tensor packable_weights(const Binding& op, const GemmShape& shape) {
  if (!shape.weights.input) return {};
  const Fact& weights = internals(op).input_fact(*shape.weights.input);
  return op.can_pack(*shape.weights.input, weights.dtype) ? weights.value : Tensor();
}

bool has_a_channel_for_each_column(const NarrowWeight& narrow, const GemmShape& shape) {
  if (BatchWalk(shape.batches).matrices() != 1) return false;
  Index depth = 0;
  for (const Segment& segment : shape.segments) depth += segment.length;
  const GemmWeights& strides = shape.weights;
  return narrow.channels() == 1 || strides.depth_stride % (narrow.run * narrow.channels()) == 0 ||
         (strides.depth_stride == 1 && strides.column_stride == depth && narrow.run % depth == 0);
}

std::shared_ptr<const GemmDriver> with_weights(Binding& op, const GemmShape& shape, const Tensor& source,
                                               FunctionRef<std::shared_ptr<const GemmDriver>(Binding&)> bind) {
  const BindingInternals& node = internals(op);
  std::vector<Fact> facts;
  facts.reserve(op.input_count());
  for (int input = 0; input < op.input_count(); ++input) facts.push_back(node.input_fact(input));
  facts[*shape.weights.input] = Fact::of(source, true);
  std::vector<int> positions(facts.size());
  std::iota(positions.begin(), positions.end(), 0);
  Operands operands = node.operands();
  operands.facts = facts;
  operands.inputs = positions;
  Binding narrow(operands, node.node(), node.epilogue(), {}, node.environment(), node.needs());
  return bind(narrow);
}

std::shared_ptr<const GemmDriver> narrow_weights_driver(Binding& op, const GemmShape& shape) {
  const Tensor weights = packable_weights(op, shape);
  if (!weights) return nullptr;
  const std::shared_ptr<const NarrowWeight> narrow = narrow_form(weights);
  const Tensor source = narrow ? narrow->source.reshaped(weights.shape()) : weights;
  if (dtypes::halves.contains(source.dtype())) {
    const std::optional<Microkernel> kernel = half_weights_microkernel(source.dtype(), op.instruction_set());
    return kernel ? driver_on(op, source, shape, *kernel) : nullptr;
  }
  if (!narrow || !has_a_channel_for_each_column(*narrow, shape)) return nullptr;
  const std::shared_ptr<const DequantizationTable> table = dequantization_table(op, weights, shape);
  const std::optional<Microkernel> kernel =
      dequantizing_microkernel(source.dtype(), table->method, op.instruction_set());
  // With fewer columns, most of the arithmetic would be spent on padding.
  if (!kernel || 4 * round_up(shape.columns, kernel->tile.lanes) > 5 * shape.columns) return nullptr;
  GemmShape dequantized = shape;
  dequantized.dequantization = {table, table->numbers.values<float>().data()};
  return driver_on(op, source, dequantized, *kernel);
}

void offer_rows_to_gathers(const Binding& op, const GemmShape& shape, const GemmDriver& driver) {
  const PanelLayout& layout = driver.layout();
  const Tensor& packed = driver.packed();
  if (!packed || shape.weights.depth_stride != 1 || shape.weights.column_stride != layout.depth()) return;
  const Tensor& weights = internals(op).input_fact(*shape.weights.input).value;
  if (weights.size() != layout.depth() * layout.columns()) return;
  const std::shared_ptr<const NarrowWeight> narrow = narrow_form(weights);
  offer_packed_rows(narrow ? narrow->source : weights, packed, [&] {
    const Index bytes = layout.weight_bytes();
    const auto read =
        bytes == 1 ? &read_packed_column<1> : (bytes == 2 ? &read_packed_column<2> : &read_packed_column<4>);
    return PackedRows{layout.depth(), [=, panel_columns = layout.width({0, 1})](Index row, void* to) {
                        read(layout, panel_columns, bytes_at(packed.data()), row, bytes_at(to));
                      }};
  });
}

}  // namespace runnel::detail
