#include "tensor_proto.hpp"

#include "../../core/weight.hpp"
#include "../protobuf/message_writer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <runnel/detail/core/strided_copy.hpp>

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
        case field("float8_val"): std::ranges::copy(message.bytes(), std::back_inserter(integers)); break;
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

std::string content_of_strings(const Tensor& tensor) {
  std::string content;
  for (const std::string& text : tensor.values<std::string>()) protozero::add_varint_to_buffer(&content, text.size());
  for (const std::string& text : tensor.values<std::string>()) content += text;
  return content;
}

Tensor tensor_from_content(const TensorProto& proto, const Shape& shape) {
  if (proto.dtype == DType::string) return strings_from_content(proto.content, shape);
  Tensor tensor = Tensor::uninitialized(proto.dtype, shape);
  if (proto.dtype == DType::boolean) {
    std::ranges::transform(proto.content, tensor.mutable_values<bool>().begin(), [](char byte) { return byte != 0; });
  } else {
    std::memcpy(tensor.mutable_data(), proto.content.data(), proto.content.size());
  }
  return tensor;
}

/// How many elements the file lists.
Index listed_count(const TensorProto& proto, const Shape& shape) {
  const auto count = dispatch<dtypes::all, std::size_t>(
      storage_dtype(proto.dtype), [&]<class T>() { return proto.list_of<T>().size() / (Complex<T> ? 2 : 1); });
  return std::min(shape.size(), static_cast<Index>(count));
}

Tensor tensor_from_list(const TensorProto& proto, const Shape& shape) {
  const Index count = listed_count(proto, shape);
  if (count == 0) return {proto.dtype, shape};
  Tensor tensor = Tensor::uninitialized(proto.dtype, shape);
  auto* const start = static_cast<std::byte*>(tensor.mutable_data());
  dispatch<dtypes::all>(storage_dtype(proto.dtype), [&]<class T>() {
    for (Index i = 0; i < count; ++i) static_cast<T*>(static_cast<void*>(start))[i] = proto.listed<T>(i);
  });
  const std::size_t bytes = size_of(proto.dtype);
  StridedCopy::fill(proto.dtype, shape.size() - count)(start + (count - 1) * bytes, start + count * bytes);
  return tensor;
}

/// Fails if no tensor can hold it, or the budget does not allow it.
Shape admit(const TensorProto& proto, LoadBudget& budget) {
  if (!dtypes::all.contains(proto.dtype)) fail(Code::unimplemented, "tensors of {} are not implemented", proto.dtype);
  require(proto.shape.is_complete(), "a tensor cannot have the shape {}", proto.shape);
  Shape shape(proto.shape.dims());
  const bool has_text = proto.dtype == DType::string;
  if (!proto.content.empty()) {
    require(has_text || (std::cmp_equal(proto.content.size() / size_of(proto.dtype), shape.size()) &&
                         proto.content.size() % size_of(proto.dtype) == 0),
            "a {} tensor of shape {} takes {} elements of {} bytes, but the file gives {} bytes", proto.dtype, shape,
            shape.size(), size_of(proto.dtype), proto.content.size());
    budget.count_tensor(proto.dtype, shape, has_text ? proto.content.size() : 0);
    return shape;
  }
  const Index count = listed_count(proto, shape);
  const std::size_t last_text = has_text && count > 0 ? proto.strings[count - 1].size() : 0;
  budget.check_tensor(proto.dtype, shape);
  const std::size_t repeated = checked_bytes(shape.size() - count, size_of(proto.dtype) + last_text);
  std::size_t text = (shape.size() - count) * last_text;
  for (Index i = 0; has_text && i < count; ++i) text += proto.strings[i].size();
  budget.count_tensor(proto.dtype, shape, text, repeated);
  return shape;
}

}  // namespace

DType dtype_from_number(std::int64_t number) {
  number = static_cast<std::int32_t>(number);  // as protobuf reads an enum
  if (number > reference_type_offset && number < 2 * reference_type_offset) number -= reference_type_offset;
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
    MessageWriter size;  // TensorFlow leaves out a 0, and SerializeTensor must give the same bytes
    if (dim != 0) size.integer(FieldsOf{Proto::dim}("size"), std::max(dim, unknown_dim));
    writer.bytes(field("dim"), size.finish());
  }
  return writer.finish();
}

std::string encode_tensor(const Tensor& tensor, StringLayout layout) {
  constexpr FieldsOf field{Proto::tensor};
  if (!dtypes::all.contains(tensor.dtype())) fail(Code::unimplemented, "a {} tensor cannot be saved", tensor.dtype());
  MessageWriter writer;
  writer.integer(field("dtype"), static_cast<int>(tensor.dtype()))
      .bytes(field("tensor_shape"), encode_shape(tensor.shape()));
  if (tensor.dtype() == DType::string && layout == StringLayout::listed) {
    for (const std::string& text : tensor.values<std::string>()) writer.bytes(field("string_val"), text);
  } else if (tensor.dtype() == DType::string && tensor.size() > 0) {
    writer.bytes(field("tensor_content"), content_of_strings(tensor));
  } else if (tensor.size() > 0) {
    writer.bytes(field("tensor_content"), {static_cast<const char*>(tensor.data()), tensor.byte_size()});
  }
  return writer.finish();
}

Attribute parse_tensor(Message message, LoadBudget& budget) {
  const TensorProto proto(message);
  bool is_admitted = false;
  try {
    const Shape shape = admit(proto, budget);
    is_admitted = true;
    return Weight::wrap(proto.content.empty() ? tensor_from_list(proto, shape) : tensor_from_content(proto, shape));
  } catch (const Error& error) {
    if (is_admitted && error.code() == Code::resource_exhausted) throw;  // out of memory, which is not the file's fault
    return UnreadableAttribute{error.code(), std::string(error.message())};
  }
}

}  // namespace runnel::detail
