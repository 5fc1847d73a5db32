#include "tensor_proto.hpp"

#include "../core/weight.hpp"
#include "message_writer.hpp"
#include "quantized.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace runnel::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "Runnel reads tensors only on little-endian machines.");

struct TensorProto {
  DType dtype = DType::invalid;
  PartialShape shape;
  std::string_view content;
  // Only one list is in use, so the fields of one wire type share theirs.
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<std::int64_t> integers;
  std::vector<std::string_view> strings;

  explicit TensorProto(Message message) {
    constexpr FieldsOf field{Proto::tensor};
    while (message.next()) {
      switch (message.field()) {
        case field("dtype"): dtype = dtype_from_number(message.number<std::int64_t>()); break;
        case field("tensor_shape"): shape = parse_shape(message.message()); break;
        case field("tensor_content"): content = message.bytes(); break;
        case field("string_val"): strings.push_back(message.bytes()); break;
        case field("float_val"):
        case field("scomplex_val"): message.append_numbers(floats); break;
        case field("double_val"):
        case field("dcomplex_val"): message.append_numbers(doubles); break;
        case field("int_val"):
        case field("int64_val"):
        case field("bool_val"):
        case field("half_val"):
        case field("uint32_val"):
        case field("uint64_val"): message.append_numbers(integers); break;
        default: message.skip();
      }
    }
  }

  template <class T>
  const auto& list_of() const {
    if constexpr (std::same_as<T, std::string>) {
      return strings;
    } else if constexpr (std::same_as<T, float> || std::same_as<T, std::complex<float>>) {
      return floats;
    } else if constexpr (std::same_as<T, double> || std::same_as<T, std::complex<double>>) {
      return doubles;
    } else {
      return integers;
    }
  }

  template <class T>
  T listed(std::size_t i) const {
    if constexpr (Complex<T>) {
      return {list_of<T>()[2 * i], list_of<T>()[2 * i + 1]};
    } else if constexpr (HalfPrecision<T>) {
      return std::bit_cast<T>(static_cast<std::uint16_t>(integers[i]));
    } else {
      return static_cast<T>(list_of<T>()[i]);
    }
  }
};

/// All the lengths as varints, then all the bytes.
Tensor strings_from_content(std::string_view content, const Shape& shape) {
  const auto check = [&](bool holds) { require(holds, "its bytes are not those of {} strings", shape.size()); };
  check(std::cmp_less_equal(shape.size(), content.size()));
  const char* next = content.data();
  std::vector<std::uint64_t> lengths(shape.size());
  for (std::uint64_t& length : lengths) length = protozero::decode_varint(&next, content.data() + content.size());
  content.remove_prefix(next - content.data());
  Tensor tensor(DType::string, shape);
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    check(lengths[i] <= content.size());
    tensor.mutable_values<std::string>()[i] = content.substr(0, lengths[i]);
    content.remove_prefix(lengths[i]);
  }
  check(content.empty());
  return tensor;
}

Tensor tensor_from_content(const TensorProto& proto, const Shape& shape) {
  if (proto.dtype == DType::string) return strings_from_content(proto.content, shape);
  const std::size_t bytes = checked_bytes(shape.size(), size_of(proto.dtype));
  require(bytes == proto.content.size(), "a {} tensor of shape {} takes {} bytes, but the file gives {}", proto.dtype,
          shape, bytes, proto.content.size());
  Tensor tensor = Tensor::uninitialized(proto.dtype, shape);
  if (proto.dtype == DType::boolean) {
    std::ranges::transform(proto.content, tensor.mutable_values<bool>().begin(), [](char byte) { return byte != 0; });
  } else {
    std::memcpy(tensor.mutable_data(), proto.content.data(), bytes);
  }
  return tensor;
}

template <class T>
Tensor tensor_from_list(const TensorProto& proto, const Shape& shape, std::size_t& expansion_budget) {
  const auto size = static_cast<std::size_t>(shape.size());
  const std::size_t count = std::min(size, proto.list_of<T>().size() / (Complex<T> ? 2 : 1));
  const T last = count > 0 ? proto.listed<T>(count - 1) : T{};
  std::size_t element_bytes = sizeof(T);
  if constexpr (std::same_as<T, std::string>) element_bytes += last.size();
  if (size - count > expansion_budget / element_bytes) {
    fail(Code::resource_exhausted,
         "a {} constant of shape {} repeats one value past the limit of 2 GiB for all such constants", proto.dtype,
         shape);
  }
  expansion_budget -= (size - count) * element_bytes;
  Tensor tensor = Tensor::uninitialized(proto.dtype, shape);
  const std::span<T> values = tensor.mutable_values<T>();
  for (std::size_t i = 0; i < count; ++i) values[i] = proto.listed<T>(i);
  std::ranges::fill(values.subspan(count), last);
  return tensor;
}

}  // namespace

DType dtype_from_number(std::int64_t number) {
  if (number > reference_type_offset) number -= reference_type_offset;
  for (const auto& [quantized, plain] : quantized_dtypes) {
    if (number == quantized) return plain;
  }
  return static_cast<DType>(number);
}

PartialShape parse_shape(Message message) {
  constexpr FieldsOf field{Proto::shape};
  Dims dims;
  bool has_rank = true;
  while (message.next()) {
    if (message.field() == field("dim")) {
      dims.push_back(std::max(number_field(message.bytes(), FieldsOf{Proto::dim}("size")), unknown_dim));
    } else if (message.field() == field("unknown_rank")) {
      has_rank = message.number<std::int64_t>() == 0;
    } else {
      message.skip();
    }
  }
  return has_rank ? PartialShape(std::move(dims)) : PartialShape::unknown();
}

std::string encode_shape(const PartialShape& shape) {
  constexpr FieldsOf field{Proto::shape};
  MessageWriter writer;
  if (!shape.has_rank()) writer.integer(field("unknown_rank"), 1);
  for (const Index dim : shape.dims()) {
    writer.bytes(field("dim"),
                 MessageWriter().integer(FieldsOf{Proto::dim}("size"), std::max(dim, unknown_dim)).finish());
  }
  return writer.finish();
}

Attribute parse_tensor(Message message, std::size_t& expansion_budget) {
  const TensorProto proto(message);
  try {
    if (!dtypes::all.contains(proto.dtype)) fail(Code::unimplemented, "tensors of {} are not implemented", proto.dtype);
    require(proto.shape.is_complete(), "a tensor cannot have the shape {}", proto.shape);
    const Shape shape(proto.shape.dims());
    if (!proto.content.empty()) return Weight::wrap(tensor_from_content(proto, shape));
    return Weight::wrap(dispatch<dtypes::all, Tensor>(
        proto.dtype, [&]<class T>() { return tensor_from_list<T>(proto, shape, expansion_budget); }));
  } catch (const Error& error) {
    return UnreadableAttribute{error.code(), std::string(error.message())};
  }
}

}  // namespace runnel::detail
