// Tensors that lie in an accelerator's memory.

#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/device_memory.hpp>

#include "weight.hpp"

namespace runnel {
namespace detail {

void copy_with_device(Address from, Address to, std::size_t bytes) {
  if (bytes == 0) return;
  if (from.memory == nullptr) return to.memory->upload(from.pointer, to.pointer, bytes);
  if (to.memory == nullptr) return from.memory->download(from.pointer, to.pointer, bytes);
  to.memory->copy_from(*from.memory, from.pointer, to.pointer, bytes);
}

Address address_of(const Tensor& tensor) {
  return tensor.is_on_host() ? Address(tensor.data()) : Address(tensor.device_data(), memory_of(tensor));
}

Tensor borrow_at(DType dtype, Shape shape, Address address) {
  Tensor tensor = Tensor::borrow(dtype, std::move(shape), address.pointer);
  if (address.memory == nullptr) return tensor;
  require(can_leave_host(dtype), "a tensor of {} cannot be in an accelerator's memory", dtype);
  Tensor::Body& body = *std::const_pointer_cast<Tensor::Body>(tensor.body_);
  body.device = address.memory->shared_from_this();
  body.device_data = std::exchange(body.data, nullptr);
  return tensor;
}

Tensor uninitialized_in(DeviceMemory* memory, DType dtype, Shape shape) {
  if (memory == nullptr) return Tensor::uninitialized(dtype, std::move(shape));
  std::shared_ptr<void> block = memory->allocate(checked_bytes(shape.size(), size_of(dtype)));
  Tensor tensor = borrow_at(dtype, std::move(shape), {block.get(), memory});
  Tensor::Body& body = *std::const_pointer_cast<Tensor::Body>(tensor.body_);
  body.borrowed = false;
  body.viewed = std::move(block);
  return tensor;
}

Tensor copied_to(DeviceMemory* memory, const Tensor& tensor) {
  Tensor copy = uninitialized_in(memory, tensor.dtype(), tensor.shape());
  Weight::read(tensor, [&](const Tensor& source) {
    copy_between(copy.dtype(), address_of(source), address_of(copy), copy.size());
  });
  return copy;
}

Tensor moved_to(DeviceMemory* memory, const Tensor& tensor) {
  return memory_of(tensor) == memory ? tensor : copied_to(memory, tensor);
}

}  // namespace detail

Tensor Tensor::clone() const { return detail::copied_to(body().device.get(), *this); }

void* Tensor::indirect_data() const {
  if (!is_on_host()) fail(Code::failed_precondition, "the tensor is in an accelerator's memory; to_host() copies it");
  return body_->weight ? body_->weight->lasting_data() : nullptr;
}

void* Tensor::device_data() const {
  if (is_on_host()) fail(Code::failed_precondition, "the tensor is in the host's memory");
  return body_->device_data;
}

}  // namespace runnel
