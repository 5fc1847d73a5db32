#include <runnel/ops/inference.hpp>

#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {
namespace {

SymbolicElements elements_in(const Fact& fact) {
  if (!fact.value) {
    return fact.elements.empty() && could_be_shape(fact.dtype, fact.shape) ? SymbolicElements(fact.shape.size())
                                                                           : fact.elements;
  }
  SymbolicElements elements;
  for (const Index value : to_integers(fact.value)) elements.push_back({value});
  return elements;
}

}  // namespace

Elements NodeInternals::elements(int input) const {
  Elements values;
  for (const SymbolicInteger& element : elements_in(evaluated(input))) values.push_back(element.value);
  return values;
}

void NodeInternals::set_list(int output, ListFact list) const {
  output_fact(output).shape = {};
  output_fact(output).list = std::make_shared<const ListFact>(std::move(list));
}

const Tensor* NodeInternals::value(int input) {
  const Tensor& known = evaluated(input).value;
  if (known) return &known;
  lacked_a_value_ = true;
  return nullptr;
}

SymbolicElements NodeInternals::symbolic_elements(int input) {
  value(input);
  return elements_in(input_fact(input));
}

void hand_on_quantization(Inference& op) {
  for (int i = 0; i < std::min(op.input_count(), op.output_count()); ++i) {
    if (op.quantization(i)) op.set_quantization(i, op.quantization(i).reshaped(op.shape(i), op.output_shape(i)));
  }
}

}  // namespace detail

PartialShape Inference::shape(int input, int rank) const {
  const PartialShape& given = shape(input);
  if (!given.has_rank()) return PartialShape::of_rank(rank);
  require(given.rank() == rank, "input {} must have rank {}, but its shape is {}", input, rank, given);
  return given;
}

const PartialShape& Inference::shape_of_rank_at_least(int input, int rank) const {
  const PartialShape& given = shape(input);
  require(!given.has_rank() || given.rank() >= rank, "input {} must have a rank of at least {}, but its shape is {}",
          input, rank, given);
  return given;
}

std::optional<Dims> Inference::integers(int input) {
  const Tensor* known = value(input);
  if (known == nullptr) return std::nullopt;
  return detail::to_integers(*known);
}

std::optional<Dims> Inference::vector(int input) {
  shape(input, 1);
  return integers(input);
}

std::optional<Index> Inference::integer(int input) {
  require(compatible(shape(input).size(), 1), "input {} must be a scalar, but its shape is {}", input, shape(input));
  const std::optional<Dims> known = integers(input);
  if (!known) return std::nullopt;
  return known->front();
}

std::vector<std::optional<Index>> Inference::elements(int input) {
  value(input);
  return detail::internals(*this).elements(input);
}

void Inference::set_quantization(int output, Quantization quantization) {
  quantization.check_fits(output_dtype(output), output_shape(output));
  output_fact(output).quantization = std::move(quantization);
}

PartialShape Inference::shape_from_tensor(int input) {
  require(shape(input).rank() <= 1, "input {} must be a vector, but its shape is {}", input, shape(input));
  const detail::SymbolicElements known = detail::internals(*this).symbolic_elements(input);
  if (known.empty() && shape(input).size() != 0) return PartialShape::unknown();
  Dims dims;
  for (const detail::SymbolicInteger& dim : known) {
    require(dim.value.value_or(0) >= 0, "a dimension cannot be {}", dim.value.value_or(0));
    dims.push_back(dim.as_dim());
  }
  return dims;
}

}  // namespace runnel
