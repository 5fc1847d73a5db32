#pragma once

#include <runnel/detail/kernels/optional_object.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/optional.hpp>

#include <memory>
#include <vector>

namespace runnel {

template <std::derived_from<ops::OptionalNone> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto optional = std::make_shared<detail::Optional>();
    for (int i = 0; i < op.input_count(); ++i)
      optional->add(detail::owned(op.input(i)), detail::internals(op).budget());
    return {detail::handle_tensor(DType::variant, optional)};
  }
};

template <>
struct Kernel<ops::OptionalHasValue, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return {Tensor::scalar(!detail::Optional::of(op).components.empty())};
  }
};

template <>
struct Kernel<ops::OptionalGetValue, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const std::vector<Tensor>& components = detail::Optional::of(op).components;
    require(std::ssize(components) == op.output_count(), "the optional has {} values, not {}", components.size(),
            op.output_count());
    for (int i = 0; i < op.output_count(); ++i) {
      require(components[i].dtype() == op.output_dtype(i), "value {} of the optional is {}, not {}", i,
              components[i].dtype(), op.output_dtype(i));
    }
    return components;
  }
};

template <>
struct Kernel<ops::FakeParam, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return {detail::internals(op).budget().zeros(op.output_dtype(), ops::FakeParam::dims(op))};
  }
};

}  // namespace runnel
