// A byte has 256 values, and an int16 has 65,536. So whatever elementwise steps compute from one such tensor and from
// scalars, such as a swish between a dequantisation and a quantisation, can be computed for all of them now, and looked
// up in a run.

#include "pipeline.hpp"

#include <runnel/detail/kernels/quantized_loops.hpp>
#include <runnel/executors/graph_runner.hpp>
#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <unordered_map>

namespace runnel::detail {
namespace {

struct LookUpOp : KeepsShape {
  static constexpr std::string_view name = "_LookUp";
  static constexpr std::string_view signature = "x: SrcT, table: DstT -> y: DstT";

  static Launch bind(Binding& op) {
    op.may_overwrite(0);
    if (op.dtype(0) != DType::int16)
      return in_items<std::uint8_t>(op, look_up_loop(usable_features(op.instruction_set())));
    return in_items<std::uint16_t>(
        op, [](const std::uint16_t* table, const std::uint16_t* from, std::uint16_t* to, Index count) {
          std::transform(from, from + count, to, [table](std::uint16_t bits) { return table[bits]; });
        });
  }

  template <class Bits, class Loop>
  static Launch in_items(const Binding& op, Loop loop) {
    return [size = op.shape(0).size(), loop](const Call& call) {
      constexpr Index item = 1024;
      call.parallel_for(ceil_div(size, item), {item * Cost::of_moving_an_element / 2}, [&](Index first, Index last) {
        loop(call.input<Bits>(1), call.input<Bits>(0) + first * item, call.output<Bits>() + first * item,
             std::min(last * item, size) - first * item);
      });
    };
  }
};

/// A value as a function of `integers`, by their bits.
struct Tabulated {
  ValueId integers = none;
  Tensor table{};
};

template <class Bits>
Tensor counting_bits(DType dtype) {
  Tensor table = Tensor::uninitialized(dtype, {Index{std::numeric_limits<Bits>::max()} + 1});
  std::iota(static_cast<Bits*>(table.mutable_data()), static_cast<Bits*>(table.mutable_data()) + table.size(), 0);
  return table;
}

Tensor every_integer(DType dtype) {
  return dtype == DType::int16 ? counting_bits<std::uint16_t>(dtype) : counting_bits<std::uint8_t>(dtype);
}

bool is_quantized_function(const Step& step) {
  return step.computes(ops::Rescale::name) || step.computes(ops::QLinearBinary::name);
}

std::optional<Tabulated> tabulate(const Rewriter& rewriter, const Step& step,
                                  const std::unordered_map<ValueId, Tabulated>& known, const PassContext& context) {
  ValueId integers = none;
  int scalar_rank = 0;
  std::vector<Fact> operands;
  for (const ValueId input : step.inputs) {
    const Fact& fact = rewriter.fact(input);
    if (fact.is_constant && fact.value.size() == 1) {
      scalar_rank = std::max(scalar_rank, fact.shape.rank());
      operands.push_back(Fact::of(fact.value.reshaped({})));
      continue;
    }
    const auto found = known.find(input);
    if (found == known.end() && !(is_quantized_function(step) && QuantizedOp::types.contains(fact.dtype)))
      return std::nullopt;
    const Tabulated operand = found != known.end() ? found->second : Tabulated{input, every_integer(fact.dtype)};
    if (integers != none && operand.integers != integers) return std::nullopt;
    integers = operand.integers;
    operands.push_back(Fact::of(operand.table));
  }
  if (integers == none || scalar_rank > std::max(rewriter.fact(integers).shape.rank(), 0)) return std::nullopt;
  try {
    return Tabulated{integers, run_operation(*step.operation, std::move(operands), {.device = CpuRef::calling_thread()},
                                             {.instructions = context.environment.instructions}, max_buffer_bytes)[0]};
  } catch (const Error&) {
    return std::nullopt;  // perhaps only for an integer that no run will have
  }
}

}  // namespace

void TabulateFunctions::run(Rewriter& rewriter, const PassContext& context) {
  std::unordered_map<ValueId, Tabulated> known;
  for (const StepId id : rewriter.steps()) {
    const Step& step = rewriter.step(id);
    if (!step.is_pure() || !context.is_on_cpu(step) || !(step.op().is_elementwise || is_quantized_function(step)))
      continue;
    const std::optional<Tabulated> result = tabulate(rewriter, step, known, context);
    if (!result) continue;
    known[step.first_output] = *result;
    const std::size_t size = size_of(rewriter.fact(result->integers).dtype);
    if (!is_quantized_function(step) || size_of(result->table.dtype()) != size) continue;
    // One step on int16 is faster than a table that the nearest cache cannot hold.
    if (size > 1 && std::ranges::none_of(step.inputs, [&](ValueId input) { return known.contains(input); })) continue;
    rewriter.fuse({{id},
                   id,
                   step.operation->fused_as(own_cpu_kernel<LookUpOp>),
                   {result->integers, rewriter.add_constant(result->table)},
                   step.first_output});
  }
}

}  // namespace runnel::detail
