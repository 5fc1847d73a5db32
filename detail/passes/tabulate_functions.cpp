// A byte has 256 values. So whatever elementwise steps compute from one tensor of bytes and from scalars, such as a
// swish between a dequantisation and a quantisation, can be computed for all of them now, and looked up in a run.

#include "pipeline.hpp"

#include <runnel/detail/kernels/quantized_loops.hpp>
#include <runnel/executors/graph_runner.hpp>
#include <runnel/ops/quantized_layers.hpp>

#include <numeric>
#include <optional>
#include <unordered_map>

namespace runnel::detail {
namespace {

constexpr Index byte_values = 256;

struct LookUpOp : KeepsShape {
  static constexpr std::string_view name = "_LookUp";
  static constexpr std::string_view signature = "x: SrcT, table: DstT -> y: DstT";

  static Launch bind(Binding& op) {
    op.may_overwrite(0);
    return [size = op.shape(0).size(), loop = look_up_loop(usable_features(op.instruction_set()))](const Call& call) {
      constexpr Index item = 1024;
      call.parallel_for(ceil_div(size, item), {item * Cost::of_moving_an_element / 2}, [&](Index first, Index last) {
        loop(call.input<std::uint8_t>(1), call.input<std::uint8_t>(0) + first * item,
             call.output<std::uint8_t>() + first * item, std::min(last * item, size) - first * item);
      });
    };
  }
};

/// A value as a function of `bytes`, by their bits.
struct Tabulated {
  ValueId bytes = none;
  Tensor table{};
};

Tensor every_byte(DType dtype) {
  Tensor table = Tensor::uninitialized(dtype, {byte_values});
  std::iota(static_cast<std::uint8_t*>(table.mutable_data()),
            static_cast<std::uint8_t*>(table.mutable_data()) + byte_values, 0);
  return table;
}

bool is_quantized_function(const Step& step) {
  return step.computes(ops::Requantize::name) || step.computes(ops::QuantizedBinary::name);
}

std::optional<Tabulated> tabulate(const Rewriter& rewriter, const Step& step,
                                  const std::unordered_map<ValueId, Tabulated>& known, const PassContext& context) {
  ValueId bytes = none;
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
    if (found == known.end() && !(is_quantized_function(step) && byte_types.contains(fact.dtype))) return std::nullopt;
    const Tabulated operand = found != known.end() ? found->second : Tabulated{input, every_byte(fact.dtype)};
    if (bytes != none && operand.bytes != bytes) return std::nullopt;
    bytes = operand.bytes;
    operands.push_back(Fact::of(operand.table));
  }
  if (bytes == none || scalar_rank > std::max(rewriter.fact(bytes).shape.rank(), 0)) return std::nullopt;
  try {
    return Tabulated{bytes, run_operation(*step.operation, std::move(operands), {.device = CpuRef::calling_thread()},
                                          {.instructions = context.environment.instructions}, max_buffer_bytes)[0]};
  } catch (const Error&) {
    return std::nullopt;  // perhaps only for a byte that no run will have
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
    if (!is_quantized_function(step) || !byte_types.contains(result->table.dtype())) continue;
    rewriter.fuse({{id},
                   id,
                   step.operation->fused_as(own_cpu_kernel<LookUpOp>),
                   {result->bytes, rewriter.add_constant(result->table)},
                   step.first_output});
  }
}

}  // namespace runnel::detail
