#pragma once

#include <runnel/detail/core/denormals.hpp>
#include <runnel/detail/kernels/index_input.hpp>
#include <runnel/detail/kernels/line_kernel.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/update.hpp>

#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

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
void update_elements(const UpdateRun& run, const std::array<double, 6>& scalars) {
  using Number = Computed<T>;
  constexpr UpdateInputs inputs = UpdateInputs::of<Rule>(false);
  const auto update = [&]<std::size_t... i>(std::index_sequence<i...>) {
    return Rule::updater(run.flag, static_cast<Number>(scalars[i])...);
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

/// If the last scalar has its usual value, the compiler is shown that, and can drop the rule's branch for the others.
template <class Rule, class T>
void update_loop(const UpdateRun& run) {
  if constexpr (requires { Rule::usual_last_scalar; }) {
    std::array scalars = run.scalars;
    constexpr UpdateInputs inputs = UpdateInputs::of<Rule>(false);
    double& last = scalars[inputs.scalars - 1];
    if (std::exchange(last, Rule::usual_last_scalar) == Rule::usual_last_scalar)
      return update_elements<Rule, T>(run, scalars);
  }
  update_elements<Rule, T>(run, run.scalars);
}

/// Adam's loop for float32, which is compiled for each instruction set.
UpdateLoop vector_adam(InstructionSet instructions);

class BoundUpdate final : public UpdateLineKernel {
 public:
  BoundUpdate(const Binding& op, const UpdateInputs& inputs, bool flag, UpdateLoop loop)
      : UpdateLineKernel(inputs.gradient),
        inputs_(inputs),
        flag_(flag),
        loop_(loop),
        shape_(op.shape(0)),
        bytes_(size_of(op.dtype(0))) {
    if (inputs.has_indices) indices_.emplace(op, inputs.gradient + 1);
    for (int i = 0; i < inputs.scalars; ++i) readers_.push_back(reader(op.dtype(inputs.scalar(i))));
  }

  void operator()(const Call& call) const {
    if (!indices_) {
      const Cost cost{(2 * inputs_.variables + 1) * Cost::of_moving_an_element};
      return call.parallel_for(shape_.size(), cost, [&](Index first, Index last) {
        run(call, first, gradient_at(call, first), last - first);
      });
    }
    for (Index i = 0; i < indices_->size(); ++i) {
      const Index row = (*indices_)(call, i);
      require(row >= 0 && row < shape_[0], "the index {} is outside [0, {})", row, shape_[0]);
    }
    const Index width = shape_.size(1, shape_.rank());
    for (Index i = 0; i < indices_->size(); ++i)
      run(call, (*indices_)(call, i) * width, gradient_at(call, i * width), width);
  }

  void update_lines(const Call& call, Index position, std::span<const float> gradient) const override {
    run(call, position, gradient.data(), std::ssize(gradient));
  }

 private:
  using Reader = double (*)(const void*);

  static Reader reader(DType dtype) {
    constexpr DTypeSet types = dtypes::floats | dtypes::indices;
    return dispatch<types, Reader>(dtype, []<class T>() {
      return +[](const void* scalar) { return static_cast<double>(Computed<T>(*static_cast<const T*>(scalar))); };
    });
  }

  const void* gradient_at(const Call& call, Index position) const {
    return call.input<std::byte>(inputs_.gradient) + position * bytes_;
  }

  void run(const Call& call, Index in_variables, const void* gradient, Index count) const {
    UpdateRun run{.gradient = gradient, .count = count, .flag = flag_};
    for (int i = 0; i < inputs_.variables; ++i) run.variables[i] = call.variable<std::byte>(i) + in_variables * bytes_;
    for (int i = 0; i < inputs_.scalars; ++i) run.scalars[i] = readers_[i](call.input(inputs_.scalar(i)));
    // Subnormal numbers are flushed to zero, as in TensorFlow. An average of gradients that stay zero would otherwise
    // stick at a subnormal number for good, and slow every step down.
    const DenormalMode mode(true);
    loop_(run);
  }

  UpdateInputs inputs_;
  bool flag_;
  UpdateLoop loop_;
  Shape shape_;
  std::size_t bytes_;
  std::optional<IndexInput> indices_;
  std::vector<Reader> readers_;
};

inline Launch bind_update(Binding& op, const UpdateInputs& inputs, std::string_view flag, UpdateLoop loop) {
  const auto update = std::make_shared<const BoundUpdate>(op, inputs, !flag.empty() && op.attribute<bool>(flag), loop);
  if (!inputs.has_indices && op.dtype(0) == DType::float32) internals(op).offer_lines(update);
  return [update](const Call& call) { (*update)(call); };
}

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
    return detail::bind_update(op, Op::inputs, Rule::flag, loop<Rule>(op.dtype(0), op.instruction_set()));
  }

 private:
  template <class Rule>
  static detail::UpdateLoop loop(DType dtype, InstructionSet instructions) {
    if (dtype == DType::float32) return detail::widest<&detail::update_loop<Rule, float>>(instructions);
    return dispatch<Op::types, detail::UpdateLoop>(dtype, []<class T>() { return &detail::update_loop<Rule, T>; });
  }
};

}  // namespace runnel
