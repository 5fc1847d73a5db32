#include "inputs.hpp"

#include "capture.hpp"
#include "import.hpp"

#include <runnel/ops/cast.hpp>

#include <algorithm>
#include <cmath>

namespace runnel::detail {
namespace {

using InputList = std::vector<Input>;

/// The first input, at any depth of braces, that is a `Kind` and passes the test.
template <class Kind>
const Kind* find_input(const Input& input, bool (*test)(const Kind&) = nullptr) {
  if (const Kind* found = input_as<Kind>(input); found != nullptr && (test == nullptr || test(*found))) return found;
  if (const auto* items = input_as<InputList>(input)) {
    for (const Input& item : *items) {
      if (const Kind* found = find_input<Kind>(item, test)) return found;
    }
  }
  return nullptr;
}

/// The dtype of the values or the tensors in an input. It is invalid if there are only plain numbers.
DType own_dtype(const Input& input) {
  if (const auto* value = find_input<Value>(input)) return value->dtype();
  const auto* tensor = find_input<Tensor>(input);
  return tensor != nullptr ? tensor->dtype() : DType::invalid;
}

DType natural_dtype(const Input& numbers) {
  if (find_input<double>(numbers) != nullptr) return DType::float32;
  const auto is_wide = [](const Index& number) { return !std::in_range<std::int32_t>(number); };
  return find_input<Index>(numbers, is_wide) != nullptr ? DType::int64 : DType::int32;
}

template <class T, class Number>
T exactly(Number number) {
  const T converted = convert<T>(number);
  if constexpr (std::integral<T>) {
    require(static_cast<Number>(converted) == number && (number >= 0 || std::is_signed_v<T>),
            "the number {} cannot be {}", number, dtype_of<T>);
  }
  return converted;
}

/// Appends the numbers of nested lists to `numbers`, and returns the shape of the lists.
Dims flatten_numbers(const Input& input, std::vector<const Input*>& numbers) {
  const auto* items = input_as<InputList>(input);
  if (items == nullptr) {
    numbers.push_back(&input);
    return {};
  }
  std::optional<Dims> item_dims;
  for (const Input& item : *items) {
    const Dims dims = flatten_numbers(item, numbers);
    require(item_dims.value_or(dims) == dims, "a list has items of the shapes {} and {}", item_dims.value_or(dims),
            dims);
    item_dims = dims;
  }
  return insert_dim(item_dims.value_or(Dims()), 0, std::ssize(*items));
}

Tensor tensor_of_numbers(const Input& input, DType dtype) {
  constexpr DTypeSet types = dtypes::numbers | dtypes::quantized | dtypes::booleans;
  require(types.contains(dtype), "a number cannot stand for a {}", dtype);
  std::vector<const Input*> numbers;
  Tensor tensor(dtype, flatten_numbers(input, numbers));
  dispatch<types>(dtype, [&]<class T>() {
    std::ranges::transform(numbers, tensor.mutable_values<T>().begin(), [](const Input* number) {
      return input_as<Index>(*number) != nullptr ? exactly<T>(*input_as<Index>(*number))
                                                 : exactly<T>(*input_as<double>(*number));
    });
  });
  return tensor;
}

SlotId constant_slot(BuilderGraph& graph, const Tensor& tensor) {
  // A copy, since the caller may go on to change its own.
  const Tensor own = tensor.to_host().clone();
  return graph.ops[graph.add({"Const", {}, {{"dtype", own.dtype()}, {"value", own}}})].outputs[0];
}

/// Fills in the dtypes that follow from the others. What does not fit is left for the real check to report.
void complete_dtypes(const Signature& signature, Attributes attributes, std::vector<DType>& dtypes) {
  try {
    signature.match_inputs(attributes, dtypes);
    signature.match_inputs(attributes, dtypes);  // for an input that comes before the one which tells its dtype
  } catch (const Error&) {                       // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

BuilderGraph& builder_graph_of(const std::vector<Input>& inputs) {
  for (const Input& input : inputs) {
    const auto* value = find_input<Value>(input, [](const Value& candidate) { return candidate.has_value(); });
    if (value != nullptr) return *ref_of(*value).graph;
  }
  fail(Code::invalid_argument, "{}no input is a value of a GraphBuilder, so there is no graph to add to",
       inputs.empty() ? "" : line_text(inputs[0].where()) + ": ");
}

SlotId tensor_slot(BuilderGraph& graph, const Input& input, DType dtype) {
  if (const auto* value = input_as<Value>(input)) return graph.read(capture_slot(graph, graph.slot_of(*value)));
  if (const auto* tensor = input_as<Tensor>(input)) return constant_slot(graph, *tensor);
  if (own_dtype(input) != DType::invalid) return graph.slot_of(add_op(graph, "Pack", *input_as<InputList>(input)));
  return constant_slot(graph, tensor_of_numbers(input, dtype != DType::invalid ? dtype : natural_dtype(input)));
}

Value as_value(BuilderGraph& graph, const Input& input, DType dtype) {
  return input_as<Value>(input) != nullptr ? *input_as<Value>(input) : graph.value(tensor_slot(graph, input, dtype));
}

Value add_op(BuilderGraph& graph, std::string_view type, const std::vector<Input>& inputs, const Attributes& attributes,
             const std::string& name) {
  const Signature& signature = graph.signature_of(graph.kernel_of(type));
  const auto is_variable = [&](std::size_t i) {
    const auto* value = input_as<Value>(inputs[i]);
    return value != nullptr && graph.is_resource_variable(graph.slot_of(*value));
  };
  std::vector<DType> dtypes(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) dtypes[i] = is_variable(i) ? DType::invalid : own_dtype(inputs[i]);

  std::vector<DType> wanted = dtypes;
  complete_dtypes(signature, attributes, wanted);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_variable(i)) dtypes[i] = wanted[i] == DType::resource ? DType::resource : own_dtype(inputs[i]);
  }
  // If the inputs of one dtype are all plain numbers, a fraction among them makes it float32.
  for (const DType natural : {DType::float32, DType::int64, DType::int32}) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (dtypes[i] == DType::invalid) complete_dtypes(signature, attributes, dtypes);
      if (dtypes[i] == DType::invalid && natural_dtype(inputs[i]) == natural) dtypes[i] = natural;
    }
  }

  // A gradient that wants only a list's length should not make a loop keep the whole list for each trip.
  const auto* list = type == "TensorListLength" && inputs.size() == 1 ? input_as<Value>(inputs[0]) : nullptr;
  const BlockId home = list != nullptr ? graph.block_of(graph.slot_of(*list)) : root_block;
  std::optional<BuildScope> beside_list;
  if (!graph.is_within(graph.context().block, home)) beside_list.emplace(graph.enter(home));

  BuiltOp op{.type = std::string(type), .attributes = attributes, .name = name};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_handle = is_variable(i) && dtypes[i] == DType::resource;
    op.inputs.push_back(is_handle ? capture_slot(graph, graph.slot_of(*input_as<Value>(inputs[i])))
                                  : tensor_slot(graph, inputs[i], dtypes[i]));
  }
  if (graph.kernel_of(type).op.role == Role::composed) {
    const std::string scope = graph.context().prefix + op.type;
    op = {.type = "IdentityN",
          .inputs = import_call(graph, parts_of_composed(graph, op), op.inputs, scope),
          .name = name};
  }
  return graph.value_of_op(graph.add(std::move(op)));
}

}  // namespace runnel::detail
