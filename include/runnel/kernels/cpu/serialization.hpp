#pragma once

// Dense and sparse tensors in strings and variants.

#include <runnel/detail/kernels/tensor_message.hpp>
#include <runnel/kernels/cpu/sparse_join.hpp>
#include <runnel/ops/serialization.hpp>

#include <algorithm>
#include <concepts>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// What each variant of a serialised sparse tensor refers to.
struct BoxedTensor final : Object {
  static constexpr std::string_view kind = "a part of a sparse tensor";

  BoxedTensor(Tensor its_tensor, const MemoryBudget& its_budget)
      : Object(kind),
        tensor(std::move(its_tensor)),
        claim(its_budget.reserve(2 * sizeof(Tensor) + sizeof(BoxedTensor))) {
    its_budget.count(tensor);
  }

  Tensor tensor;
  Reservation claim;
};

/// Writes tensors to an array of strings or of variants, one after another.
class SerializedParts {
 public:
  SerializedParts(const Evaluation& op, const Shape& shape)
      : budget_(internals(op).budget()), parts_(budget_.uninitialized(op.output_dtype(), shape)), text_(budget_) {}

  void add(const Tensor& part) {
    if (parts_.dtype() == DType::variant) {
      static_cast<Handle*>(parts_.mutable_data())[count_++] = std::make_shared<BoxedTensor>(owned(part), budget_);
    } else {
      text_.add(
          (parts_.mutable_values<std::string>()[count_++] = serialize_tensor(part, /*packs_strings=*/true)).size());
    }
  }
  const Tensor& result() const { return parts_; }

 private:
  MemoryBudget budget_;
  Tensor parts_;
  Reservation text_;
  Index count_ = 0;
};

struct SparseParts {
  Tensor indices;
  Tensor values;
  Dims shape;
};

/// The sparse tensor of this number in input 0.
inline SparseParts deserialize_sparse(const Evaluation& op, Index number) {
  const Tensor& all = op.input(0);
  const auto part = [&](Index at) {
    return all.dtype() == DType::string ? deserialize_tensor(all.values<std::string>()[at], internals(op).budget())
                                        : object_as<BoxedTensor>(static_cast<const Handle*>(all.data())[at]).tensor;
  };
  const Tensor indices = part(3 * number);
  const Tensor values = part(3 * number + 1);
  const Tensor shape = part(3 * number + 2);
  require(indices.dtype() == DType::int64 && shape.dtype() == DType::int64 && values.shape().rank() == 1 &&
              shape.shape().rank() == 1 && indices.shape() == Shape{values.size(), shape.size()},
          "sparse tensor {} cannot have {} {} as its indices, {} values, and {} {} as its shape", number,
          indices.dtype(), indices.shape(), values.shape(), shape.dtype(), shape.shape());
  require(values.dtype() == op.output_dtype(1), "sparse tensor {} is {}, not {}", number, values.dtype(),
          op.output_dtype(1));
  return {indices, values, to_integers(shape)};
}

/// Makes one sparse tensor of an array of them.
inline std::vector<Tensor> stack_sparse(const Evaluation& op, const std::vector<SparseParts>& parts,
                                        const Shape& array) {
  Dims widest = parts[0].shape;
  std::vector<Tensor> values;
  Index entries = 0;
  for (const SparseParts& part : parts) {
    require(part.shape.size() == widest.size(), "cannot stack sparse tensors of shapes {} and {}", parts[0].shape,
            part.shape);
    std::ranges::transform(widest, part.shape, widest.begin(), [](Index a, Index b) { return std::max(a, b); });
    entries += values.emplace_back(part.values).size();
  }
  const Dims shape = join_dims(array.dims(), widest);
  Tensor indices = uninitialized_result(op, DType::int64, {entries, std::ssize(shape)});
  Index* next = indices.mutable_values<Index>().data();
  StopCheck stop = op.stop_check();
  for (Index number = 0; number < std::ssize(parts); ++number) {
    for (Index entry = 0; entry < parts[number].values.size(); ++entry, stop.after(std::ssize(shape))) {
      Index position = number;
      for (int axis = array.rank(); axis-- > 0; position /= array[axis]) next[axis] = position % array[axis];
      next = std::ranges::copy(coordinates_of(parts[number].indices, entry), next + array.rank()).out;
    }
  }
  return {indices, joined_rows(op, values, op.output_dtype(1), {entries}), index_vector(DType::int64, shape)};
}

}  // namespace detail

template <>
struct Kernel<ops::SerializeTensor, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::internals(op).budget().check_array(detail::bytes_held_by(op.input(0)), 1);
    Tensor message(DType::string, {});
    message.mutable_values<std::string>()[0] = detail::serialize_tensor(op.input(0), /*packs_strings=*/false);
    return {message};
  }
};

template <>
struct Kernel<ops::ParseTensor, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Tensor tensor = detail::deserialize_tensor(op.input(0).item<std::string>(), detail::internals(op).budget());
    require(tensor.dtype() == op.output_dtype(), "the tensor is {}, not {}", tensor.dtype(), op.output_dtype());
    return {tensor};
  }
};

template <>
struct Kernel<ops::SerializeSparse, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::SerializedParts parts(op, {3});
    for (const int input : {0, 1, 2}) parts.add(op.input(input));
    return {parts.result()};
  }
};

template <>
struct Kernel<ops::SerializeManySparse, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    const Dims shape = Shape(to_integers(op.input(2))).dims();
    SerializedParts parts(op, {shape[0], 3});
    const Reservation held = internals(op).budget().reserve_array(shape[0], sizeof(Dims));
    std::vector<Dims> rows(shape[0]);
    for (Index entry = 0; entry < op.input(1).size(); ++entry)
      rows[checked_coordinate(op.input(0), entry, 0, shape)].push_back(entry);
    Dims inner_axes(shape.size() - 1);
    std::iota(inner_axes.begin(), inner_axes.end(), 1);
    StopCheck stop = op.stop_check();
    for (const Dims& entries : rows) {
      parts.add(take_slices(take_slices(op.input(0), entries), inner_axes, 1));
      parts.add(take_slices(op.input(1), entries));
      parts.add(take_slices(op.input(2), inner_axes));
      stop.after(std::ssize(entries) + std::ssize(shape));
    }
    return {parts.result()};
  }
};

template <std::derived_from<ops::DeserializeSparse> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Shape& shape = op.input(0).shape();
    require(shape.size() > 0, "it needs at least one sparse tensor, but the input's shape is {}", shape);
    std::vector<detail::SparseParts> parts;
    op.stop_check().for_each(shape.size() / 3,
                             [&](Index number) { parts.push_back(detail::deserialize_sparse(op, number)); });
    return detail::stack_sparse(op, parts, detail::erase_dim(shape.dims(), shape.rank() - 1));
  }
};

}  // namespace runnel
