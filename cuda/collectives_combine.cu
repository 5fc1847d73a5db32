#include "for_each.cuh"

#include <runnel/detail/ops/arithmetic.hpp>

namespace runnel::detail::nvidia {
namespace {

template <class T>
struct CombineRanks {
  Reduction reduction;
  const T* x;
  const T* y;
  T* out;

  __device__ void operator()(Index i) const {
    using Wide = std::conditional_t<HalfPrecision<T>, float, T>;
    const auto a = static_cast<Wide>(x[i]);
    const auto b = static_cast<Wide>(y[i]);
    switch (reduction) {
      case Reduction::sum: out[i] = static_cast<T>(plus(a, b)); break;
      case Reduction::product: out[i] = static_cast<T>(times(a, b)); break;
      case Reduction::minimum: out[i] = static_cast<T>(smaller(a, b)); break;
      case Reduction::maximum: out[i] = static_cast<T>(larger(a, b)); break;
    }
  }
};

}  // namespace
}  // namespace runnel::detail::nvidia

namespace runnel {

void Collectives<cuda::Gpu>::combine(const cuda::Gpu& gpu, Reduction reduction, DType dtype, Index count, const void* x,
                                     const void* y, void* out) {
  namespace nvidia = detail::nvidia;
  constexpr DTypeSet exchanged{DType::float16, DType::float32, DType::float64, DType::int32, DType::int64};
  const nvidia::CurrentGpu current(gpu.ordinal());
  dispatch<exchanged>(dtype, [&]<class T>() {
    const nvidia::CombineRanks<T> body{reduction, static_cast<const T*>(x), static_cast<const T*>(y),
                                       static_cast<T*>(out)};
    nvidia::for_each(nvidia::driver_of(gpu), count, body);
  });
}

}  // namespace runnel
