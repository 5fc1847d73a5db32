#include <runnel/core/shape.hpp>

namespace runnel {

Shape::Shape(Dims dims) : dims_(std::move(dims)) {
  require(dims_.size() <= max_rank, "a rank of {} is above the limit of {}", dims_.size(), max_rank);
  // Zeros are left out of the check, so that the strides of an empty tensor cannot overflow either.
  Index span = 1;
  for (const Index dim : dims_) {
    require(dim >= 0, "the shape {} has a negative dimension", dims_);
    require(!__builtin_mul_overflow(span, std::max<Index>(dim, 1), &span), "the shape {} has too many elements", dims_);
    size_ *= dim;
  }
}

std::string to_string(const Shape& shape) { return detail::text_of(shape.dims()); }

[[gnu::cold]] std::string to_string(const PartialShape& shape) {
  if (!shape.has_rank()) return "[...]";
  std::vector<std::string> dims;
  for (const Index dim : shape.dims()) dims.push_back(is_known(dim) ? std::to_string(dim) : "?");
  return detail::text_of(dims);
}

}  // namespace runnel
