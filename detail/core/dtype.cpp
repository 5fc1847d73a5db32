#include <runnel/core/dtype.hpp>
#include <runnel/detail/core/object.hpp>

#include <string_view>
#include <vector>

namespace runnel {

std::string to_string(DType dtype) {
  // They are in the order of TensorFlow's numbers. Those after float8_e4m3fn are only for messages.
  static constexpr std::array<std::string_view, 34> names = {"unknown",
                                                             "float32",
                                                             "float64",
                                                             "int32",
                                                             "uint8",
                                                             "int16",
                                                             "int8",
                                                             "string",
                                                             "complex64",
                                                             "int64",
                                                             "bool",
                                                             "qint8",
                                                             "quint8",
                                                             "qint32",
                                                             "bfloat16",
                                                             "qint16",
                                                             "quint16",
                                                             "uint16",
                                                             "complex128",
                                                             "float16",
                                                             "resource",
                                                             "variant",
                                                             "uint32",
                                                             "uint64",
                                                             "float8_e5m2",
                                                             "float8_e4m3fn",
                                                             "float8_e4m3fnuz",
                                                             "float8_e4m3b11fnuz",
                                                             "float8_e5m2fnuz",
                                                             "int4",
                                                             "uint4",
                                                             "int2",
                                                             "uint2",
                                                             "float4_e2m1fn"};
  const auto number = static_cast<std::size_t>(dtype);
  return number < names.size() ? std::string(names[number]) : detail::format("dtype {}", static_cast<int>(dtype));
}

std::string to_string(DTypeSet set) {
  std::vector<DType> members;
  for (const DType dtype : detail::element_dtypes) {
    if (set.contains(dtype)) members.push_back(dtype);
  }
  for (const DType dtype : detail::quantized_dtypes) {
    if (set.contains(dtype)) members.push_back(dtype);
  }
  for (const DType dtype : {DType::float8_e5m2, DType::float8_e4m3fn}) {
    if (set.contains(dtype)) members.push_back(dtype);
  }
  return detail::join(members);
}

std::size_t size_of(DType dtype) {
  if (dtypes::handles.contains(dtype)) return sizeof(detail::Handle);
  return dispatch<dtypes::all, std::size_t>(storage_dtype(dtype), []<class T>() { return sizeof(T); });
}

}  // namespace runnel
