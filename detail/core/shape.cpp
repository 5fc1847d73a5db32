#include <runnel/core/shape.hpp>

namespace runnel {

Index detail::checked_size(const Dims& dims) {
  require(dims.size() <= max_rank, "a rank of {} is above the limit of {}", dims.size(), max_rank);
  Index size = 1;
  // Zeros are left out of the check, so that the strides of an empty tensor cannot overflow either.
  Index span = 1;
  for (const Index dim : dims) {
    require(dim >= 0, "the shape {} has a negative dimension", dims);
    require(!__builtin_mul_overflow(span, std::max<Index>(dim, 1), &span), "the shape {} has too many elements", dims);
    size *= dim;
  }
  return size;
}

Shape::Shape(Dims dims) : dims_(std::move(dims)), size_(detail::checked_size(dims_)) {}

std::string to_string(const Shape& shape) { return detail::text_of(shape.dims()); }

[[gnu::cold]] std::string to_string(const PartialShape& shape) {
  if (!shape.has_rank()) return "[...]";
  std::vector<std::string> dims;
  for (const Index dim : shape.dims()) dims.push_back(is_known(dim) ? std::to_string(dim) : "?");
  return detail::text_of(dims);
}

}  // namespace runnel
