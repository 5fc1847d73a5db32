#include "weight.hpp"

#include <cstring>
#include <utility>

namespace runnel::detail {

Tensor Weight::wrap(const Tensor& tensor) {
  constexpr std::size_t least_bytes = std::size_t{16} << 10U;
  require(tensor.is_on_host(), "a constant must be in the host's memory");
  const bool is_real = tensor.dtype() == DType::float32 || tensor.dtype() == DType::float64;
  if (!is_real || tensor.byte_size() < least_bytes || tensor.body().borrowed || tensor.body().weight) return tensor;
  const std::shared_ptr<Tensor::Body> body = Tensor::make_body(tensor.dtype(), tensor.shape());
  body->writable = tensor.body().writable;
  body->weight = std::make_shared<Weight>(tensor);
  return Tensor(body);
}

const void* Weight::identity(const Tensor& tensor) {
  return tensor.body().weight ? tensor.body().weight.get() : tensor.data();
}

void Weight::read(const Tensor& tensor, FunctionRef<void(const Tensor&)> reader) {
  Weight* weight = tensor.body().weight.get();
  if (weight == nullptr) {
    reader(tensor);
    return;
  }
  const std::scoped_lock lock(weight->mutex_);
  reader(weight->elements().reshaped(tensor.shape()));
}

std::shared_ptr<const Buffer> Weight::packed(const Tensor& tensor, const std::string& layout, Pack pack) {
  Weight* weight = tensor.body().weight.get();
  if (weight == nullptr) return std::make_shared<Buffer>(pack(tensor).buffer);
  const std::scoped_lock lock(weight->mutex_);
  if (weight->packed_ && weight->layout_ == layout) return weight->packed_;
  auto [buffer, unpack] = pack(weight->elements().reshaped(tensor.shape()));
  if (!unpack || weight->packed_ || weight->lasting_ != nullptr) return std::make_shared<Buffer>(std::move(buffer));
  weight->layout_ = layout;
  weight->unpack_ = std::move(unpack);
  weight->packed_ = weight->in_place_of_elements(std::move(buffer));
  weight->raw_ = Tensor();
  return weight->packed_;
}

void* Weight::lasting_data() {
  if (void* data = lasting_.load(std::memory_order_acquire)) return data;
  const std::scoped_lock lock(mutex_);
  raw_ = elements();
  packed_ = nullptr;  // the caller may write to the elements
  unpack_ = nullptr;
  return lasting_ = raw_.body().data;
}

Tensor Weight::elements() const {
  if (raw_) return raw_;
  Tensor tensor = Tensor::uninitialized(dtype_, shape_);
  unpack_(*packed_, tensor.mutable_data());
  return tensor;
}

/// Copying into the old memory is several times faster than touching new pages for each weight, and leaves no holes in
/// the heap.
std::shared_ptr<const Buffer> Weight::in_place_of_elements(Buffer packed) {
  const Buffer& old = raw_.body().bytes;
  if (raw_.body_.use_count() > 1 || old.size() != packed.size()) return std::make_shared<Buffer>(std::move(packed));
  std::memcpy(old.data(), packed.data(), old.size());
  return {raw_.body_, &old};
}

}  // namespace runnel::detail
