#include <runnel/detail/ops/fact.hpp>

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <utility>

namespace runnel::detail {

Dims to_integers(const Tensor& tensor) {
  require(dtypes::integers.contains(storage_dtype(tensor.dtype())), "expected integers, but got {}", tensor.dtype());
  return dispatch<dtypes::integers, Dims>(tensor.dtype(), [&]<class T>() {
    const std::span<const T> values = tensor.values<T>();
    return Dims(values.begin(), values.end());
  });
}

Fact Fact::with_value(const Tensor& computed) const {
  Fact fact = of(computed);
  fact.quantization = quantization;
  return fact;
}

void Fact::set_elements(SymbolicElements known) {
  if (std::ssize(known) != shape.size()) return;
  elements = std::move(known);
  if (!std::ranges::all_of(elements, [](const SymbolicInteger& element) { return element.value.has_value(); })) return;
  value = Tensor::uninitialized(dtype, shape.dims());
  dispatch<dtypes::indices>(dtype, [&]<class T>() {
    std::ranges::transform(elements, value.mutable_values<T>().begin(),
                           [](const SymbolicInteger& element) { return static_cast<T>(element.as_dim()); });
  });
}

void Fact::forget_symbols() {
  shape = plain(shape);
  for (SymbolicInteger& element : elements) element.symbol = unknown_dim;
}

}  // namespace runnel::detail
