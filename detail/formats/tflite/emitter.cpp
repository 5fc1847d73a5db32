#include "emitter.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail::tflite {

std::string Emitter::reserve_name(std::string_view wanted) {
  if (wanted.ends_with(":0")) wanted.remove_suffix(2);
  std::string name(wanted.empty() ? "tensor" : wanted);
  std::ranges::replace_if(name, [](char letter) { return letter == ':' || letter == '^'; }, '_');
  std::string free = name;
  while (!names_.try_emplace(free, 0).second) free = detail::format("{}_{}", name, ++names_[name]);
  return free;
}

std::string Emitter::input_name(const Output& input) {
  require(bool(input), "an input that it needs is missing");
  if (input.emitter == this) return input.name;
  Output& argument = arguments_of_captured_[input.name];
  if (!argument) {
    argument = add_argument(input.dtype);
    captured_.push_back(input);
  }
  return argument.name;
}

Outputs Emitter::add_node(std::string name, std::string_view op, const Outputs& inputs, Attributes attributes,
                          const std::vector<Port>& ports) {
  budget_->count_node();
  Outputs outputs;
  for (std::size_t i = 0, first_alike = 0; i < ports.size(); ++i) {
    if (ports[i].argument != ports[first_alike].argument) first_alike = i;
    const std::string port = is_function() ? detail::format(":{}:{}", ports[i].argument, i - first_alike)
                                           : (i > 0 ? detail::format(":{}", i) : "");
    outputs.push_back({name + port, ports[i].dtype, this});
  }
  Node node{std::move(name), std::string(op), {}, std::move(attributes)};
  for (const Output& input : inputs) node.inputs.push_back(input_name(input));
  (is_function() ? function_.body : *graph_).add(std::move(node));
  return outputs;
}

Output Emitter::add(std::string_view op, const Outputs& inputs, Attributes attributes, DType dtype) {
  require(dtype != DType::invalid || !inputs.empty(), "it has no input");
  return add_named(name_for(op), op, inputs, std::move(attributes), dtype != DType::invalid ? dtype : inputs[0].dtype);
}

Outputs Emitter::add_many(std::string_view op, const Outputs& inputs, Attributes attributes,
                          const std::vector<Port>& ports) {
  return add_node(name_for(op), op, inputs, std::move(attributes), ports);
}

Output Emitter::add_named(std::string name, std::string_view op, const Outputs& inputs, Attributes attributes,
                          DType dtype) {
  return add_node(std::move(name), op, inputs, std::move(attributes), {{dtype}})[0];
}

Outputs Emitter::add_effect(std::string_view op, const Outputs& inputs, Attributes attributes,
                            const std::vector<Port>& ports) {
  Outputs all = inputs;
  if (last_effect_) all.push_back(last_effect_);
  const std::string name = name_for(op);
  Outputs outputs = add_node(name, op, all, std::move(attributes), ports);
  last_effect_ = {'^' + name, DType::invalid, this};
  return outputs;
}

Output Emitter::take_effects() { return std::exchange(last_effect_, {}); }

Output Emitter::number(double value, DType dtype) {
  constexpr DTypeSet numbers = dtypes::integers | dtypes::floats;
  require(numbers.contains(dtype), "it cannot take {}", dtype);
  return constant(dispatch<numbers, Tensor>(dtype, [value]<class T>() {
    if constexpr (std::integral<T>) {
      return Tensor::scalar(static_cast<T>(static_cast<Index>(value)));
    } else {
      return Tensor::scalar(T(static_cast<std::conditional_t<HalfPrecision<T>, float, T>>(value)));
    }
  }));
}

Output Emitter::integers(const Dims& values) {
  Tensor tensor = Tensor::uninitialized(DType::int32, {std::ssize(values)});
  std::ranges::transform(values, tensor.mutable_values<std::int32_t>().begin(), [](Index value) {
    require(std::in_range<std::int32_t>(value), "the size {} is too large", value);
    return static_cast<std::int32_t>(value);
  });
  return constant(tensor);
}

Output Emitter::concat(Outputs parts, Index axis) {
  if (parts.size() == 1) return parts[0];
  parts.push_back(integer(axis));
  return add("ConcatV2", parts);
}

Output Emitter::reduce(std::string_view op, const Output& x, Index axis, bool keeps_axis) {
  return add(op, {x, integer(axis)}, {{"keep_dims", keeps_axis}});
}

Output Emitter::add_argument(DType dtype) {
  budget_->count_node();
  function_.arguments.push_back({reserve_name("argument"), dtype});
  return {function_.arguments.back().name, dtype, this};
}

FunctionName Emitter::finish(const Outputs& results) {
  for (const Output& result : results) {
    function_.results.push_back(
        {{detail::format("result_{}", function_.results.size()), result.dtype}, input_name(result)});
  }
  if (last_effect_) function_.targets.push_back(last_effect_.name.substr(1));
  FunctionName name{function_.name};
  graph_->add_function(std::move(function_));
  return name;
}

}  // namespace runnel::detail::tflite
