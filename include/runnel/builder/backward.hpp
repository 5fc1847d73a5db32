#pragma once

#include <runnel/builder/value.hpp>
#include <runnel/kernels/kernel_set.hpp>

#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace runnel {

class GraphBuilder;

namespace detail {
class Backpropagation;
}  // namespace detail

/// What an op's gradient rule sees: one node, and the gradients of its outputs. The rule is a member of the op,
///
///     static void gradient(Backward& op) { op.pass(0, op.dy() * conj(cos(op.input()))); }
///
/// As in TensorFlow, the gradient of a complex number is that of its real part, plus i times that of its imaginary
/// part. So a rule multiplies by the conjugate of the derivative, if its op takes complex numbers.
///
/// An op whose result is flat in its inputs declares `static constexpr bool stops_gradient = true` instead. Runnel's
/// own rules take `auto&`, so that a program which takes no gradient compiles none.
class Backward {
 public:
  /// The op's name, for a rule that several ops inherit.
  std::string_view type() const;
  /// An attribute, or its default.
  template <class T>
  T attribute(std::string_view name) const {
    return with_defaults().get<T>(name);
  }
  /// The attributes that the node was given, without the defaults, to pass to a gradient op that takes the same ones.
  const Attributes& attributes() const;

  int input_count() const;
  int output_count() const;
  Value input(int index = 0) const;
  Value output(int index = 0) const;
  Inputs all_inputs() const;
  /// The elements of an input of integers, if they are the same in every run.
  std::optional<Dims> integers(int input) const;

  /// The gradient of an output; zeros unless it `has_dy`.
  Value dy(int output = 0) const;
  bool has_dy(int output) const { return !dy_parts(output).empty(); }
  /// `dy` of each output, in order, as the gradient of a split needs them for a concat.
  Inputs all_dys() const;
  /// The terms whose sum is `dy`: one from each node that reads the output. Each is on the device of its node.
  std::vector<Value> dy_parts(int output = 0) const;

  /// Whether an input's gradient is wanted. One that is passed all the same is never computed.
  bool needs(int input) const;
  /// Gives an input its gradient, which has its dtype and shape.
  void pass(int input, const Value& gradient) const;
  /// The same for an input that was broadcast: the gradient is summed down to its shape.
  void pass_summed(int input, const Value& gradient) const { pass(input, summed_to(gradient, this->input(input))); }

  /// Sums a gradient down to the shape of `like`, over the axes along which that was broadcast.
  static Value summed_to(const Value& gradient, const Value& like);
  /// The same as `apply_op`. A rule that takes `auto&` can call this one without including the builder's headers.
  static Value make(std::string_view op, const Inputs& inputs, const Attributes& attributes = {}) {
    return apply_op(op, inputs, attributes);
  }
  /// For a rule that needs a branch or a loop.
  GraphBuilder builder() const;

 private:
  friend struct detail::BuilderAccess;

  Backward(detail::Backpropagation& pass, int op) : pass_(&pass), op_(op) {}

  Attributes with_defaults() const;

  detail::Backpropagation* pass_;
  int op_;
};

namespace detail {

/// The gradient rules of a kernel set, by op. A null rule stops the gradient.
using GradientTable = std::map<std::string_view, void (*)(Backward&)>;

/// Adds the rules of an op or a set. The pointer only carries the type. A policy that lists no ops has none.
inline void add_gradients(GradientTable& /*table*/, const void* /*policy*/) {}
void add_gradients(GradientTable& table, const StandardKernels* set);

template <Operator Op>
void add_gradients([[maybe_unused]] GradientTable& table, const Op* /*op*/) {
  if constexpr (requires {
                  requires bool { Op::stops_gradient };
                }) {
    table[Op::name] = nullptr;
  } else if constexpr (requires(Backward& op) { Op::gradient(op); }) {
    table[Op::name] = [](Backward& op) { Op::gradient(op); };
  }
}

template <class... Members>
void add_gradients([[maybe_unused]] GradientTable& table, const KernelSet<Members...>* /*set*/) {
  (add_gradients(table, static_cast<const Members*>(nullptr)), ...);
}

template <class Kernels>
GradientTable gradients_of() {
  GradientTable table;
  add_gradients(table, static_cast<const Kernels*>(nullptr));
  return table;
}

}  // namespace detail
}  // namespace runnel
