#pragma once

#include <runnel/detail/kernels/formula.hpp>
#include <runnel/detail/kernels/hooks.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/kernels/binding.hpp>
#include <runnel/kernels/evaluation.hpp>
#include <runnel/kernels/launch.hpp>
#include <runnel/ops/op.hpp>

#include <concepts>

namespace runnel {

/// How a kind of device computes an op. It exists where it is specialised:
///
///     template <>
///     struct runnel::Kernel<Scale, runnel::Cpu> {
///       static Launch bind(Binding& op) {
///         return [size = op.shape(0).size(), factor = op.attribute<float>("factor")](const Call& call) {
///           for (Index i = 0; i < size; ++i) call.output<float>()[i] = factor * call.input<float>(0)[i];
///         };
///       }
///     };
///
/// If `bind` is a `template <DTypeSet types = Op::types>`, then `Only` compiles it for fewer.
template <class Op, class DeviceKind>
struct Kernel : detail::NoKernel {};

template <std::derived_from<detail::View> Op, class DeviceKind>
struct Kernel<Op, DeviceKind> : detail::ServesEveryDevice, detail::HasFormula {
  static Launch bind(Binding& op) { return op.view(); }
  static detail::Formula formula(Inference& op, InstructionSet /*instructions*/) {
    return detail::Formula::of_view(op);
  }
};

namespace detail {

template <class Kernel>
concept Binds = requires(Binding& op) {
  { Kernel::bind(op) } -> std::same_as<Launch>;
};

template <class Kernel>
concept Computes = requires(const Evaluation& op) {
  { Kernel::compute(op) } -> std::same_as<std::vector<Tensor>>;
};

}  // namespace detail

template <class Op, class DeviceKind>
concept HasKernel = detail::Binds<Kernel<Op, DeviceKind>> || detail::Computes<Kernel<Op, DeviceKind>>;

}  // namespace runnel
