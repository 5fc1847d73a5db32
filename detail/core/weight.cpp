#include "weight.hpp"

#include <cstring>
#include <utility>

namespace runnel::detail {

Tensor Weight::wrap(const Tensor& tensor) {
  constexpr std::size_t least_bytes = std::size_t{16} << 10U;
  require(tensor.is_on_host(), "a constant must be in the host's memory");
  const bool is_number = dtypes::numbers.contains(tensor.dtype());
  if (!is_number || tensor.byte_size() < least_bytes || tensor.body().borrowed || tensor.body().weight) return tensor;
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

Tensor Weight::packed(const Tensor& tensor, const std::string& layout, Pack pack) {
  Weight* weight = tensor.body().weight.get();
  if (weight == nullptr) return pack(tensor).tensor;
  const std::scoped_lock lock(weight->mutex_);
  if (weight->packed_ && weight->layout_ == layout) return weight->packed_;
  auto [packed, unpack] = pack(weight->elements().reshaped(tensor.shape()));
  if (!unpack || weight->packed_ || weight->lasting_ != nullptr) return packed;
  weight->layout_ = layout;
  weight->unpack_ = std::move(unpack);
  weight->packed_ = weight->in_place_of_elements(std::move(packed));
  weight->raw_ = Tensor();
  return weight->packed_;
}

void* Weight::lasting_data() {
  if (void* data = lasting_.load(std::memory_order_acquire)) return data;
  const std::scoped_lock lock(mutex_);
  raw_ = elements();
  packed_ = Tensor();  // the caller may write to the elements
  unpack_ = nullptr;
  return lasting_ = raw_.body().data;
}

Tensor Weight::elements() const {
  if (raw_) return raw_;
  Tensor tensor = Tensor::uninitialized(dtype_, shape_);
  unpack_(packed_, tensor);
  return tensor;
}

/// Copying into the old memory is several times faster than touching new pages for each weight, and leaves no holes in
/// the heap.
Tensor Weight::in_place_of_elements(Tensor packed) {
  const Buffer& old = raw_.body().bytes;
  if (raw_.body_.use_count() > 1 || packed.dtype() != dtype_ || old.size() != packed.byte_size()) return packed;
  Tensor reused = raw_.reshaped(packed.shape());  // this can fail, so it comes before the elements are overwritten
  std::memcpy(old.data(), packed.data(), old.size());
  return reused;
}

}  // namespace runnel::detail
