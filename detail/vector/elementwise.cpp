// The vector loops of arithmetic, comparisons, casts, reductions and chains.

#include "float_loops.hpp"

namespace runnel::detail {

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
template struct FloatLoops<UnaryLoop, Intrinsic::softsign>;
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
template struct FloatLoops<BinaryLoop, Intrinsic::floor_divide>;
template struct FloatLoops<BinaryLoop, Intrinsic::truncate_divide>;
template struct FloatLoops<BinaryLoop, Intrinsic::tanh_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::sigmoid_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::sqrt_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::rsqrt_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::reciprocal_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::relu_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::relu6_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::leaky_relu_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::elu_gradient>;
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
template UnaryLoop vector_cast<std::int64_t, float>(InstructionSet);
template UnaryLoop vector_cast<bool, float>(InstructionSet);
template UnaryLoop vector_cast<std::int32_t, double>(InstructionSet);

}  // namespace runnel::detail
