#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/update.hpp>

#include <array>
#include <concepts>
#include <tuple>
#include <utility>

namespace runnel {
namespace detail {

/// Consecutive elements of the variables and of the gradient.
struct UpdateRun {
  std::array<void*, 4> variables{};
  const void* gradient = nullptr;
  Index count = 0;
  std::array<double, 6> scalars{};
  bool flag = false;
};

using UpdateLoop = void (*)(const UpdateRun&);

template <class Rule, class T>
void update_loop(const UpdateRun& run) {
  using Number = Computed<T>;
  constexpr UpdateInputs inputs = UpdateInputs::of<Rule>(false);
  const auto update = [&]<std::size_t... i>(std::index_sequence<i...>) {
    return Rule::updater(run.flag, static_cast<Number>(run.scalars[i])...);
  }(std::make_index_sequence<inputs.scalars>());

  [&]<std::size_t... v>(std::index_sequence<v...>) {
    const std::array variables{static_cast<T*>(run.variables[v])...};
    const auto* gradient = static_cast<const T*>(run.gradient);
    for (Index i = 0, count = run.count; i < count; ++i) {
      std::array values{static_cast<Number>(variables[v][i])...};
      update(static_cast<Number>(gradient[i]), values[v]...);
      ((variables[v][i] = static_cast<T>(values[v])), ...);
    }
  }(std::make_index_sequence<inputs.variables>());
}

/// For float32.
UpdateLoop vector_adam(InstructionSet instructions);

Launch bind_update(Binding& op, const UpdateInputs& inputs, std::string_view flag, UpdateLoop loop);

}  // namespace detail

template <std::derived_from<detail::UpdateOp> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    using Rule = typename Op::Rule;
    if constexpr (std::same_as<Rule, detail::update::Adam>) {
      if (op.dtype(0) == DType::float32) {
        return detail::bind_update(op, Op::inputs, Rule::flag, detail::vector_adam(op.instruction_set()));
      }
    }
    return detail::bind_update(op, Op::inputs, Rule::flag, loop<Rule>(op.dtype(0)));
  }

 private:
  template <class Rule>
  static detail::UpdateLoop loop(DType dtype) {
    return dispatch<Op::types, detail::UpdateLoop>(dtype, []<class T>() { return &detail::update_loop<Rule, T>; });
  }
};

}  // namespace runnel
