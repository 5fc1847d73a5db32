#include <runnel/ops/inference.hpp>

namespace runnel {

Dims detail::to_integers(const Tensor& tensor) {
  require(dtypes::integers.contains(tensor.dtype()), "expected integers, but got {}", tensor.dtype());
  return dispatch<dtypes::integers, Dims>(tensor.dtype(), [&]<class T>() {
    const std::span<const T> values = tensor.values<T>();
    return Dims(values.begin(), values.end());
  });
}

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

const Tensor* Inference::value(int input) {
  const Tensor& known = evaluated(input).value;
  if (known) return &known;
  lacked_a_value_ = true;
  return nullptr;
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

detail::Elements detail::NodeView::known_elements(int input) const {
  const Fact& fact = evaluated(input);
  if (fact.value) {
    const Dims known = to_integers(fact.value);
    return {known.begin(), known.end()};
  }
  return fact.elements.empty() && could_be_shape(fact.dtype, fact.shape) ? Elements(fact.shape.size()) : fact.elements;
}

detail::Elements Inference::elements(int input) {
  value(input);
  return known_elements(input);
}

void Inference::set_list(int output, detail::ListFact list) {
  set_output(output, {});
  output_fact(output).list = std::make_shared<const detail::ListFact>(std::move(list));
}

PartialShape Inference::shape_from_tensor(int input) {
  require(shape(input).rank() <= 1, "input {} must be a vector, but its shape is {}", input, shape(input));
  const detail::Elements known = elements(input);
  if (known.empty() && shape(input).size() != 0) return PartialShape::unknown();
  Dims dims;
  for (const std::optional<Index>& dim : known) {
    require(dim.value_or(0) >= 0, "a dimension cannot be {}", dim.value_or(0));
    dims.push_back(dim.value_or(unknown_dim));
  }
  return dims;
}

}  // namespace runnel
