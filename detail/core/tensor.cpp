#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/buffer.hpp>

#include "copy_item.hpp"

#include <cstring>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

namespace runnel {
namespace detail {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;

/// Huge pages are several times cheaper to touch for the first time, and take fewer address translations afterwards.
void ask_for_huge_pages([[maybe_unused]] std::byte* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  static_cast<void>(madvise(start, bytes - bytes % huge_page_bytes, MADV_HUGEPAGE));
#endif
}

/// Has AddressSanitizer, in a build with it, report any use of these bytes.
void fence_off([[maybe_unused]] const std::byte* start, [[maybe_unused]] const std::byte* end) {
#ifdef ASAN_POISON_MEMORY_REGION
  ASAN_POISON_MEMORY_REGION(start, end - start);
#endif
}

}  // namespace

std::size_t checked_bytes(std::size_t count, std::size_t element_bytes) {
  if (count > max_buffer_bytes / element_bytes) {
    fail(Code::resource_exhausted, "{} elements of {} bytes are above the limit of 1 TiB", count, element_bytes);
  }
  return count * element_bytes;
}

// Aligning by hand is several times faster than aligned `operator new`, which matters for a model of microseconds.
Buffer::Buffer(std::size_t bytes) : size_(bytes) {
  const bool is_huge = bytes >= huge_page_bytes;
  const std::size_t boundary = is_huge ? huge_page_bytes : alignment;
  std::size_t space = checked_bytes(bytes, 1) + boundary;
  void* block = ::operator new(space, std::nothrow);
  if (block == nullptr) fail(Code::resource_exhausted, "cannot allocate {} bytes", bytes);
  block_.reset(block);
  data_ = static_cast<std::byte*>(std::align(boundary, bytes, block, space));
  fence_off(static_cast<std::byte*>(block_.get()), data_);
  fence_off(data_ + bytes, data_ + space);
  if (is_huge) ask_for_huge_pages(data_, bytes);
}

void copy_elements(DType dtype, const void* from, void* to, Index count) {
  if (dtype == DType::string) {
    for (Index i = 0; i < count; ++i)
      copy_item(static_cast<const std::string*>(from)[i], static_cast<std::string*>(to)[i]);
  } else if (dtypes::handles.contains(dtype)) {
    std::copy_n(static_cast<const Handle*>(from), count, static_cast<Handle*>(to));
  } else if (count > 0) {
    std::memcpy(to, from, count * size_of(dtype));
  }
}

Tensor owned(const Tensor& tensor) { return tensor.body().borrowed ? tensor.clone() : tensor; }

Tensor frozen(const Tensor& tensor) {
  return is_frozen(tensor) ? tensor : owned(tensor).view(tensor.dtype(), tensor.shape(), false);
}

bool is_frozen(const Tensor& tensor) { return !tensor.body().writable && !tensor.body().borrowed; }

Tensor tensor_in(std::shared_ptr<const Buffer> buffer, DType dtype, Shape shape) {
  const std::shared_ptr<Tensor::Body> body = Tensor::make_body(dtype, std::move(shape));
  body->data = buffer->data();
  body->viewed = std::move(buffer);
  return Tensor(body);
}

Tensor handle_tensor(DType dtype, Handle handle) {
  Tensor tensor = Tensor::uninitialized(dtype, {});
  *static_cast<Handle*>(tensor.mutable_data()) = std::move(handle);
  return tensor;
}

}  // namespace detail

std::shared_ptr<Tensor::Body> Tensor::make_body(DType dtype, Shape shape) {
  if (!(dtypes::all | dtypes::handles).contains(dtype))
    fail(Code::unimplemented, "tensors of {} are not implemented", dtype);
  auto body = std::make_shared<Body>();
  body->dtype = dtype;
  body->shape = std::move(shape);
  return body;
}

Tensor::Tensor(DType dtype, Shape shape) : Tensor(uninitialized(dtype, std::move(shape))) {
  if (body_->bytes.size() > 0) std::memset(mutable_data(), 0, byte_size());
}

Tensor Tensor::uninitialized(DType dtype, Shape shape) {
  const std::shared_ptr<Body> body = make_body(dtype, std::move(shape));
  const std::size_t bytes = detail::checked_bytes(body->shape.size(), size_of(dtype));
  if (dtype == DType::string) {
    body->strings.resize(body->shape.size());
    body->data = body->strings.data();
  } else if (dtypes::handles.contains(dtype)) {
    body->handles.resize(body->shape.size());
    body->data = body->handles.data();
  } else {
    body->bytes = detail::Buffer(bytes);
    body->data = body->bytes.data();
  }
  return Tensor(body);
}

Tensor Tensor::borrow(DType dtype, Shape shape, void* data) {
  const std::shared_ptr<Body> body = make_body(dtype, std::move(shape));
  require(data != nullptr || body->shape.size() == 0, "a tensor of shape {} cannot borrow a null pointer", body->shape);
  body->data = data;
  body->borrowed = true;
  return Tensor(body);
}

Tensor Tensor::borrow(DType dtype, Shape shape, const void* data) {
  Tensor tensor = borrow(dtype, std::move(shape), const_cast<void*>(data));
  std::const_pointer_cast<Body>(tensor.body_)->writable = false;
  return tensor;
}

Tensor Tensor::adopt(DType dtype, Shape shape, std::shared_ptr<void> data) {
  require(dtype != DType::string && !dtypes::handles.contains(dtype), "a tensor of {} cannot adopt memory", dtype);
  const std::shared_ptr<Body> body = make_body(dtype, std::move(shape));
  require(data != nullptr || body->shape.size() == 0, "a tensor of shape {} cannot adopt a null pointer", body->shape);
  body->data = data.get();
  body->viewed = std::move(data);
  return Tensor(body);
}

void* Tensor::mutable_data() {
  if (!body().writable) fail(Code::failed_precondition, "the tensor's memory is const");
  return const_cast<void*>(data());
}

Tensor Tensor::reshaped(Shape shape) const {
  if (shape == this->shape()) return *this;
  require_count(shape, size());
  return view(dtype(), std::move(shape), body_->writable);
}

Tensor Tensor::reinterpreted(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  require(detail::same_storage(dtype, this->dtype()), "a tensor of {} cannot be read as {}; cast it instead",
          this->dtype(), dtype);
  return view(dtype, shape(), body_->writable);
}

Tensor Tensor::view(DType dtype, Shape shape, bool writable) const {
  const std::shared_ptr<Body> body = make_body(dtype, std::move(shape));
  body->data = body_->data;
  body->writable = writable;
  body->borrowed = body_->borrowed;
  body->weight = body_->weight;
  body->device = body_->device;
  body->device_data = body_->device_data;
  // A view of a view points to the owner, since releasing a long chain of views would overflow the stack.
  body->viewed = body_->viewed ? body_->viewed : body_;
  return Tensor(body);
}

}  // namespace runnel
