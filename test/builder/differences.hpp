#pragma once

// Checks gradients against central differences.

#include "support/checks.hpp"

#include <runnel/builder.hpp>
#include <runnel/runnel.hpp>

#include <cmath>
#include <functional>
#include <random>
#include <vector>

namespace runnel::test {

using Values = std::vector<Value>;
using Formula = std::function<Values(const Values&)>;

/// float64 values in [low, high). No two calls with one shape give the same unless their seeds are equal too.
inline Tensor doubles(const Shape& shape, double low = -1, double high = 1, unsigned seed = 0) {
  std::mt19937 engine(seed + 31 * shape.size() + shape.rank());
  Tensor tensor(DType::float64, shape);
  for (double& value : tensor.mutable_values<double>()) value = low + (high - low) * std::ldexp(engine(), -32);
  return tensor;
}

/// A function of float64 inputs, brought down to one number by weights that differ from element to element.
struct Weighted {
  GraphBuilder builder;
  Values inputs;
  Value loss;

  Weighted(const Formula& formula, const std::vector<Tensor>& at, bool knows_sizes) {
    for (const Tensor& tensor : at) {
      const PartialShape shape = knows_sizes ? tensor.shape() : PartialShape::of_rank(tensor.shape().rank());
      inputs.push_back(builder.input(detail::format("x{}", inputs.size()), DType::float64, shape));
    }
    loss = builder.constant(0, DType::float64);
    double phase = 0;
    for (const Value& y : formula(inputs)) {
      const Value positions = cast(apply_op("Range", {0, element_count(y), 1}), DType::float64);
      loss = loss + reduce_sum(reshape(cast(y, DType::float64), {-1}) * cos(positions * 0.7 + ++phase));
    }
  }

  std::vector<Feed> feeds(const std::vector<Tensor>& at) const {
    std::vector<Feed> all;
    all.reserve(at.size());
    for (std::size_t i = 0; i < at.size(); ++i) all.push_back({inputs[i], at[i]});
    return all;
  }

  /// Zeros where there is no gradient.
  std::vector<std::string> gradient_names() const {
    const Values found = gradients(loss, inputs);
    std::vector<std::string> names;
    names.reserve(found.size());
    for (std::size_t i = 0; i < found.size(); ++i)
      names.push_back(found[i].has_value() ? found[i] : zeros_like(inputs[i]));
    return names;
  }
};

inline std::vector<Tensor> central_differences(const Formula& formula, const std::vector<Tensor>& at, double step) {
  const Weighted function(formula, at, true);
  const Session session(function.builder.model());
  std::vector<Tensor> slopes;
  for (std::size_t input = 0; input < at.size(); ++input) {
    Tensor& slope = slopes.emplace_back(DType::float64, at[input].shape());
    for (Index i = 0; i < slope.size(); ++i) {
      const auto moved_by = [&](double distance) {
        std::vector<Tensor> moved = at;
        moved[input] = at[input].clone();
        moved[input].mutable_values<double>()[i] += distance;
        return session.run(function.feeds(moved), {function.loss})[0].item<double>();
      };
      slope.mutable_values<double>()[i] = (moved_by(step) - moved_by(-step)) / (2 * step);
    }
  }
  return slopes;
}

/// With the sizes known to the builder and without, and with the optimiser and without.
inline void check_gradients_are(const Formula& formula, const std::vector<Tensor>& at,
                                const std::vector<Tensor>& expected, Tolerance tolerance) {
  for (const bool knows_sizes : {true, false}) {
    const Weighted function(formula, at, knows_sizes);
    const std::vector<std::string> names = function.gradient_names();
    for (const bool optimize : {true, false}) {
      const Session session(function.builder.model(), {.optimize = optimize});
      const std::vector<Tensor> got = session.run(function.feeds(at), names);
      for (std::size_t input = 0; input < at.size(); ++input) {
        CAPTURE(knows_sizes, optimize, input);
        CHECK(difference(got[input], expected[input], tolerance) == "");
      }
    }
  }
}

inline void check_gradients(const Formula& formula, const std::vector<Tensor>& at) {
  check_gradients_are(formula, at, central_differences(formula, at, 1e-6), {1e-6, 1e-7});
}

/// The gradients of the sum of the squares, so that those of a linear function vary too.
inline Formula derivative_of(const Formula& formula) {
  return [formula](const Values& inputs) {
    Value sum;
    for (const Value& y : formula(inputs)) sum = sum.has_value() ? sum + reduce_sum(square(y)) : reduce_sum(square(y));
    Values found = gradients(sum, inputs);
    std::erase_if(found, [](const Value& gradient) { return !gradient.has_value(); });
    return found;
  };
}

}  // namespace runnel::test
