#include "mutation.hpp"

#include <runnel/graph/function.hpp>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace runnel::test {
namespace {

constexpr Index most_mutated_elements = 4096;

Index odd_integer(Dice& dice) {
  if (!dice.one_in(3)) return dice.below(12) - 3;
  const Index power = Index{1} << dice.among({6, 8, 12, 16, 20, 24, 30, 31, 31, 32, 33, 40, 61, 62});
  const Index most = std::numeric_limits<Index>::max();
  return dice.among({power, power - 1, -power, -power - 1, most, most - 1, -most, -most - 1});
}

Index odd_size(Dice& dice) { return dice.one_in(4) ? dice.among({15, 16, 17, 31, 33, 64, 65, 130}) : dice.below(8); }

float odd_real(Dice& dice) {
  using Float = std::numeric_limits<float>;
  const float magnitude =
      dice.among({0.0F, 0.5F, 1.0F, 3.0F, 1e-30F, 3e9F, 1e19F, Float::max(), Float::infinity(), Float::quiet_NaN()});
  return dice.one_in(3) ? -magnitude : magnitude;
}

DType odd_dtype(Dice& dice) {
  return dice.one_in(20) ? dice.among({DType::variant, DType::resource, DType::invalid})
                         : dice.among(detail::element_dtypes);
}

void change(std::string& text, Dice& dice) {
  if (dice.one_in(2)) {
    text = dice.among(
        {"", "SAME", "VALID", "EXPLICIT", "NCHW", "NHWC", "NCDHW", "REFLECT", "SYMMETRIC", "(a|b*)*", "\\1"});
  } else if (text.empty() || dice.one_in(3)) {
    text.insert(dice.below(text.size() + 1), dice.one_in(8) ? 300 : 1, dice.among("abij.,->(*9\xc3\xff"));
  } else if (dice.one_in(2)) {
    text.erase(dice.below(text.size()), 1 + dice.below(4));
  } else {
    dice.among(text) = static_cast<char>(dice.below(256));
  }
}

void change(bool& flag, Dice& /*dice*/) { flag = !flag; }
void change(Index& number, Dice& dice) { number = odd_integer(dice); }
void change(float& number, Dice& dice) { number = odd_real(dice); }
void change(DType& dtype, Dice& dice) { dtype = odd_dtype(dice); }
void change(PartialShape& shape, Dice& dice);
void change(Tensor& tensor, Dice& dice);
template <class Other>
void change(Other& /*kept*/, Dice& /*dice*/) {}

template <class T>
void change(std::vector<T>& list, Dice& dice) {
  if (list.empty()) {
    if constexpr (std::is_scalar_v<T>) list.emplace_back();
    return;
  }
  const auto place = list.begin() + dice.below(list.size());
  T item = *place;
  if (dice.one_in(6)) {
    list.erase(place);
  } else if (dice.one_in(6)) {
    list.insert(place, item);
  } else {
    change(item, dice);
    *place = item;
  }
}

void change(PartialShape& shape, Dice& dice) {
  Dims dims = shape.dims();
  change(dims, dice);
  for (Index& dim : dims) dim = std::max(dim, unknown_dim);
  shape = dice.one_in(8) ? PartialShape::unknown() : dims;
}

template <class T>
T element_like(double value) {
  if constexpr (std::same_as<T, std::string>) {
    return std::to_string(value);
  } else if constexpr (std::integral<T>) {
    return static_cast<T>(value > -9e18 && value < 9e18 ? static_cast<Index>(value) : 0);
  } else {
    return T(static_cast<float>(value < 3e38 ? std::max(value, -3e38) : 3e38));
  }
}

/// Its elements, repeated or cut, in another dtype and shape. The tensor itself if there can be no such one.
Tensor recast(const Tensor& tensor, DType dtype, const Dims& dims) try {
  const Shape shape(dims);
  if (shape.size() > most_mutated_elements || !dtypes::all.contains(dtype)) return tensor;
  Tensor result(dtype, shape);
  for (Index i = 0; i < result.size() && tensor.size() > 0; ++i) {
    const Index from = i % tensor.size();
    dispatch<dtypes::all>(storage_dtype(dtype), [&]<class T>() {
      if (dtype == tensor.dtype()) {
        result.mutable_values<T>()[i] = tensor.values<T>()[from];
      } else if (dtypes::indices.contains(tensor.dtype())) {
        const bool is_wide = tensor.dtype() == DType::int64;
        result.mutable_values<T>()[i] =
            element_like<T>(static_cast<double>(is_wide ? tensor.values<Index>()[from] : tensor.values<int>()[from]));
      } else {
        result.mutable_values<T>()[i] = element_like<T>(static_cast<double>(from % 5 - 1));
      }
    });
  }
  return result;
} catch (const Error&) {
  return tensor;
}

void change_element(Tensor& tensor, Dice& dice) {
  tensor = tensor.clone();
  dispatch<dtypes::all>(storage_dtype(tensor.dtype()), [&]<class T>() {
    const std::span<T> values = tensor.mutable_values<T>();
    T& value = dice.among(values);
    if constexpr (std::same_as<T, std::string>) {
      change(value, dice);
    } else if constexpr (std::integral<T>) {
      value = static_cast<T>(odd_integer(dice));
    } else {
      value = T(odd_real(dice));
    }
    if (dice.one_in(6)) std::ranges::fill(values, T(value));
  });
}

void change(Tensor& tensor, Dice& dice) {
  if (tensor.size() > 0 && !dice.one_in(dtypes::floats.contains(tensor.dtype()) ? 2 : 4))
    return change_element(tensor, dice);
  Dims dims = tensor.shape().dims();
  if (dims.empty() || dice.one_in(5)) {
    dims.insert(dims.begin() + dice.below(dims.size() + 1), odd_size(dice));
  } else if (dice.one_in(5)) {
    dims.erase(dims.begin() + dice.below(dims.size()));
  } else {
    if (dice.one_in(4)) dice.among(dims) = odd_integer(dice);  // which only an empty tensor can have
    dice.among(dims) = dice.one_in(3) ? 0 : odd_size(dice);
  }
  tensor = recast(tensor, dice.one_in(10) ? odd_dtype(dice) : tensor.dtype(), dims);
}

/// Shape rules refuse most changes to one input alone, so this keeps equal sizes and dtypes equal.
void change_in_step(std::vector<std::pair<std::string, Attribute>>& entries, const Tensor& example, Dice& dice) {
  const DType old_dtype = example.dtype();
  const bool changes_dtype = example.shape().rank() == 0 || dice.one_in(3);
  const DType dtype = changes_dtype ? dice.among(detail::element_dtypes) : old_dtype;
  const Index old_size = changes_dtype ? -1 : dice.among(example.shape().dims());
  const bool empties = !changes_dtype && dice.one_in(4);
  const Index other_size = empties ? dice.among(example.shape().dims()) : -1;
  const Index size = empties ? odd_integer(dice) : odd_size(dice);
  for (auto& [name, attribute] : entries) {
    if (auto* type = std::get_if<DType>(&attribute); type != nullptr && *type == old_dtype) *type = dtype;
    auto* tensor = std::get_if<Tensor>(&attribute);
    if (tensor == nullptr) continue;
    Dims dims = tensor->shape().dims();
    for (Index& dim : dims) dim = dim == other_size ? 0 : (dim == old_size ? size : dim);
    *tensor = recast(*tensor, tensor->dtype() == old_dtype ? dtype : tensor->dtype(), dims);
  }
}

void rewire(Node& node, std::span<const Node> others, Dice& dice) {
  const Node& other = dice.among(others);
  std::string input = other.inputs.empty() || dice.one_in(2) ? other.name : dice.among(other.inputs);
  if (dice.one_in(8)) input = dice.one_in(2) ? '^' + other.name : other.name + ":1";
  if (node.inputs.empty() || dice.one_in(6)) {
    node.inputs.push_back(input);
  } else if (dice.one_in(6)) {
    node.inputs.erase(node.inputs.begin() + dice.below(node.inputs.size()));
  } else {
    dice.among(node.inputs) = input;
  }
}

Graph with_one_node_changed(const Graph& graph, std::span<const std::string_view> ops, Dice& dice) {
  const std::span<const Node> nodes = graph.nodes();
  const Node* const chosen = nodes.empty() ? nullptr : &dice.among(nodes);
  Graph result;
  result.set_producer_version(graph.producer_version());
  for (const Node& node : nodes) {
    Node copy = node;
    if (&node == chosen) {
      if (dice.one_in(3)) {
        rewire(copy, nodes, dice);
      } else if (dice.one_in(4)) {
        const Node& other = dice.among(nodes);
        copy.op = dice.one_in(2) ? std::string(dice.among(ops)) : other.op;
        if (dice.one_in(2)) copy.attributes = dice.one_in(2) ? other.attributes : Attributes();
      } else {
        mutate_attributes(copy, dice);
      }
    }
    result.add(std::move(copy));
  }
  return result;
}

}  // namespace

void mutate_attributes(Node& node, Dice& dice) {
  std::vector<std::pair<std::string, Attribute>> entries;
  Attributes result;
  for (const auto& [name, attribute] : node.attributes) {
    const bool is_note = name.starts_with('_') && !name.starts_with("_in");
    is_note ? result.set(name, attribute) : void(entries.emplace_back(name, attribute));
  }
  if (entries.empty()) return;
  auto* chosen = &dice.among(entries);
  if (std::holds_alternative<DType>(chosen->second))
    chosen = &dice.among(entries);  // there are many, and they teach little
  if (const auto* tensor = std::get_if<Tensor>(&chosen->second); tensor != nullptr && dice.one_in(3)) {
    change_in_step(entries, Tensor(*tensor), dice);
  } else if (dice.one_in(30)) {
    entries.erase(entries.begin() + (chosen - entries.data()));
  } else {
    std::visit([&](auto& value) { change(value, dice); }, chosen->second);
  }
  for (auto& [name, attribute] : entries) result.set(name, std::move(attribute));
  node.attributes = std::move(result);
}

Graph mutated(const Graph& graph, std::span<const std::string_view> ops, Dice& dice) {
  const bool in_function = !graph.functions().empty() && !dice.one_in(3);
  const Function* const chosen = in_function ? dice.among(graph.functions()).second.get() : nullptr;
  Graph result;
  if (in_function) {
    result.set_producer_version(graph.producer_version());
    for (const Node& node : graph.nodes()) result.add(node);
  } else {
    result = with_one_node_changed(graph, ops, dice);
  }
  for (const auto& [name, function] : graph.functions()) {
    Function copy = *function;
    if (function.get() == chosen) {
      if (!copy.results.empty() && !copy.arguments.empty() && dice.one_in(8)) {
        dice.among(copy.results).source = dice.among(copy.arguments).name;
      } else {
        copy.body = with_one_node_changed(copy.body, ops, dice);
      }
    }
    result.add_function(std::move(copy));
  }
  return result;
}

}  // namespace runnel::test
