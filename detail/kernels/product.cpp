#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/kernels/product.hpp>
#include <runnel/detail/ops/arithmetic.hpp>

#include "tiled_product.hpp"

#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace runnel::detail {

[[gnu::cold]] ProductShape dense_product(const Dims& dims, const Dims& left_strides, const Dims& right_strides,
                                         Index depth, ProductWeights weights) {
  LoopNest<3> nest(dims, {left_strides, right_strides, row_major_strides(dims)});
  nest.outer.insert(nest.outer.end(), {nest.rows, nest.columns});
  std::vector<ProductBatch> axes;
  for (const auto& [size, strides] : nest.outer) axes.push_back({size, strides[0], strides[1], strides[2]});

  const ProductBatch columns = axes.back().left_stride == 0 ? std::exchange(axes.back(), {}) : ProductBatch{};
  weights.column_stride = columns.weights_stride;
  // The longest axis that shares its weights.
  const auto longest = std::ranges::max_element(
      axes, {}, [](const ProductBatch& axis) { return axis.weights_stride == 0 ? axis.count : 0; });
  const ProductBatch rows = longest->weights_stride == 0 ? std::exchange(*longest, {}) : ProductBatch{};
  return {.rows = {rows.count, rows.left_stride},
          .segments = {{0, depth}},
          .columns = columns.count,
          .output_stride = std::max(rows.output_stride, columns.count),
          .weights = weights,
          .batches = std::move(axes)};
}

/// For integers and complex numbers, whose products are rare and small.
template <class T>
class PlainProduct {
 public:
  PlainProduct(Binding& /*op*/, ProductShape shape) : shape_(std::move(shape)), batches_(shape_.batches) {}

  void operator()(const Call& call, const T* left, const T* weights, T* output, Index position) const {
    StopCheck stop = call.stop_check();

    for (Index batch = 0; batch < batches_.count(); ++batch) {
      const BatchWalk::Place place = batches_.at(batch);
      RowCursor cursor(shape_.rows, 0);
      for (Index row = 0; row < shape_.rows.count; ++row) {
        multiply_row(left + place.left + cursor.next(), weights + place.weights,
                     output + position + place.output + row * shape_.output_stride, stop);
      }
    }
  }

 private:
  void multiply_row(const T* a, const T* b, T* c, StopCheck& stop) const {
    const ProductWeights& layout = shape_.weights;
    std::fill_n(c, shape_.columns, T{});
    for (const auto& [offset, length] : shape_.segments) {
      for (Index k = 0; k < length; ++k, b += layout.depth_stride, stop.after(shape_.columns)) {
        for (Index j = 0; j < shape_.columns; ++j) c[j] = plus(c[j], times(a[offset + k], b[j * layout.column_stride]));
      }
    }
  }

  ProductShape shape_;
  BatchWalk batches_;
};

class StreamedProduct final : public ProductLineKernel {
 public:
  StreamedProduct(std::shared_ptr<const TiledProduct<float>> product, std::function<const float*(const Call&)> left)
      : product_(std::move(product)), left_(std::move(left)) {}

  void compute_lines(const Call& call, const LineSink& sink) const override {
    product_->stream(call, left_(call), call.input<float>(1), sink);
  }

 private:
  std::shared_ptr<const TiledProduct<float>> product_;
  std::function<const float*(const Call&)> left_;
};

template <class T>
using ProductOf = std::conditional_t<std::floating_point<T>, TiledProduct<T>, PlainProduct<T>>;

template <class T>
class Product<T>::Engine : public ProductOf<T> {
 public:
  Engine(Binding& op, const ProductShape& shape) : ProductOf<T>(op, shape) {}
};

template <class T>
Product<T>::Product(Binding& op, const ProductShape& shape) {
  const Index rows = shape.uses * BatchWalk(shape.batches).count() * shape.rows.count;
  for (const Segment& segment : shape.segments) {
    op.count_operations(2 * static_cast<double>(rows) * static_cast<double>(shape.columns) *
                        static_cast<double>(segment.length));
  }
  engine_ = std::make_shared<Engine>(op, shape);
}

template <class T>
void Product<T>::operator()(const Call& call, const T* left, const T* weights, T* output, Index position) const {
  (*engine_)(call, left, weights, output, position);
}

template <class T>
void Product<T>::offer_lines([[maybe_unused]] Binding& op,
                             [[maybe_unused]] const std::function<const T*(const Call&)>& left) const {
  if constexpr (std::same_as<T, float>) {
    if (engine_->can_stream()) op.offer_lines(std::make_shared<const StreamedProduct>(engine_, left));
  }
}

template class Product<float>;
template class Product<double>;
template class Product<std::int16_t>;
template class Product<std::int32_t>;
template class Product<std::int64_t>;
template class Product<std::complex<float>>;
template class Product<std::complex<double>>;

}  // namespace runnel::detail
