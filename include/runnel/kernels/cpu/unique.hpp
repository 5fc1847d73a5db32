#pragma once

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/unique.hpp>

#include <bit>
#include <cmath>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// Gives equal values equal numbers, counting from 0 in the order in which they are first seen.
class ValueNumbering {
 public:
  explicit ValueNumbering(const Evaluation& op) : reservation_(internals(op).budget()), stop_(op.stop_check()) {}

  Index count() const { return count_; }

  /// The tensor must outlive this object.
  template <class Lazy = void>
  Dims number_elements(const Tensor& tensor) {
    Dims numbers;
    reservation_.add(tensor.size() * sizeof(Index));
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

  Index number_bytes(std::string_view bytes) {
    const Index number =
        find_or_add(std::hash<std::string_view>()(bytes), [&](Index other) { return texts_[other] == bytes; });
    if (number == std::ssize(texts_)) texts_.push_back(bytes);
    return number;
  }

 private:
  /// A slot of the hash table. The key of an integer is the integer itself, and that of a string is its hash.
  struct Slot {
    std::uint64_t key = 0;
    Index number = -1;  // -1 marks an empty slot
  };

  Index number_integer(Index value) {
    return find_or_add(value, [](Index /*other*/) { return true; });
  }
  Index number_real(double value) {
    return detail::is_nan(value) ? count_++ : number_integer(value == 0 ? 0 : std::bit_cast<Index>(value));
  }

  /// The table is one array, since a map of nodes could not be stopped while it rehashes, nor be freed quickly.
  template <class IsSame>
  Index find_or_add(std::uint64_t key, const IsSame& is_same) {
    if (2 * count_ >= std::ssize(slots_)) grow();
    Slot& slot = probe(key, is_same);
    if (slot.number < 0) slot = {key, count_++};
    return slot.number;
  }

  template <class IsSame>
  Slot& probe(std::uint64_t key, const IsSame& is_same) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = ((key ^ (key >> 32U)) * golden_ratio) >> std::countl_zero(mask);; at = (at + 1) & mask) {
      stop_.after();
      Slot& slot = slots_[at];
      if (slot.number < 0 || (slot.key == key && is_same(slot.number))) return slot;
    }
  }

  void grow() {
    const std::size_t size = std::bit_ceil(std::max<std::size_t>(4 * count_, 16));
    reservation_.add(size * (sizeof(Slot) + sizeof(std::string_view)));
    const std::vector<Slot> old = std::exchange(slots_, {});
    slots_.reserve(size);
    stop_.in_ranges(static_cast<Index>(size), [&](Index /*first*/, Index last) { slots_.resize(last); });
    for (const Slot& slot : old) {
      if (slot.number >= 0) probe(slot.key, [](Index /*other*/) { return false; }) = slot;
    }
    reservation_.give_back(old.size() * (sizeof(Slot) + sizeof(std::string_view)));
  }

  std::vector<Slot> slots_;              // their number is a power of two
  std::vector<std::string_view> texts_;  // by their numbers, if the values are strings
  Index count_ = 0;
  Reservation reservation_;
  StopCheck stop_;
};

/// Numbers the slices along an axis. Two slices get the same number if their elements have the same numbers.
template <class Lazy = void>
Dims number_slices(const Tensor& tensor, int axis, const Evaluation& op) {
  const Shape& shape = tensor.shape();
  if (shape.rank() == 1) return ValueNumbering(op).number_elements(tensor);
  const Index count = shape[axis];
  const Index width = count == 0 ? 0 : shape.size() / count;
  internals(op).budget().check_array(count, sizeof(Index));
  const Reservation reservation = internals(op).budget().reserve_array(shape.size(), 2 * sizeof(Index));
  // Integers can stand for themselves.
  const Dims of_elements =
      dtypes::indices.contains(tensor.dtype()) ? to_integers(tensor) : ValueNumbering(op).number_elements(tensor);
  Dims slices(shape.size());
  if (!slices.empty()) {
    const Dims dims = {shape.size(0, axis), count, shape.size(axis + 1, shape.rank())};
    StridedCopy::transpose(DType::int64, dims, {1, 0, 2})(of_elements.data(), slices.data(), op.stop_check());
  }
  ValueNumbering numbering(op);
  Dims numbers(count);
  for (Index i = 0; i < count; ++i)
    numbers[i] =
        numbering.number_bytes({reinterpret_cast<const char*>(slices.data() + i * width), width * sizeof(Index)});
  return numbers;
}

}  // namespace detail

template <>
struct Kernel<ops::Unique, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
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
};

template <>
struct Kernel<ops::UniqueV2, Cpu> : Kernel<ops::Unique, Cpu> {};

template <>
struct Kernel<ops::UniqueWithCounts, Cpu> : Kernel<ops::Unique, Cpu> {};

template <>
struct Kernel<ops::UniqueWithCountsV2, Cpu> : Kernel<ops::Unique, Cpu> {};

template <>
struct Kernel<ops::ListDiff, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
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
};

}  // namespace runnel
