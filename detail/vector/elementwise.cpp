// Compiles the vector loops of elementwise ops, reductions and clusters, and finds those of one instruction set.

#define RUNNEL_VECTOR_ELEMENTWISE
#include "targets.hpp"

namespace runnel::detail {
namespace {

template <class Loop, class Pick>
Loop pick_elementwise(InstructionSet instructions, const Pick& pick) {
  return pick_loop<Loop, VectorUnit::elementwise>(instructions, pick);
}

template <class Loop, auto function, class T>
Loop find_float_loop(InstructionSet instructions) {
  return pick_elementwise<Loop>(instructions, []<class Loops>(Loops) {
    if constexpr (std::same_as<Loop, UnaryLoop>) {
      return Loops::template unary<function, T>;
    } else if constexpr (std::same_as<Loop, BinaryLoop>) {
      return Loops::template binary<function, T>;
    } else if constexpr (std::same_as<decltype(function), RowFunction>) {
      return Loops::template rows<function, T>;
    } else {
      return Loops::template columns<function, T>;
    }
  });
}

}  // namespace

template <class Loop, auto function>
Loop FloatLoops<Loop, function>::float32(InstructionSet instructions) {
  return find_float_loop<Loop, function, float>(instructions);
}

template <class Loop, auto function>
Loop FloatLoops<Loop, function>::float64(InstructionSet instructions) {
  return find_float_loop<Loop, function, double>(instructions);
}

template <Intrinsic function>
GateLoop vector_gate(InstructionSet instructions) {
  return pick_elementwise<GateLoop>(instructions, []<class Loops>(Loops) { return Loops::template gate<function>; });
}

UnaryLoop vector_complex_exp(InstructionSet instructions) {
  return pick_elementwise<UnaryLoop>(instructions, []<class Loops>(Loops) { return Loops::complex_exp; });
}

template <class Bits>
SelectLoop vector_select(InstructionSet instructions) {
  return pick_elementwise<SelectLoop>(instructions, []<class Loops>(Loops) { return Loops::template select<Bits>; });
}

template <class T>
ChainLoop vector_chain(InstructionSet instructions) {
  return pick_elementwise<ChainLoop>(instructions, []<class Loops>(Loops) { return Loops::template chain<T>; });
}

template <class To, class From>
UnaryLoop vector_cast(InstructionSet instructions) {
  return pick_elementwise<UnaryLoop>(instructions, []<class Loops>(Loops) { return Loops::template cast<To, From>; });
}

template struct FloatLoops<UnaryLoop, Intrinsic::relu>;
template struct FloatLoops<UnaryLoop, Intrinsic::relu6>;
template struct FloatLoops<UnaryLoop, Intrinsic::leaky_relu>;
template struct FloatLoops<UnaryLoop, Intrinsic::elu>;
template struct FloatLoops<UnaryLoop, Intrinsic::selu>;
template struct FloatLoops<UnaryLoop, Intrinsic::sigmoid>;
template struct FloatLoops<UnaryLoop, Intrinsic::tanh>;
template struct FloatLoops<UnaryLoop, Intrinsic::softplus>;
template struct FloatLoops<UnaryLoop, Intrinsic::softsign>;
template struct FloatLoops<UnaryLoop, Intrinsic::exp>;
template struct FloatLoops<UnaryLoop, Intrinsic::expm1>;
template struct FloatLoops<UnaryLoop, Intrinsic::log>;
template struct FloatLoops<UnaryLoop, Intrinsic::log1p>;
template struct FloatLoops<UnaryLoop, Intrinsic::erf>;
template struct FloatLoops<UnaryLoop, Intrinsic::erfc>;
template struct FloatLoops<UnaryLoop, Intrinsic::sin>;
template struct FloatLoops<UnaryLoop, Intrinsic::cos>;
template struct FloatLoops<UnaryLoop, Intrinsic::tan>;
template struct FloatLoops<UnaryLoop, Intrinsic::asin>;
template struct FloatLoops<UnaryLoop, Intrinsic::acos>;
template struct FloatLoops<UnaryLoop, Intrinsic::atan>;
template struct FloatLoops<UnaryLoop, Intrinsic::sinh>;
template struct FloatLoops<UnaryLoop, Intrinsic::cosh>;
template struct FloatLoops<UnaryLoop, Intrinsic::atanh>;
template struct FloatLoops<UnaryLoop, Intrinsic::sqrt>;
template struct FloatLoops<UnaryLoop, Intrinsic::rsqrt>;
template struct FloatLoops<UnaryLoop, Intrinsic::reciprocal>;
template struct FloatLoops<UnaryLoop, Intrinsic::abs>;
template struct FloatLoops<UnaryLoop, Intrinsic::negate>;
template struct FloatLoops<UnaryLoop, Intrinsic::square>;
template struct FloatLoops<UnaryLoop, Intrinsic::sign>;
template struct FloatLoops<UnaryLoop, Intrinsic::floor>;
template struct FloatLoops<UnaryLoop, Intrinsic::ceil>;
template struct FloatLoops<UnaryLoop, Intrinsic::round>;

template struct FloatLoops<BinaryLoop, Intrinsic::add>;
template struct FloatLoops<BinaryLoop, Intrinsic::subtract>;
template struct FloatLoops<BinaryLoop, Intrinsic::multiply>;
template struct FloatLoops<BinaryLoop, Intrinsic::divide>;
template struct FloatLoops<BinaryLoop, Intrinsic::maximum>;
template struct FloatLoops<BinaryLoop, Intrinsic::minimum>;
template struct FloatLoops<BinaryLoop, Intrinsic::squared_difference>;
template struct FloatLoops<BinaryLoop, Intrinsic::multiply_no_nan>;
template struct FloatLoops<BinaryLoop, Intrinsic::divide_no_nan>;
template struct FloatLoops<BinaryLoop, Intrinsic::xdivy>;
template struct FloatLoops<BinaryLoop, Intrinsic::xlogy>;
template struct FloatLoops<BinaryLoop, Intrinsic::xlog1py>;
template struct FloatLoops<BinaryLoop, Intrinsic::floor_divide>;
template struct FloatLoops<BinaryLoop, Intrinsic::mod>;
template struct FloatLoops<BinaryLoop, Intrinsic::floor_mod>;
template struct FloatLoops<BinaryLoop, Intrinsic::pow>;
template struct FloatLoops<BinaryLoop, Intrinsic::atan2>;
template struct FloatLoops<BinaryLoop, Intrinsic::tanh_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::sigmoid_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::sqrt_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::rsqrt_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::reciprocal_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::relu_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::relu6_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::leaky_relu_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::elu_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::selu_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::softplus_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::softsign_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::equal>;
template struct FloatLoops<BinaryLoop, Intrinsic::not_equal>;
template struct FloatLoops<BinaryLoop, Intrinsic::less>;
template struct FloatLoops<BinaryLoop, Intrinsic::less_equal>;
template struct FloatLoops<BinaryLoop, Intrinsic::greater>;
template struct FloatLoops<BinaryLoop, Intrinsic::greater_equal>;

template struct FloatLoops<RowLoop, RowFunction::sum>;
template struct FloatLoops<RowLoop, RowFunction::mean>;
template struct FloatLoops<RowLoop, RowFunction::maximum>;
template struct FloatLoops<RowLoop, RowFunction::minimum>;
template struct FloatLoops<RowLoop, RowFunction::softmax>;
template struct FloatLoops<RowLoop, RowFunction::log_softmax>;
template RowLoop FloatLoops<RowLoop, RowFunction::standardize>::float32(InstructionSet);
template struct FloatLoops<RowLoop, Intrinsic::add>;
template struct FloatLoops<RowLoop, Intrinsic::maximum>;
template struct FloatLoops<RowLoop, Intrinsic::minimum>;

template GateLoop vector_gate<Intrinsic::sigmoid>(InstructionSet);
template GateLoop vector_gate<Intrinsic::tanh>(InstructionSet);
template GateLoop vector_gate<Intrinsic::erf>(InstructionSet);
template GateLoop vector_gate<Intrinsic::erfc>(InstructionSet);
template SelectLoop vector_select<std::uint32_t>(InstructionSet);
template SelectLoop vector_select<std::uint64_t>(InstructionSet);
template ChainLoop vector_chain<float>(InstructionSet);
template ChainLoop vector_chain<double>(InstructionSet);

template UnaryLoop vector_cast<float, double>(InstructionSet);
template UnaryLoop vector_cast<float, Half>(InstructionSet);
template UnaryLoop vector_cast<float, BFloat16>(InstructionSet);
template UnaryLoop vector_cast<float, std::int8_t>(InstructionSet);
template UnaryLoop vector_cast<float, std::uint8_t>(InstructionSet);
template UnaryLoop vector_cast<float, std::int16_t>(InstructionSet);
template UnaryLoop vector_cast<float, std::int32_t>(InstructionSet);
template UnaryLoop vector_cast<float, std::int64_t>(InstructionSet);
template UnaryLoop vector_cast<float, bool>(InstructionSet);
template UnaryLoop vector_cast<double, float>(InstructionSet);
template UnaryLoop vector_cast<double, std::int32_t>(InstructionSet);
template UnaryLoop vector_cast<double, std::int64_t>(InstructionSet);
template UnaryLoop vector_cast<double, bool>(InstructionSet);
template UnaryLoop vector_cast<Half, float>(InstructionSet);
template UnaryLoop vector_cast<BFloat16, float>(InstructionSet);
template UnaryLoop vector_cast<std::uint8_t, float>(InstructionSet);
template UnaryLoop vector_cast<std::int32_t, float>(InstructionSet);
template UnaryLoop vector_cast<bool, float>(InstructionSet);
template UnaryLoop vector_cast<std::int32_t, double>(InstructionSet);

}  // namespace runnel::detail
