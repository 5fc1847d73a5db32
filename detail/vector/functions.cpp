// The vector loops of transcendental functions. They are apart from the others since the compiler pools a file's
// constants, and a program that needs one of those gets all.

#include "float_loops.hpp"

namespace runnel::detail {

template <Intrinsic function>
GateLoop vector_gate(InstructionSet instructions) {
  return pick_elementwise<GateLoop>(instructions, []<class Loops>(Loops) { return Loops::template gate<function>; });
}

UnaryLoop vector_complex_exp(InstructionSet instructions) {
  return pick_elementwise<UnaryLoop>(instructions, []<class Loops>(Loops) { return Loops::complex_exp; });
}

template struct FloatLoops<UnaryLoop, Intrinsic::elu>;
template struct FloatLoops<UnaryLoop, Intrinsic::selu>;
template struct FloatLoops<UnaryLoop, Intrinsic::sigmoid>;
template struct FloatLoops<UnaryLoop, Intrinsic::tanh>;
template struct FloatLoops<UnaryLoop, Intrinsic::softplus>;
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
template struct FloatLoops<BinaryLoop, Intrinsic::xlogy>;
template struct FloatLoops<BinaryLoop, Intrinsic::xlog1py>;
template struct FloatLoops<BinaryLoop, Intrinsic::mod>;
template struct FloatLoops<BinaryLoop, Intrinsic::floor_mod>;
template struct FloatLoops<BinaryLoop, Intrinsic::pow>;
template struct FloatLoops<BinaryLoop, Intrinsic::atan2>;
template struct FloatLoops<BinaryLoop, Intrinsic::selu_gradient>;
template struct FloatLoops<BinaryLoop, Intrinsic::softplus_gradient>;
template GateLoop vector_gate<Intrinsic::sigmoid>(InstructionSet);
template GateLoop vector_gate<Intrinsic::tanh>(InstructionSet);
template GateLoop vector_gate<Intrinsic::erf>(InstructionSet);
template GateLoop vector_gate<Intrinsic::erfc>(InstructionSet);

}  // namespace runnel::detail
