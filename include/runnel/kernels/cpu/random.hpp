#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/random.hpp>

#include <concepts>

namespace runnel {
namespace detail {

Launch bind_random_tensor(Binding& op, Distribution distribution, Seeding seeding);
Launch bind_multinomial(Binding& op, Seeding seeding);
Launch bind_key_and_counter(Binding& op);

template <class Op>
concept DrawsTensor = std::derived_from<Op, RandomTensor<Op::distribution, Op::seeding>>;

}  // namespace detail

template <detail::DrawsTensor Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_random_tensor(op, Op::distribution, Op::seeding); }
};

template <std::derived_from<ops::StatelessRandomGetKeyCounter> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_key_and_counter(op); }
};

template <>
struct Kernel<ops::StatelessRandomGetAlg, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::Multinomial, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_multinomial(op, detail::Seeding::attributes); }
};

template <>
struct Kernel<ops::StatelessMultinomial, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_multinomial(op, detail::Seeding::seed); }
};

template <>
struct Kernel<ops::RandomShuffle, Cpu> {
  static Launch bind(Binding& op);
};

}  // namespace runnel
