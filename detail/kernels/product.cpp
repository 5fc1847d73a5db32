#include <runnel/kernels/cpu/product.hpp>
#include <runnel/ops/arithmetic.hpp>

#include "tiled_product.hpp"

#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace runnel::detail {

/// For integers and complex numbers, whose products are rare and small.
template <class T>
class PlainProduct {
 public:
  PlainProduct(Binding& /*op*/, ProductShape shape) : shape_(std::move(shape)) {}

  void operator()(const Call& /*call*/, const T* left, const T* weights, Index which, T* output, Index position) const {
    const ProductWeights& layout = shape_.weights;
    RowCursor cursor(shape_.rows, 0);
    for (Index row = 0; row < shape_.rows.count; ++row) {
      const T* a = left + cursor.next();
      const T* b = weights + which * layout.matrix_stride;
      T* c = output + position + row * shape_.output_stride;
      std::fill_n(c, shape_.columns, T{});
      for (const auto& [offset, length] : shape_.segments) {
        for (Index k = 0; k < length; ++k, b += layout.depth_stride) {
          for (Index j = 0; j < shape_.columns; ++j) {
            c[j] = plus(c[j], times(a[offset + k], b[j * layout.column_stride]));
          }
        }
      }
    }
  }

 private:
  ProductShape shape_;
};

template <class T>
using ProductOf = std::conditional_t<std::floating_point<T>, TiledProduct<T>, PlainProduct<T>>;

template <class T>
class Product<T>::Engine : public ProductOf<T> {
 public:
  Engine(Binding& op, ProductShape shape) : ProductOf<T>(op, std::move(shape)) {}
};

template <class T>
Product<T>::Product(Binding& op, ProductShape shape) {
  for (const Segment& segment : shape.segments) {
    op.count_operations(2 * static_cast<double>(shape.uses * shape.rows.count) * static_cast<double>(shape.columns) *
                        static_cast<double>(segment.length));
  }
  engine_ = std::make_shared<Engine>(op, std::move(shape));
}

template <class T>
void Product<T>::operator()(const Call& call, const T* left, const T* weights, Index which, T* output,
                            Index position) const {
  (*engine_)(call, left, weights, which, output, position);
}

template class Product<float>;
template class Product<double>;
template class Product<std::int16_t>;
template class Product<std::int32_t>;
template class Product<std::int64_t>;
template class Product<std::complex<float>>;
template class Product<std::complex<double>>;

}  // namespace runnel::detail
