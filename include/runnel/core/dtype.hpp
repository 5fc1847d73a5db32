#pragma once

#include <runnel/core/error.hpp>
#include <runnel/core/half.hpp>

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <tuple>
#include <type_traits>

namespace runnel {

/// The type of a tensor's elements, numbered as in TensorFlow. A graph may hold other numbers, which no tensor can.
enum class DType : int {
  invalid = 0,
  float32 = 1,
  float64 = 2,
  int32 = 3,
  uint8 = 4,
  int16 = 5,
  int8 = 6,
  string = 7,
  complex64 = 8,
  int64 = 9,
  boolean = 10,
  qint8 = 11,
  quint8 = 12,
  qint32 = 13,
  bfloat16 = 14,
  qint16 = 15,
  quint16 = 16,
  uint16 = 17,
  complex128 = 18,
  float16 = 19,
  resource = 20,  ///< a handle of a variable or a table; it cannot be fed or fetched
  variant = 21,   ///< a handle of a list; it cannot be fed or fetched either
  uint32 = 22,
  uint64 = 23,
  float8_e5m2 = 24,
  float8_e4m3fn = 25,
};

/// TensorFlow's name for the type, such as "float32" or "bool".
std::string to_string(DType dtype);

/// The bytes that one element takes in memory. For strings, that is the size of a `std::string`.
std::size_t size_of(DType dtype);

/// The dtype in which the elements are held: uint8 for quint8, and so on for the other quantised dtypes, which have no
/// C++ types of their own. The bits of a float8 are held as a uint8 too. Any other dtype is returned as it is.
constexpr DType storage_dtype(DType dtype) {
  switch (dtype) {
    case DType::qint8: return DType::int8;
    case DType::float8_e5m2:
    case DType::float8_e4m3fn:
    case DType::quint8: return DType::uint8;
    case DType::qint16: return DType::int16;
    case DType::quint16: return DType::uint16;
    case DType::qint32: return DType::int32;
    default: return dtype;
  }
}

namespace detail {

inline constexpr std::array quantized_dtypes = {DType::qint8, DType::quint8, DType::qint16, DType::quint16,
                                                DType::qint32};

/// The quantised dtype that is held as `storage`, or `storage` itself if there is none.
constexpr DType quantized_dtype_of(DType storage) {
  for (const DType dtype : quantized_dtypes) {
    if (storage_dtype(dtype) == storage) return dtype;
  }
  return storage;
}

/// Whether a tensor of one dtype is accepted where the other is declared. A dtype and its `storage_dtype` stand in for
/// each other, since C++ arrays and .npy files have only the latter, and some stored models mix the two.
constexpr bool same_storage(DType a, DType b) { return a == b || storage_dtype(a) == b || a == storage_dtype(b); }

// The C++ types that tensors hold, and in the same order their dtypes.
using ElementTypes = std::tuple<float, double, Half, BFloat16, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                                std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::complex<float>,
                                std::complex<double>, bool, std::string>;
inline constexpr std::array element_dtypes = {DType::float32,   DType::float64,    DType::float16, DType::bfloat16,
                                              DType::int8,      DType::int16,      DType::int32,   DType::int64,
                                              DType::uint8,     DType::uint16,     DType::uint32,  DType::uint64,
                                              DType::complex64, DType::complex128, DType::boolean, DType::string};

template <class T, std::size_t position = 0>
constexpr DType find_dtype() {
  if constexpr (position == element_dtypes.size()) {
    return DType::invalid;
  } else if constexpr (std::same_as<T, std::tuple_element_t<position, ElementTypes>>) {
    return element_dtypes[position];
  } else {
    return find_dtype<T, position + 1>();
  }
}

template <class T>
concept Complex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <class T>
concept HalfPrecision = std::same_as<T, Half> || std::same_as<T, BFloat16>;

}  // namespace detail

/// A C++ type that a tensor can hold.
template <class T>
concept Element = detail::find_dtype<std::remove_const_t<T>>() != DType::invalid;

template <Element T>
inline constexpr DType dtype_of = detail::find_dtype<std::remove_const_t<T>>();

/// A set of element types that can be a template argument.
struct DTypeSet {
  std::uint32_t mask = 0;

  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> members) {
    for (const DType member : members) mask |= 1U << static_cast<unsigned>(member);
  }

  constexpr bool contains(DType dtype) const {
    const auto bit = static_cast<unsigned>(dtype);
    return bit < 32 && ((mask >> bit) & 1U) != 0;
  }
  friend constexpr DTypeSet operator|(DTypeSet left, DTypeSet right) {
    left.mask |= right.mask;
    return left;
  }
  friend constexpr DTypeSet operator-(DTypeSet left, DTypeSet right) {
    left.mask &= ~right.mask;
    return left;
  }
};

std::string to_string(DTypeSet set);

namespace dtypes {
inline constexpr DTypeSet halves = {DType::float16, DType::bfloat16};
inline constexpr DTypeSet floats = halves | DTypeSet{DType::float32, DType::float64};
inline constexpr DTypeSet complexes = {DType::complex64, DType::complex128};
inline constexpr DTypeSet indices = {DType::int32, DType::int64};
inline constexpr DTypeSet signed_integers = indices | DTypeSet{DType::int8, DType::int16};
inline constexpr DTypeSet integers =
    signed_integers | DTypeSet{DType::uint8, DType::uint16, DType::uint32, DType::uint64};
inline constexpr DTypeSet booleans = {DType::boolean};
inline constexpr DTypeSet strings = {DType::string};
inline constexpr DTypeSet inexact = floats | complexes;
inline constexpr DTypeSet reals = floats | integers;
inline constexpr DTypeSet numbers = reals | complexes;
/// Integers that stand for real numbers. They are not among `integers`, since arithmetic on them needs their scales.
inline constexpr DTypeSet quantized = {DType::qint8, DType::quint8, DType::qint16, DType::quint16, DType::qint32};
/// Floats of one byte. They are not among `floats`, since they can only be moved and cast.
inline constexpr DTypeSet float8s = {DType::float8_e5m2, DType::float8_e4m3fn};
inline constexpr DTypeSet handles = {DType::resource, DType::variant};
/// All but the handles.
inline constexpr DTypeSet all = numbers | quantized | float8s | booleans | strings;
}  // namespace dtypes

/// Calls `visitor.operator()<T>()` with the C++ type of `dtype`, and instantiates it only for the types in `set`.
/// A quantised dtype shares the instantiation of its `storage_dtype`, so either one in `set` admits both.
/// A float8 is refused, lest its bits be taken for a number. Code that only moves them passes its `storage_dtype`.
///
///     const auto bytes = dispatch<dtypes::reals, std::size_t>(dtype, []<class T>() { return sizeof(T); });
template <DTypeSet set, class Result = void, std::size_t position = 0, class Visitor>
Result dispatch(DType dtype, const Visitor& visitor) {
  if constexpr (position == detail::element_dtypes.size()) {
    fail(Code::unimplemented, "the dtype {} is not implemented here", dtype);
  } else {
    constexpr DType plain = detail::element_dtypes[position];
    constexpr DType quantized = detail::quantized_dtype_of(plain);
    if constexpr (set.contains(plain) || set.contains(quantized)) {
      if (dtype == plain || dtype == quantized) {
        return visitor.template operator()<std::tuple_element_t<position, detail::ElementTypes>>();
      }
    }
    return dispatch<set, Result, position + 1>(dtype, visitor);
  }
}

}  // namespace runnel
