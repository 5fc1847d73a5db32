#include "for_each.cuh"

#include <cstdint>
#include <cstring>
#include <limits>

namespace runnel::detail::nvidia {
namespace {

constexpr DTypeSet carried_types{DType::float16, DType::bfloat16, DType::float32, DType::float64};

bool compares(Reduction reduction) { return reduction == Reduction::minimum || reduction == Reduction::maximum; }

template <class T>
struct Carrying {
  using Wide = std::conditional_t<HalfPrecision<T>, float, T>;
  using Key = std::conditional_t<sizeof(Wide) == 4, std::int32_t, std::int64_t>;
  static constexpr Key greatest = std::numeric_limits<Key>::max();

  /// Takes a float's bits to an integer that has the float's order, and back.
  __device__ static Key reordered(Key bits) { return bits < 0 ? bits ^ greatest : bits; }
};

template <class T>
struct ToCarrier : Carrying<T> {
  using typename Carrying<T>::Key;
  using typename Carrying<T>::Wide;

  bool makes_keys;
  Key key_of_nan;  // the one that wins, which is itself the key of a NaN
  const T* from;
  void* to;

  __device__ void operator()(Index i) const {
    const auto value = static_cast<Wide>(from[i]);
    if (!makes_keys) {
      static_cast<Wide*>(to)[i] = value;
      return;
    }
    Key bits = 0;
    memcpy(&bits, &value, sizeof bits);
    static_cast<Key*>(to)[i] = value != value ? key_of_nan : this->reordered(bits);
  }
};

template <class T>
struct FromCarrier : Carrying<T> {
  using typename Carrying<T>::Key;
  using typename Carrying<T>::Wide;

  bool reads_keys;
  const Key* from;
  T* to;

  __device__ void operator()(Index i) const {
    const Key bits = reads_keys ? this->reordered(from[i]) : from[i];
    Wide value = 0;
    memcpy(&value, &bits, sizeof value);
    to[i] = static_cast<T>(value);
  }
};

}  // namespace
}  // namespace runnel::detail::nvidia

namespace runnel {

DType Collectives<cuda::Gpu>::carrier(Reduction reduction, DType dtype) {
  if (!detail::nvidia::carried_types.contains(dtype)) return dtype;
  if (detail::nvidia::compares(reduction)) return dtype == DType::float64 ? DType::int64 : DType::int32;
  return dtype == DType::float64 ? dtype : DType::float32;
}

void Collectives<cuda::Gpu>::to_carrier(const cuda::Gpu& gpu, Reduction reduction, DType dtype, Index count,
                                        const void* from, void* to) {
  namespace nvidia = detail::nvidia;
  const nvidia::CurrentGpu current(gpu.ordinal());
  dispatch<nvidia::carried_types>(dtype, [&]<class T>() {
    constexpr auto greatest = nvidia::Carrying<T>::greatest;
    const nvidia::ToCarrier<T> body{{},
                                    nvidia::compares(reduction),
                                    reduction == Reduction::maximum ? greatest : ~greatest,
                                    static_cast<const T*>(from),
                                    to};
    nvidia::for_each(nvidia::driver_of(gpu), count, body);
  });
}

void Collectives<cuda::Gpu>::from_carrier(const cuda::Gpu& gpu, Reduction reduction, DType dtype, Index count,
                                          const void* from, void* to) {
  namespace nvidia = detail::nvidia;
  const nvidia::CurrentGpu current(gpu.ordinal());
  dispatch<nvidia::carried_types>(dtype, [&]<class T>() {
    using Key = typename nvidia::Carrying<T>::Key;
    const nvidia::FromCarrier<T> body{
        {}, nvidia::compares(reduction), static_cast<const Key*>(from), static_cast<T*>(to)};
    nvidia::for_each(nvidia::driver_of(gpu), count, body);
  });
}

}  // namespace runnel
