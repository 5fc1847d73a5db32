#include "tensor.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace runnel::libtensorflow {
namespace {

constexpr std::size_t tensor_alignment = 64;

bool is_aligned(const void* data) { return std::bit_cast<std::uintptr_t>(data) % tensor_alignment == 0; }
bool holds_numbers(TF_DataType dtype) { return (dtypes::all - dtypes::strings).contains(static_cast<DType>(dtype)); }

Shape given_shape(const std::int64_t* dims, int count) {
  const std::span sizes = given(dims, count);
  return Dims(sizes.begin(), sizes.end());
}

void require_room(TF_DataType dtype, const Shape& shape, std::size_t bytes) {
  const std::size_t element = dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype);
  require(element == 0 || std::cmp_less_equal(shape.size(), bytes / element), "{} bytes are too few for the shape {}",
          bytes, shape);
}

std::unique_ptr<TF_Tensor> tensor_on(TF_DataType dtype, Shape shape, std::shared_ptr<void> memory, std::size_t bytes) {
  void* const data = memory.get();
  const DType stored = holds_numbers(dtype) ? static_cast<DType>(dtype) : DType::uint8;
  return std::make_unique<TF_Tensor>(
      TF_Tensor{dtype, Tensor::adopt(stored, std::move(shape), std::move(memory)), data, bytes});
}

std::unique_ptr<TF_Tensor> allocate(TF_DataType dtype, Shape shape, std::size_t bytes) {
  require_room(dtype, shape, bytes);
  if (holds_numbers(dtype) && bytes == shape.size() * TF_DataTypeSize(dtype))
    return c_tensor(Tensor::uninitialized(static_cast<DType>(dtype), std::move(shape)));
  Tensor block(DType::uint8, {static_cast<Index>(bytes)});
  const Index strings = dtype == TF_STRING ? shape.size() : 0;
  const auto release = [block, strings](void* data) {
    for (TF_TString& text : std::span(static_cast<TF_TString*>(data), strings)) TF_TString_Dealloc(&text);
  };
  return tensor_on(dtype, std::move(shape), {block.mutable_data(), release}, bytes);
}

}  // namespace

Tensor value_of(const TF_Tensor* tensor) {
  const auto dtype = static_cast<DType>(given(tensor, "a tensor").dtype);
  if (tensor->storage.dtype() == dtype) return tensor->storage;
  if (dtype != DType::string) fail(Code::unimplemented, "a program cannot make a tensor of {}", dtype);
  Tensor strings(dtype, tensor->storage.shape());
  const auto* text = static_cast<const TF_TString*>(tensor->data);
  for (std::string& copy : strings.mutable_values<std::string>()) {
    copy = given_bytes(TF_TString_GetDataPointer(text), TF_TString_GetSize(text));
    ++text;
  }
  return strings;
}

std::unique_ptr<TF_Tensor> c_tensor(Tensor value) {
  const auto dtype = static_cast<TF_DataType>(value.dtype());
  if (dtype == TF_STRING) {
    std::unique_ptr<TF_Tensor> tensor = allocate(dtype, value.shape(), value.size() * sizeof(TF_TString));
    auto* copy = static_cast<TF_TString*>(tensor->data);
    for (const std::string& text : value.values<std::string>()) TF_TString_Copy(copy++, text.data(), text.size());
    return tensor;
  }
  // A program cannot look into a resource or a variant, and so sees no bytes of one.
  const std::size_t bytes = holds_numbers(dtype) ? value.byte_size() : 0;
  void* const data = value.mutable_data();
  return std::make_unique<TF_Tensor>(TF_Tensor{dtype, std::move(value), data, bytes});
}

}  // namespace runnel::libtensorflow

using namespace runnel;
using namespace runnel::libtensorflow;

size_t TF_DataTypeSize(TF_DataType dt) {
  if (holds_numbers(dt)) return size_of(static_cast<DType>(dt));
  return dt > TF_FLOAT8_E4M3FN && dt <= TF_FLOAT4_E2M1FN ? 1 : 0;
}

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data, size_t len,
                        void (*deallocator)(void* data, size_t len, void* arg), void* deallocator_arg) {
  return guarded(nullptr, [&] {
    // From here on, every way out runs the deallocator once.
    std::shared_ptr<void> memory(data, [=](void* own) {
      if (deallocator != nullptr) deallocator(own, len, deallocator_arg);
    });
    const std::string_view bytes = given_bytes(data, len);
    Shape shape = given_shape(dims, num_dims);
    require_room(dtype, shape, len);
    if (data != nullptr && (is_aligned(data) || dtype == TF_STRING))
      return tensor_on(dtype, std::move(shape), std::move(memory), len).release();
    std::unique_ptr<TF_Tensor> copy = allocate(dtype, std::move(shape), len);
    std::ranges::copy(bytes, static_cast<char*>(copy->data));
    return copy.release();
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t len) {
  return guarded(nullptr, [&] { return allocate(dtype, given_shape(dims, num_dims), len).release(); });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }
TF_Tensor* TF_TensorMaybeMove(TF_Tensor* /*tensor*/) { return nullptr; }

TF_DataType TF_TensorType(const TF_Tensor* tensor) { return tensor->dtype; }
int TF_NumDims(const TF_Tensor* tensor) { return tensor->storage.shape().rank(); }
int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return tensor->storage.size(); }
size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor->bytes; }
void* TF_TensorData(const TF_Tensor* tensor) { return tensor->data; }
bool TF_TensorIsAligned(const TF_Tensor* tensor) { return is_aligned(tensor->data); }
size_t TF_TensorDefaultAlignment() { return tensor_alignment; }

int64_t TF_Dim(const TF_Tensor* tensor, int dim_index) {
  return dim_index >= 0 && dim_index < TF_NumDims(tensor) ? tensor->storage.shape()[dim_index] : -1;
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to, const int64_t* new_dims,
                          int num_new_dims, TF_Status* status) {
  guarded(status, [&] {
    const Tensor storage = given(from, "the tensor").storage;
    const Shape shape = given_shape(new_dims, num_new_dims);
    const std::size_t old_size = TF_DataTypeSize(from->dtype);
    const std::size_t new_size = TF_DataTypeSize(type);
    require(old_size > 0 && new_size > 0, "cannot bitcast {} to {}", static_cast<DType>(from->dtype),
            static_cast<DType>(type));
    const std::size_t bytes = storage.size() * old_size;
    require(bytes % new_size == 0 && std::cmp_equal(shape.size(), bytes / new_size),
            "cannot bitcast {} bytes to {} of shape {}", bytes, static_cast<DType>(type), shape);
    given(to, "the tensor to fill") = *tensor_on(type, shape, {from->data, [storage](void* /*data*/) {}}, from->bytes);
  });
}

void TF_StringInit(TF_TString* str) { TF_TString_Init(str); }
void TF_StringDealloc(TF_TString* str) { TF_TString_Dealloc(str); }
void TF_StringCopy(TF_TString* dst, const char* src, size_t size) { TF_TString_Copy(dst, src, size); }
void TF_StringAssignView(TF_TString* dst, const char* src, size_t size) { TF_TString_AssignView(dst, src, size); }
const char* TF_StringGetDataPointer(const TF_TString* str) { return TF_TString_GetDataPointer(str); }
TF_TString_Type TF_StringGetType(const TF_TString* str) { return TF_TString_GetType(str); }
size_t TF_StringGetSize(const TF_TString* str) { return TF_TString_GetSize(str); }
size_t TF_StringGetCapacity(const TF_TString* str) { return TF_TString_GetCapacity(str); }
