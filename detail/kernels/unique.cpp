#include <runnel/kernels/cpu/unique.hpp>
#include <runnel/ops/arithmetic.hpp>

#include "operand_tools.hpp"

#include <bit>
#include <cmath>
#include <unordered_map>

namespace runnel {
namespace detail {
namespace {

/// Gives equal values equal numbers, counting from 0 in the order in which they are first seen.
class ValueNumbering {
 public:
  explicit ValueNumbering(const Evaluation& op) : claim_(op.allowance()), stop_(op.stop_check()) {}

  Index count() const { return count_; }

  /// The tensor must outlive this object.
  Dims number_elements(const Tensor& tensor) {
    Dims numbers;
    claim_.add(tensor.size() * sizeof(Index));
    numbers.reserve(tensor.size());
    dispatch<FindsUnique::types>(tensor.dtype(), [&]<class T>() {
      for (const T& value : tensor.values<T>()) {
        if constexpr (std::same_as<T, std::string>) {
          numbers.push_back(number_bytes(value));
        } else if constexpr (std::integral<T>) {
          numbers.push_back(number_integer(static_cast<Index>(value)));
        } else {
          numbers.push_back(number_real(static_cast<std::conditional_t<HalfPrecision<T>, float, T>>(value)));
        }
      }
    });
    return numbers;
  }

  Index number_bytes(std::string_view bytes) { return counted(of_bytes_.try_emplace(bytes, count_).first->second); }

 private:
  Index number_integer(Index value) { return counted(of_integer_.try_emplace(value, count_).first->second); }
  Index number_real(double value) {
    return detail::is_nan(value) ? count_++ : number_integer(value == 0 ? 0 : std::bit_cast<Index>(value));
  }
  Index counted(Index number) {
    constexpr Index batch = 1024;
    constexpr std::size_t bytes_of_an_entry = 64;  // a node of the map, with its bucket
    stop_.after();
    if (number == count_ && ++count_ % batch == 0) claim_.add(batch * bytes_of_an_entry);
    return number;
  }

  std::unordered_map<std::string_view, Index> of_bytes_;
  std::unordered_map<Index, Index> of_integer_;
  Index count_ = 0;
  Claim claim_;
  StopCheck stop_;
};

/// Two slices are equal if their elements have the same numbers.
Dims number_slices(const Tensor& tensor, int axis, const Evaluation& op) {
  const Shape& shape = tensor.shape();
  Dims of_elements = ValueNumbering(op).number_elements(tensor);
  if (shape.rank() == 1) return of_elements;
  op.allowance().check_array(shape[axis], sizeof(Dims));
  const Claim room = op.allowance().claim_array(shape.size(), 2 * sizeof(Index));
  std::vector<Dims> slices(shape[axis]);
  const Index run = shape.size(axis + 1, shape.rank());
  op.stop_check().for_each(shape.size(), [&](Index i) { slices[i / run % shape[axis]].push_back(of_elements[i]); });
  ValueNumbering numbering(op);
  Dims numbers;
  numbers.reserve(slices.size());
  for (const Dims& slice : slices) {
    numbers.push_back(
        numbering.number_bytes({reinterpret_cast<const char*>(slice.data()), slice.size() * sizeof(Index)}));
  }
  return numbers;
}

}  // namespace
}  // namespace detail

std::vector<Tensor> Kernel<ops::Unique, Cpu>::compute(const Evaluation& op) {
  const Tensor& input = op.input(0);
  const Dims axes = op.input_count() > 1 ? detail::to_integers(op.input(1)) : Dims();
  const int axis = axes.empty() ? 0 : detail::normalize_axis(axes[0], input.shape().rank());
  const Dims numbers = detail::number_slices(input, axis, op);
  Dims firsts;
  Dims counts;
  for (Index i = 0; i < std::ssize(numbers); ++i) {
    if (numbers[i] == std::ssize(firsts)) {
      firsts.push_back(i);
      counts.push_back(0);
    }
    ++counts[numbers[i]];
  }
  std::vector results = {detail::take_slices(input, firsts, axis), detail::index_vector(op.output_dtype(1), numbers)};
  if (op.output_count() > 2) results.push_back(detail::index_vector(op.output_dtype(2), counts));
  return results;
}

std::vector<Tensor> Kernel<ops::ListDiff, Cpu>::compute(const Evaluation& op) {
  detail::ValueNumbering numbering(op);
  numbering.number_elements(op.input(1));
  const Index excluded = numbering.count();
  const Dims numbers = numbering.number_elements(op.input(0));
  Dims kept;
  for (Index i = 0; i < std::ssize(numbers); ++i) {
    if (numbers[i] >= excluded) kept.push_back(i);
  }
  return {detail::take_slices(op.input(0), kept), detail::index_vector(op.output_dtype(1), kept)};
}

}  // namespace runnel
